//! The population term, which turns a published model's distance into a log likelihood ratio.
//!
//! A distance says how far a sample is from the owner. It cannot say that being near is worth
//! little when the owner types as everyone does, or types loosely. So, for any such model:
//!
//! 1. `usual` finds where the owner's times lie now, and restates each sample around that.
//! 2. The model learns the restated samples, and `yardstick` reads its distance as a radius, in the
//!    owner's spreads.
//! 3. `anyone` says how surprising the sample would be from anyone else.
//!
//! With `n` times seen, the ratio is a weighted sum of that surprise, of `−n ln(radius)`, and of
//! the misfit of the sample's pace.

mod anyone;
mod usual;
mod weights;
mod yardstick;

use super::features;
use super::learner::{self, Form, Learner};
use super::{Fitted, Model, Scale, Training};
use crate::population::Kind;
use crate::sample::{Rhythm, Timing};
use anyone::Anyone;
use usual::{Usual, restate};
pub use weights::Sight;
use weights::Worth;
use yardstick::Yardstick;

/// The samples that are learned from, counting from the newest.
const RECENT: usize = 50;
/// Nobody repeats themselves more closely than this radius, so coming nearer earns little.
const NEAREST: f32 = 0.2;

/// A published model, weighed against the population.
pub struct Weighed<L>(pub L);

impl<L: Learner> Model for Weighed<L> {
    fn fit(&self, training: Training<'_>) -> Box<dyn Fitted> {
        let samples = &training.samples[training.samples.len().saturating_sub(RECENT)..];
        let usual = usual_times(
            &self.0,
            Training {
                samples,
                ..training
            },
        );
        let restated = usual::lessons(&usual, samples);
        let samples = &restated.iter().collect::<Vec<_>>();
        let fitted = learner::fit(
            &self.0,
            Training {
                samples,
                ..training
            },
            Form::Weighed,
        );
        let parts = usual.iter().map(|usual| Anyone::new(usual, training.keys));
        Box::new(Ratio {
            yardstick: Yardstick::new(&*fitted, &usual),
            anyone: parts.collect(),
            worth: L::SIGHT.worth(usual.len() > 1),
            usual,
            fitted,
        })
    }

    fn scale(&self) -> Scale {
        Scale::Nats
    }

    fn is_costly(&self) -> bool {
        self.0.is_costly()
    }
}

/// The owner's habits in each kind of time that the features are made of. A kind that the model does
/// not look at must not earn anything either.
fn usual_times<L: Learner>(learner: &L, training: Training<'_>) -> Vec<Usual> {
    let features = learner.features();
    let learn = |kind| Usual::learn(kind, training, L::TAKES_LOGS);
    let wants_holds = features
        .iter()
        .any(|&kind| kind != features::Kind::Interval);
    let sees_holds = wants_holds && training.timing == Timing::Releases;
    let holds = sees_holds.then(|| learn(Kind::Hold)).flatten();
    let wants_intervals =
        holds.is_none() || features.iter().any(|&kind| kind != features::Kind::Hold);
    let intervals = wants_intervals.then(|| learn(Kind::Interval));
    intervals.flatten().into_iter().chain(holds).collect()
}

/// One text, learned.
struct Ratio {
    usual: Vec<Usual>,
    /// One for each of `usual`.
    anyone: Vec<Anyone>,
    fitted: Box<dyn Fitted>,
    yardstick: Yardstick,
    worth: Worth,
}

impl Fitted for Ratio {
    fn distance(&self, sample: &Rhythm) -> f64 {
        let (mut times, mut surprise, mut pace) = (0.0, 0.0, 0.0);
        for (usual, anyone) in self.usual.iter().zip(&self.anyone) {
            let seen = usual.seen(sample);
            if !seen.is_empty() {
                times += seen.len() as f32;
                surprise += anyone.surprise(&seen);
                pace += usual.pace_misfit(&seen);
            }
        }
        let restated = restate(&self.usual, |usual, habit| usual.deviation(habit, sample));
        let radius = self.yardstick.radius(self.fitted.distance(&restated));
        let nearness = -times * radius.hypot(NEAREST).ln();

        let worth = self.worth;
        let favour = worth.surprise * surprise + worth.nearness * nearness + worth.bias * times;
        f64::from(worth.pace * pace - favour)
    }
}

#[cfg(test)]
mod tests;
