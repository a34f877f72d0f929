//! Recognises a recording whose times have been blurred on purpose.
//!
//! Few of its times match closely, but all of them lie nearer to one remembered sample than a
//! person's do. If it was the events that were moved, their errors do not add up along the text
//! either, whereas a person who starts a key late stays late.

use zeroize::{Zeroize, Zeroizing};

use crate::population::{Kind, median};

/// The standard deviations of blur that are looked for, in seconds.
const BLURS: [f32; 2] = [0.006, 0.012];
/// No blurred interval is further off than this.
pub const REACH: f32 = 3.5 * BLURS[1];
/// What a time that was altered outright says against a replay, in nats: 3 in 100 are.
const ALTERED: f32 = -3.5;
/// A person's holds rise and fall together, so their matches are discounted by this many nats.
const HOLDS_DISCOUNT: f32 = 1.0;
/// The part of an attempt's slowness that is put down to the day. Without it, an owner's second slow
/// login would look like a copy of their first.
const OWN_PACE: f32 = 0.7;
/// A time further out than this many spreads is no rarer, since people repeat their hesitations.
const WIDEST: f32 = 2.5;
/// How many samples the population's usual spread is worth.
const PRIOR_SAMPLES: f32 = 2.0;

/// How the owner types one time afresh: a Student's t on the log scale.
#[derive(Clone, Copy, Zeroize)]
pub struct Afresh {
    #[zeroize(skip)]
    kind: Kind,
    centre: f32,
    spread: f32,
}

impl Afresh {
    /// From the recent `times`, in seconds.
    pub fn new(kind: Kind, times: impl Iterator<Item = f32>) -> Self {
        let logs = Zeroizing::new(times.map(|time| kind.scale(time)).collect::<Vec<_>>());
        let centre = median(logs.iter().copied()).unwrap_or(f32::NAN);
        let deviations: f32 = logs.iter().map(|log| (log - centre).abs()).sum();
        let spread = (1.1 * deviations + PRIOR_SAMPLES * kind.norms().repeat)
            / (logs.len() as f32 - 1.0 + PRIOR_SAMPLES);
        Self {
            kind,
            centre,
            spread,
        }
    }

    /// The log density of `time`, per second, on a day that is slower by `pace`.
    fn log_density(self, time: f32, pace: f32) -> f32 {
        let log = self.kind.scale(time);
        let z = ((log - self.centre - pace) / self.spread).clamp(-WIDEST, WIDEST);
        // Four degrees of freedom.
        (0.375 / self.spread).ln() - 2.5 * (z * z / 4.0).ln_1p() - log
    }
}

/// The pairs for the `times` of one kind, with no gaps yet. NaN stands for a time not seen.
pub fn pairs(habits: &[Afresh], times: &[f32]) -> impl Iterator<Item = Pair> {
    let each = habits.iter().zip(times);
    let slowness = each
        .clone()
        .map(|(habit, &time)| habit.kind.scale(time) - habit.centre);
    let pace = OWN_PACE * median(slowness.filter(|log| !log.is_nan())).unwrap_or_default();
    each.map(move |(habit, &time)| Pair {
        gap: 0.0,
        afresh: habit.log_density(time, pace),
    })
}

/// One time of an attempt, beside the same time of a remembered sample.
#[derive(Clone, Copy, Zeroize)]
pub struct Pair {
    /// New minus old, in seconds; NaN if either was not seen.
    pub gap: f32,
    /// The log density of the new time, had it been typed afresh.
    afresh: f32,
}

impl Pair {
    /// The nats for a replay in which the gap is normal around `expected`.
    fn nats(self, expected: f32, variance: f32) -> f32 {
        let blurred =
            (self.gap - expected).powi(2) / variance + (std::f32::consts::TAU * variance).ln();
        match -blurred / 2.0 - self.afresh {
            nats if nats.is_nan() => 0.0,
            nats => nats.max(ALTERED),
        }
    }
}

/// The evidence that an attempt is one sample, blurred, in nats. `holds` has one pair per key.
pub fn evidence(intervals: &[Pair], holds: &[Pair]) -> f32 {
    let each = BLURS.into_iter().flat_map(|blur| {
        let variance = blur * blur;
        [
            of_times(intervals, holds, variance),
            of_events(intervals, holds, variance),
        ]
    });
    // Holds that were stripped or made up do not excuse the intervals.
    each.map(|(intervals, holds)| intervals + (holds - HOLDS_DISCOUNT).max(0.0))
        .fold(0.0, f32::max)
}

/// What the intervals and the holds say if each of them was moved.
fn of_times(intervals: &[Pair], holds: &[Pair], variance: f32) -> (f32, f32) {
    let sum = |pairs: &[Pair]| pairs.iter().map(|pair| pair.nats(0.0, variance)).sum();
    (sum(intervals), sum(holds))
}

/// The same if each press and release was moved.
fn of_events(intervals: &[Pair], holds: &[Pair], variance: f32) -> (f32, f32) {
    let (mut of_intervals, mut of_holds) = (0.0, 0.0);
    // How late this press is, as judged from an unbroken run of so many presses up to it.
    let (mut late, mut run) = (0.0, 1.0);
    for (key, hold) in holds.iter().enumerate() {
        let variance = variance * (1.0 + 1.0 / run);
        of_holds += hold.nats(-late, variance);
        let Some(interval) = intervals.get(key) else {
            break;
        };
        let nats = interval.nats(-late, variance);
        of_intervals += nats;
        (late, run) = match interval.gap.is_nan() || nats <= ALTERED {
            true => (0.0, 1.0),
            false => ((late + interval.gap) * run / (run + 1.0), run + 1.0),
        };
    }
    (of_intervals, of_holds)
}
