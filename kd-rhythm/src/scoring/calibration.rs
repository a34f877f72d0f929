//! Puts every model's distances on one scale, the score, on which 0 is the `balanced` threshold.
//!
//! For a given template the score falls strictly as the sum of the texts' distances grows.

use crate::model::{Model, Scale, Training};
use crate::population::median;

/// A likelihood ratio is accepted from `NATS_PER_ROOT * sqrt(times) - NATS_GRACE`: the more times a
/// sample has, the more evidence its owner gives, and the more can be asked.
const NATS_PER_ROOT: f32 = 0.68;
const NATS_GRACE: f32 = 3.8;

/// A relative distance is accepted up to this many spreads above the owner's usual one, on the log
/// scale.
const SPREADS_ALLOWED: f32 = 3.4;
/// What one such spread is worth on the score.
const SCORE_PER_SPREAD: f32 = 0.4;
/// The spread expected before any sample is held out, and how many samples that is worth.
const PRIOR_SPREAD: f32 = 0.3;
const PRIOR_SAMPLES: f32 = 3.0;
/// The most samples that are held out, counting from the newest.
const HELD_OUT: usize = 24;
/// The fits that they are spread over, unless the model is costly.
const REFITS: usize = 4;

/// How one model's summed distance becomes a score.
pub(super) enum Calibration {
    Nats {
        /// The square root of the number of times.
        root: f64,
    },
    Relative {
        /// The owner's usual distance.
        usual: f64,
        /// The spread of its logarithm.
        spread: f64,
    },
}

impl Calibration {
    /// For `texts`, which show `times` intervals and holds in all.
    pub fn new(model: &dyn Model, texts: &[Training<'_>], times: usize) -> Self {
        if model.scale() == Scale::Nats {
            return Self::Nats {
                root: (times as f64).sqrt(),
            };
        }
        let refits = if model.is_costly() { 1 } else { REFITS };
        let (mut usual, mut variance) = (0.0, 0.0);
        for &text in texts {
            let logs: Vec<_> = held_out(model, text, refits)
                .iter()
                .map(|distance| distance.max(1e-9).ln() as f32)
                .collect();
            let centre = median(logs.iter().copied()).unwrap_or_default();
            let deviations: f32 = logs.iter().map(|log| (log - centre).abs()).sum();
            let spread = (deviations + PRIOR_SAMPLES * PRIOR_SPREAD)
                / (logs.len() as f32 - 1.0 + PRIOR_SAMPLES);
            usual += f64::from(centre).exp();
            variance += (f64::from(centre).exp() * f64::from(spread)).powi(2);
        }
        Self::Relative {
            usual,
            spread: variance.sqrt() / usual,
        }
    }

    pub fn score(&self, distance: f64) -> f64 {
        match *self {
            Self::Nats { root } => {
                (f64::from(NATS_GRACE) - distance) / root - f64::from(NATS_PER_ROOT)
            }
            Self::Relative { usual, spread } => {
                let spreads = (distance.max(1e-9) / usual).ln() / spread;
                f64::from(SCORE_PER_SPREAD) * (f64::from(SPREADS_ALLOWED) - spreads)
            }
        }
    }
}

/// The distances of the newest samples, each from a fit that left out its run of neighbours. Runs,
/// because a login has no neighbour from its own sitting either.
fn held_out(model: &dyn Model, text: Training<'_>, refits: usize) -> Vec<f64> {
    // Holds cannot be calibrated on samples without them.
    let usable = |&index: &usize| super::timing([text.samples[index]]) >= text.timing;
    let usable: Vec<_> = (0..text.samples.len()).rev().filter(usable).collect();
    if usable.len() < 3 {
        // Nothing can be spared, and a model flatters what it was fitted to.
        let fitted = model.fit(text);
        return usable
            .iter()
            .map(|&index| 3.0 * fitted.distance(text.samples[index]))
            .collect();
    }
    let length = (usable.len() / refits.max(3))
        .min(HELD_OUT / refits.max(2))
        .max(1);
    let runs = usable.chunks(length).take(refits).flat_map(|run| {
        let rest = (0..text.samples.len()).filter(|index| !run.contains(index));
        let samples = &rest.map(|index| text.samples[index]).collect::<Vec<_>>();
        let fitted = model.fit(Training { samples, ..text });
        run.iter()
            .map(move |&index| fitted.distance(text.samples[index]))
    });
    runs.collect()
}
