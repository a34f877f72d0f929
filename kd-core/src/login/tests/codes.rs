use super::*;
use crate::record::RECOVERY_CODES;

fn codes_left(machine: &Machine) -> usize {
    machine
        .owner()
        .codes
        .value
        .left(machine.record().passwords.current())
}

#[test]
fn a_code_works_once_and_the_count_is_true_even_if_the_stack_refuses() {
    let machine = Machine::enrolled("");
    let codes = machine.issue_codes(SOLE);
    assert!(
        !machine
            .give("a slip of the hand")
            .with_code(&codes[0])
            .enters()
    );
    assert_eq!(codes_left(&machine), RECOVERY_CODES);
    assert!(machine.give(PASSWORD).with_code(&codes[0]).enters());

    assert!(!machine.stack(machine.with_code(&codes[1]).authenticate(), |_| false));
    assert_eq!(codes_left(&machine), RECOVERY_CODES - 2);
    for (number, code) in codes.iter().enumerate() {
        assert_eq!(machine.with_code(code).enters(), number >= 2);
        assert_eq!(machine.shows("has been used"), number < 2);
        assert_eq!(machine.shows("Recovery codes left"), number >= 5);
    }
}

#[test]
fn a_mistyped_code_is_named_and_a_password_of_that_shape_still_works() {
    const MISTYPED: &str = "7a3g-c9r1-8cng-56v5-e3bp";
    let machine = Machine::enrolled("");
    assert!(
        machine.with_code(MISTYPED).enters()
            && machine.shows("recovery code or invitation is wrong")
    );
    assert!(
        !machine.who(Habit::SendsLines).with_code(MISTYPED).enters() && machine.shows("is wrong")
    );
    let password = format!("{MISTYPED} really");
    assert!(
        machine
            .who(Habit::Types)
            .give(&password)
            .enters_with(&password)
    );
}

#[test]
fn an_invitations_login_gathers_enough_for_a_verdict() {
    let machine = Machine::new("");
    let invitation = machine.invite(None);
    assert!(machine.enters() && machine.shows("You are invited"));
    assert!(
        !machine
            .give("a slip of the hand")
            .with_code(&invitation)
            .enters()
    );
    assert_eq!(machine.record().state(machine.now()), State::Invited);

    assert!(
        machine.give(PASSWORD).with_code(&invitation).enters()
            && machine.shows("checked from now on")
    );
    assert_eq!(machine.count("Round "), MIN_SAMPLES);
    assert!(!machine.with_code(&invitation).enters() && machine.shows("has been used"));
    assert!(machine.enters() && !machine.as_impostor(Machine::enters));
}

#[test]
fn until_then_only_the_invitation_gets_in_and_nobody_lapses() {
    let mut machine = Machine::new("");
    machine.pace = Some((Duration::from_secs(4), MINUTE));
    let invitation = machine.invite(None);
    for _ in 0..MIN_SAMPLES {
        let start = machine.now();
        assert!(machine.with_code(&invitation).enters() && machine.now().since(start) < MINUTE);
        if machine.record().state(machine.now()) == State::Enrolled {
            break;
        }
        assert!(machine.shows("give the same code again"));
        let before = machine.record();
        assert!(
            !machine.as_impostor(Machine::enters)
                && !machine.enters()
                && machine.shows("not finished")
        );
        assert_eq!(machine.record(), before);
        machine.wait(100 * DAY);
    }
    assert!(
        machine.log.borrow().len() > 3,
        "it should have taken several logins"
    );
    assert_eq!(machine.enrollment().samples, MIN_SAMPLES);
    assert!(machine.enters());
}

#[test]
fn an_old_template_guards_until_the_new_one_can() {
    const NEW: &str = "a code word I can remember";
    let machine = Machine::enrolled("");
    let invitation = machine.invite(None);
    assert!(
        machine
            .say(NEW)
            .who(Habit::SendsLines)
            .with_code(&invitation)
            .enters()
    );
    assert!(
        !machine.with_code(&invitation).enters(),
        "it would gather nothing"
    );
    assert!(!machine.who(Habit::Types).as_impostor(Machine::enters) && !machine.enters());
    assert!(machine.say(CODE_WORD).enters());

    assert!(machine.say(NEW).with_code(&invitation).enters() && machine.enters());
    assert!(!machine.say(CODE_WORD).enters());
}

#[test]
fn an_expired_invitation_is_named_and_in_time_forgotten() {
    let machine = Machine::new("");
    let invitation = machine.invite(None);
    machine.wait(DAY);
    assert!(!machine.with_code(&invitation).enters() && machine.shows("expired"));
    assert!(machine.enters() && !machine.shows("invited"));
    machine.wait(31 * DAY);
    assert!(matches!(machine.authenticate(), Outcome::Ignore));
}

#[test]
fn a_recovery_code_finishes_an_enrollment_that_has_no_invitation() {
    let machine = Machine::new("");
    assert!(
        machine
            .who(Habit::SendsLines)
            .with_code(&machine.invite(None))
            .enters()
    );
    let codes = machine.issue_codes(SOLE);
    machine.apply(|record| {
        let invitation = record.people[SOLE].invitation.next(None, machine.now());
        vec![Event::Invited {
            person: SOLE.into(),
            invitation,
        }]
    });
    assert!(
        machine
            .who(Habit::Types)
            .say("")
            .with_code(&codes[0])
            .enters()
    );
    assert_eq!(machine.record().state(machine.now()), State::Learning);
    assert!(machine.say(CODE_WORD).with_code(&codes[1]).enters() && machine.enters());
}

#[test]
fn a_code_word_that_is_too_short_for_its_password_is_named() {
    for (password, code_word, is_named) in
        [("ab", "velvet harbor", true), (PASSWORD, CODE_WORD, false)]
    {
        let machine = Machine::new("");
        machine
            .give(password)
            .say(code_word)
            .person
            .borrow_mut()
            .timing = Timing::Presses;
        machine.person.borrow_mut().typist = Typist::stranger(3);
        assert!(
            machine
                .with_code(&machine.invite(None))
                .enters_with(password)
        );
        assert_eq!(machine.shows("too short"), is_named, "{code_word}");
    }
}
