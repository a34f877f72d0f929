//! The models fitted to one account.

use super::calibration::Calibration;
use super::guards::{self, Usual};
use super::replay::{self, Recordings};
use super::{Evidence, Memory, Reason};
use crate::model::{Fitted, Models, Training};
use crate::sample::{Key, Rhythm, Timing};

/// Holds count once this many samples show them, or all do.
const ENOUGH_HOLDS: usize = 5;
/// What each missing interval or hold costs, in nats: about what an impostor gains by hiding their
/// worst one.
const MISSING_COST: f32 = 0.9;
/// The score of an attempt that cannot be measured.
const WORST: f32 = -1e6;

/// The models fitted to an account's texts, ready to weigh any number of attempts.
pub struct Profile {
    texts: Vec<KnownText>,
    judges: Vec<Judge>,
    /// How many intervals and holds the owner's attempts show.
    times: usize,
    /// The samples of the text that has most.
    samples: usize,
}

/// What the guards know of a text.
struct KnownText {
    /// Its place in an attempt.
    index: usize,
    keys: usize,
    usual: Vec<Usual>,
    recordings: Recordings,
}

/// One model, fitted to each known text.
struct Judge {
    fits: Vec<Box<dyn Fitted>>,
    calibration: Calibration,
}

/// Whether `memory` can judge an attempt by everything that `timing` sees.
pub(super) fn knows(memory: &Memory, timing: Timing) -> bool {
    memory.count(timing) >= memory.len().clamp(2, ENOUGH_HOLDS)
}

impl Profile {
    /// Fits `models` to each text's keys and memory, for attempts of the given [`super::timing`].
    /// A text with fewer than two samples is left out, and with no text left all is refused.
    pub fn fit(models: &Models, texts: &[(&[Key], &Memory)], timing: Timing) -> Self {
        let samples: Vec<Vec<_>> = texts
            .iter()
            .map(|(_, memory)| memory.samples.iter().collect())
            .collect();
        let (mut known, mut trainings) = (Vec::new(), Vec::new());
        for (index, &(keys, memory)) in texts.iter().enumerate() {
            let Some(timing) = [timing, Timing::Presses]
                .into_iter()
                .find(|&timing| knows(memory, timing))
            else {
                continue;
            };
            trainings.push(Training {
                keys,
                samples: &samples[index],
                timing,
            });
            known.push(KnownText {
                index,
                keys: keys.len(),
                usual: Usual::of(keys, memory, timing),
                recordings: Recordings::new(memory, keys.len()),
            });
        }
        let times = known
            .iter()
            .flat_map(|text| &text.usual)
            .map(Usual::count)
            .sum();
        let judges = models.iter().map(|(_, model)| Judge {
            fits: trainings.iter().map(|&text| model.fit(text)).collect(),
            calibration: Calibration::new(model, &trainings, times),
        });
        Self {
            texts: known,
            judges: judges.collect(),
            times,
            samples: samples.iter().map(Vec::len).max().unwrap_or(0),
        }
    }

    /// How many intervals and holds the owner's attempts show.
    pub(super) fn times(&self) -> usize {
        self.times
    }

    /// Weighs one attempt: a rhythm for each text, in the order they were given.
    pub fn weigh(&self, rhythms: &[&Rhythm]) -> Evidence {
        let texts = self
            .texts
            .iter()
            .map(|text| Some((text, *rhythms.get(text.index)?)));
        let texts: Vec<_> = texts.collect::<Option<_>>().unwrap_or_default();
        let usual = || {
            texts
                .iter()
                .flat_map(|&(text, rhythm)| text.usual.iter().map(move |usual| (usual, rhythm)))
        };
        let missing = usual()
            .map(|(usual, rhythm)| usual.missing(rhythm))
            .sum::<usize>() as f32;
        let per_nat = (self.times.max(1) as f32).sqrt().recip();

        let (mut sum, mut out_of_bounds, mut needs_threshold) = (0.0, false, false);
        for judge in &self.judges {
            let mut total = 0.0;
            for (fitted, (_, rhythm)) in judge.fits.iter().zip(&texts) {
                let distance = fitted.distance(rhythm);
                total += distance;
                let charged = distance * f64::from(1.0 + missing * per_nat * per_nat);
                match fitted.bound() {
                    Some(bound) => out_of_bounds |= charged > bound,
                    None => needs_threshold = true,
                }
            }
            sum += judge.calibration.score(total);
        }
        let score = (sum / self.judges.len() as f64) as f32 - MISSING_COST * missing * per_nat;

        let is_measured = score.is_finite() && !texts.is_empty() && self.times > 0;
        let is_extreme = !is_measured
            || texts
                .iter()
                .any(|(text, rhythm)| !guards::is_human(rhythm, text.keys))
            || usual().any(|(usual, rhythm)| usual.is_far_from(rhythm));
        let replayed = texts
            .iter()
            .map(|(text, rhythm)| text.recordings.evidence(rhythm));
        let objection = if is_extreme {
            Some(Reason::Extreme)
        } else if replayed.sum::<f32>() > replay::CONCLUSIVE {
            Some(Reason::Replay)
        } else {
            out_of_bounds.then_some(Reason::Rhythm)
        };
        Evidence {
            score: if is_measured { score } else { WORST },
            per_nat,
            objection,
            needs_threshold,
            samples: self.samples,
            ..Evidence::default()
        }
    }
}
