//! The prompt and the reply that the module and `kd-askpass` exchange.

mod invariants;

use kd_core::console::{Channel, Question, Times, Unanswered};
use kd_core::reply::{INTRODUCTION, Lead, MAX_REPLY, Request, decode, encode, prompt};
use kd_core::sample::{Correction, Edit, Key, Rhythm, Stroke};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const SUDO_LIMIT: usize = 511;

fn steady(text: &str) -> Vec<u8> {
    let keys = Key::of(text.as_bytes()).len();
    let times = Times::Text(Rhythm {
        intervals: vec![Some(0.2); keys - 1],
        holds: vec![Some(0.1); keys],
    });
    encode(text.as_bytes(), &times).unwrap().to_vec()
}

fn failure(reply: &[u8]) -> String {
    decode(reply, Question::Password).unwrap_err().to_string()
}

#[test]
fn the_widest_characters_fit_ssh_and_sudo() {
    for (keys, limit) in [(128, MAX_REPLY), (64, SUDO_LIMIT)] {
        let reply = steady(&"𝄞".repeat(keys));
        assert!(reply.len() <= limit);
        let answer = decode(&reply, Question::Password).unwrap();
        assert_eq!(answer.channel, Channel::Askpass);
    }
}

#[test]
fn a_cut_reply_is_a_clear_error() {
    assert!(failure(&steady(&"a".repeat(300))).contains("too long"));
    assert!(failure(&steady(&"a".repeat(200))[..SUDO_LIMIT]).contains("too long"));
}

#[test]
fn a_recovery_line_survives_the_cut() {
    let line = format!("ABCD-EFGH-JKMN-PQRS-TVWX {}", "a".repeat(400));
    let answer = decode(&steady(&line)[..SUDO_LIMIT], Question::Password).unwrap();
    assert_eq!(&*answer.text, line.as_bytes());
}

#[test]
fn the_first_version_stays_readable_and_a_later_one_is_named() {
    let reply = b"\x7fkd1\x7fa\x7f!\"Q6B^\x7f";
    assert_eq!(
        steady("a").escape_ascii().to_string(),
        reply.escape_ascii().to_string()
    );
    assert!(failure(b"\x7fkd2\x7fa\x7f\x7f").contains("versions"));
}

#[test]
fn a_plain_line_has_a_limit_and_a_nul_cannot_be_sent() {
    let long = decode(&[b'a'; 1 << 20], Question::Password);
    assert_eq!(long, Err(Unanswered::TooLong));
    assert!(encode(b"a\0b", &Times::None).is_err());
}

#[test]
fn other_prompts_are_not_ours() {
    for other in [
        "Password: ",
        "(u@h) Password: ",
        "[kd1] PIN: ",
        "[kd1] Password: x",
    ] {
        assert!(Request::parse(other).is_none());
    }
}

fn typed_bytes() -> impl Strategy<Value = Vec<u8>> {
    let byte = any::<u8>().prop_filter("untypable", |byte| !b"\0\r\n\x7f".contains(byte));
    prop_oneof![
        vec(byte, 0..128),
        "\\PC{0,100}".prop_map(String::into_bytes)
    ]
}

