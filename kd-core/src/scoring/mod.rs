//! From samples to a verdict: the calibration that all models share, and the guards around them.

mod guards;
mod memory;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use guards::{Unusable, check};
pub use memory::Memory;

use crate::model::{Fitted, Models, Training};
use crate::population::{HOLD, INTERVAL, Kind};
use crate::sample::{Correction, Key, Rhythm, Timing, Typing};
use crate::synthetic::Typist;

/// How often the owner is willing to type again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strictness {
    /// About once in 100 logins.
    Lenient,
    /// About 5 times in 100.
    #[default]
    Balanced,
    /// About 10 times in 100.
    Strict,
}

impl Strictness {
    /// Every strictness, loosest first.
    pub const ALL: [Self; 3] = [Self::Lenient, Self::Balanced, Self::Strict];

    /// The lowest score that is accepted.
    pub fn threshold(self) -> f32 {
        match self {
            Self::Lenient => -0.4,
            Self::Balanced => 0.0,
            Self::Strict => 0.25,
        }
    }
}

impl fmt::Display for Strictness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lenient => "lenient",
            Self::Balanced => "balanced",
            Self::Strict => "strict",
        })
    }
}

impl FromStr for Strictness {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL
            .into_iter()
            .find(|known| known.to_string() == name);
        known.ok_or_else(|| format!("unknown strictness {name:?}; use lenient, balanced or strict"))
    }
}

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

/// One text as just typed, with what is remembered of it.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    /// The owner's samples.
    pub memory: &'a Memory,
    /// The attempt.
    pub typing: &'a Typing,
}

type Fits = Vec<Box<dyn Fitted>>;

/// The models fitted to an account's texts, ready to weigh any number of attempts.
pub struct Profile {
    memories: Vec<Memory>,
    /// Per model: its fit of each text, then the distance that scores 0 and the one that scores -1.
    models: Vec<(Fits, f64, f64)>,
}

impl Profile {
    /// Fits `models` to each text's keys and memory, for attempts that come with `timing`.
    pub fn fit(models: &Models, texts: &[(&[Key], &Memory)], timing: Timing) -> Self {
        let models = models.iter().map(|(name, model)| {
            let (mut fits, mut usual, mut features) = (Vec::new(), 0.0, 0);
            for &(keys, memory) in texts.iter().filter(|(_, memory)| memory.len() > 1) {
                let timing = if memory.count(timing) < 5 {
                    Timing::Presses
                } else {
                    timing
                };
                let samples: Vec<_> = memory.samples.iter().collect();
                let fit = |samples| {
                    model.fit(Training {
                        keys,
                        samples,
                        timing,
                    })
                };
                let (older, newer) = samples.split_at((samples.len() * 3 / 4).max(2));
                let partial = fit(older);
                let mut held_out: Vec<_> = newer.iter().map(|s| partial.distance(s)).collect();
                held_out.sort_by(f64::total_cmp);
                usual += held_out.get(held_out.len() / 2).unwrap_or(&0.0);
                features += keys.len() * if timing == Timing::Releases { 2 } else { 1 };
                fits.push(fit(&samples));
            }
            if name == "likelihood" {
                let unit = (features as f64).sqrt().max(1.0);
                (fits, 0.25 * usual + 0.12 * unit, unit)
            } else {
                (fits, usual + 0.5 * usual.abs(), usual.abs().max(1e-9))
            }
        });
        Self {
            models: models.collect(),
            memories: texts.iter().map(|&(_, memory)| memory.clone()).collect(),
        }
    }

    /// Weighs one attempt: a rhythm for each text, in the order they were fitted.
    pub fn weigh(&self, rhythms: &[&Rhythm]) -> Evidence {
        let mut texts = self.memories.iter().zip(rhythms);
        let clean: Vec<_> = texts
            .clone()
            .filter(|(memory, _)| memory.len() > 1)
            .map(|(_, rhythm)| guards::cleaned(rhythm))
            .collect();
        let scores = self.models.iter().map(|(fits, zero, unit)| {
            (zero
                - fits
                    .iter()
                    .zip(&clean)
                    .map(|(fit, rhythm)| fit.distance(rhythm))
                    .sum::<f64>())
                / unit
        });
        let missing = clean
            .iter()
            .flat_map(|rhythm| &rhythm.intervals)
            .filter(|time| time.is_none())
            .count();
        let score = scores.sum::<f64>() / self.models.len() as f64 - 0.15 * missing as f64;
        let objection = if clean.is_empty()
            || !score.is_finite()
            || rhythms.iter().any(|rhythm| guards::is_extreme(rhythm))
        {
            Some(Reason::Extreme)
        } else {
            texts
                .any(|(memory, rhythm)| guards::is_replay(memory, rhythm))
                .then_some(Reason::Replay)
        };
        Evidence {
            score: if score.is_nan() {
                -1e9
            } else {
                score.clamp(-1e9, 1e9) as f32
            },
            objection,
        }
    }
}

