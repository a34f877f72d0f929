//! How well a template protects: an estimate of the share of impostors who get in within a day.
//!
//! It is a logistic regression of real impostors' success on the length of the texts, on how well
//! the owner's newest samples score against their older ones, and on the strictness.
//! docs/accuracy.md sets it against the outcome.

use serde::{Deserialize, Serialize};

use super::profile::knows;
use super::{Memory, Profile, Strictness, Text};
use crate::model::{Models, Scale};
use crate::population::median;
use crate::running::{ORDINARY, allowance, fixed_bar};
use crate::sample::Timing;

/// The log odds of a break-in are this, less the three below times their quantities.
const BASE: f32 = 4.2;
/// For the log of the number of intervals and holds.
const BY_LENGTH: f32 = 2.8;
/// For the owner's score.
const BY_SCORE: f32 = 0.6;
/// For the bar's height over `balanced`.
const BY_BAR: f32 = 3.3;

/// The newest samples that are scored.
const HELD_OUT: usize = 5;
/// No data set has impostors enough to show a lower share than this.
const LEAST: f32 = 0.001;
/// A template is weak if more impostors than this get in.
const WEAK: f32 = 0.02;

/// The estimated share of impostors who get in within a day, for each kind of timing that the
/// template knows. A model that gives no likelihood ratio has no estimate.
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

/// How far the bar of a template of this many `samples` lies above the fixed one of `balanced`.
fn height(samples: usize, strictness: Strictness, timing: Timing) -> f32 {
    /// The round in which impostors most often get past a young template.
    const ROUND: usize = 2;
    fixed_bar(strictness, timing)
        - fixed_bar(Strictness::Balanced, timing)
        - allowance(samples, timing, ROUND)
}

fn break_in(times: usize, score: f32, height: f32) -> f32 {
    // Outside this range there were too few owners to tell.
    let score = score.clamp(0.0, 3.0);
    let log_odds = BASE - BY_LENGTH * (times as f32).ln() - BY_SCORE * score - BY_BAR * height;
    (1.0 / (1.0 + (-log_odds).exp())).max(LEAST)
}

impl Strength {
    /// Whether some channel lets in too many impostors. It is the impostor who picks the channel.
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
        let height = height(Memory::WINDOW, strictness, Timing::Presses);
        let is_short = break_in(characters, ORDINARY, height) > WEAK / 2.0;
        // Enough to bring it to half of the limit.
        let factor = ((log_odds(share) - log_odds(WEAK / 2.0)) / BY_LENGTH).exp();
        is_short.then(|| (characters as f32 * (factor - 1.0)).ceil() as usize)
    }
}

/// Estimates how well the memories protect their texts. Only the keys of each typing are used.
///
/// A login cannot afford to train the costliest models twice more, so the default model stands in
/// for them.
pub fn strength(models: &Models, texts: &[Text<'_>], strictness: Strictness) -> Strength {
    if models.iter().any(|(_, model)| model.scale() != Scale::Nats) {
        return Strength::default();
    }
    let stand_in = models.iter().any(|(_, model)| model.is_costly());
    let stand_in = stand_in.then(Models::default);
    let estimate = |timing| {
        let known = texts.iter().filter(|text| knows(text.memory, timing));
        let samples = known.clone().map(|text| text.memory.len()).max()?;
        let (times, score) = held_out(stand_in.as_ref().unwrap_or(models), known, timing)?;
        Some(break_in(times, score, height(samples, strictness, timing)))
    };
    Strength {
        presses: estimate(Timing::Presses),
        releases: estimate(Timing::Releases),
    }
}

/// How many times the texts show, and the median score of their newest samples against the rest.
fn held_out<'a>(
    models: &Models,
    texts: impl Iterator<Item = &'a Text<'a>> + Clone,
    timing: Timing,
) -> Option<(usize, f32)> {
    let fewest = texts.clone().map(|text| text.memory.count(timing)).min()?;
    let held = (fewest / 4).clamp(1, HELD_OUT);
    let parts = texts.clone().map(|text| {
        let mut older = Memory::default();
        let samples = text.memory.samples.iter();
        let samples = samples.filter(|&sample| super::timing([sample]) >= timing);
        older.samples = samples.cloned().collect();
        let newest = older.samples.split_off(older.len() - held);
        (older, newest)
    });
    let (older, newest): (Vec<_>, Vec<_>) = parts.unzip();
    let known: Vec<_> = texts
        .map(|text| &text.typing.keys[..])
        .zip(&older)
        .collect();
    let profile = Profile::fit(models, &known, timing);
    let scores = (0..held).map(|round| {
        let rhythms: Vec<_> = newest.iter().map(|samples| &samples[round]).collect();
        profile.weigh(&rhythms).score
    });
    Some((profile.times(), median(scores)?))
}
