//! Where the owner's times lie now, and samples restated around that.
//!
//! The published models take plain means of seconds, so one pause or a month's drift misleads them.
//! They learn restated samples instead, whose means and spreads are the robust, recent ones.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use zeroize::{Zeroize, Zeroizing};

use crate::model::Training;
use crate::model::scale::mean_and_sd;
use crate::population::Kind;
use crate::sample::Rhythm;

/// The age, in samples, at which forgetting sets in.
const RECENT: f32 = 2.5;
/// The powers of its age by which a sample's weight falls, in a centre and in a spread.
const FORGETTING: (f32, f32) = (1.3, 0.8);
/// Degrees of freedom of the Student's t that takes the weight off a far time.
const TAILS: f32 = 4.0;
/// Rounds of reweighting.
const ROUNDS: usize = 3;
/// The spread expected before any sample is seen, against people's usual one. Too narrow a template
/// loses its owner on another day, and then learns no more.
const PRIOR_WIDTH: f32 = 1.3;
/// How many samples that expectation is worth.
const PRIOR_SAMPLES: f32 = 3.0;
/// An owner's likeliest interval lies this many spreads under their centre.
const MODE: f32 = 0.2;
/// Owners often hesitate and seldom hurry. A quick interval counts this much more, a slow one less.
const SKEW: f32 = 1.15;
/// Beyond about this many spreads, a slow interval counts only by its logarithm.
const HESITATION: f32 = 3.0;
/// No sample teaches a deviation of more spreads than this.
const WIDEST_LESSON: f32 = 2.5;
/// Each lesson is blurred by up to this many spreads, so that even a constant time has a spread.
const BLUR: f32 = 0.01;
/// The spread of a sample's mean deviation.
const PACE_SPREAD: f32 = 0.6;

/// One time of the text, on the log scale.
#[derive(Clone, Copy, Zeroize)]
pub struct Habit {
    pub position: usize,
    pub centre: f32,
    pub spread: f32,
}

/// One kind of time across a text.
pub struct Usual {
    pub kind: Kind,
    /// How many times of this kind the text has.
    count: usize,
    /// Whether the model takes logarithms of the restated times.
    for_logs: bool,
    /// The times that two samples or more show. Never empty.
    pub habits: Zeroizing<Vec<Habit>>,
}

/// The times that a sample shows, on the log scale, each with the index of its [`Habit`].
pub type Seen = Zeroizing<Vec<(usize, f32)>>;

/// Minus the log density of Student's t at `z`, from its peak.
pub fn misfit(z: f32) -> f32 {
    (TAILS + 1.0) / 2.0 * (z * z / TAILS).ln_1p()
}

impl Habit {
    /// `times` come with their weights in the centre and in the spread.
    fn learn(position: usize, times: &[(f32, f32, f32)], prior: f32) -> Self {
        let sum = |term: &dyn Fn(f32, f32, f32) -> f32| -> f32 {
            times.iter().map(|&(time, a, b)| term(time, a, b)).sum()
        };
        let mut centre = sum(&|time, weight, _| weight * time) / sum(&|_, weight, _| weight);
        let (mut spread, count) = (prior, times.len() as f32);
        for _ in 0..ROUNDS {
            let trust = |time: f32| (TAILS + 1.0) / (TAILS + ((time - centre) / spread).powi(2));
            let squares = sum(&|time, _, weight| weight * trust(time) * (time - centre).powi(2));
            let variance = squares / sum(&|_, _, weight| weight) * count / (count - 1.0);
            centre = sum(&|time, weight, _| weight * trust(time) * time)
                / sum(&|time, weight, _| weight * trust(time));
            spread = ((count * variance + PRIOR_SAMPLES * prior * prior) / (count + PRIOR_SAMPLES))
                .sqrt();
        }
        Self {
            position,
            centre,
            spread,
        }
    }
}

