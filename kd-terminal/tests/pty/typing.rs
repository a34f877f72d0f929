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

#[test]
fn windows_terminal_gives_holds_and_a_held_enter_answers_once() {
    let mut desk = Desk::asking(Kind::Plain, "password password");
    assert!(desk.is_in_win32_mode);
    let (a_down, a_up) = ("\x1b[65;30;97;1;0;1_", "\x1b[65;30;97;0;0;1_");
    let (enter_down, enter_up) = ("\x1b[13;28;13;1;0;1_", "\x1b[13;28;13;0;0;1_");
    desk.press(&[a_down, a_up, enter_down, enter_down, enter_up]);
    desk.press(&[a_down, a_up, enter_down, enter_up]);
    let answers = desk.back_at_shell(0);
    assert_eq!([&answers[0]["text"], &answers[1]["text"]], ["a", "a"]);
    assert_eq!(answers[0]["channel"], "win32");
    assert!(seen(&answers[0]["times"]["holds"]).starts_with('+'));
}

#[test]
fn a_terminal_that_restores_its_cursor_at_our_queries_keeps_its_place() {
    let mut desk = Desk::new(Kind::Silent);
    desk.send("echo ab''ove\n");
    desk.expect("above\n0> ");
    desk.start("password", "Password: ");
    desk.send("a\r");
    desk.back_at_shell(0);

    let output = String::from_utf8(desk.output.clone()).unwrap();
    let misread = ["\x1b[>31u", "\x1b[?u", "\x1b[<u"]
        .iter()
        .fold(output, |output, ours| output.replace(ours, "\x1b8"));
    let mut old = Desk::blank_screen();
    old.process(misread.as_bytes());
    assert_eq!(old.screen().contents(), desk.screen.screen().contents());
}

#[test]
fn a_dumb_terminal_gets_no_escape_sequences() {
    let mut desk = Desk::new(Kind::Silent);
    desk.send("export TERM=dumb\n");
    desk.start("fix=hrabor", "hrabor");
    desk.send("\r");
    desk.back_at_shell(0);
    assert!(!desk.output.contains(&0x1b));
}

#[test]
fn two_prompts_of_a_pipeline_take_turns() {
    let mut desk = Desk::new(Kind::Kitty);
    desk.send("./p password >>out | ./p password >>out\n");
    desk.expect("\nPassword: ");
    desk.press(&["o", "n", "e", "\r"]);
    desk.expect("Password: \nPassword: ");
    desk.press(&["t", "w", "o", "\r"]);
    let answers = desk.back_at_shell(0);
    assert_eq!([&answers[0]["text"], &answers[1]["text"]], ["one", "two"]);
}

#[test]
fn a_stopped_prompt_holds_up_no_other_job() {
    let mut desk = Desk::asking(Kind::Plain, "password");
    desk.press(&["a"]);
    desk.signal(nix::sys::signal::SIGSTOP);
    desk.expect("> ");
    desk.start("fix=hrabor", "hrabor");
}
