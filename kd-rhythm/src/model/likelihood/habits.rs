//! The owner's usual times and their spreads, estimated so that a stray pause hardly counts and
//! recent samples count most.

use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use super::constants::Constants;
use crate::model::Training;
use crate::population::Kind;

/// Rounds of reweighting. More change nothing measurable.
const ROUNDS: usize = 3;
/// The age, in samples, at which forgetting sets in.
const RECENT: f32 = 2.5;

/// One time of the text, on the log scale.
#[derive(Clone, Copy, Default, Zeroize)]
pub struct Habit {
    pub position: usize,
    /// How many samples show it.
    pub seen: f32,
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
}

/// One sample's part in the estimates.
#[derive(Clone, Zeroize)]
struct Share {
    in_centre: f32,
    in_spread: f32,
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
    pub fn learn(kind: Kind, training: Training<'_>, constants: &Constants) -> Option<Self> {
        let (samples, positions) = (training.samples, kind.count(training.keys));
        let shares = (0..samples.len()).map(|age| {
            let age = 1.0 + age as f32 / RECENT;
            Share {
                in_centre: age.powf(-constants.centre_forgetting),
                in_spread: age.powf(-constants.spread_forgetting),
                slowness: 0.0,
                count: 0.0,
            }
        });
        let mut shares = Zeroizing::new(shares.collect::<Vec<_>>());

        // One column per position, newest sample first; NaN stands for a time not seen.
        let mut table = Zeroizing::new(Vec::with_capacity(positions * samples.len()));
        for position in 0..positions {
            let times = samples
                .iter()
                .rev()
                .map(|sample| kind.scaled(sample, position));
            table.extend(times.map(|time| time.unwrap_or(f32::NAN)));
        }
        let column = |position: usize| &table[position * samples.len()..][..samples.len()];

        let mut times = Zeroizing::new(Vec::with_capacity(positions));
        times.extend(
            (0..positions).filter_map(|position| {
                Habit::guess(position, column(position), &shares, constants)
            }),
        );
        if times.is_empty() {
            return None;
        }
        let prior = constants.prior_spread.powi(2);
        for _ in 0..ROUNDS {
            for share in shares.iter_mut() {
                (share.slowness, share.count) = (0.0, 0.0);
            }
            for habit in times.iter_mut() {
                habit.refine(column(habit.position), &mut shares, constants.owner_tails);
            }
            // Someone steady on the other keys is probably steady on this one.
            let unsteadiness = mean(&times, |habit| {
                ((habit.squares / prior + 1.0) / habit.seen).ln()
            });
            let expected = prior * (constants.pooling * unsteadiness).exp();
            for habit in times.iter_mut() {
                let squares = habit.squares + constants.prior_samples * expected;
                habit.spread = (squares / (habit.seen - 1.0 + constants.prior_samples)).sqrt();
            }
        }
        let (pace_variance, last_pace) = paces(&shares, prior);
        Some(Self {
            pace_variance,
            last_pace: last_pace - mean(&times, |habit| habit.centre - habit.anchor),
            times: std::mem::take(&mut times),
        })
    }
}

/// The variance of the samples' pace, and the pace of the last few.
fn paces(shares: &[Share], prior_variance: f32) -> (f32, f32) {
    /// The part of a time's prior variance that is put down to the sample's pace.
    const PRIOR_PART: f32 = 0.1;
    let (mut count, mut weight, mut squares) = (0.0, 0.0, 0.0);
    let (mut last, mut recency) = (0.0, 0.5);
    for share in shares.iter().filter(|share| share.count > 0.0) {
        let pace = share.slowness / share.count;
        count += 1.0;
        weight += share.in_spread;
        squares += share.in_spread * pace * pace;
        last += recency * pace;
        recency /= 2.0;
    }
    let variance = squares / weight + PRIOR_PART * prior_variance / count;
    (variance, last / (1.0 - 2.0 * recency))
}

impl Habit {
    /// Starts from the weighted mean.
    fn guess(
        position: usize,
        column: &[f32],
        shares: &[Share],
        constants: &Constants,
    ) -> Option<Self> {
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
            spread: constants.prior_spread,
            ..Self::default()
        })
    }

    /// One step towards the Student's t estimates, in which a far time gets little weight.
    fn refine(&mut self, column: &[f32], shares: &mut [Share], tails: f32) {
        let precision = self.spread.powi(-2);
        let (mut total, mut weight, mut sum, mut squares) = (0.0, 0.0, 0.0, 0.0);
        let (mut recent_weight, mut recent_sum) = (0.0, 0.0);
        for (time, share) in column.iter().zip(shares).filter(|(time, _)| !time.is_nan()) {
            let residual = time - self.anchor;
            let trust = (tails + 1.0) / (tails + residual * residual * precision);
            let tamed = trust * residual;
            total += share.in_spread;
            weight += share.in_spread * trust;
            sum += share.in_spread * tamed;
            squares += share.in_spread * tamed * residual;
            recent_weight += share.in_centre * trust;
            recent_sum += share.in_centre * tamed;
            share.slowness += tamed;
            share.count += 1.0;
        }
        self.centre = self.anchor + recent_sum / recent_weight;
        self.anchor += sum / weight;
        self.squares = (squares - sum * sum / weight).max(0.0) * self.seen / total;
    }
}
