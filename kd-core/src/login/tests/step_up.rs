use super::*;

/// Enrolled by an invitation that came with an authenticator.
fn with_authenticator(config: &str) -> (Machine, Seed) {
    let (machine, seed) = (Machine::new(config), Seed::new().unwrap());
    assert!(machine.with_code(&machine.invite(Some(&seed))).enters());
    (machine, seed)
}

impl Machine {
    pub(super) fn with_next_code_of(&self, seed: &Seed) -> &Self {
        self.wait(Duration::from_secs(30));
        self.digits.replace(seed.code(self.now()));
        self
    }

    fn with_wrong_code(&self, seed: &Seed) -> &Self {
        let guesses = ["000000", "111111", "222222", "333333"];
        let wrong = guesses
            .into_iter()
            .find(|guess| seed.step_of(guess, self.now()).is_none());
        self.digits.replace(wrong.unwrap().into());
        self
    }
}

#[test]
fn the_phone_stays_in_the_pocket_until_the_rounds_have_not_settled_it() {
    let (machine, seed) = with_authenticator("");
    assert!(machine.enters() && !machine.shows("Authenticator"));
    assert!(
        !machine.with_wrong_code(&seed).as_impostor(Machine::enters)
            && machine.shows("code is wrong")
    );
    assert!(
        machine
            .with_next_code_of(&seed)
            .as_impostor(Machine::enters)
    );
    assert_eq!(machine.count("Password"), ROUNDS_PER_CALL);
    assert!(
        !machine.who(Habit::SendsLines).enters(),
        "each code works once"
    );
}

#[test]
fn a_step_up_opens_a_closed_rhythm_and_teaches_a_new_one() {
    let (machine, seed) = with_authenticator("");
    machine.close();
    assert!(machine.with_next_code_of(&seed).enters() && machine.shows("Authenticator"));
    assert_eq!(machine.used(), (0, false));

    machine.wait(8 * DAY);
    let owner = std::mem::replace(&mut machine.person.borrow_mut().typist, Typist::new(2));
    let step_ups = (0..12).filter(|_| {
        assert!(machine.with_next_code_of(&seed).enters());
        machine.shows("Authenticator")
    });
    assert!((1..=6).contains(&step_ups.count()));
    machine.person.borrow_mut().typist = owner;
    assert!(machine.enters() && !machine.shows("Authenticator"));
}

#[test]
fn without_timing_it_takes_all_three_and_survives_a_password_change() {
    let (machine, seed) = with_authenticator("");
    machine.who(Habit::SendsLines);
    assert!(machine.with_next_code_of(&seed).enters());
    let mut screen = machine.screen.take();
    assert!(screen.remove(1).starts_with("No key timing"));
    assert_eq!(
        screen[..3],
        ["Password: ", "Code word: ", "Authenticator code: "]
    );
    assert!(!machine.with_wrong_code(&seed).enters());
    assert!(
        !machine
            .say("a guess at the code word")
            .with_next_code_of(&seed)
            .enters()
    );
    assert!(
        !machine
            .say(CODE_WORD)
            .give("a wild guess")
            .with_next_code_of(&seed)
            .enters()
    );
    assert!(
        machine
            .give("a new password")
            .with_next_code_of(&seed)
            .enters_with("a new password")
    );
}

#[test]
fn a_client_that_only_knows_the_password_ends_uncounted() {
    let (machine, _) = with_authenticator("");
    let before = machine.record();
    assert!(matches!(
        machine.who(Habit::SendsLines).say(PASSWORD).authenticate(),
        Outcome::Abort
    ));
    assert!(machine.shows("no key timing"));
    assert_eq!(machine.record(), before);
}

#[test]
fn a_scripts_data_uses_up_no_round_and_reaches_no_other_module() {
    let (machine, _) = with_authenticator("");
    machine.who(Habit::SendsLines);
    for (data, guesses) in [("data", 0), ("a line of some file", 3)] {
        assert!(matches!(machine.say(data).authenticate(), Outcome::Abort));
        let counted = machine
            .record()
            .wrong_code_words
            .with(true)
            .standing()
            .count();
        assert_eq!((machine.used().0, counted), (0, guesses));
    }
}

#[test]
fn guesses_are_throttled_and_a_stranger_cannot_use_up_the_owners() {
    let (machine, seed) = with_authenticator("");
    let guess = |password| {
        machine.who(Habit::SendsLines).give(password);
        assert!((0..20).all(|_| !machine.with_wrong_code(&seed).enters()));
    };
    guess("a wild guess");
    assert!(machine.give(PASSWORD).with_next_code_of(&seed).enters());
    guess(PASSWORD);
    assert!(!machine.with_next_code_of(&seed).enters());

    let checked =
        [true, false].map(|known| machine.owner().wrong_codes.with(known).standing().count());
    assert!(
        3 * (checked[0] + checked[1]) < 100,
        "three codes in a million are right at a time"
    );
    machine.wait(DAY);
    assert!(machine.with_next_code_of(&seed).enters());
}

#[test]
fn a_recovery_code_is_taken_in_the_authenticators_place() {
    let (machine, _) = with_authenticator("");
    machine.digits.replace(machine.issue_codes(SOLE).remove(0));
    assert!(machine.who(Habit::SendsLines).enters() && !machine.enters());
}

#[test]
fn the_other_settings_refuse_or_leave_it_to_the_stack() {
    let (machine, seed) = with_authenticator("step_up = 'none'");
    assert!(
        !machine
            .with_next_code_of(&seed)
            .as_impostor(Machine::enters)
            && !machine.shows("Authenticator")
    );

    let machine = Machine::enrolled("step_up = 'stack'");
    let pending = |outcome| match outcome {
        Outcome::Pass(_, Some(pending)) => (pending.is_sure(), pending.needs_factor()),
        _ => panic!("refused"),
    };
    assert_eq!(pending(machine.authenticate()), (true, false));
    assert_eq!(
        pending(machine.as_impostor(Machine::authenticate)),
        (false, true)
    );
    assert_eq!(
        machine.used().0,
        ROUNDS_PER_CALL,
        "nothing has vouched for these yet"
    );
}
