//! Several people on one account.

use super::*;
use crate::feed::{Kind, Query};

const NAMES: [&str; 3] = ["ann", "bo", "cy"];
const WORDS: [&str; 3] = [
    CODE_WORD,
    "quiet meadow under the snow",
    "paper boats on the long river",
];
const NOBODYS: &str = "nobody has chosen these words";

impl Machine {
    /// An account on which the first `count` of [`NAMES`] are enrolled.
    fn shared(config: &str, count: usize) -> Self {
        let machine = Self::new(config);
        (0..count).for_each(|number| machine.seat(number).enroll(NAMES[number], false));
        machine
    }

    /// Puts one of the people at the keyboard, with their own code word.
    fn seat(&self, number: usize) -> &Self {
        self.person.borrow_mut().typist = Typist::new(number as u64);
        self.say(WORDS[number])
    }

    /// The same for someone who has been there before, and does not repeat that typing.
    fn back(&self, number: usize) -> &Self {
        self.seat(number);
        let skipped = 100 + 10 * self.feed().len();
        let mut person = self.person.borrow_mut();
        (0..skipped).for_each(|_| drop(person.ask(None, Question::CodeWord)));
        self
    }

    /// Each event, such as `refused rhythm ann true`, where the last word is `known_password`.
    pub(super) fn feed(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut take = |it: Entry| {
            let (reason, person) = (it.reason.unwrap(), it.person.as_deref().unwrap_or("-"));
            let known = it.known_password.map_or("-".into(), |it| it.to_string());
            assert_eq!(it.until.is_some(), it.event == Kind::Closed);
            lines.push(format!("{} {reason} {person} {known}", it.event));
            std::ops::ControlFlow::Continue(())
        };
        self.ledger.events(&Query::default(), &mut take).unwrap();
        lines
    }

    pub(super) fn last_event(&self) -> String {
        self.feed().pop().unwrap()
    }

    fn rounds_of(&self, name: &str) -> usize {
        let tests = self.record().people[name].clone();
        tests.all_tests().map(|(_, it)| it.used(self.now())).sum()
    }

    /// Has wrong code words go untold, by guesses with the password that is being given.
    fn guess_until_hidden(&self) {
        self.say(NOBODYS);
        while !crate::decide::hides_wrong_code_words(&self.record(), self.now()) {
            self.authenticate();
        }
    }
}

