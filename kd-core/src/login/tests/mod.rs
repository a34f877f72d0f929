//! Whole logins by synthetic typists, on a clock that the tests move.

mod codes;
mod feed;
mod passwords;
mod people;
mod rounds;
mod step_up;

use std::cell::{Cell, RefCell};

use super::*;
use crate::authenticator::Seed;
use crate::console::{Answer, Channel, Question, Times, Unanswered};
use crate::decide::{ROUNDS_PER_CALL, admin};
use crate::enrollment::{Draft, MIN_SAMPLES, Terms};
use crate::hash::Workspace;
use crate::ledger::InMemory;
use crate::opened::Text;
use crate::record::{Code, Codes, Enrollment, Invitation, Person, SOLE, State};
use crate::running::BUDGET;
use crate::sample::Timing;
use crate::script::Script;
use crate::synthetic::Typist;
use crate::time::{DAY, Period};

const PASSWORD: &str = "orange window sill";
const CODE_WORD: &str = "velvet harbor lights at dusk";
const MINUTE: Duration = Duration::from_secs(60);
/// The calls that use up the budget.
const CALLS: usize = BUDGET.div_ceil(ROUNDS_PER_CALL);

/// How the person at the keyboard strays from answering well.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    Types,
    PastesPassword,
    SendsLines,
    ReleasesOneKey,
    NeverFixes,
    /// After this many answers.
    HangsUp(usize),
}

struct Machine {
    ledger: InMemory,
    config: Config,
    account: Account,
    now: Cell<Stamp>,
    person: RefCell<Script>,
    habit: Cell<Habit>,
    /// Given before the password at the first prompt.
    code: RefCell<Option<String>>,
    /// After this many answers, the password and the code word become these.
    later: Cell<Option<(usize, &'static str, &'static str)>>,
    /// The answer to the authenticator's prompt.
    digits: RefCell<String>,
    /// What each answer takes, and the program's limit.
    pace: Option<(Duration, Duration)>,
    answers: Cell<usize>,
    has_foretold: Cell<bool>,
    /// Every prompt and message of the last call.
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

    fn time_limit(&self) -> Option<Duration> {
        self.pace.map(|(_, limit)| limit)
    }
}

impl Console for &Machine {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        let lines = notice.into_iter().chain([question.label()]);
        self.screen.borrow_mut().extend(lines.map(String::from));
        self.wait(self.pace.unwrap_or_default().0);
        if let Some((_, password, code_word)) =
            self.later.get().filter(|it| it.0 == self.answers.get())
        {
            self.give(password).say(code_word);
        }
        let mut answer = self.person.borrow_mut().ask(notice, question)?;
        let number = self.answers.replace(self.answers.get() + 1);
        let line = |text: &[u8]| Secret::new(text).unwrap();
        if let Some(code) = self.code.take() {
            answer.text = line(&[code.as_bytes(), b" ", &answer.text].concat());
        }
        match (self.habit.get(), question, &mut answer.times) {
            (Habit::HangsUp(after), ..) if number >= after => return Err(Unanswered::Interrupted),
            (_, Question::Authenticator, _) => answer.text = line(self.digits.borrow().as_bytes()),
            (Habit::SendsLines, ..) => {
                (answer.times, answer.channel) = (Times::None, Channel::Untimed)
            }
            (Habit::PastesPassword, Question::Password, Times::Text(rhythm)) => {
                rhythm.intervals.fill(None)
            }
            (Habit::ReleasesOneKey, _, Times::Text(rhythm)) => rhythm.holds[1..].fill(None),
            (Habit::NeverFixes, Question::Fix(shown), _) => answer.text = line(shown.as_bytes()),
            _ => {}
        }
        Ok(answer)
    }

    fn tell(&mut self, message: &str) {
        self.screen.borrow_mut().push(message.into());
    }

    fn foretell_code_word(&mut self) {
        self.has_foretold.set(true);
    }
}

impl Machine {
    fn new(config: &str) -> Self {
        let (password, code_word) = (PASSWORD.into(), CODE_WORD.into());
        Self {
            ledger: InMemory::new(Record::new("owner")),
            config: Config::parse(config.as_bytes(), None, &[]),
            account: Account::unknown("owner"),
            now: Stamp::now().into(),
            person: Script {
                typist: Typist::new(0),
                password,
                code_word,
                timing: Timing::Releases,
            }
            .into(),
            habit: Habit::Types.into(),
            code: RefCell::default(),
            later: Cell::default(),
            digits: RefCell::default(),
            pace: None,
            answers: Cell::default(),
            has_foretold: Cell::default(),
            screen: RefCell::default(),
            log: RefCell::default(),
        }
    }

    fn enrolled(config: &str) -> Self {
        let machine = Self::new(config);
        machine.enroll(SOLE, false);
        machine
    }

