//! The owner's densities against the population's, for one kind of time.

use zeroize::{Zeroize, Zeroizing};

use super::anyone::Anyone;
use super::constants::Constants;
use super::density::{Density, Term, sides};
use super::habits::{Habits, mean};
use super::recall::Recall;
use crate::population::Kind;
use crate::sample::{Key, Rhythm};

/// Nobody's pace is steadier than this, on the log scale.
const LEAST_PACE_SPREAD: f32 = 0.03;
/// The likeness variance of a density that has no use for a likeness.
const FIXED: f32 = 1e-6;

/// What the owner's centres expect of one time.
#[derive(Clone, Copy, Zeroize)]
struct Expected {
    position: usize,
    centre: f32,
    precisions: [f32; 2],
    log_spread: f32,
}

/// One kind of time of one text, learned.
pub struct Ratio {
    kind: Kind,
    constants: Constants,
    owner: Density,
    /// One per habit.
    times: Zeroizing<Vec<Expected>>,
    recall: Recall,
    anyone: Anyone,
}

impl Ratio {
    pub fn new(kind: Kind, keys: &[Key], habits: &Habits, c: &Constants) -> Self {
        let pace = mean(&habits.times, |habit| habit.centre);
        let times = habits.times.iter().map(|habit| {
            let spread = habit.next_spread();
            let skew = c.owner_skew * (c.skew_by_pattern * (habit.centre - pace)).exp();
            Expected {
                position: habit.position,
                centre: habit.centre + c.carry * habits.last_pace + c.owner_mode * habit.spread,
                precisions: sides(skew).map(|side| side * spread.powi(-2)),
                log_spread: spread.ln(),
            }
        });
        Self {
            kind,
            constants: *c,
            owner: Density {
                pace_variance: c.owner_pace.powi(2) * habits.pace_variance
                    + LEAST_PACE_SPREAD.powi(2),
                likeness_variance: FIXED,
                steadiness: c.owner_steadiness,
                neighbours: 0.0,
            },
            times: Zeroizing::new(times.collect()),
            recall: Recall::new(habits, c),
            anyone: Anyone::new(kind, keys, habits, c),
        }
    }

    /// How much `sample` favours the owner, in nats. Times not seen say nothing.
    pub fn favour(&self, sample: &Rhythm) -> f32 {
        let c = &self.constants;
        let mut seen = Zeroizing::new(Vec::with_capacity(self.times.len()));
        let times = self.times.iter().enumerate();
        seen.extend(times.filter_map(|(index, expected)| {
            Some((index, c.scaled(self.kind, sample, expected.position)?))
        }));
        if seen.is_empty() {
            return 0.0;
        }
        let terms = seen.iter().map(|&(index, time)| Term {
            residual: time - self.times[index].centre,
            precisions: self.times[index].precisions,
            pattern: 0.0,
        });
        let owner = self
            .owner
            .explain(&Zeroizing::new(terms.collect::<Vec<_>>()));
        let as_owner =
            c.owner_weight * owner.surprise + c.recall_weight * self.recall.surprise(&seen);

        let narrowing = |&(index, _): &(usize, f32)| {
            self.anyone.log_spread(index) - self.times[index].log_spread
        };
        let narrowing = c.narrowing * seen.iter().map(narrowing).sum::<f32>();
        // Far from every density any could win, so a wild sample pays for being wild.
        let per_time = c.per_time - c.unsteady_cost * owner.unsteadiness.max(0.0);
        c.weight
            * (self.anyone.surprise(&seen) - as_owner + narrowing + per_time * seen.len() as f32)
    }
}
