//! The owner's density as their last samples themselves give it.
//!
//! People have several ways through a text: with or without a pause before a digit, rolling two
//! keys or not. So a sample is expected to follow one of the last samples for a few keys, and then
//! perhaps another. That is a hidden Markov model with one state per sample and a skewed Cauchy
//! kernel at each key, summed by the forward algorithm.

use zeroize::{Zeroize, Zeroizing};

use super::constants::Constants;
use super::density::{log_product, sides};
use super::habits::{Habit, Habits};

/// How many samples are recalled. Older ones weigh too little to matter.
const RECALLED: usize = 24;

/// A value for each recalled sample, newest first.
type Each = [f32; RECALLED];

/// What the recalled samples expect of one time.
#[derive(Zeroize)]
struct Kernels {
    centres: Each,
    precisions: Each,
}

/// The last samples of one kind of time.
pub struct Recall {
    /// They sum to 1, and are 0 where there is no sample.
    weights: Each,
    /// The chance, at each key, of drawing the sample afresh.
    switch: f32,
    sides: [f32; 2],
    /// One per habit.
    times: Zeroizing<Vec<Kernels>>,
}

impl Kernels {
    fn new(habit: &Habit, column: &[f32], c: &Constants) -> Self {
        let precision = 0.5 * (c.recall_width * habit.next_spread()).powi(-2);
        let mut kernels = Self {
            centres: [habit.centre + c.owner_mode * habit.spread; RECALLED],
            precisions: [precision; RECALLED],
        };
        let each = kernels.centres.iter_mut().zip(&mut kernels.precisions);
        for ((centre, precision), time) in each.zip(column).filter(|(_, time)| !time.is_nan()) {
            let distance = time - habit.centre;
            *centre += c.recall_reach * distance;
            *precision *= (1.0 + *precision * distance * distance).powf(-c.recall_widening);
        }
        kernels
    }
}

impl Recall {
    pub fn new(habits: &Habits, c: &Constants) -> Self {
        let mut weights = [0.0; RECALLED];
        let total: f32 = habits.weights().take(RECALLED).sum();
        for (share, weight) in weights.iter_mut().zip(habits.weights()) {
            *share = weight / total;
        }
        let times = habits.times.iter();
        let times = times.map(|habit| Kernels::new(habit, habits.column(habit), c));
        Self {
            weights,
            switch: c.recall_switch / (1.0 + c.recall_switch),
            sides: sides(c.owner_skew),
            times: Zeroizing::new(times.collect()),
        }
    }

    /// Minus the log density of the times `seen`, each with the index of its habit, leaving out
    /// the kernels' widths.
    pub fn surprise(&self, seen: &[(usize, f32)]) -> f32 {
        let [quick, slow] = self.sides;
        let (mut beliefs, mut total) = (self.weights, 1.0);
        -log_product(seen.iter().map(|&(index, time)| {
            let (kernels, stay) = (&self.times[index], (1.0 - self.switch) / total);
            for (sample, belief) in beliefs.iter_mut().enumerate() {
                let left = time - kernels.centres[sample];
                let side = if left > 0.0 { slow } else { quick };
                *belief = (stay * *belief + self.switch * self.weights[sample])
                    / (1.0 + left * left * kernels.precisions[sample] * side);
            }
            total = beliefs.iter().sum();
            total
        }))
    }
}
