//! The running test: the rounds since the owner was last admitted, judged together.
//!
//! A [`Test`] is data that merges. It changes only by [`Step`]s, and steps and copies can meet in
//! any order, any number of times. Its stamps order things even when a clock is wrong.

mod rule;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use rule::{BUDGET, Past, ROUNDS_PER_WAIT, Tally, fixed_bar, tally};
pub(crate) use rule::{ORDINARY, allowance};

use crate::scoring::{Evidence, Strictness};
use crate::time::{DAY, Stamp};

const FIRST_WAIT: Duration = Duration::from_secs(15 * 60);
/// How long after the owner's next login someone else's round still counts towards closing.
const COUNTS_FOR: Duration = DAY;
/// How long after it that round still bears on the bar.
const REMEMBERED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
/// The most rounds and waits that are kept, newest first.
const KEPT: (usize, usize) = (128, 16);

/// The calls that one program made for one login, such as sudo's three tries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sitting(pub u64);

/// A round that was not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counted {
    /// When.
    pub at: Stamp,
    /// The login that it was part of.
    pub sitting: Sitting,
    /// Its [margin](Tally::margin). `None` if it only uses up the budget, as a wrong code word does.
    pub score: Option<f32>,
    /// It led up to the owner's login.
    pub forgiven: bool,
}

/// A time for which the rhythm is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    /// Its place among the rounds.
    pub at: Stamp,
    /// Its start, by the clock of that moment.
    pub from: Stamp,
    /// How often the first wait is doubled.
    pub doublings: u8,
}

impl Wait {
    /// When it is over.
    pub fn end(self) -> Stamp {
        self.from
            .plus(DAY.min(FIRST_WAIT * (1 << self.doublings.min(7))))
    }
}

/// One change to a [`Test`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// A round is counted, or forgiven.
    Count(Counted),
    /// The budget is used up.
    Close(Wait),
    /// The owner was admitted, and a new test starts.
    Admit(Stamp),
    /// Another factor vouched for the owner: nothing so far counts towards closing.
    Open(Stamp),
    /// An administrator has had everything so far forgotten.
    Unlock(Stamp),
}

impl Step {
    /// Its place among the steps.
    pub fn at(&self) -> Stamp {
        match *self {
            Self::Count(Counted { at, .. }) | Self::Close(Wait { at, .. }) => at,
            Self::Admit(at) | Self::Open(at) | Self::Unlock(at) => at,
        }
    }
}

/// One person's rounds with one password.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Test {
    admitted: Stamp,
    opened: Stamp,
    unlocked: Stamp,
    /// Oldest first.
    rounds: Vec<Counted>,
    /// Oldest first.
    waits: Vec<Wait>,
}

impl Test {
    /// Where a round with this `evidence` would leave the test, were it open.
    pub fn tally(&self, evidence: &Evidence, strictness: Strictness, now: Stamp) -> Tally {
        let scores = |rounds: &mut dyn Iterator<Item = &Counted>| -> Vec<f32> {
            rounds.filter_map(|round| round.score).collect()
        };
        let running = scores(&mut self.unforgiven().filter(|round| round.at > self.admitted));
        let unforgiven =
            scores(&mut self.unforgiven().filter(|round| {
                round.at <= self.admitted && is_recent(round.at, REMEMBERED_FOR, now)
            }));
        let past = Past {
            running: &running,
            unforgiven: &unforgiven,
        };
        tally(past, evidence, strictness)
    }

    /// The rounds that count towards closing.
    pub fn used(&self, now: Stamp) -> usize {
        self.standing(now).count()
    }

    /// The end of the wait, if one is running.
    pub fn closed_until(&self, now: Stamp) -> Option<Stamp> {
        let running = self
            .standing_waits(now)
            .filter(|wait| !wait.from.is_ahead_of(now));
        running.map(Wait::end).max().filter(|&end| now < end)
    }

    /// The wait that must start now, if the budget is used up and none is running.
    pub fn closing(&self, now: Stamp) -> Option<Step> {
        // A clock that is set back during a wait starts it again, once.
        let is_served = |wait: &Wait| !wait.from.is_ahead_of(now) || wait.at < self.newest();
        let waits = || self.standing_waits(now).filter(is_served);
        let is_due = match waits().last() {
            Some(last) => {
                self.standing(now)
                    .filter(|round| round.at > last.at)
                    .count()
                    >= ROUNDS_PER_WAIT
            }
            None => self.used(now) >= BUDGET || self.standing_waits(now).next().is_some(),
        };
        let doublings = waits().map(|wait| wait.doublings.saturating_add(1)).max();
        (is_due && self.closed_until(now).is_none()).then(|| {
            Step::Close(Wait {
                at: self.newest().next(now),
                from: now,
                doublings: doublings.unwrap_or(0),
            })
        })
    }

