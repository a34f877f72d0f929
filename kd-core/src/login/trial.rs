//! A login that changes nothing and explains itself, for `kd-enroll`.

use super::attempt::Attempt;
use super::confirm::Earned;
use super::{Host, Level, Login, Sitting};
use crate::account::Account;
use crate::config::{Config, Mode, StepUp};
use crate::console::{Answer, Console, Question, Unanswered};
use crate::decide::admin;
use crate::dialogue::{Dialogue, Stop};
use crate::history::Reason;
use crate::ledger::InMemory;
use crate::record::{Event, Record};
use crate::running::Tally;
use crate::scoring::Deviations;

/// How a trial went.
pub struct Trial {
    /// `None` if the rhythm was accepted.
    pub refusal: Option<Stop>,
    /// Whose code word it was.
    pub person: Option<String>,
    /// Whether the password was the account's current one.
    pub known_password: bool,
    /// How many rounds it took.
    pub rounds: usize,
    /// Where the last of them left the running test.
    pub tally: Option<Tally>,
    /// The password and the code word of that round, against the template.
    pub deviations: [Option<Deviations>; 2],
    /// What a real login would have learned.
    pub lessons: Vec<Event>,
}

impl Trial {
    /// Whether it had the account's password, and passed.
    pub fn passed(&self) -> bool {
        self.known_password && self.refusal.is_none()
    }
}

/// A program with no log, whose dialogue is already open.
pub(super) struct Nowhere;

impl Host for Nowhere {
    fn log(&self, _: Level, _: &str) {}
}

impl Console for Nowhere {
    fn ask(&mut self, _: Option<&str>, _: Question<'_>) -> Result<Answer, Unanswered> {
        Err(Unanswered::Interrupted)
    }

    fn tell(&mut self, _: &str) {}
}

/// One call against a copy of `record` with no rounds standing, in which only the rhythm counts.
pub fn trial(dialogue: &mut Dialogue<'_>, record: &Record, config: &Config) -> Trial {
    let (mut record, now) = (record.clone(), Nowhere.now());
    record.apply(&admin::unlock(&record, None, now));
    let config = &typing_only(config);
    let login = Login {
        config,
        ledger: &InMemory::new(record.clone()),
        host: &Nowhere,
        account: &Account::unknown(&record.user),
        service: "",
        origin: "",
    };
    let mut sitting = Sitting::default();
    let mut attempt = Attempt::new(&login, record, &mut sitting);
    let result = attempt.converse(dialogue);
    let trial = attempt.trial(&result);
    let lessons = result.and_then(|earned| match earned.reason() {
        Reason::Rhythm => Ok(earned.lessons(config, now)?),
        code => Err(Stop::Refused(code)),
    });
    Trial {
        lessons: lessons.as_ref().cloned().unwrap_or_default(),
        refusal: lessons.err(),
        ..trial
    }
}

/// `config`, with every round whole and enforced, and nothing to step up to.
pub(super) fn typing_only(config: &Config) -> Config {
    let mut config = config.clone();
    (config.mode, config.step_up, config.challenge_every) =
        (Mode::Enforce, StepUp::None, Default::default());
    config
}

impl Attempt<'_> {
    /// The rounds that led to `result`, with no refusal and no lessons yet.
    pub(super) fn trial(&self, result: &Result<Earned, Stop>) -> Trial {
        let last = match result {
            Ok(Earned::Admission { rounds, .. }) => rounds.last(),
            _ => self.sitting.rounds.last(),
        };
        let deviations = last.map(|kept| kept.opened.deviations(&kept.typed));
        Trial {
            refusal: None,
            person: self.person.clone(),
            known_password: self.known_password() == Some(true),
            rounds: self.call.rounds,
            tally: self.tally,
            deviations: deviations.unwrap_or_default(),
            lessons: Vec::new(),
        }
    }
}