/// What the texts of one attempt say, before a threshold is applied.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    score: f32,
    objection: Option<Reason>,
}

fn profile(models: &Models, texts: &[Text<'_>], timing: Timing) -> Profile {
    let texts: Vec<_> = texts
        .iter()
        .map(|text| (&text.typing.keys[..], text.memory))
        .collect();
    Profile::fit(models, &texts, timing)
}

/// Weighs one attempt at one or two texts. This is all the heavy work of a login.
pub fn weigh(models: &Models, texts: &[Text<'_>]) -> Evidence {
    let rhythms: Vec<_> = texts.iter().map(|text| &text.typing.rhythm).collect();
    let timing = rhythms.iter().map(|rhythm| rhythm.timing()).max();
    profile(models, texts, timing.unwrap_or(Timing::Presses)).weigh(&rhythms)
}

impl Evidence {
    /// Decides. `correction` comes with the code word's memory; `earlier` holds the scores of the
    /// refusals that directly preceded this attempt, oldest first.
    pub fn verdict(
        &self,
        _correction: Option<(&Memory, &Correction)>,
        _earlier: &[f32],
        strictness: Strictness,
    ) -> Verdict {
        let low = self.score < strictness.threshold();
        let refusal = self.objection.or(low.then_some(Reason::Rhythm));
        Verdict {
            score: self.score,
            refusal,
            confident: refusal.is_none() && self.score > 0.5,
        }
    }
}

/// The estimated share of impostors' tries that pass, for each kind of timing the template knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Strength {
    /// On a channel that sees presses only.
    pub presses: Option<f32>,
    /// On a channel that sees releases too.
    pub releases: Option<f32>,
}

impl Strength {
    /// Whether the best channel still lets in too many impostors to be worth relying on.
    pub fn is_weak(&self) -> bool {
        self.releases
            .or(self.presses)
            .is_some_and(|share| share > 0.2)
    }
}

/// Estimates how well the memories protect their texts. Only the keys of each typing are used.
pub fn strength(models: &Models, texts: &[Text<'_>], strictness: Strictness) -> Strength {
    let share = |timing| {
        texts
            .iter()
            .any(|text| text.memory.count(timing) >= 5)
            .then(|| {
                let profile = profile(models, texts, timing);
                let passes = (0..100).filter(|&seed| {
                    let mut typist = Typist::stranger(seed);
                    let rhythms: Vec<_> = texts
                        .iter()
                        .map(|text| typist.type_text(&text.typing.keys, timing))
                        .collect();
                    let evidence = profile.weigh(&rhythms.iter().collect::<Vec<_>>());
                    evidence.verdict(None, &[], strictness).refusal.is_none()
                });
                passes.count() as f32 / 100.0
            })
    };
    Strength {
        presses: share(Timing::Presses),
        releases: share(Timing::Releases),
    }
}

/// How far each time lies from the owner's usual one, in owner spreads. Positive is slower.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Deviations {
    /// One per interval.
    pub intervals: Vec<Option<f32>>,
    /// One per key, or empty without releases.
    pub holds: Vec<Option<f32>>,
}

/// Compares an attempt with the memory, time by time.
pub fn deviations(text: &Text<'_>) -> Deviations {
    let of = |kind: Kind, times: fn(&Rhythm) -> &[Option<f32>]| {
        let each = times(&text.typing.rhythm)
            .iter()
            .enumerate()
            .map(|(i, &time)| {
                let seen = text
                    .memory
                    .samples
                    .iter()
                    .filter_map(|sample| *times(sample).get(i)?);
                let mut seen: Vec<_> = seen.map(|time| kind.scale(time)).collect();
                seen.sort_by(f64::total_cmp);
                Some(((kind.scale(time?) - seen.get(seen.len() / 2)?) / kind.repeat) as f32)
            });
        each.collect()
    };
    Deviations {
        intervals: of(INTERVAL, |r| &r.intervals),
        holds: of(HOLD, |r| &r.holds),
    }
}

#[cfg(test)]
mod tests;
