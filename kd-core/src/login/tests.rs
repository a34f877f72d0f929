//! Whole logins by synthetic typists, on a clock that the tests move.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::*;
use crate::console::{Answer, Channel, Times};
use crate::enrollment::Draft;
use crate::sample::Timing;
use crate::script::Script;
use crate::synthetic::Typist;
use crate::template::{Code, Header, Invitation, LEARNING_TIME, MIN_SAMPLES, TRIES};
use crate::time::{DAY, Period};

const PASSWORD: &str = "orange window sill";
const CODE_WORD: &str = "velvet harbor lights at dusk";
const USER: &str = "not-a-user-of-this-machine";
const MINUTE: Duration = Duration::from_secs(60);

/// How the person at the keyboard strays from answering well.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    Types,
    PastesPassword,
    SendsLines,
    InterruptsChallenge,
    NeverFixes,
}

struct Machine {
    _folder: tempfile::TempDir,
    store: Store,
    config: Config,
    account: Account,
    origin: &'static str,
    now: Cell<Stamp>,
    person: RefCell<Script>,
    habit: Habit,
    /// Every prompt and message of the last try.
    screen: RefCell<Vec<String>>,
    log: RefCell<Vec<String>>,
}

impl Host for Machine {
    fn console(&self) -> (Box<dyn Console + '_>, bool) {
        (Box::new(self), true)
    }

    fn log(&self, _: Level, message: &str) {
        self.log.borrow_mut().push(message.into());
    }

    fn now(&self) -> Stamp {
        self.now.get()
    }
}

impl Console for &Machine {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        let shown = if let Question::Fix(shown) = question {
            shown
        } else {
            ""
        };
        self.screen.borrow_mut().extend(
            notice
                .map(String::from)
                .into_iter()
                .chain([format!("{}{shown}", question.label())]),
        );
        let mut answer = self.person.borrow_mut().ask(notice, question)?;
        match (self.habit, question, &mut answer.times) {
            (Habit::SendsLines, ..) => {
                (answer.times, answer.channel) = (Times::None, Channel::Untimed)
            }
            (Habit::PastesPassword, Question::Password, Times::Text(rhythm)) => {
                rhythm.intervals.fill(None)
            }
            (Habit::InterruptsChallenge, Question::Fix(_), _) => {
                return Err(Unanswered::Interrupted);
            }
            (Habit::NeverFixes, Question::Fix(shown), _) => {
                answer.text = Secret::new(shown.as_bytes()).unwrap()
            }
            _ => {}
        }
        Ok(answer)
    }

    fn tell(&mut self, message: &str) {
        self.screen.borrow_mut().push(message.into());
    }
}

impl Machine {
    fn new(config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (password, code_word) = (PASSWORD.into(), CODE_WORD.into());
        Self {
            store: Store::new(Some(&folder.path().join("store"))),
            _folder: folder,
            config: Config::parse(config.as_bytes(), None, &[]),
            account: Account::resolve(USER).unwrap(),
            origin: "tty1",
            now: Stamp::now().into(),
            person: Script {
                typist: Typist::new(0),
                password,
                code_word,
                timing: Timing::Releases,
            }
            .into(),
            habit: Habit::Types,
            screen: RefCell::default(),
            log: RefCell::default(),
        }
    }

