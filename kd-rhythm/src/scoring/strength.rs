//! How well a template protects: an estimate of the share of impostors who get in within a day.
//!
//! It is a logistic regression of real impostors' success on the length of the texts, on how well
//! the owner's newest samples score against their older ones, and on the strictness.
//! docs/accuracy.md sets it against the outcome.

use serde::{Deserialize, Serialize};

use super::profile::knows;
use super::{Memory, Profile, Strictness};
use crate::model::{Models, Scale};
use crate::population::median;
use crate::running::{ORDINARY, allowance, fixed_bar};
use crate::sample::{Key, Timing};

/// What each of [`Signs::terms`] adds to the log odds of a break-in. `kd-enroll refit bars` prints
/// them.
const WEIGHTS: Terms = [2.53, -2.26, -0.39, -2.95];

/// The newest samples that are scored.
const HELD_OUT: usize = 5;
/// No data set has impostors enough to show a lower share than this.
const LEAST: f32 = 0.001;
/// A template is weak if more impostors than this get in.
const WEAK: f32 = 0.02;

/// A number each for the base, the length, the score and the bar.
type Terms = [f32; 4];

/// What the estimate for one rhythm and one kind of timing rests on.
#[derive(Clone, Copy)]
pub struct Signs {
    timing: Timing,
    /// The intervals and holds of the texts.
    times: usize,
    /// The median score of the newest samples against the rest.
    score: f32,
    samples: usize,
}

/// The estimated share of impostors who get in within a day, for each kind of timing that the
/// template knows, if the owner types on such a channel. A model that gives no likelihood ratio has
/// no estimate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Strength {
    /// On a channel that sees presses only.
    pub presses: Option<f32>,
    /// On a channel that sees releases too.
    pub releases: Option<f32>,
}

fn log_odds(share: f32) -> f32 {
    (share / (1.0 - share)).ln()
}

impl Signs {
    /// Of those `texts` whose memory knows `timing`, if any does.
    ///
    /// A login cannot afford to train the costliest models twice more, so the default model stands
    /// in for them.
    pub fn of(models: &Models, texts: &[(&[Key], &Memory)], timing: Timing) -> Option<Self> {
        if models.iter().any(|(_, model)| model.scale() != Scale::Nats) {
            return None;
        }
        let stand_in = models.iter().any(|(_, model)| model.is_costly());
        let stand_in = stand_in.then(Models::default);
        let texts = texts.iter().filter(|(_, memory)| knows(memory, timing));
        let memories = texts.clone().map(|&(_, memory)| memory);
        let fewest = memories.clone().map(|it| it.count(timing)).min()?;
        let held = (fewest / 4).clamp(1, HELD_OUT);
        let parts = memories.clone().map(|memory| {
            let mut older = Memory::default();
            let samples = memory.samples.iter();
            let samples = samples.filter(|&sample| super::timing([sample]) >= timing);
            older.samples = samples.cloned().collect();
            let newest = older.samples.split_off(older.len() - held);
            (older, newest)
        });
        let (older, newest): (Vec<_>, Vec<_>) = parts.unzip();
        let known: Vec<_> = texts.map(|&(keys, _)| keys).zip(&older).collect();
        let profile = Profile::fit(stand_in.as_ref().unwrap_or(models), &known, timing);
        let scores = (0..held).map(|round| {
            let rhythms: Vec<_> = newest.iter().map(|samples| &samples[round]).collect();
            profile.weigh(&rhythms).score
        });
        Some(Self {
            timing,
            times: profile.times(),
            score: median(scores)?,
            samples: memories.map(Memory::len).max()?,
        })
    }

    /// 1, the log of the length, the score, and the bar's height over the fixed one of `balanced`.
    pub fn terms(self, strictness: Strictness) -> Terms {
        /// The round in which impostors most often get past a young template.
        const ROUND: usize = 2;
        let bar = |strictness| fixed_bar(strictness, self.timing);
        [
            1.0,
            (self.times as f32).ln(),
            // Outside this range there were too few owners to tell.
            self.score.clamp(0.0, 3.0),
            bar(strictness)
                - bar(Strictness::Balanced)
                - allowance(self.samples, self.timing, ROUND),
        ]
    }

    /// The estimate that `weights` give.
    pub fn break_in(self, strictness: Strictness, weights: Terms) -> f32 {
        let terms = self.terms(strictness).into_iter().zip(weights);
        let log_odds: f32 = terms.map(|(term, weight)| term * weight).sum();
        (1.0 / (1.0 + (-log_odds).exp())).max(LEAST)
    }
}

impl Strength {
    /// That of the weakest rhythm, given the `signs` of each.
    pub fn of(signs: impl Fn(Timing) -> Vec<Signs>, strictness: Strictness) -> Self {
        let estimate = |timing| {
            let each = signs(timing).into_iter();
            let each = each.map(|signs| signs.break_in(strictness, WEIGHTS));
            each.reduce(f32::max)
        };
        Self {
            presses: estimate(Timing::Presses),
            releases: estimate(Timing::Releases),
        }
    }

    /// Whether some channel lets in too many impostors.
    pub fn is_weak(&self) -> bool {
        [self.presses, self.releases]
            .into_iter()
            .flatten()
            .any(|share| share > WEAK)
    }

    /// How many more characters the texts need, if it is weak and their length is the cause: an
    /// ordinary owner would have little to spare on texts of these `characters` in all.
    pub fn characters_lacking(&self, characters: usize, strictness: Strictness) -> Option<usize> {
        let share = self.presses.filter(|&share| share > WEAK)?;
        let ordinary = Signs {
            timing: Timing::Presses,
            times: characters,
            score: ORDINARY,
            samples: Memory::WINDOW,
        };
        let is_short = ordinary.break_in(strictness, WEIGHTS) > WEAK / 2.0;
        // Enough to bring it to half of the limit.
        let [_, by_length, ..] = WEIGHTS;
        let factor = ((log_odds(WEAK / 2.0) - log_odds(share)) / by_length).exp();
        is_short.then(|| (characters as f32 * (factor - 1.0)).ceil() as usize)
    }
}
