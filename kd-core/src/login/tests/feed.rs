//! What logins leave in the feed and in syslog.

use super::*;

const GUESS: &str = "just a wild guess";

#[test]
fn the_feed_tells_a_stolen_password_from_a_guess_and_syslog_does_not() {
    for (code_word, habit, reason, closings) in [
        (CODE_WORD, Habit::Types, "rhythm", [1, 1]),
        (
            "no idea what it could be",
            Habit::Types,
            "code-word",
            [1, 0],
        ),
        (CODE_WORD, Habit::SendsLines, "no-timing", [0, 0]),
    ] {
        let tries = [(PASSWORD, true), (GUESS, false)].into_iter().zip(closings);
        let logs = tries.map(|((password, known), closings)| {
            let machine = Machine::enrolled("");
            machine.give(password).say(code_word).who(habit);
            machine.as_impostor(|it| (0..=CALLS).for_each(|_| drop(it.authenticate())));
            let feed = machine.feed();
            assert_eq!(feed[0], format!("refused {reason} - {known}"));
            let closed = format!("closed {reason} - {known}");
            assert_eq!(feed.iter().filter(|it| **it == closed).count(), closings);
            machine.log.take()
        });
        let logs: Vec<_> = logs.collect();
        assert_eq!(logs[0], logs[1]);
        let has_closing = logs[0].iter().any(|line| line.contains(" closed "));
        assert_eq!(has_closing, reason == "rhythm");
    }
}

#[test]
fn a_last_round_with_another_password_does_not_hide_the_right_one() {
    let machine = Machine::enrolled("");
    machine.later.replace(Some((5, GUESS, CODE_WORD)));
    assert!(!machine.as_impostor(Machine::enters));
    assert_eq!(machine.feed(), ["refused rhythm - true"]);
}

#[test]
fn giving_up_at_the_code_word_is_an_event_and_no_verdict() {
    let machine = Machine::enrolled("");
    for answers in [0, 1] {
        machine.who(Habit::HangsUp(answers)).authenticate();
    }
    assert_eq!(machine.feed(), ["refused hung-up - true"]);
    assert!(machine.ledger.history("owner").unwrap().is_empty());
}

#[test]
fn an_exempt_login_is_written_down_once_the_stack_has_taken_its_password() {
    let machine = Machine::enrolled("");
    let period = Period::new(machine.now(), DAY);
    machine.apply(|record| vec![admin::exempt(record, Some(period), machine.now())]);
    let Outcome::Exempt(pending) = machine.authenticate() else {
        panic!("it was asked");
    };
    assert!(machine.feed().is_empty() && !pending.is_sure());
    assert!(machine.login().confirm(&pending).is_empty());
    assert_eq!(machine.last_event(), "accepted exempt - -");

    machine.apply(|record| vec![admin::suspend(record, None, true, machine.now())]);
    assert!(matches!(machine.authenticate(), Outcome::Refuse));
}