    fn enrolled(config: &str, code_word_only: bool) -> Self {
        let machine = Self::new(config);
        let [password, code_word] =
            [PASSWORD, CODE_WORD].map(|text| Secret::new(text.as_bytes()).unwrap());
        let mut draft = Draft::new(password, code_word, code_word_only).unwrap();
        for _ in 0..20 {
            draft
                .round(&mut Dialogue::new(&mut &machine, false, None), true)
                .unwrap();
        }
        machine.edit(|template| {
            draft
                .put_into(template, &machine.config, machine.now())
                .unwrap()
        });
        machine.edit(|template| template.header.issue_codes(machine.now()).unwrap());
        machine
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Template) -> T) -> T {
        let mut locked = self.store.lock(USER).unwrap();
        let result = change(&mut locked.template);
        locked.save().unwrap();
        result
    }

    fn header(&self) -> Header {
        self.store.header(USER).unwrap().unwrap()
    }

    fn wait(&self, span: Duration) {
        self.now.set(self.now().plus(span));
    }

    fn login(&self) -> Login<'_> {
        let Self {
            config,
            store,
            account,
            origin,
            ..
        } = self;
        Login {
            config,
            store,
            host: self,
            account,
            service: "sudo",
            origin,
        }
    }

    fn authenticate(&self) -> Outcome {
        self.screen.take();
        self.login().authenticate(false)
    }

    /// A whole login, in which the stack takes `real` as the only right password.
    fn enters_with(&self, real: &str) -> bool {
        match self.authenticate() {
            Outcome::Pass(password, pending) if *password == *real.as_bytes() => {
                self.screen.borrow_mut().extend(
                    pending
                        .into_iter()
                        .flat_map(|pending| self.login().confirm(pending)),
                );
                true
            }
            _ => false,
        }
    }

    fn enters(&self) -> bool {
        self.enters_with(PASSWORD)
    }

    fn give(&self, password: &str) -> &Self {
        self.person.borrow_mut().password = password.into();
        self
    }

    fn as_impostor<T>(&self, act: impl FnOnce(&Self) -> T) -> T {
        let owner = std::mem::replace(&mut self.person.borrow_mut().typist, Typist::new(1));
        let result = act(self);
        self.person.borrow_mut().typist = owner;
        result
    }

    fn shows(&self, text: &str) -> bool {
        self.screen.borrow().iter().any(|line| line.contains(text))
    }

    fn invite(&self) -> String {
        let (code, text) = Code::issue().unwrap();
        let invitation = Invitation {
            code,
            period: Period::new(self.now(), DAY),
            samples: MIN_SAMPLES,
            code_word_only: false,
        };
        self.edit(|template| {
            template
                .header
                .invitation
                .replace(Some(invitation), self.now())
        });
        format!("{text} {PASSWORD}")
    }
}

#[test]
fn only_the_account_stage_learns() {
    let machine = Machine::enrolled("", false);
    let samples = || machine.header().enrollment.value.unwrap().samples;
    assert!(matches!(machine.authenticate(), Outcome::Pass(..)));
    assert_eq!(samples(), 20);
    assert!((0..3).all(|_| machine.enters()));
    assert!(samples() > 20);
}

#[test]
fn the_lock_starts_ends_and_is_told_to_the_owner_alone() {
    let machine = Machine::enrolled("", false);
    assert!((0..TRIES).all(|_| !machine.as_impostor(Machine::enters)));
    assert!(!machine.enters());
    assert_eq!(machine.screen.borrow().len(), 3, "only the three prompts");
    assert!(
        machine
            .log
            .borrow()
            .iter()
            .all(|line| line.ends_with("channel=kitty refused"))
    );
    machine.wait(16 * MINUTE);
    assert!(machine.enters() && machine.shows("6 attempts with your password were refused"));
    assert!(machine.enters() && !machine.shows("refused"));
}

#[test]
fn strangers_lock_only_the_way_in_for_a_changed_password() {
    let machine = Machine::enrolled("", false);
    machine.give("just a wild guess");
    assert!((0..2 * TRIES).all(|_| !machine.as_impostor(Machine::enters)));
    assert!(!machine.give("a new password").enters_with("a new password"));
    assert!(machine.give(PASSWORD).enters() && !machine.shows("refused"));
}

#[test]
fn a_success_elsewhere_forgives_nothing() {
    let mut machine = Machine::enrolled("", false);
    assert!(!machine.as_impostor(Machine::enters));
    for (origin, left) in [("tty2", 1), ("tty1", 0)] {
        machine.origin = origin;
        machine.wait(20 * MINUTE);
        assert!(machine.enters());
        assert_eq!(machine.header().lockout.known_password.count(), left);
    }
}

