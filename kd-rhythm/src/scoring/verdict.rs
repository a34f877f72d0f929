//! The decision on one attempt.

use serde::{Deserialize, Serialize};

use super::{Memory, Strictness, correction};
use crate::sample::Correction;

/// The nats above the `balanced` threshold from which a login is learned from. Higher, and a
/// template loses an owner whose typing drifts; lower, and lucky impostors teach it.
const CONFIDENT: f32 = 0.67;
/// The part of each earlier refusal's shortfall that the next try must make up.
const CARRIED: f32 = 0.25;
/// The shortfall that is put down to an owner's slip, and not carried.
const SLIP: f32 = 0.2;
/// The most that is carried, so that someone else's tries cannot shut the owner out.
const MOST_CARRIED: f32 = 0.6;

/// Why a sample was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// Its score is too low.
    #[error("the rhythm is not the owner's")]
    Rhythm,
    /// It repeats a remembered sample more closely than a person can.
    #[error("a replay of an earlier sample")]
    Replay,
    /// It has times far outside anyone's practised typing.
    #[error("extreme timing")]
    Extreme,
}

/// The outcome of one attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// Finite; higher is more like the owner.
    pub score: f32,
    /// `None` if the attempt is accepted.
    pub refusal: Option<Reason>,
    /// Accepted by enough to be learned from.
    pub confident: bool,
}

/// What the texts of one attempt say, before a threshold is applied.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    pub(super) score: f32,
    /// What one nat of further evidence adds to the score.
    pub(super) per_nat: f32,
    /// A refusal that no score can outweigh.
    pub(super) objection: Option<Reason>,
    /// False when every model has its paper's fixed bound in place of the threshold.
    pub(super) needs_threshold: bool,
}

impl Evidence {
    /// Decides. `correction` comes with the code word's memory. `earlier` holds the scores of the
    /// refusals just before this attempt: they raise the threshold, and leave the score alone.
    pub fn verdict(
        &self,
        correction: Option<(&Memory, &Correction)>,
        earlier: &[f32],
        strictness: Strictness,
    ) -> Verdict {
        let nats = correction.map_or(0.0, |(memory, new)| correction::favour(memory, new));
        let score = self.score + nats * self.per_nat;
        let threshold = strictness.threshold();
        // `max` also turns a NaN into 0.
        let shortfalls = earlier
            .iter()
            .map(|score| (threshold - SLIP - score).max(0.0));
        let carried = (CARRIED * shortfalls.sum::<f32>()).min(MOST_CARRIED);
        let is_low = self.needs_threshold && score < threshold + carried;
        let refusal = self.objection.or(is_low.then_some(Reason::Rhythm));
        Verdict {
            score,
            refusal,
            confident: refusal.is_none() && score >= CONFIDENT * self.per_nat + carried,
        }
    }
}
