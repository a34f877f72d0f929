//! Self-service's rules, with synthetic typists and a stack that knows one password.

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::config::Config;
use kd_core::console::{Answer, Console, Question, Unanswered};
use kd_core::decide::admin;
use kd_core::feed::Actor;
use kd_core::ledger::fleet::{Member, PATIENCE, log};
use kd_core::ledger::{Files, InMemory, Ledger, LedgerError, Store};
use kd_core::login::Level;
use kd_core::record::{Code, Event, Invitation, Local, Record, SOLE, State};
use kd_core::sample::Timing;
use kd_core::script::Script;
use kd_core::secret::Secret;
use kd_core::synthetic::Typist;
use kd_core::time::{DAY, Period, Stamp};
use kd_sitting::own::{Command, Gate, Request};
use kd_sitting::pam::Further;
use kd_sitting::{Desk, Offer, Screen, Shown};

const PASSWORD: &str = "orange window sill";
const CODE_WORD: &str = "velvet harbor lights at dusk";
const OTHER_CODE_WORD: &str = "quiet meadow under the snow";
const WRONG_CODE: &str = "0000-1111-2222-3333-4444";
const ENROLL: Command = Command::Enroll {
    samples: None,
    code_word_only: false,
};

struct Machine {
    ledger: Box<dyn Ledger>,
    config: Config,
    /// How often the stack has been asked.
    checks: Cell<usize>,
    tries: Cell<usize>,
    stalls: Cell<usize>,
}

/// Gives `lines` to the first prompts, and types the rest.
struct User<'a> {
    script: Script,
    lines: VecDeque<String>,
    /// Everything that they were asked, told or shown.
    seen: Vec<String>,
    shown: Vec<Shown>,
    /// Happens at an enrollment's first round.
    meanwhile: Option<&'a dyn Fn()>,
}

fn user(lines: &[&str]) -> User<'static> {
    User {
        script: Script {
            typist: Typist::new(0),
            password: PASSWORD.into(),
            code_word: CODE_WORD.into(),
            timing: Timing::Releases,
        },
        lines: lines.iter().map(|line| line.to_string()).collect(),
        seen: Vec::new(),
        shown: Vec::new(),
        meanwhile: None,
    }
}

fn colleague(lines: &[&str]) -> User<'static> {
    let mut user = user(lines);
    (user.script.typist, user.script.code_word) = (Typist::new(1), OTHER_CODE_WORD.into());
    user
}

impl User<'_> {
    fn codes(&self) -> Vec<String> {
        let codes = self.shown.iter().filter_map(|shown| match shown {
            Shown::Codes { codes, .. } => Some(codes.clone()),
            _ => None,
        });
        codes.flatten().collect()
    }

    fn saw(&self, text: &str) -> bool {
        self.seen.iter().any(|line| line.contains(text))
    }
}

impl Console for User<'_> {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        self.seen.push(format!("{notice:?} {}", question.label()));
        let mut answer = self.script.ask(notice, question)?;
        if let Some(line) = self.lines.pop_front() {
            answer.text = Secret::new(line.as_bytes()).unwrap();
        }
        Ok(answer)
    }

    fn tell(&mut self, message: &str) {
        self.seen.push(message.into());
    }
}

impl Screen for User<'_> {
    fn show(&mut self, shown: Shown) -> Result<()> {
        if let Shown::Progress(_) = shown {
            self.meanwhile.take().inspect(|act| act());
        }
        self.seen.push(format!("{shown:?}"));
        self.shown.push(shown);
        Ok(())
    }

    fn agrees(&mut self, _: Offer) -> Result<bool> {
        Ok(false)
    }
}

impl Gate for Machine {
    fn charge(&self) -> Result<(), Duration> {
        self.tries.set(self.tries.get().checked_sub(1).ok_or(DAY)?);
        Ok(())
    }

    fn refund(&self) {
        self.tries.set(self.tries.get() + 1);
    }

    fn accepts(&self, password: &Secret, _: Further<'_>) -> Result<bool> {
        self.checks.set(self.checks.get() + 1);
        Ok(**password == *PASSWORD.as_bytes())
    }

    fn stall(&self) {
        self.stalls.set(self.stalls.get() + 1);
    }