#[test]
fn the_swap_stays_until_it_is_answered_and_an_interruption_is_free() {
    let mut machine = Machine::enrolled("", false);
    let mut challenge = |habit| {
        machine.habit = habit;
        machine.authenticate();
        let mut shown = machine.screen.take();
        shown.retain(|line| line.starts_with("Fix"));
        (shown, machine.header())
    };
    let (first, header) = challenge(Habit::InterruptsChallenge);
    assert_eq!(header.lockout.known_password.count(), 0);
    let (unfixed, after) = challenge(Habit::NeverFixes);
    assert_eq!(
        (unfixed, after.lockout.known_password.count()),
        ([&first[..]; 3].concat(), 1)
    );
    let (answered, after) = challenge(Habit::Types);
    assert_eq!(answered, first);
    assert_ne!(after.local.swap, header.local.swap);
}

#[test]
fn no_password_is_ever_shown_as_a_challenge() {
    let machine = Machine::enrolled("", false);
    machine.person.borrow_mut().code_word = PASSWORD.into();
    assert!(!machine.enters() && !machine.shows("Fix") && machine.shows(RECOVERY_HINT));
    machine.person.borrow_mut().code_word = CODE_WORD.into();
    assert!(machine.give(CODE_WORD).enters_with(CODE_WORD) && !machine.shows("Fix"));
}

#[test]
fn a_changed_password_is_learned_from_logins_and_a_wrong_one_never() {
    let machine = Machine::enrolled("", false);
    let password_samples = || machine.header().enrollment.value.unwrap().password_samples;
    assert!(!machine.give("a slip of the hand").enters());
    assert_eq!(password_samples(), 20);

    machine.give("a new password");
    assert!(!machine.as_impostor(|machine| machine.enters_with("a new password")));
    machine.wait(20 * MINUTE);
    for learned in 1..=MIN_SAMPLES {
        assert!(machine.enters_with("a new password"));
        assert_eq!(password_samples(), learned);
    }
    machine
        .login()
        .password_changed(&Secret::new(b"a new password").unwrap());
    assert_eq!(password_samples(), MIN_SAMPLES);
    machine
        .login()
        .password_changed(&Secret::new(b"a newer one").unwrap());
    assert_eq!(password_samples(), 0);
}

#[test]
fn after_a_confident_login_the_password_suffices_until_a_failure_or_the_time_is_up() {
    let machine = Machine::enrolled("challenge_every = '8h'", false);
    let short = || machine.enters() && !machine.shows("Code word");
    let reopen = || assert!((0..5).any(|_| short()));
    assert!(!short());
    reopen();
    assert!(!machine.as_impostor(Machine::enters) && !machine.shows("Code word"));
    assert!(!short());
    reopen();
    assert!(!machine.give("a new password").enters_with("a new password"));
    machine.give(PASSWORD);
    reopen();
    machine.wait(8 * 60 * MINUTE);
    assert!(!short());
    reopen();
    machine.now.set(machine.now().minus(DAY));
    assert!(!short(), "a clock set back must not keep the window open");
}

#[test]
fn audit_records_what_it_would_refuse_and_refuses_nothing() {
    let mut machine = Machine::enrolled("mode = 'audit'", false);
    assert!((0..2 * TRIES).all(|_| machine.as_impostor(Machine::enters)));
    for habit in [Habit::SendsLines, Habit::PastesPassword, Habit::NeverFixes] {
        machine.habit = habit;
        assert!(machine.enters());
    }
    let (header, history) = (machine.header(), machine.store.history(USER).unwrap());
    assert!(
        history
            .iter()
            .all(|event| event.audit && !event.accepted && event.known_password == Some(true))
    );
    assert_eq!(
        (history.len(), header.lockout.known_password.count()),
        (2 * TRIES + 3, 0)
    );
    assert_eq!(header.enrollment.value.unwrap().samples, 20);
}

