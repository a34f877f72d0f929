//! The owner's usual times and their spreads, estimated so that a stray pause hardly counts and
//! recent samples count most.

use zeroize::{Zeroize, ZeroizeOnDrop};

use super::constants::Constants;
use super::density::{TAILS, sides};
use crate::model::Training;
use crate::population::Kind;

/// Rounds of reweighting. More change nothing measurable.
const ROUNDS: usize = 3;
/// The age, in samples, at which forgetting sets in.
const RECENT: f32 = 2.5;
/// How many samples the expected spread is worth.
const PRIOR_SAMPLES: f32 = 3.0;
/// The part of a sample's slowness that is put down to its pace, and kept out of the spreads.
const PACE_PART: f32 = 0.5;

/// One time of the text, on the log scale.
#[derive(Clone, Copy, Default, Zeroize)]
pub struct Habit {
    pub position: usize,
    /// How many samples show it.
    seen: f32,
    /// Where it has been lately.
    pub centre: f32,
    pub spread: f32,
    /// Where it has been for longer: the spread is measured from here.
    anchor: f32,
    /// The weighted sum of squares about the anchor.
    squares: f32,
}

/// One kind of time across a text.
#[derive(Zeroize, ZeroizeOnDrop)]
pub struct Habits {
    /// The times that two samples or more show. Never empty.
    pub times: Vec<Habit>,
    /// The variance of whole samples' pace.
    pub pace_variance: f32,
    /// How much slower than the centres the last few samples were.
    pub last_pace: f32,
    /// One per sample that shows this kind of time, newest first.
    shares: Vec<Share>,
    /// Those samples' times, position by position. NaN stands for a time not seen.
    table: Vec<f32>,
}

/// One sample's part in the estimates.
#[derive(Clone, Default, Zeroize)]
struct Share {
    in_centre: f32,
    in_spread: f32,
    /// How much slower than the anchors it is.
    pace: f32,
    /// The sum of its tamed distances from the anchors, and their number.
    slowness: f32,
    count: f32,
}

/// The mean of `value` over `habits`.
pub fn mean(habits: &[Habit], value: impl Fn(&Habit) -> f32) -> f32 {
    habits.iter().map(value).sum::<f32>() / habits.len() as f32
}

impl Habits {
    /// `None` if no time of this kind was seen twice.
    pub fn learn(kind: Kind, training: Training<'_>, c: &Constants) -> Option<Self> {
        let positions = 0..kind.count(training.keys);
        let mut samples: Vec<_> = training.samples.iter().rev().collect();
        samples.retain(|sample| positions.clone().any(|at| kind.time(sample, at).is_some()));
        let shares = (0..samples.len()).map(|age| {
            let age = (1.0 + age as f32 / RECENT).ln();
            Share {
                in_centre: (-c.centre_forgetting * age).exp(),
                in_spread: (-c.spread_forgetting * age).exp(),
                ..Share::default()
            }
        });
        let mut habits = Self {
            times: Vec::with_capacity(positions.len()),
            pace_variance: 0.0,
            last_pace: 0.0,
            shares: shares.collect(),
            table: Vec::with_capacity(positions.len() * samples.len()),
        };
        for position in positions {
            let times = samples
                .iter()
                .map(|sample| c.scaled(kind, sample, position));
            let start = habits.table.len();
            habits.table.extend(times.map(|t| t.unwrap_or(f32::NAN)));
            let guess = Habit::guess(position, &habits.table[start..], &habits.shares, c);
            habits.times.extend(guess);
        }
        if habits.times.is_empty() {
            return None;
        }
        for _ in 0..ROUNDS {
            habits.refine_centres(c);
            habits.refine_spreads(c);
        }
        habits.measure_paces();
        Some(habits)
    }

    /// Each sample's weight, newest first.
    pub fn weights(&self) -> impl Iterator<Item = f32> {
        self.shares.iter().map(|share| share.in_centre)
    }

    /// Each sample's time, newest first, or NaN where it was not seen.
    pub fn column(&self, habit: &Habit) -> &[f32] {
        column(&self.table, self.shares.len(), habit)
    }

