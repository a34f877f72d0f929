//! How surprising a sample would be from anyone but the owner.

use zeroize::{Zeroize, Zeroizing};

use super::usual::{Habit, Seen, Usual, misfit};
use crate::population::Kind;
use crate::sample::Key;

/// Nobody else's samples of this text exist, but what slows the owner tends to slow others. So the
/// keyboard's prediction moves this part of the way to the owner's pace, and to their intervals.
const SHARED: f32 = 0.3;
/// The power of an interval's unexplained slowness by which people's spread on it grows.
const WIDENING: f32 = 0.8;
/// The pace is one number, but it counts for this many, since it is the steadiest.
const PACE_WEIGHT: f32 = 2.0;
/// The most nats per time by which a sample is more surprising than the owner's centres. Without a
/// limit nonsense, which is unlike anyone, would favour the owner.
const MOST_SURPRISE: f32 = 1.0;
/// The part of the surprise at the owner's own centres that is taken back. It is put down to quirks
/// of the text, which everyone shares.
const OF_THE_TEXT: f32 = 0.5;

/// What is expected of one time, on the log scale.
#[derive(Clone, Copy, Zeroize)]
struct Expected {
    owner: Habit,
    centre: f32,
    spread: f32,
}

/// The population's density for one kind of time: a Student's t for the pace, and one for each
/// time around it.
pub struct Anyone {
    times: Zeroizing<Vec<Expected>>,
    pace_spread: f32,
}

impl Anyone {
    pub fn new(usual: &Usual, keys: &[Key]) -> Self {
        let (general, norms) = (usual.kind.usual(keys), usual.kind.norms());
        let excess = |habit: &Habit| habit.centre - general[habit.position];
        let pace = usual.habits.iter().map(excess).sum::<f32>() / usual.habits.len() as f32;
        let times = usual.habits.iter().map(|habit| {
            // Holds hardly depend on the text.
            let pattern = match usual.kind {
                Kind::Hold => 0.0,
                _ => excess(habit) - pace,
            };
            Expected {
                owner: *habit,
                centre: general[habit.position] + SHARED * (pace + pattern),
                spread: norms.within * (WIDENING * pattern).exp(),
            }
        });
        Self {
            times: Zeroizing::new(times.collect()),
            pace_spread: norms.between,
        }
    }

    /// Minus the log density at the times that `time` gives, in units of the owner's spreads.
    fn surprise_at(&self, seen: &Seen, time: impl Fn(&Habit, f32) -> f32) -> f32 {
        let residuals = seen.iter().map(|&(index, seen)| {
            let expected = &self.times[index];
            (expected, time(&expected.owner, seen) - expected.centre)
        });
        let pace = residuals.clone().map(|(_, residual)| residual).sum::<f32>() / seen.len() as f32;
        let each = residuals.map(|(Expected { owner, spread, .. }, residual)| {
            misfit((residual - pace) / spread) + (spread / owner.spread).ln()
        });
        each.sum::<f32>() + PACE_WEIGHT * misfit(pace / self.pace_spread)
    }

    /// In nats. `seen` is not empty.
    pub fn surprise(&self, seen: &Seen) -> f32 {
        let at_centres = self.surprise_at(seen, |owner, _| owner.centre);
        let most = at_centres + MOST_SURPRISE * seen.len() as f32;
        self.surprise_at(seen, |_, time| time).min(most) - OF_THE_TEXT * at_centres
    }
}
