use super::*;
use crate::record::PROOFS;

const NEW: &str = "a new password";

fn samples_of_current(machine: &Machine) -> usize {
    let current = machine.record().passwords.current().unwrap();
    machine
        .enrollment()
        .password_samples
        .get(&current)
        .copied()
        .unwrap_or(0)
}

#[test]
fn a_changed_password_is_learned_and_in_time_replaces_the_old_one() {
    let machine = Machine::enrolled("");
    assert!(!machine.give("a slip of the hand").enters());
    assert_eq!(
        (
            machine.record().passwords.hashes().len(),
            samples_of_current(&machine)
        ),
        (1, 20)
    );

    machine.give(NEW);
    for logins in 1..=PROOFS {
        assert!(machine.enters_with(NEW));
        assert_eq!(
            machine.enrollment().shelves.passwords.len(),
            if logins < PROOFS { 2 } else { 1 }
        );
    }
    assert!(samples_of_current(&machine) >= crate::habits::FIRST_VERDICT);
    assert!(!machine.as_impostor(|machine| machine.enters_with(NEW)));
}

#[test]
fn a_stack_that_accepts_other_texts_destroys_no_rhythm() {
    let machine = Machine::enrolled("");
    for code in 0..2 * PROOFS {
        machine.give(&format!("{PASSWORD}{code:06}"));
        assert!(machine.stack(machine.authenticate(), |_| true));
    }
    assert!(machine.record().passwords.hashes().len() <= 4);
    assert!(machine.give(PASSWORD).enters());
    assert!(samples_of_current(&machine) >= 20);
}

#[test]
fn an_adopted_typo_gives_an_impostor_no_new_budget() {
    let machine = Machine::enrolled("");
    machine.close();
    assert!(
        machine
            .give("orange window silk")
            .stack(machine.authenticate(), |_| true)
    );
    assert!(!machine.give(PASSWORD).enters());
}

#[test]
fn a_thief_of_the_old_password_closes_nothing() {
    let machine = Machine::enrolled("");
    machine
        .login()
        .password_changed(&Secret::new(NEW.as_bytes()).unwrap());
    machine.close();
    assert!(machine.give(NEW).enters_with(NEW) && !machine.shows("refused"));
}

#[test]
fn a_stranger_without_the_code_word_cannot_close_the_way_in_for_a_changed_password() {
    let machine = Machine::enrolled("");
    machine
        .give("just a wild guess")
        .say("a guess at the code word");
    assert!((0..3 * CALLS).all(|_| !machine.as_impostor(Machine::enters)));
    assert!(machine.give(NEW).say(CODE_WORD).enters_with(NEW));
}

#[test]
fn a_recovery_login_adopts_a_changed_password_and_ends_the_closing() {
    let machine = Machine::enrolled("");
    let codes = machine.issue_codes(SOLE);
    machine.give("just a wild guess").close();
    assert!(machine.give(PASSWORD).enters() && !machine.shows("refused"));
    assert!(!machine.give(NEW).enters_with(NEW));
    assert!(machine.with_code(&codes[0]).enters_with(NEW));
    assert_eq!(
        machine.owner().unknown_password.closed_until(machine.now()),
        None
    );
    assert!(machine.enters_with(NEW));
}

#[test]
fn empty_passwords_and_nuls_never_reach_the_next_module() {
    let machine = Machine::enrolled("");
    let code = machine.issue_codes(SOLE).remove(0);
    for line in [
        String::new(),
        format!("{PASSWORD}\0x"),
        format!("{code} "),
        "x".repeat(513),
    ] {
        assert!(
            matches!(machine.give(&line).authenticate(), Outcome::Refuse),
            "{line:?}"
        );
    }
}
