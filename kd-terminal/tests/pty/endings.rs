//! Every other way out of a prompt leaves the terminal as it was, with nothing for the shell.

use nix::sys::signal::Signal::{self, *};

use crate::desk::{Desk, Kind};

fn died_of(signal: Signal) -> i32 {
    128 + signal as i32
}

#[test]
fn ctrl_c_and_ctrl_backslash_signal_the_host_after_the_terminal_is_restored() {
    let keys = [
        (Kind::Plain, "\x03", SIGINT),
        (Kind::Plain, "\x1c", SIGQUIT),
        (Kind::Silent, "\x03", SIGINT),
        (Kind::Kitty, "\x1b[99;5u", SIGINT),
        (Kind::Kitty, "\x1b[1089::99;5u", SIGINT),
    ];
    for (kind, key, signal) in keys {
        for (scene, status) in [
            ("", died_of(signal)),
            ("threads", died_of(signal)),
            ("sudo", 0),
        ] {
            let mut desk = Desk::asking(kind, &format!("{scene} password"));
            desk.send(format!("half{key}rest\r"));
            let answers = desk.back_at_shell(status);
            if scene != "threads" {
                assert_eq!(answers[0]["error"], "interrupted");
            }
        }
    }
}

#[test]
fn a_signal_erases_the_challenge_and_is_then_delivered() {
    for signal in [SIGTERM, SIGHUP, SIGALRM, SIGINT] {
        let mut desk = Desk::new(Kind::Kitty);
        desk.start("fix=hrabor", "hrabor");
        desk.press(&["x"]);
        desk.signal(signal);
        assert_eq!(
            desk.back_at_shell(died_of(signal))[0]["error"],
            "interrupted"
        );
        assert!(!desk.shows("hrabor"));
    }
}

#[test]
fn after_ctrl_z_and_fg_the_prompt_starts_again() {
    let ways = [
        (Kind::Plain, "", Some("\x1a")),
        (Kind::Plain, "sudo threads", Some("\x1a")),
        (Kind::Kitty, "", Some("\x1b[122;5u")),
        (Kind::Kitty, "", None),
    ];
    for (kind, scene, key) in ways {
        let mut desk = Desk::asking(kind, &format!("{scene} password"));
        desk.press(&["half"]);
        match key {
            Some(key) => desk.send(key),
            None => desk.signal(SIGTSTP),
        }
        desk.back_at_shell(died_of(SIGTSTP));
        desk.send("fg\n");
        desk.expect("Password: ");
        desk.send("whole\r");
        assert_eq!(desk.back_at_shell(0)[0]["text"], "whole");
        assert!(!desk.shows("whole") && !desk.shows("half"));
    }
}

#[test]
fn a_stopped_prompt_can_be_killed() {
    let mut desk = Desk::asking(Kind::Plain, "password");
    desk.send("\x1a");
    desk.back_at_shell(died_of(SIGTSTP));
    desk.send("kill %1; fg\n");
    desk.back_at_shell(died_of(SIGTERM));
}

#[test]
fn a_background_job_waits_for_fg() {
    let mut desk = Desk::new(Kind::Plain);
    desk.send("./p password >out &\n");
    desk.send("until grep -q stopped /proc/$!/status; do sleep 0.05; done; fg\n");
    desk.expect("Password: ");
    desk.send("a\r");
    assert_eq!(desk.back_at_shell(0)[0]["text"], "a");
}

#[test]
fn with_no_way_to_the_foreground_there_is_no_terminal() {
    let starts = [
        ("(trap '' TTOU; ./p password >out) & wait $!", "background"),
        ("setsid --wait ./p password >out", "No such device"),
    ];
    for (start, cause) in starts {
        let mut desk = Desk::new(Kind::Plain);
        desk.send(format!("{start}\n"));
        let answers = desk.back_at_shell(1);
        assert!(answers[0]["error"].as_str().unwrap().contains(cause));
    }
}

#[test]
fn a_hang_up_ends_the_prompt_even_if_sighup_is_ignored() {
    let mut desk = Desk::new(Kind::Kitty);
    desk.send("trap '' HUP; ./p password >out\n");
    desk.expect("Password: ");
    desk.hang_up();
    desk.until("an answer", |desk| !desk.answers().is_empty());
    assert_eq!(desk.answers()[0]["error"], "interrupted");
}

#[test]
fn a_timeout_and_ctrl_d_end_the_prompt() {
    let mut desk = Desk::asking(Kind::Kitty, "timeout=2000 password password");
    desk.send("half");
    desk.expect("Password: \nPassword: ");
    desk.send("\x1b[100;5u");
    let answers = desk.back_at_shell(0);
    assert_eq!(answers[0]["error"], "timed out waiting for an answer");
    assert_eq!(answers[1]["error"], "interrupted");
}

#[test]
fn a_panic_discards_what_was_typed_ahead() {
    for kind in [Kind::Plain, Kind::Kitty] {
        let mut desk = Desk::asking(kind, "password panic");
        desk.send("a\rcodeword\r");
        desk.back_at_shell(101);
    }
}

#[test]
fn a_megabyte_of_text_or_escape_sequences_is_refused_and_swallowed() {
    let floods = [
        "junk ".repeat(200_000),
        "\x1b[0n".repeat(250_000),
        format!("\x1b[{}", "1;".repeat(500_000)),
        "a\x7f".repeat(500_000),
    ];
    for flood in floods {
        let mut desk = Desk::new(Kind::Plain);
        desk.start("fix=hrabor", "hrabor");
        desk.send(flood + "\rjunk\r");
        assert_eq!(desk.back_at_shell(0)[0]["error"], "the answer is too long");
    }
}