    fn log(&self, _: Level, _: &str) {}
}

fn invitation(code: Code, samples: usize) -> Invitation {
    Invitation {
        code,
        period: Period::new(Stamp::now(), DAY),
        samples,
        code_word_only: false,
        authenticator: None,
    }
}

/// A fleet that answers, and has no accounts.
struct Fleet;

impl log::Log for Fleet {
    fn exchange(&self, _: log::Request) -> Result<log::Reply, LedgerError> {
        Ok(log::Reply::Whole(Vec::new()))
    }
}

impl Machine {
    /// Moves the record to files, which take only what a machine of a fleet may say.
    fn join(&mut self) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        let files = Files::new(Some(&folder.path().join("store")));
        let copy = &mut |_: &Record| vec![Event::Merged(self.record().into())];
        files.commit("root", copy).unwrap();
        let member = Member {
            host: "here".into(),
            patience: PATIENCE,
            is_filled: true,
        };
        self.ledger = Box::new(Store::linked(files, member, Fleet));
        folder
    }

    fn new(config: &str) -> Self {
        Self {
            ledger: Box::new(InMemory::new(Record::new("root"))),
            config: Config::parse(config.as_bytes(), None, &[]),
            checks: Cell::new(0),
            tries: Cell::new(100),
            stalls: Cell::new(0),
        }
    }

    /// With the recovery codes of `person`.
    fn enrolled(person: Option<&str>) -> (Self, Vec<String>) {
        let (machine, mut user) = (Self::new(""), user(&[]));
        assert!(machine.run(ENROLL, person, &mut user).unwrap());
        (machine, user.codes())
    }

    fn run(&self, command: Command, person: Option<&str>, user: &mut User<'_>) -> Result<bool> {
        // The one account and group that every machine has.
        let account = Account::resolve("root").unwrap();
        let actor = Actor::of_uid(0, command.service());
        let person = person.map(String::from);
        Desk::new(&*self.ledger, &self.config, &account, actor, user)
            .serve(self, &Request { command, person })
    }

    fn allows(&self, command: Command, lines: &[&str]) -> bool {
        self.run(command, None, &mut user(lines)).unwrap()
    }

    fn record(&self) -> Record {
        self.ledger.read("root").unwrap().unwrap()
    }

    fn state(&self, person: &str) -> State {
        let record = self.record();
        (record.people.get(person)).map_or(State::NotEnrolled, |it| it.state(Stamp::now()))
    }

    fn act(&self, event: impl Fn(&Record, Stamp) -> Event) {
        let act = &mut |record: &Record| vec![event(record, Stamp::now())];
        self.ledger.commit("root", act).unwrap();
    }

    /// Gives the invitation's line for the first prompt.
    fn invite(&self, person: &str, samples: usize) -> String {
        let (code, text, _) = Code::issue().unwrap();
        let invitation = invitation(code, samples);
        self.act(|record, now| admin::invite(record, person, invitation.clone(), now));
        format!("{text} {PASSWORD}")
    }
}

#[test]
fn a_first_enrollment_takes_the_password_and_ends_once_it_is_good_enough() {
    let machine = Machine::new("");
    assert!((machine.run(ENROLL, None, &mut user(&["wrong"; 3]))).is_err());
    assert_eq!((machine.tries.get(), machine.stalls.get()), (97, 3));
    assert_eq!(machine.state(SOLE), State::NotEnrolled);

    let mut owner = user(&[]);
    assert!(machine.run(ENROLL, None, &mut owner).unwrap());
    assert_eq!(
        (machine.state(SOLE), owner.codes().len()),
        (State::Enrolled, 8)
    );
    assert!(
        machine
            .record()
            .enrollments()
            .all(|(_, it)| it.samples < 10)
    );
    assert!(machine.allows(Command::Test, &[]));
}

#[test]
fn the_password_alone_gets_round_no_administrator() {
    for config in ["self_enroll = false", "required_groups = ['root']", ""] {
        let machine = Machine::new(config);
        assert!(config.is_empty() || !machine.allows(ENROLL, &[]));
        let invitation = machine.invite(SOLE, 12);
        assert!(!machine.allows(ENROLL, &[]));
        assert!(!machine.allows(Command::Recovery, &[&invitation, &invitation]));
        assert_eq!(machine.checks.get(), 0);

        // Broken off at the code word, it stays open.
        assert!((machine.run(ENROLL, None, &mut user(&[&invitation, "", "", ""]))).is_err());
        assert!(machine.allows(ENROLL, &[&invitation]));
        assert!(
            machine
                .record()
                .enrollments()
                .all(|(_, it)| it.samples >= 12)
        );
        assert!(!machine.allows(ENROLL, &[&invitation, &invitation]));
    }
}