#[test]
fn each_has_their_own_rhythm_test_and_codes_and_is_named() {
    let machine = Machine::shared("", 2);
    assert!(machine.enters());
    assert_eq!(machine.last_event(), "accepted rhythm bo true");
    assert!(machine.log.take()[0].ends_with(r#"accepted origin="tty1" person="bo""#));

    // Bo types Ann's code word until her rhythm closes.
    machine.say(WORDS[0]);
    (0..CALLS).for_each(|_| assert!(!machine.enters()));
    assert!(machine.feed().contains(&"closed rhythm ann true".into()));
    let closed = r#"user="owner" service="sudo" closed origin="tty1" person="ann""#;
    assert!(machine.log.take().contains(&closed.into()));
    assert!(machine.say(WORDS[1]).enters() && !machine.shows("refused"));
    assert!(!machine.back(0).enters());

    // Bo's code opens nothing of Ann's, and hers does.
    let [hers, his] = ["ann", "bo"].map(|name| machine.issue_codes(name));
    assert!(machine.with_code(&his[0]).enters());
    assert_eq!(machine.last_event(), "accepted recovery-code bo true");
    assert!(!machine.enters());
    assert!(machine.with_code(&hers[0]).enters() && machine.shows("refused since"));
    assert!(machine.enters());
}

#[test]
fn one_is_suspended_or_removed_alone_even_in_an_audit() {
    for config in ["", "mode = 'audit'"] {
        let machine = Machine::shared(config, 2);
        let codes = machine.issue_codes("bo");
        machine.apply(|record| vec![admin::suspend(record, Some("bo"), true, machine.now())]);
        assert!(!machine.enters() && machine.shows("suspended"));
        assert!(!machine.with_code(&codes[0]).enters());
        assert_eq!(machine.feed(), ["refused suspended bo true"; 2]);
        assert!(machine.back(0).enters());

        machine.apply(|record| vec![admin::suspend(record, None, true, machine.now())]);
        assert!(matches!(machine.authenticate(), Outcome::Refuse));
    }
    let machine = Machine::shared("", 2);
    let codes = machine.issue_codes("bo");
    machine.apply(|record| vec![admin::remove(record, Some("bo"), machine.now())]);
    assert!(!machine.enters() && !machine.with_code(&codes[0]).enters());
    assert!(machine.back(0).enters());
}

#[test]
fn a_changed_password_works_for_all_and_for_no_impostor() {
    const NEW: &str = "green kettle lid";
    let machine = Machine::shared("", 3);
    machine.give(NEW);
    // One of them uses it until the old one is forgotten.
    (0..=crate::record::PROOFS).for_each(|_| assert!(machine.enters_with(NEW)));
    assert_eq!(machine.record().passwords.hashes().len(), 1);
    for number in 0..2 {
        assert!(machine.back(number).enters_with(NEW));
    }
    assert!(!machine.say(WORDS[0]).enters_with(NEW));
}

#[test]
fn twenty_who_enroll_at_the_same_moment_cost_one_hash_of_each_text() {
    let machine = Machine::new("");
    let names: Vec<_> = (0..20).map(|number| format!("person {number}")).collect();
    let codes = names.iter().map(|name| machine.invite_person(name, None));
    // Each has chosen before any choice is stored, and the last two have chosen alike.
    let choose = |(number, code): (usize, &String)| {
        let word = format!("velvet harbor number {}", number.min(18));
        machine.who(Habit::SendsLines).say(&word).with_code(code);
        machine.authenticate()
    };
    let codes: Vec<_> = codes.collect();
    let outcomes: Vec<_> = codes.iter().enumerate().map(choose).collect();
    for outcome in outcomes {
        assert!(machine.stack(outcome, |_| true));
    }
    assert!(machine.shows("Someone else on this account"));

    let record = machine.record();
    let hashes = record.enrollments().map(|(_, it)| it.code_word.clone());
    let hashes: Vec<_> = hashes.flatten().collect();
    assert_eq!((hashes.len(), record.passwords.hashes().len()), (19, 1));
    assert!(hashes.iter().all(|hash| hash.has_salt_of(&hashes[0])));
    assert!(!record.passwords.hashes()[0].has_salt_of(&hashes[0]));
    assert_eq!(
        record.people[&names[19]].state(machine.now()),
        State::Invited
    );
}

#[test]
fn an_invitation_names_its_person_and_cannot_fish_for_code_words() {
    let machine = Machine::shared("", 1);
    let code = machine.invite_person("bo", None);
    assert!(!machine.with_code(&code).enters() && machine.shows("Someone else"));
    let mut told = machine.count("Someone else");
    for _ in 0..10 {
        machine.with_code(&code).authenticate();
        told += machine.count("Someone else");
    }
    assert_eq!(told, 16);
    assert!(machine.shows("Too many"));

    machine.apply(|record| admin::unlock(record, Some("bo"), machine.now()));
    assert!(machine.seat(1).with_code(&code).enters());
    assert_eq!(machine.last_event(), "accepted invitation bo true");
    assert!(machine.enters() && machine.back(0).enters());
}

#[test]
fn anothers_authenticator_opens_nothing_and_gives_no_code_word_away() {
    let (machine, seed) = (Machine::shared("", 1), Seed::new().unwrap());
    let code = machine.invite_person("bo", Some(&seed));
    assert!(machine.seat(1).with_code(&code).enters());
    machine.who(Habit::SendsLines).with_next_code_of(&seed);
    assert!(!machine.say(WORDS[0]).enters() && machine.say(WORDS[1]).enters());
    assert_eq!(machine.last_event(), "accepted authenticator bo true");

    machine.guess_until_hidden();
    machine.log.take();
    for habit in [Habit::SendsLines, Habit::Types] {
        let seen = [WORDS[0], NOBODYS].map(|word| {
            machine.who(habit).say(word).with_next_code_of(&seed);
            assert!(!machine.enters());
            (machine.screen.take(), machine.log.take())
        });
        assert_eq!(seen[0], seen[1]);
    }
}

#[test]
fn typos_cost_nobody_a_round_and_guessing_is_bounded_as_for_one_person() {
    let machine = Machine::shared("", 2);
    machine.give("just a wild guess").guess_until_hidden();
    machine.give(PASSWORD);
    (0..20).for_each(|_| drop(machine.authenticate()));
    assert_eq!(
        NAMES[..2].iter().map(|it| machine.rounds_of(it)).max(),
        Some(0)
    );
    (0..=CALLS).for_each(|_| drop(machine.authenticate()));
    for name in &NAMES[..2] {
        assert!(
            machine
                .feed()
                .contains(&format!("closed code-word {name} true"))
        );
    }
}

#[test]
fn rounds_with_anothers_code_word_are_challenged_and_written_down() {
    let machine = Machine::shared("", 2);
    machine.say(WORDS[0]);
    machine.later.replace(Some((3, PASSWORD, WORDS[1])));
    assert!(machine.enters());
    assert_eq!(machine.count("Fix the swapped"), 2);
    let expected = ["refused rhythm ann true", "accepted rhythm bo true"];
    assert_eq!(machine.feed(), expected);
    assert_eq!((machine.rounds_of("ann"), machine.rounds_of("bo")), (1, 0));
}

#[test]
fn one_persons_confident_login_never_spares_another_the_code_word() {
    let machine = Machine::shared("challenge_every = '1h'", 2);
    while !machine.record().local.confident.value {
        assert!(machine.enters() && machine.shows("Code word"));
    }
    let asks = || {
        crate::decide::password_suffices(
            &machine.record(),
            &(&machine.config).into(),
            machine.now(),
        )
    };
    assert_eq!(asks(), None);
    machine.wait(MINUTE);
    machine.apply(|record| vec![admin::remove(record, Some("bo"), machine.now())]);
    assert_eq!(asks(), None);
}