/// Within half a step of the companding.
fn close(sent: Option<f32>, got: Option<f32>) -> bool {
    match (sent, got) {
        (Some(sent), Some(got)) => (sent - got).abs() <= (sent + 0.05) / 250.0,
        _ => sent == got,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_text_and_its_rhythm_come_back(
        text in typed_bytes(),
        times in vec(option::of(prop_oneof![0.0..0.5_f32, 0.0..60.0_f32]), 260),
        releases: bool,
    ) {
        let keys = Key::of(&text).len();
        let holds = times[130..][..keys].iter().map(|hold| hold.or(Some(0.1)));
        let sent = Rhythm {
            intervals: times[..keys - 1].to_vec(),
            holds: holds.filter(|_| releases).collect(),
        };
        let reply = encode(&text, &Times::Text(sent.clone())).unwrap();
        prop_assert!(!reply.iter().any(|byte| b"\0\r\n".contains(byte)));
        let answer = decode(&reply, Question::CodeWord).unwrap();
        prop_assert_eq!(&*answer.text, text);
        let Times::Text(got) = &answer.times else { panic!("no rhythm") };
        for (sent, got) in [(&sent.intervals, &got.intervals), (&sent.holds, &got.holds)] {
            prop_assert_eq!(sent.len(), got.len());
            prop_assert!(sent.iter().zip(got).all(|(&sent, &got)| close(sent, got)));
        }
    }

    #[test]
    fn a_correction_comes_back(strokes in vec(
        (select(&[Edit::Insert, Edit::Erase, Edit::Move, Edit::Enter]), 0.0..9.0_f32, option::of(0.0..1.0_f32))
            .prop_map(|(edit, interval, hold)| Stroke { edit, interval, hold }),
        1..=Correction::MAX_STROKES,
    )) {
        let sent = Times::Correction(Correction { strokes: strokes.clone() });
        let answer = decode(&encode(b"ab", &sent).unwrap(), Question::Fix("ba")).unwrap();
        let Times::Correction(got) = answer.times else { panic!("no correction") };
        prop_assert_eq!(strokes.len(), got.strokes.len());
        for (sent, got) in strokes.iter().zip(got.strokes) {
            prop_assert_eq!(sent.edit, got.edit);
            prop_assert!(close(Some(sent.interval), Some(got.interval)) && close(sent.hold, got.hold));
        }
    }

    #[test]
    fn a_typed_password_is_never_taken_for_a_reply(text in typed_bytes()) {
        let answer = decode(&text, Question::Password).unwrap();
        prop_assert_eq!((&*answer.text, answer.channel), (&text[..], Channel::Untimed));
    }

    #[test]
    fn a_damaged_reply_is_safe(text in "\\PC{0,8}", at: Index, byte: u8, cut: Index) {
        let mut reply = steady(&text);
        *at.get_mut(&mut reply) = byte;
        invariants::any_input(&reply);
        invariants::any_input(&reply[..cut.index(reply.len())]);
    }

    #[test]
    fn a_prompt_is_ascii_and_comes_back(challenge in ".{0,40}") {
        for question in [Question::Password, Question::CodeWord, Question::Fix(&challenge)] {
            let sent = format!("(u@h) {}", prompt(Some("Again."), question));
            prop_assert!(sent.is_ascii());
            let request = Request::parse(&sent).unwrap();
            prop_assert_eq!((request.lead, request.question()), ("(u@h) Again.\n", question));
        }
    }
}

#[test]
fn the_helper_shows_neither_the_tag_nor_what_explains_it() {
    for (notice, own_prompt, label) in [
        (INTRODUCTION, "", "(u@h) Password: "),
        (INTRODUCTION, "password for u: ", "(u@h) password for u: "),
        (INTRODUCTION, "key? ", "(u@h) key? Password: "),
        ("Again.", "", "(u@h) Again.\nPassword: "),
    ] {
        let lead = Lead {
            notice: Some(notice),
            code_word_follows: false,
            own_prompt,
        };
        let prompt = format!("(u@h) {}", lead.prompt(Question::Password));
        assert_eq!(Request::parse(&prompt).unwrap().label(), label);
    }
}

#[test]
fn a_further_prompt_is_expected_only_if_foretold_and_after_a_typed_password() {
    let typed = |text: &str| decode(&steady(text), Question::Password).unwrap();
    let mut pasted = typed("a password");
    if let Times::Text(rhythm) = &mut pasted.times {
        rhythm.intervals.fill(None);
    }
    for (code_word_follows, answer, is_followed) in [
        (true, typed("a password"), true),
        (false, typed("a password"), false),
        (true, pasted, false),
        (true, typed("ABCD-EFGH-JKMN-PQRS-TVWX a password"), false),
        (true, typed(&"a".repeat(200)), false),
    ] {
        let lead = Lead {
            notice: Some(INTRODUCTION),
            code_word_follows,
            own_prompt: "two \nlines: ",
        };
        let prompt = lead.prompt(Question::Password);
        let request = Request::parse(&prompt).unwrap();
        assert_eq!(request.is_followed(&answer), is_followed);
        assert!(request.reply(&answer).unwrap().len() <= SUDO_LIMIT);
    }
}