    fn refine_centres(&mut self, c: &Constants) {
        for habit in &mut self.times {
            let column = column(&self.table, self.shares.len(), habit);
            habit.refine(column, &mut self.shares, sides(c.owner_skew));
        }
        for share in &mut self.shares {
            share.pace = PACE_PART * share.pace + share.slowness / share.count.max(1.0);
            (share.slowness, share.count) = (0.0, 0.0);
        }
    }

    fn refine_spreads(&mut self, c: &Constants) {
        let pace = mean(&self.times, |habit| habit.anchor);
        let prior = |habit: &Habit| {
            (c.prior_spread * (c.prior_by_pattern * (habit.anchor - pace)).exp()).powi(2)
        };
        // Someone steady on the other keys is probably steady on this one.
        let unsteadiness = mean(&self.times, |habit| {
            ((habit.squares / prior(habit) + 1.0) / habit.seen).ln()
        });
        for habit in &mut self.times {
            let squares = habit.squares + PRIOR_SAMPLES * unsteadiness.exp() * prior(habit);
            habit.spread = (squares / (habit.seen - 1.0 + PRIOR_SAMPLES)).sqrt();
        }
    }

    fn measure_paces(&mut self) {
        let (mut weight, mut squares, mut last, mut recency) = (0.0, 0.0, 0.0, 0.5);
        for share in &self.shares {
            weight += share.in_spread;
            squares += share.in_spread * share.pace * share.pace;
            last += recency * share.pace;
            recency /= 2.0;
        }
        self.pace_variance = squares / weight;
        self.last_pace =
            last / (1.0 - 2.0 * recency) - mean(&self.times, |habit| habit.centre - habit.anchor);
    }
}

fn column<'a>(table: &'a [f32], samples: usize, habit: &Habit) -> &'a [f32] {
    &table[habit.position * samples..][..samples]
}

impl Habit {
    /// Starts from the weighted mean.
    fn guess(position: usize, column: &[f32], shares: &[Share], c: &Constants) -> Option<Self> {
        let (mut seen, mut weight, mut sum) = (0.0, 0.0, 0.0);
        for (time, share) in column.iter().zip(shares).filter(|(time, _)| !time.is_nan()) {
            seen += 1.0;
            weight += share.in_spread;
            sum += share.in_spread * time;
        }
        (seen >= 2.0).then(|| Self {
            position,
            seen,
            anchor: sum / weight,
            spread: c.prior_spread,
            ..Self::default()
        })
    }

    /// The spread of the next time. The centre is itself uncertain, the more so from few samples.
    pub fn next_spread(&self) -> f32 {
        self.spread * (1.0 + 2.0 / self.seen).sqrt()
    }

    /// One step towards the skewed Student's t estimates, in which a far time gets little weight.
    fn refine(&mut self, column: &[f32], shares: &mut [Share], sides: [f32; 2]) {
        let precision = self.spread.powi(-2);
        let (mut total, mut weight, mut sum, mut squares) = (0.0, 0.0, 0.0, 0.0);
        let (mut recent_weight, mut recent_sum) = (0.0, 0.0);
        for (time, share) in column.iter().zip(shares).filter(|(time, _)| !time.is_nan()) {
            let residual = time - self.anchor - PACE_PART * share.pace;
            let side = sides[usize::from(residual > 0.0)];
            let trust = side * (TAILS + 1.0) / (TAILS + residual * residual * precision * side);
            let tamed = trust * residual;
            total += share.in_spread;
            weight += share.in_spread * trust;
            sum += share.in_spread * tamed;
            squares += share.in_spread * tamed * residual;
            recent_weight += share.in_centre * trust;
            recent_sum += share.in_centre * trust * (time - self.anchor);
            share.slowness += tamed;
            share.count += 1.0;
        }
        self.centre = self.anchor + recent_sum / recent_weight;
        self.anchor += sum / weight;
        self.squares = (squares - sum * sum / weight).max(0.0) * self.seen / total;
    }
}