#[test]
fn a_wrong_password_and_a_wrong_code_look_alike_and_each_code_works_once() {
    let (machine, codes) = Machine::enrolled(None);
    let seen = |lines: &[&str]| {
        let (mut user, stalls) = (user(lines), machine.stalls.get());
        assert!(!machine.run(Command::Recovery, None, &mut user).unwrap());
        (user.seen, machine.stalls.get() - stalls)
    };
    let checks = machine.checks.get();
    let wrong_code = seen(&[PASSWORD, WRONG_CODE]);
    assert_eq!(seen(&["wrong", WRONG_CODE]), wrong_code);
    assert_eq!(seen(&[PASSWORD, "123456"]), wrong_code);
    assert_eq!(
        machine.checks.get(),
        checks,
        "no password is tried without a code"
    );
    assert_eq!(seen(&["wrong", &codes[0]]), wrong_code);
    let lines = [
        format!("{} wrong", codes[0]),
        format!("{WRONG_CODE} {PASSWORD}"),
    ];
    assert_eq!(seen(&[&lines[0], &lines[0]]), seen(&[&lines[1], &lines[1]]));

    // A wrong password has not burnt it. It is spent even if the change is then not made.
    let mut leaves = user(&[PASSWORD, &codes[0], "", "", ""]);
    assert!(machine.run(ENROLL, None, &mut leaves).is_err());
    assert_eq!(seen(&[PASSWORD, &codes[0]]), wrong_code);
    assert!(machine.allows(Command::Recovery, &[&format!("{} {PASSWORD}", codes[1])]));
    assert_eq!(seen(&[PASSWORD, &codes[2]]), wrong_code);

    machine.tries.set(0);
    let mut late = user(&[]);
    assert!(machine.run(Command::Recovery, None, &mut late).is_err() && late.seen.is_empty());
}

#[test]
fn a_test_is_no_practice_range() {
    let (mut machine, codes) = Machine::enrolled(None);
    machine.config = Config::parse(b"mode = 'audit'\nchallenge_every = '1h'", None, &[]);
    let mut owner = user(&[]);
    assert!(machine.run(Command::Test, None, &mut owner).unwrap());
    assert!(owner.saw("Deviations") && owner.saw("score: None"));

    let line = format!("{} {PASSWORD}", codes[0]);
    assert!(!machine.allows(Command::Test, &[&line]));
    let seen = |password: &str| {
        let mut impostor = user(&[]);
        (impostor.script.typist, impostor.script.password) = (Typist::new(1), password.into());
        assert!(!machine.run(Command::Test, None, &mut impostor).unwrap());
        assert!(!impostor.saw("Deviations") && impostor.saw("score: None"));
        let mut status = user(&[]);
        assert!(machine.run(Command::Status, None, &mut status).unwrap());
        (impostor.seen, status.seen)
    };
    let wrong_password = seen("orange window silk");
    (0..3).for_each(|_| assert_eq!(seen(PASSWORD), wrong_password));
    assert!(!machine.allows(Command::Test, &[]), "the rhythm is closed");
    assert!(machine.allows(Command::Recovery, &[&line]));
}