    /// Enrolls whoever is at the keyboard.
    fn enroll(&self, person: &str, code_word_only: bool) {
        let (record, terms) = (
            self.record(),
            Terms {
                person,
                samples: 20,
                code_word_only,
            },
        );
        let password = Secret::new(&self.person.borrow().password).unwrap();
        let password = Text::password(&password, &record, &mut Workspace::default())
            .unwrap()
            .into();
        let mut console = self;
        let dialogue = &mut Dialogue::new(&mut console, false);
        let mut draft = Draft::choose(dialogue, &record, terms, &password, self.now()).unwrap();
        (0..terms.samples).for_each(|_| draft.round(dialogue, true).unwrap());
        self.apply(|_| draft.events(&self.config, self.now()).unwrap());
        self.issue_codes(person);
    }

    fn apply(&self, mut events: impl FnMut(&Record) -> Vec<Event>) {
        self.ledger.commit("", &mut events).unwrap();
    }

    fn issue_codes(&self, person: &str) -> Vec<String> {
        let (codes, texts) = Codes::issue().unwrap();
        self.apply(|record| {
            vec![admin::issue_codes(
                record,
                person,
                codes.clone(),
                self.now(),
            )]
        });
        texts
    }

    fn invite(&self, seed: Option<&Seed>) -> String {
        self.invite_person(SOLE, seed)
    }

    fn invite_person(&self, name: &str, seed: Option<&Seed>) -> String {
        let (code, text, key) = Code::issue().unwrap();
        let invitation = Invitation {
            code,
            period: Period::new(self.now(), DAY),
            samples: MIN_SAMPLES,
            code_word_only: false,
            authenticator: seed.map(|seed| seed.seal(&key).unwrap()),
        };
        self.apply(|record| vec![admin::invite(record, name, invitation.clone(), self.now())]);
        text
    }

    fn record(&self) -> Record {
        self.ledger.read("").unwrap().unwrap()
    }

    fn owner(&self) -> Person {
        self.record().people[SOLE].clone()
    }

    fn enrollment(&self) -> Enrollment {
        self.owner().guard().unwrap().1.clone()
    }

    /// The rounds that stand against the current password, and whether that has closed it.
    fn used(&self) -> (usize, bool) {
        let test = self
            .owner()
            .test(self.record().passwords.current())
            .cloned()
            .unwrap_or_default();
        (
            test.used(self.now()),
            test.closed_until(self.now()).is_some(),
        )
    }

    fn wait(&self, span: Duration) {
        self.now.set(self.now().plus(span));
    }

    fn login(&self) -> Login<'_> {
        Login {
            config: &self.config,
            ledger: &self.ledger,
            host: self,
            account: &self.account,
            service: "sudo",
            origin: "tty1",
        }
    }

    fn call(&self, sitting: &mut Sitting) -> Outcome {
        self.screen.take();
        self.answers.set(0);
        self.wait(Duration::from_millis(1));
        self.login().authenticate(sitting)
    }

    fn authenticate(&self) -> Outcome {
        self.call(&mut Sitting::default())
    }

    /// Whether a stack that takes the passwords that are `right` lets `outcome` in.
    fn stack(&self, outcome: Outcome, right: impl Fn(&[u8]) -> bool) -> bool {
        match outcome {
            Outcome::Pass(password, pending) if right(&password) => {
                let notices = pending
                    .iter()
                    .flat_map(|pending| self.login().confirm(pending));
                self.screen.borrow_mut().extend(notices);
                true
            }
            _ => false,
        }
    }

    /// A whole login, in which `real` is the only right password.
    fn enters_with(&self, real: &str) -> bool {
        self.stack(self.authenticate(), |password| password == real.as_bytes())
    }

    fn enters(&self) -> bool {
        self.enters_with(PASSWORD)
    }

    fn give(&self, password: &str) -> &Self {
        self.person.borrow_mut().password = password.into();
        self
    }

    fn say(&self, code_word: &str) -> &Self {
        self.person.borrow_mut().code_word = code_word.into();
        self
    }

    fn with_code(&self, code: &str) -> &Self {
        self.code.replace(Some(code.into()));
        self
    }

    fn who(&self, habit: Habit) -> &Self {
        self.habit.set(habit);
        self
    }

    fn as_impostor<T>(&self, act: impl FnOnce(&Self) -> T) -> T {
        let owner = std::mem::replace(&mut self.person.borrow_mut().typist, Typist::new(1));
        let result = act(self);
        self.person.borrow_mut().typist = owner;
        result
    }

    /// An impostor uses up the budget of the password that is being given.
    fn close(&self) {
        self.as_impostor(|machine| {
            (0..CALLS).for_each(|_| assert!(matches!(machine.authenticate(), Outcome::Refuse)))
        });
    }

    fn shows(&self, text: &str) -> bool {
        self.count(text) > 0
    }

    fn count(&self, text: &str) -> usize {
        self.screen
            .borrow()
            .iter()
            .filter(|line| line.contains(text))
            .count()
    }
}

#[test]
fn an_exemption_expires_and_no_clock_stretches_it() {
    let machine = Machine::enrolled("");
    let start = machine.now();
    machine.apply(|record| vec![admin::exempt(record, Some(Period::new(start, DAY)), start)]);
    for (now, exempt) in [
        (start, true),
        (start.plus(DAY), false),
        (start.minus(DAY), false),
    ] {
        machine.now.set(now);
        assert_eq!(matches!(machine.authenticate(), Outcome::Exempt(_)), exempt);
    }
}