impl Usual {
    /// `None` if no time of this kind was seen twice.
    pub fn learn(kind: Kind, training: Training<'_>, for_logs: bool) -> Option<Self> {
        let weights = (0..training.samples.len()).map(|age| {
            let age = 1.0 + age as f32 / RECENT;
            (age.powf(-FORGETTING.0), age.powf(-FORGETTING.1))
        });
        let weights: Vec<_> = weights.collect();
        let count = kind.count(training.keys);
        let mut times = Zeroizing::new(Vec::with_capacity(weights.len()));
        let mut habits = Zeroizing::new(Vec::with_capacity(count));
        for position in 0..count {
            let newest_first = training.samples.iter().rev();
            let seen = newest_first.filter_map(|sample| kind.scaled(sample, position));
            times.clear();
            times.extend(seen.zip(&weights).map(|(time, &(a, b))| (time, a, b)));
            if times.len() >= 2 {
                habits.push(Habit::learn(
                    position,
                    &times,
                    PRIOR_WIDTH * kind.norms().repeat,
                ));
            }
        }
        (!habits.is_empty()).then_some(Self {
            kind,
            count,
            for_logs,
            habits,
        })
    }

    pub fn seen(&self, sample: &Rhythm) -> Seen {
        let mut seen = Zeroizing::new(Vec::with_capacity(self.habits.len()));
        let habits = self.habits.iter().enumerate();
        seen.extend(
            habits.filter_map(|(index, habit)| {
                Some((index, self.kind.scaled(sample, habit.position)?))
            }),
        );
        seen
    }

    /// How many spreads `time` lies above the likeliest one, on a scale where both sides are alike.
    fn spreads(&self, habit: &Habit, time: f32) -> f32 {
        let z = (time - habit.centre) / habit.spread;
        match (self.kind, z + MODE) {
            (Kind::Hold, _) => z,
            (_, z) if z < 0.0 => z * SKEW,
            (_, z) => HESITATION * (z / HESITATION).asinh() / SKEW,
        }
    }

    /// The same for one time of `sample`, if it was seen.
    pub fn deviation(&self, habit: &Habit, sample: &Rhythm) -> Option<f32> {
        Some(self.spreads(habit, self.kind.scaled(sample, habit.position)?))
    }

    /// How unlike the owner it is to be this slow or quick throughout, in nats.
    pub fn pace_misfit(&self, seen: &Seen) -> f32 {
        let each = seen
            .iter()
            .map(|&(index, time)| self.spreads(&self.habits[index], time));
        misfit(each.sum::<f32>() / seen.len() as f32 / PACE_SPREAD)
    }

    /// The time in seconds that stands for `deviation`, evenly on the model's own scale.
    fn seconds(&self, habit: &Habit, deviation: f32) -> f32 {
        let step = habit.spread * deviation;
        match self.for_logs {
            true => self.kind.seconds(habit.centre + step),
            false => self.kind.seconds(habit.centre) + habit.centre.exp() * step,
        }
    }

    fn place(&self, habit: &Habit, deviation: Option<f32>, rhythm: &mut Rhythm) {
        let times = match self.kind {
            Kind::Hold => &mut rhythm.holds,
            _ => &mut rhythm.intervals,
        };
        times.resize(self.count, None);
        times[habit.position] = deviation.map(|deviation| self.seconds(habit, deviation));
    }
}

/// The sample that has the given deviation from each habit.
pub fn restate(
    usual: &[Usual],
    mut deviation: impl FnMut(&Usual, &Habit) -> Option<f32>,
) -> Rhythm {
    let mut rhythm = Rhythm::default();
    for usual in usual {
        for habit in usual.habits.iter() {
            usual.place(habit, deviation(usual, habit), &mut rhythm);
        }
    }
    rhythm
}

/// `samples` restated so that each time has its habit's centre and spread. What a model has left to
/// learn is their shape, and how they vary together.
pub fn lessons(usual: &[Usual], samples: &[&Rhythm]) -> Vec<Rhythm> {
    let rng = &mut Pcg64Mcg::seed_from_u64(0);
    let mut lessons = vec![Rhythm::default(); samples.len()];
    for usual in usual {
        for habit in usual.habits.iter() {
            let deviations = samples.iter().map(|sample| {
                let deviation = usual.deviation(habit, sample)?;
                Some(deviation.clamp(-WIDEST_LESSON, WIDEST_LESSON) + rng.random_range(-BLUR..BLUR))
            });
            let deviations: Vec<_> = deviations.collect();
            let seen: Vec<_> = deviations.iter().flatten().map(|&z| f64::from(z)).collect();
            let (mean, sd) = mean_and_sd(&seen);
            let standard = |z: f32| (z - mean as f32) / (sd as f32).max(f32::EPSILON);
            for (lesson, deviation) in lessons.iter_mut().zip(deviations) {
                usual.place(habit, deviation.map(standard), lesson);
            }
        }
    }
    lessons
}