#[test]
fn an_act_during_an_enrollment_voids_it_and_the_suspended_get_nothing() {
    let acts: [fn(&Record, Stamp) -> Event; 3] = [
        |record, now| admin::remove(record, None, now),
        |record, now| admin::issue_codes(record, SOLE, Default::default(), now),
        |record, now| admin::suspend(record, None, true, now),
    ];
    for act in acts {
        let (machine, codes) = Machine::enrolled(None);
        let (meanwhile, mut owner) = (|| machine.act(act), colleague(&[PASSWORD, &codes[0]]));
        owner.meanwhile = Some(&meanwhile);
        let error = machine.run(ENROLL, None, &mut owner).unwrap_err();
        assert!(format!("{error:#}").contains("meanwhile") && owner.codes().is_empty());
    }

    let (machine, mut first) = (Machine::new(""), user(&[]));
    let invite = || drop(machine.invite("alice", 10));
    first.meanwhile = Some(&invite);
    assert!(machine.run(ENROLL, None, &mut first).is_err());

    machine.act(acts[2]);
    for command in [Command::Status, Command::Test, Command::Recovery, ENROLL] {
        let mut user = user(&[]);
        assert!(!machine.run(command, None, &mut user).unwrap());
        assert!(user.seen.len() == 1 && user.saw("suspended"));
    }
}

#[test]
fn on_a_shared_account_a_code_adds_a_person_and_changes_only_its_own() {
    let (machine, codes) = Machine::enrolled(Some("alice"));
    let bob = |command, lines: &[&str]| {
        let mut bob = colleague(lines);
        machine.run(command, Some("bob"), &mut bob).unwrap()
    };
    assert!(!bob(ENROLL, &[]));
    assert!(bob(ENROLL, &[PASSWORD, &codes[0]]) && bob(Command::Test, &[]));
    assert!(
        !machine
            .run(Command::Test, Some("bob"), &mut user(&[]))
            .unwrap()
    );
    assert!(
        !bob(ENROLL, &[PASSWORD, &codes[1]]) && !bob(Command::Recovery, &[PASSWORD, &codes[1]])
    );

    machine.act(|record, now| admin::remove(record, Some("bob"), now));
    assert!(!bob(ENROLL, &[PASSWORD, &codes[1]]));
    let pasting = Command::Enroll {
        samples: None,
        code_word_only: true,
    };
    assert!(!machine.allows(pasting, &[PASSWORD, &codes[1]]));
    // None of that has spent her code, and it says who she is.
    assert!(machine.allows(ENROLL, &[PASSWORD, &codes[1]]));
    let states = ["alice", "bob", SOLE].map(|name| machine.state(name));
    assert_eq!(
        states,
        [State::Enrolled, State::NotEnrolled, State::NotEnrolled]
    );
}

#[test]
fn in_a_fleet_an_invitation_and_then_a_recovery_code_enroll() {
    let mut machine = Machine::new("");
    let invitation = machine.invite(SOLE, 10);
    let (_store, mut owner) = (machine.join(), user(&[&invitation]));
    assert!(machine.run(ENROLL, None, &mut owner).unwrap());
    assert!(machine.allows(ENROLL, &[PASSWORD, &owner.codes()[0]]));
    assert_eq!(machine.state(SOLE), State::Enrolled);
}

#[test]
fn no_code_is_spent_on_changing_an_invitation_in_a_fleet() {
    let (mut machine, codes) = Machine::enrolled(None);
    let (code, _, key) = Code::issue().unwrap();
    let invitation = Invitation {
        authenticator: Some(key.seal(b"a seed").unwrap()),
        ..invitation(code, 10)
    };
    machine.act(|record, now| admin::invite(record, SOLE, invitation.clone(), now));
    let _store = machine.join();
    let remove = Command::Authenticator { remove: true };
    assert!(!machine.allows(remove, &[PASSWORD, &codes[0]]));
    assert_eq!(machine.record().people[SOLE].codes.value.left(None), 8);
}

#[test]
fn no_code_of_format_1_is_spent_on_what_a_fleet_would_refuse() {
    const OLD: &[u8] = include_bytes!("../../kd-core/tests/fixtures/format-1/presses.template");
    for is_invited in [false, true] {
        let (mut machine, (mut old, _)) = (Machine::new(""), Record::read(&mut &*OLD).unwrap());
        old.local = Local::default();
        machine.act(|_, _| Event::Merged(old.clone().into()));
        if is_invited {
            machine.invite(SOLE, 10);
        }
        let _store = machine.join();
        let mut owner = user(&[PASSWORD, "g58d-p6bx-nr6w-2bhh-73kb"]);
        assert!(!machine.run(Command::Recovery, None, &mut owner).unwrap());
        assert_eq!(owner.saw("newer recovery codes"), !is_invited);
        assert_eq!(machine.record().people[SOLE].codes.value.left(None), 8);
    }
}
