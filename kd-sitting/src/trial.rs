//! Trial logins, which store nothing, and how a test went.

use anyhow::Result;
use kd_core::config::Config;
use kd_core::dialogue::{Dialogue, Stop};
use kd_core::feed::Kind;
use kd_core::history::Reason;
use kd_core::login::{self, Trial};
use kd_core::record::{Event, Record};
use kd_core::scoring::Deviations;
use serde::{Deserialize, Serialize};

use crate::{Desk, Shown};

/// How a test went, as far as its user may know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Whether it passed.
    pub accepted: bool,
    /// The same in a sentence.
    pub reason: String,
    /// How many rounds it took, if that is told.
    pub rounds: Option<usize>,
    /// The rounds' joint score and the bar. Only root gets them.
    pub score: Option<(f32, f32)>,
    /// The last round's password and code word against the template, if they are to be drawn.
    pub deviations: [Option<Deviations>; 2],
}

impl From<&Trial> for Verdict {
    fn from(trial: &Trial) -> Self {
        Self {
            accepted: trial.passed(),
            reason: outcome(trial),
            rounds: Some(trial.rounds),
            score: trial.tally.map(|tally| (tally.joint, tally.bar)),
            deviations: trial.deviations.clone(),
        }
    }
}

/// The record that `events` would make of `record`.
pub fn with(record: &Record, events: &[Event]) -> Record {
    let mut record = record.clone();
    record.apply(events);
    record
}

/// `record` without its other people, whose templates a trial must not be practice for.
pub fn only(mut record: Record, person: &str) -> Record {
    record.people.retain(|name, _| name == person);
    record
}

/// A trial login, unless the dialogue was broken off or could not be judged.
pub fn run(dialogue: &mut Dialogue<'_>, record: &Record, config: &Config) -> Result<Trial, Stop> {
    let mut trial = login::trial(dialogue, record, config);
    match trial.refusal.take_if(|stop| !is_refusal(stop)) {
        Some(stop) => Err(stop),
        None => Ok(trial),
    }
}

/// Whether the user's answers were not good enough, as against missing or beyond judging.
pub(crate) fn is_refusal(stop: &Stop) -> bool {
    stop.is_fumble() || matches!(stop, Stop::Refused(_))
}

impl Desk<'_> {
    /// Root's test, which counts nothing and explains everything. Says whether it passed.
    pub fn test(&mut self, record: &Record) -> Result<bool> {
        let config = self.config;
        let trial = run(&mut self.dialogue(), record, config)?;
        self.record(self.did(Kind::Test, trial.person.as_deref().unwrap_or_default()));
        self.screen.show(Shown::Verdict((&trial).into()))?;
        Ok(trial.passed())
    }
}

/// A trial's outcome, in a sentence.
pub fn outcome(trial: &Trial) -> String {
    let rounds = match trial.rounds {
        1 => "1 round".into(),
        rounds => format!("{rounds} rounds"),
    };
    match &trial.refusal {
        Some(Stop::Refused(Reason::NeedsInvitation)) => {
            "No verdict: this enrollment is not finished.".into()
        }
        Some(Stop::Refused(Reason::Suspended)) => "Refused: this account is suspended.".into(),
        Some(stop) if stop.is_fumble() => format!("Refused. {stop}"),
        _ if !trial.known_password => {
            "Refused: that is not the enrolled password. If it has been changed, the next login \
             learns the new one."
                .into()
        }
        None => format!("Accepted after {rounds}."),
        Some(Stop::Refused(Reason::Replay)) => {
            "Refused: that was an exact copy of earlier typing, as from a recording.".into()
        }
        Some(Stop::Refused(Reason::ExtremeTiming)) => {
            "Refused: that was extreme timing, unlike anyone's.".into()
        }
        Some(Stop::Refused(Reason::Rhythm)) => {
            format!("Refused after {rounds}: the rhythm is not the owner's.")
        }
        Some(_) => "Refused: only typing counts in a trial.".into(),
    }
}
