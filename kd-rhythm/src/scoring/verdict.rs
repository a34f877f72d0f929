//! What one round says.

use serde::{Deserialize, Serialize};

use super::{Memory, Strictness, correction};
use crate::habits::RhythmId;
use crate::sample::{Correction, Timing};

/// The nats above the `balanced` threshold from which a login is learned from. Higher, and a
/// template loses an owner whose typing drifts; lower, and lucky impostors teach it.
const CONFIDENT: f32 = 0.0;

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

/// The outcome of one try on its own, which is what `evaluate`'s single-try protocols count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// Finite; higher is more like the owner.
    pub score: f32,
    /// `None` if the try is accepted.
    pub refusal: Option<Reason>,
}

/// Which of a person's texts were judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    /// All that they have.
    #[default]
    Whole,
    /// The password alone, under `challenge_every`.
    Password,
    /// The code word alone, with a password whose rhythm is not known.
    CodeWord,
}

/// What a score rests on. Only scores of one basis can be compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    /// What the channel saw, as far as the template knows it too.
    pub timing: Timing,
    /// The texts.
    pub part: Part,
}

/// What the texts of one round say, before a bar is applied.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    /// Finite; higher is more like the owner.
    pub score: f32,
    /// What one nat of further evidence adds to the score.
    pub per_nat: f32,
    /// A refusal that no score can outweigh.
    pub objection: Option<Reason>,
    /// False when every model has its paper's fixed bound in place of the bar.
    pub needs_threshold: bool,
    /// What the score rests on.
    pub basis: Basis,
    /// How many samples it was weighed against, in the text that has most.
    pub samples: usize,
    /// What the owner usually scores on that basis, once that is known.
    pub usual: Option<f32>,
    /// How much plainer the channel is than the owner's: 1 if it has no releases and theirs always
    /// has, and 0 if they often type without.
    pub plainer: f32,
    /// The rhythm that gave the score.
    pub rhythm: RhythmId,
    /// How many rhythms it was the best of.
    pub rhythms: usize,
}

impl Evidence {
    /// Adds what the challenge says, given the code word's `memory`.
    #[must_use]
    pub fn with_correction(self, memory: &Memory, new: &Correction) -> Self {
        Self {
            score: self.score + correction::favour(memory, new) * self.per_nat,
            ..self
        }
    }

    /// Whether the round is enough like the owner's to be learned from.
    pub fn is_confident(&self) -> bool {
        self.objection.is_none() && self.score >= CONFIDENT * self.per_nat
    }

    /// Judges it as one try on its own.
    pub fn verdict(&self, strictness: Strictness) -> Verdict {
        let is_low = self.needs_threshold && self.score < strictness.threshold();
        Verdict {
            score: self.score,
            refusal: self.objection.or(is_low.then_some(Reason::Rhythm)),
        }
    }
}
