//! The owner's density against the population's, for one kind of time.

use zeroize::{Zeroize, Zeroizing};

use super::constants::Constants;
use super::density::{Density, Term};
use super::habits::{Habits, mean};
use crate::population::{Kind, PRACTISED_EFFORT};
use crate::sample::{Key, Rhythm};

/// How far an owner's slowness, on the log scale, tells them from others. Beyond that it is put
/// down to the text or the keyboard; and anyone can type slowly.
const TELLING_SLOWNESS: f32 = 0.3;

/// What the two densities expect of one time.
#[derive(Clone, Copy, Zeroize)]
struct Expected {
    position: usize,
    owner_centre: f32,
    owner_precision: f32,
    owner_loading: f32,
    anyone_centre: f32,
    anyone_precision: f32,
    /// The log of the population's spread over the owner's.
    narrowing: f32,
}

/// One kind of time of one text, learned.
pub struct Ratio {
    kind: Kind,
    constants: Constants,
    owner: Density,
    anyone: Density,
    times: Zeroizing<Vec<Expected>>,
}

impl Ratio {
    pub fn new(kind: Kind, keys: &[Key], habits: &Habits, constants: &Constants) -> Self {
        let (c, effort) = (constants, kind.effort(keys));
        let mean_effort = mean(&habits.times, |habit| effort[habit.position]);
        let mean_log_spread = mean(&habits.times, |habit| habit.spread.ln());
        let owner_pace = mean(&habits.times, |habit| habit.centre);

        // Nobody else's samples of this text exist, but what slows the owner tends to slow others.
        // So the keyboard's prediction is moved part of the way towards the owner.
        let towards = |general: f32, own: f32, part: f32| general + part * (own - general);
        let pace = kind.scale(c.typical) + PRACTISED_EFFORT * mean_effort;
        let excess = match kind {
            Kind::Interval => (owner_pace - pace - TELLING_SLOWNESS).max(0.0),
            Kind::Hold | Kind::Gap => 0.0,
        };
        let pace = towards(pace, owner_pace, c.shared_pace) + (1.0 - c.shared_pace) * excess;

        let times = habits.times.iter().map(|habit| {
            let pattern = c.effort * (effort[habit.position] - mean_effort);
            let pattern = towards(pattern, habit.centre - owner_pace, c.shared_pattern);
            let looseness = habit.spread.ln() - mean_log_spread;
            let within =
                c.within * (c.within_by_owner * looseness + c.within_by_pattern * pattern).exp();
            // The centre is itself uncertain, the more so from few samples.
            let spread = c.owner_width * habit.spread * (1.0 + 2.0 / habit.seen).sqrt();
            Expected {
                position: habit.position,
                owner_centre: habit.centre
                    + c.carry * habits.last_pace
                    + c.owner_mode * habit.spread,
                owner_precision: spread.powi(-2),
                owner_loading: (c.owner_loading * looseness).exp(),
                anyone_centre: pace + pattern,
                anyone_precision: within.powi(-2),
                narrowing: (within / spread).ln(),
            }
        });
        Self {
            kind,
            constants: *c,
            owner: Density {
                tails: c.owner_tails,
                skew: c.owner_skew,
                pace_variance: c.owner_pace.powi(2) * habits.pace_variance,
                steadiness: c.owner_steadiness,
            },
            anyone: Density {
                tails: c.tails,
                skew: c.skew,
                pace_variance: c.between.powi(2),
                steadiness: c.steadiness,
            },
            times: Zeroizing::new(times.collect()),
        }
    }

    /// How much `sample` favours the owner, in nats. Times not seen say nothing.
    pub fn favour(&self, sample: &Rhythm) -> f32 {
        let c = &self.constants;
        let mut seen = Vec::with_capacity(self.times.len());
        seen.extend(
            self.times.iter().filter_map(|expected| {
                Some((self.kind.scaled(sample, expected.position)?, expected))
            }),
        );
        if seen.is_empty() {
            return 0.0;
        }
        let count = seen.len() as f32;

        let owner = self.owner.explain(seen.iter().map(|(time, expected)| Term {
            residual: time - expected.owner_centre,
            precision: expected.owner_precision,
            loading: expected.owner_loading,
        }));
        // Far from both densities either could win, so a wild sample pays for being wild.
        let wildness = c.unsteady_cost * count * owner.unsteadiness.max(0.0);

        let slowness: f32 = seen
            .iter()
            .map(|(time, expected)| time - expected.anyone_centre)
            .sum();
        let widening = c.within_by_pace * slowness / count;
        let sharpening = (-2.0 * widening).exp();
        let anyone = self
            .anyone
            .explain(seen.iter().map(|(time, expected)| Term {
                residual: time - expected.anyone_centre,
                precision: sharpening * expected.anyone_precision,
                loading: 1.0,
            }));

        let narrowing: f32 = seen
            .iter()
            .map(|(_, expected)| expected.narrowing + widening)
            .sum();
        seen.iter_mut().for_each(|(time, _)| time.zeroize());
        c.bias + c.weight * (anyone.surprise + narrowing - owner.surprise - wildness)
    }
}
