//! Answers that reach Enter.

use serde_json::Value;

use crate::desk::{Desk, Kind};

/// Which of the times were seen, as a `+` or `-` each.
fn seen(times: &Value) -> String {
    let times = times.as_array().unwrap().iter();
    times
        .map(|time| if time.is_null() { '-' } else { '+' })
        .collect()
}

#[test]
fn a_password_is_hidden_and_timed_around_a_typo() {
    for kind in [Kind::Plain, Kind::Silent] {
        let mut desk = Desk::asking(kind, "password");
        desk.press(&["q", "é", "x", "\x7f", "z", "j", "\r"]);
        let answer = &desk.back_at_shell(0)[0];
        assert_eq!(answer["text"], "qézj");
        assert_eq!(answer["channel"], "terminal");
        assert_eq!(seen(&answer["times"]["intervals"]), "+-++");
        assert_eq!(seen(&answer["times"]["holds"]), "");
        assert!(desk.shows("Password: \n"));
    }
}

#[test]
fn pasted_text_has_no_times_and_an_empty_line_or_a_nul_is_passed_on() {
    let mut desk = Desk::asking(Kind::Plain, "password password password");
    desk.send("\x1b[200~pasted\x1b[201~\r\ra\0b\r");
    let answers = desk.back_at_shell(0);
    assert_eq!(answers[0]["text"], "pasted");
    assert_eq!(seen(&answers[0]["times"]["intervals"]), "------");
    assert_eq!(answers[1]["text"], "");
    assert_eq!(answers[2]["text"], "a\0b");
}

#[test]
fn keys_typed_between_prompts_are_kept_unechoed_and_untimed() {
    let mut desk = Desk::asking(Kind::Plain, "password sleep=300 password");
    desk.send("a\rQ");
    desk.expect("Password: \n");
    desk.send("Z");
    desk.expect("Password: \nPassword: ");
    desk.press(&["", "J", "K", "\r"]);
    let answer = &desk.back_at_shell(0)[1];
    assert_eq!(answer["text"], "QZJK");
    let intervals = seen(&answer["times"]["intervals"]);
    assert!(intervals.starts_with('-') && intervals.ends_with("++"));
    assert!(!desk.output.contains(&b'Q') && !desk.output.contains(&b'Z'));
}

#[test]
fn a_command_typed_after_the_last_enter_reaches_the_shell() {
    let mut desk = Desk::asking(Kind::Plain, "password");
    desk.send("a\recho $((6 * 7))\r");
    desk.expect("42\n0> ");
}

#[test]
fn kitty_gives_holds_through_rollover_and_for_enter() {
    let mut desk = Desk::asking(Kind::Kitty, "password");
    desk.press(&[
        "\x1b[13;1:3u",
        "\x1b[97;;97u",
        "\x1b[98;;98u",
        "\x1b[97;1:3u",
    ]);
    desk.press(&["\x1b[13u", "\x1b[98;1:3u", "\x1b[13;1:2u", "\x1b[13;1:3u"]);
    let answer = &desk.back_at_shell(0)[0];
    assert_eq!(answer["text"], "ab");
    assert_eq!(answer["channel"], "kitty");
    assert_eq!(seen(&answer["times"]["intervals"]), "++");
    assert_eq!(seen(&answer["times"]["holds"]), "+++");
}

#[test]
fn a_release_still_on_a_slow_link_never_reaches_the_shell() {
    let mut desk = Desk::asking(Kind::Kitty, "password");
    desk.delayed = Some(Vec::new());
    desk.press(&["\x1b[97;;97u", "\x1b[97;1:3u", "\x1b[13u"]);
    desk.until("the pop", |desk| desk.delayed != Some(Vec::new()));
    let reply = desk.delayed.take().unwrap();
    desk.press(&["\x1b[13;1:3u"]);
    desk.send(reply);
    assert_eq!(seen(&desk.back_at_shell(0)[0]["times"]["holds"]), "+-");
}

#[test]
fn a_late_reply_is_neither_typed_nor_left_for_the_shell() {
    for kind in [Kind::Plain, Kind::Kitty] {
        for (before, after) in [(&["a"][..], &["b", "\r"][..]), (&["a", "b", "\r"], &[])] {
            let mut desk = Desk::new(kind);
            desk.delayed = Some(Vec::new());
            desk.start("password", "Password: ");
            desk.press(before);
            let reply = desk.delayed.take().unwrap();
            desk.send(reply);
            desk.press(after);
            assert_eq!(desk.back_at_shell(0)[0]["text"], "ab");
        }
    }
}

#[test]
fn the_challenge_is_edited_in_view_and_erased() {
    for kind in [Kind::Plain, Kind::Silent] {
        let mut desk = Desk::new(kind);
        desk.start("'fix=港 hrabor'", "letters: 港 hrabor");
        let start = desk.output.len();
        desk.press(&[
            "\x01", "\x1b[C", "\x1bOC", "\x1b[C", "\x1b[3~", "\x1b[C", "r",
        ]);
        desk.expect("letters: 港 har");
        assert!(desk.shows("letters: 港 harbor"));
        assert!(!desk.output[start..].contains(&0x1b));
        desk.send("\r");
        let answer = &desk.back_at_shell(0)[0];
        assert_eq!(answer["text"], "港 harbor");
        assert_eq!(answer["times"]["strokes"].as_array().unwrap().len(), 8);
        assert!(!desk.shows("港") && !desk.shows("bor"));
    }
}

#[test]
fn the_challenge_wraps_on_ten_columns_and_follows_a_resize() {
    let mut desk = Desk::new(Kind::Plain);
    desk.resize(10);
    desk.start("'fix=velvet 港港 hrabor'", "\nvelvet 港\n港 hrabor");
    desk.resize(30);
    desk.expect("\nvelvet 港港 hrabor");
    desk.send("\r");
    desk.back_at_shell(0);
    assert!(!desk.shows("velvet") && !desk.shows("bor"));
}

#[test]
fn closed_standard_streams_do_not_become_the_terminal() {
    let mut desk = Desk::asking(Kind::Plain, "closed password");
    desk.send("a\r");
    assert_eq!(desk.back_at_shell(0)[0]["text"], "a");
    assert!(!desk.shows("stray"));
}