#[test]
fn what_cannot_be_timed_is_refused_uncounted_and_told_why() {
    let mut machine = Machine::enrolled("require_releases = true", false);
    let before = machine.header();
    for (habit, timing, prompts, told) in [
        (Habit::SendsLines, Timing::Releases, 1, "recovery code"),
        (Habit::Types, Timing::Presses, 1, "key releases"),
        (Habit::PastesPassword, Timing::Releases, 3, RECOVERY_HINT),
    ] {
        (machine.habit, machine.person.get_mut().timing) = (habit, timing);
        assert!(matches!(machine.authenticate(), Outcome::Abort) && machine.shows(told));
        assert_eq!(
            machine
                .screen
                .borrow()
                .iter()
                .filter(|line| *line == "Password: ")
                .count(),
            prompts
        );
    }
    assert_eq!(machine.header(), before);
}

#[test]
fn empty_passwords_and_nuls_never_reach_the_next_module() {
    let machine = Machine::enrolled("", false);
    let code = machine.edit(|template| {
        template
            .header
            .issue_codes(machine.now())
            .unwrap()
            .remove(0)
    });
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

#[test]
fn code_word_only_takes_a_pasted_password() {
    let mut machine = Machine::enrolled("", true);
    machine.habit = Habit::PastesPassword;
    assert!(machine.enters() && !machine.as_impostor(Machine::enters));
    machine.habit = Habit::SendsLines;
    assert!(matches!(machine.authenticate(), Outcome::Abort));
}

#[test]
fn an_invitation_leads_through_learning_to_enforcement() {
    let mut machine = Machine::new("");
    let line = machine.invite();
    assert!(machine.enters() && machine.shows("You are invited"));
    assert!(!machine.give(&format!("{line}typo")).enters());
    assert_eq!(machine.header().state(machine.now()), State::Invited);
    assert!(machine.give(&line).enters() && machine.shows("0 of 10 logins"));
    assert!(!machine.enters(), "the invitation works once");

    machine.give(PASSWORD).person.borrow_mut().code_word = b"some other code word".into();
    assert!(!machine.enters());
    machine.person.get_mut().code_word = CODE_WORD.into();
    machine.habit = Habit::SendsLines;
    assert!(!machine.enters());
    machine.habit = Habit::Types;

    assert!(
        (1..MIN_SAMPLES).all(|n| machine.enters() && machine.shows(&format!("{n} of 10 logins")))
    );
    assert!(machine.enters() && machine.shows("will be checked from now on"));
    assert!(machine.enters() && !machine.as_impostor(Machine::enters));
}

#[test]
fn invitations_and_learning_run_out() {
    let machine = Machine::new("");
    machine.invite();
    machine.wait(DAY);
    assert!(matches!(machine.authenticate(), Outcome::Ignore));

    assert!(machine.give(&machine.invite()).enters());
    machine.wait(LEARNING_TIME);
    assert!(!machine.give(PASSWORD).enters() && machine.shows("new invitation"));
    assert!(machine.give(&machine.invite()).enters() && machine.give(PASSWORD).enters());
}

#[test]
fn an_enrolled_user_stays_guarded_until_they_take_up_a_new_invitation() {
    let machine = Machine::enrolled("", false);
    let line = machine.invite();
    assert!(!machine.as_impostor(Machine::enters));
    machine.person.borrow_mut().code_word = b"a code word I can remember".into();
    assert!(machine.give(&line).enters() && machine.give(PASSWORD).enters());
}

#[test]
fn an_exemption_expires_and_no_clock_stretches_it() {
    let machine = Machine::enrolled("", false);
    let start = machine.now();
    machine.edit(|template| {
        template
            .header
            .exemption
            .replace(Some(Period::new(start, DAY)), start)
    });
    for (now, exempt) in [
        (start, true),
        (start.plus(DAY), false),
        (start.minus(DAY), false),
    ] {
        machine.now.set(now);
        assert_eq!(matches!(machine.authenticate(), Outcome::Ignore), exempt);
    }
}

#[test]
fn the_owner_is_told_when_codes_run_low() {
    let machine = Machine::enrolled("", false);
    let codes = machine.edit(|template| template.header.issue_codes(machine.now()).unwrap());
    for (used, code) in codes.iter().enumerate() {
        assert!(machine.give(&format!("{code} {PASSWORD}")).enters());
        assert_eq!(machine.shows("Recovery codes left"), used >= 5);
    }
}
