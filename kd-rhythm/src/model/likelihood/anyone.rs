//! How anyone would type the owner's text.
//!
//! Nobody else's samples of it exist. The keyboard predicts some of its pattern, and what slows
//! the owner tends to slow others, so the prediction is moved part of the way towards the owner.
//! People differ from each other by about as much on every text. So the more marked the owner's
//! pattern is, the more of it must belong to the text, and the less of it is credited to them.

use zeroize::{Zeroize, Zeroizing};

use super::constants::Constants;
use super::density::{Density, Term};
use super::habits::{Habit, Habits, mean};
use crate::population::Kind;
use crate::sample::Key;

/// How far an owner's slowness, on the log scale, tells them from others. Beyond that it is put
/// down to the text or the keyboard; and anyone can type slowly.
const TELLING_SLOWNESS: f32 = 0.4;

/// What is expected of one time.
#[derive(Clone, Copy, Zeroize)]
struct Expected {
    centre: f32,
    precision: f32,
    log_spread: f32,
    /// How much slower than on the rest of the text the owner is here.
    owner_pattern: f32,
}

/// The population's density for one kind of time of one text.
pub struct Anyone {
    density: Density,
    within_by_pace: f32,
    /// One per habit.
    times: Zeroizing<Vec<Expected>>,
}

impl Anyone {
    pub fn new(kind: Kind, keys: &[Key], habits: &Habits, c: &Constants) -> Self {
        let (times, effort) = (&habits.times, kind.effort(keys));
        let owner_pace = mean(times, |habit| habit.centre);
        let slowness = owner_pace - c.scale(c.typical);
        let telling = match kind {
            Kind::Interval | Kind::Gap => slowness.min(TELLING_SLOWNESS),
            Kind::Hold => slowness,
        };
        let pace = owner_pace - (1.0 - c.shared_pace) * telling;

        let mean_effort = mean(times, |habit| effort[habit.position]);
        let predicted = |habit: &Habit| c.effort * (effort[habit.position] - mean_effort);
        let unexplained = |habit: &Habit| habit.centre - owner_pace - predicted(habit);
        let odds = (c.shared_onset * mean(times, |habit| unexplained(habit).powi(2))).powi(2);
        let part = (c.shared_pattern + odds) / (1.0 + odds);
        let shared = |habit: &Habit| {
            part * unexplained(habit) + c.shared_slowness * unexplained(habit).abs()
        };
        let mean_shared = mean(times, shared);

        let mean_log_spread = mean(times, |habit| habit.spread.ln());
        let log_within =
            c.within.ln() + c.within_by_spread * (mean_log_spread - c.prior_spread.ln());
        let times = times.iter().map(|habit| {
            let looseness = habit.spread.ln() - mean_log_spread;
            let pattern =
                predicted(habit) + shared(habit) - mean_shared + c.slow_by_owner * looseness;
            let log_spread =
                log_within + c.within_by_owner * looseness + c.within_by_pattern * pattern;
            Expected {
                centre: pace + pattern,
                precision: (-2.0 * log_spread).exp(),
                log_spread,
                owner_pattern: habit.centre - owner_pace,
            }
        });
        Self {
            density: Density {
                pace_variance: c.between.powi(2),
                likeness_variance: c.likeness.powi(2),
                steadiness: c.steadiness,
                neighbours: c.neighbours,
            },
            within_by_pace: c.within_by_pace,
            times: Zeroizing::new(times.collect()),
        }
    }

    /// The log of people's spread on the habit at `index`.
    pub fn log_spread(&self, index: usize) -> f32 {
        self.times[index].log_spread
    }

    /// Minus the log density of the times `seen`, each with the index of its habit, leaving out
    /// their [`Anyone::log_spread`].
    pub fn surprise(&self, seen: &[(usize, f32)]) -> f32 {
        let residual = |&(index, time): &(usize, f32)| time - self.times[index].centre;
        let widening = self.within_by_pace * seen.iter().map(residual).sum::<f32>();
        let sharpening = (-2.0 * widening / seen.len() as f32).exp();
        let terms = seen.iter().map(|seen| Term {
            residual: residual(seen),
            precisions: [sharpening * self.times[seen.0].precision; 2],
            pattern: self.times[seen.0].owner_pattern,
        });
        let terms = Zeroizing::new(terms.collect::<Vec<_>>());
        self.density.explain(&terms).surprise + widening
    }
}
