use super::*;
use crate::dialogue::ONCE_MORE;
use crate::dialogue::RECOVERY_HINT;

#[test]
fn only_the_account_stage_learns() {
    let machine = Machine::enrolled("");
    assert!(matches!(machine.authenticate(), Outcome::Pass(..)));
    assert_eq!(machine.enrollment().samples, 20);
    assert!((0..3).all(|_| machine.enters()));
    assert!(machine.enrollment().samples > 20);
}

#[test]
fn typing_that_does_not_pass_sees_one_dialogue_whatever_the_password_and_the_state() {
    let machine = Machine::enrolled("");
    let screen = |password| {
        assert!(matches!(
            machine.give(password).as_impostor(Machine::authenticate),
            Outcome::Refuse
        ));
        machine.screen.take()
    };
    let round = [ONCE_MORE, "Password: ", "Code word: "];
    let refusal = format!("Your typing was not recognised.\n{RECOVERY_HINT}");
    let first = [&round[1..], &["Fix the swapped letters: "]].concat();
    let expected = [&first[..], &round, &round, &[&refusal]].concat();
    for password in [PASSWORD, "just a wild guess"] {
        (0..=CALLS).for_each(|_| assert_eq!(screen(password), expected));
    }
    assert!(!machine.give(PASSWORD).enters());
    assert_eq!(machine.screen.take(), expected);
    assert!(
        machine
            .log
            .borrow()
            .iter()
            .filter(|line| !line.contains(" closed "))
            .all(|line| line.ends_with(r#"channel=kitty refused origin="tty1""#))
    );
}

#[test]
fn hanging_up_restarts_nothing_and_the_owner_is_told_once() {
    let machine = Machine::enrolled("");
    for rounds in 1..=BUDGET {
        assert!(matches!(
            machine
                .who(Habit::HangsUp(3))
                .as_impostor(Machine::authenticate),
            Outcome::Abort
        ));
        assert_eq!(machine.used(), (rounds, rounds == BUDGET));
        machine.wait(10 * MINUTE);
    }
    let code = machine.issue_codes(SOLE).remove(0);
    assert!(machine.who(Habit::Types).with_code(&code).enters());
    assert!(machine.shows(&format!(
        "{BUDGET} attempts with your password were refused"
    )));
    assert!(machine.enters() && !machine.shows("refused"));
}

#[test]
fn a_login_forgives_only_the_rounds_that_led_up_to_it() {
    let machine = Machine::enrolled("");
    let doubtful_round = |sitting: &mut Sitting| {
        machine
            .who(Habit::HangsUp(3))
            .as_impostor(|machine| machine.call(sitting));
        machine.who(Habit::Types);
    };
    let mut sitting = Sitting::default();
    doubtful_round(&mut sitting);
    assert!(machine.stack(machine.call(&mut sitting), |_| true));
    assert_eq!(machine.used(), (0, false));

    doubtful_round(&mut Sitting::default());
    assert!(machine.enters());
    assert_eq!(machine.used(), (1, false));
}

#[test]
fn each_wrong_code_word_counts_as_it_is_answered_and_soon_tells_nothing() {
    let machine = Machine::enrolled("");
    machine
        .say("a guess at the code word")
        .who(Habit::HangsUp(2));
    assert!(!machine.enters() && machine.shows("not the code word"));
    assert_eq!(machine.used(), (1, false));

    // A stranger closes nothing, and learns nothing after the first few.
    machine.give("just a wild guess");
    let told = (0..30).filter(|_| !machine.enters() && machine.shows("not the code word"));
    assert_eq!(told.count(), 19);
    let screen = |code_word| {
        assert!(
            !machine
                .say(code_word)
                .who(Habit::Types)
                .as_impostor(Machine::enters)
        );
        machine.screen.take()
    };
    assert_eq!(screen("a guess at the code word"), screen(CODE_WORD));
    assert!(machine.give(PASSWORD).enters());
}

#[test]
fn the_swap_stays_until_it_is_answered_and_an_interruption_is_free() {
    let machine = Machine::enrolled("");
    let before = machine.record();
    assert!(!machine.who(Habit::HangsUp(2)).enters() && machine.shows("Fix"));
    assert_eq!(machine.record(), before);
    assert!(!machine.who(Habit::NeverFixes).enters());
    assert_eq!((machine.count("Fix"), machine.used().0), (3, 1));
    assert_eq!(machine.record().local.swap, before.local.swap);
    assert!(machine.who(Habit::Types).enters());
    assert_ne!(machine.record().local.swap.value, before.local.swap.value);
}

#[test]
fn no_password_is_ever_shown_as_a_challenge() {
    let machine = Machine::enrolled("");
    // Often enough for wrong code words to go untold.
    assert!((0..8).all(|_| !machine.say(PASSWORD).enters() && !machine.shows("Fix")));
    assert!(!machine.shows("not the code word"));
    assert!(
        machine
            .say(CODE_WORD)
            .give(CODE_WORD)
            .enters_with(CODE_WORD)
            && !machine.shows("Fix")
    );
}

#[test]
fn after_a_confident_login_the_password_suffices_until_a_doubt_or_the_time_is_up() {
    let machine = Machine::enrolled("challenge_every = '8h'");
    let short = || machine.enters() && !machine.shows("Code word");
    let reopen = || assert!((0..5).any(|_| short()));
    assert!(!short());
    reopen();
    assert!(
        !machine.who(Habit::HangsUp(1)).as_impostor(Machine::enters) && machine.shows(ONCE_MORE)
    );
    machine.who(Habit::Types);
    assert!(!short());
    reopen();
    assert!(
        machine.give("a new password").enters_with("a new password") && machine.shows("Code word")
    );
    machine.give(PASSWORD);
    reopen();
    machine.wait(8 * 60 * MINUTE);
    assert!(!short());
    reopen();
    machine.now.set(machine.now().minus(DAY));
    assert!(!short(), "a clock set back must not keep the window open");
}

#[test]
fn audit_asks_as_usual_and_refuses_closes_and_learns_nothing() {
    let machine = Machine::enrolled("mode = 'audit'");
    assert!(
        (0..2 * CALLS)
            .all(|_| machine.as_impostor(Machine::enters) && machine.count(ONCE_MORE) == 2)
    );
    for habit in [Habit::SendsLines, Habit::PastesPassword, Habit::NeverFixes] {
        assert!(machine.who(habit).enters());
    }
    assert!(
        machine
            .log
            .borrow()
            .iter()
            .all(|line| line.contains(" would be refused "))
    );
    assert_eq!(
        (machine.used(), machine.enrollment().samples),
        ((0, false), 20)
    );
}

#[test]
fn what_cannot_be_timed_is_refused_uncounted_and_told_why() {
    let machine = Machine::enrolled("require_releases = true");
    let before = machine.record();
    for (habit, timing, prompts, told) in [
        (Habit::SendsLines, Timing::Releases, 1, "recovery code"),
        (Habit::Types, Timing::Presses, 1, "key releases"),
        (Habit::ReleasesOneKey, Timing::Releases, 1, "key releases"),
        (Habit::PastesPassword, Timing::Releases, 3, "pasted"),
    ] {
        machine.who(habit).person.borrow_mut().timing = timing;
        assert!(matches!(machine.authenticate(), Outcome::Abort) && machine.shows(told));
        assert_eq!(machine.count("Password: "), prompts);
    }
    assert_eq!(machine.record(), before);
}

#[test]
fn code_word_only_takes_a_pasted_password() {
    let machine = Machine::new("");
    machine.enroll(SOLE, true);
    assert!(machine.who(Habit::PastesPassword).enters() && !machine.as_impostor(Machine::enters));
    assert!(matches!(
        machine.who(Habit::SendsLines).authenticate(),
        Outcome::Abort
    ));
}

#[test]
fn recovery_codes_come_up_after_a_refusal_and_not_after_a_typo() {
    let machine = Machine::enrolled("");
    let sitting = &mut Sitting::default();
    machine.person.borrow_mut().password = "orange window silk".into();
    for _ in 0..2 {
        assert!(matches!(machine.call(sitting), Outcome::Pass(..)));
        assert!(!machine.shows("recovery code"));
    }
    machine.person.borrow_mut().typist = Typist::new(1);
    assert!(matches!(machine.call(sitting), Outcome::Refuse));
    assert!(machine.shows("recovery code"));
}

#[test]
fn the_code_word_is_foretold_only_when_nothing_can_come_instead() {
    for (config, is_foretold) in [
        ("", true),
        ("mode = \"audit\"", false),
        ("require_releases = true", false),
        ("challenge_every = \"1h\"", false),
    ] {
        let machine = Machine::enrolled(config);
        assert!(machine.enters());
        machine.has_foretold.set(false);
        assert!(machine.enters());
        assert_eq!(machine.has_foretold.get(), is_foretold, "{config}");
    }
}