    /// Counts a round.
    pub fn counting(&self, sitting: Sitting, score: Option<f32>, now: Stamp) -> Step {
        Step::Count(Counted {
            at: self.newest().next(now),
            sitting,
            score,
            forgiven: false,
        })
    }

    /// Admits the owner, and forgives the rounds of their `sitting`. If another factor `vouched`
    /// for them, that also ends any closing.
    pub fn admitting(&self, sitting: Sitting, vouched: bool, now: Stamp) -> Vec<Step> {
        let at = self.newest().next(now);
        let theirs = self
            .unforgiven()
            .filter(|round| round.sitting == sitting && round.at > self.admitted);
        let forgiven = theirs.map(|&round| {
            Step::Count(Counted {
                forgiven: true,
                ..round
            })
        });
        let has_closed = self.standing_waits(now).next().is_some() || self.used(now) >= BUDGET;
        let opening = (vouched && has_closed).then_some(Step::Open(at));
        forgiven.chain(opening).chain([Step::Admit(at)]).collect()
    }

    /// Forgets everything so far.
    pub fn unlocking(&self, now: Stamp) -> Step {
        Step::Unlock(self.newest().next(now))
    }

    /// Takes one step.
    pub fn apply(&mut self, step: &Step) {
        match *step {
            Step::Count(round) => self.rounds.push(round),
            Step::Close(wait) => self.waits.push(wait),
            Step::Admit(at) => self.admitted = self.admitted.max(at),
            Step::Open(at) => self.opened = self.opened.max(at),
            Step::Unlock(at) => self.unlocked = self.unlocked.max(at),
        }
        self.tidy();
    }

    /// Steps that make this test of a new one.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        let ends = [
            Step::Unlock(self.unlocked),
            Step::Open(self.opened),
            Step::Admit(self.admitted),
        ];
        let rounds = self.rounds.iter().copied().map(Step::Count);
        let waits = self.waits.iter().copied().map(Step::Close);
        ends.into_iter().chain(rounds).chain(waits)
    }

    /// Takes in every step that another copy has taken.
    pub fn merge(&mut self, other: &Self) {
        self.admitted = self.admitted.max(other.admitted);
        self.opened = self.opened.max(other.opened);
        self.unlocked = self.unlocked.max(other.unlocked);
        self.rounds.extend(&other.rounds);
        self.waits.extend(&other.waits);
        self.tidy();
    }

    fn tidy(&mut self) {
        let horizon = self.unlocked.max(self.admitted.minus(REMEMBERED_FOR));
        self.rounds.retain(|round| round.at > horizon);
        // Of two copies of a round, the forgiven one comes first and is kept.
        self.rounds
            .sort_by_key(|round| (round.at, round.sitting, !round.forgiven));
        self.rounds.dedup_by_key(|round| (round.at, round.sitting));
        self.rounds
            .drain(..self.rounds.len().saturating_sub(KEPT.0));

        self.waits.retain(|wait| wait.at > horizon.max(self.opened));
        self.waits.sort();
        self.waits.dedup();
        self.waits.drain(..self.waits.len().saturating_sub(KEPT.1));
    }

    fn newest(&self) -> Stamp {
        let last_round = self.rounds.last().map(|round| round.at);
        let last_wait = self.waits.last().map(|wait| wait.at);
        (last_round.into_iter().chain(last_wait))
            .chain([self.opened, self.unlocked])
            .fold(self.admitted, Stamp::max)
    }

    fn unforgiven(&self) -> impl Iterator<Item = &Counted> {
        self.rounds.iter().filter(|round| !round.forgiven)
    }

    /// Waiting alone ends nothing: only what came before the owner's last login lapses.
    fn standing(&self, now: Stamp) -> impl Iterator<Item = &Counted> {
        self.unforgiven().filter(move |round| {
            round.at > self.opened
                && (round.at > self.admitted || is_recent(round.at, COUNTS_FOR, now))
        })
    }

    fn standing_waits(&self, now: Stamp) -> impl Iterator<Item = Wait> {
        self.waits.iter().copied().filter(move |wait| {
            wait.at > self.admitted
                || !wait.from.is_ahead_of(now) && now.since(wait.end()) < COUNTS_FOR
        })
    }
}

fn is_recent(at: Stamp, span: Duration, now: Stamp) -> bool {
    !at.is_ahead_of(now) && now.since(at) < span
}

#[cfg(test)]
mod tests;
