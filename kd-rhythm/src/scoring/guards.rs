//! Checks that hold whatever the model says.

use super::Memory;
use crate::population::{Kind, median};
use crate::sample::{Key, Rhythm, Timing};

/// Keys closer together than this many seconds arrived together.
const TOGETHER: f32 = 0.004;
/// Nobody pauses this many seconds inside a practised text.
const LONGEST_INTERVAL: f32 = 8.0;
/// A key held this many seconds would have repeated.
const LONGEST_HOLD: f32 = 1.5;
/// Nobody types most of a text this many times slower or quicker than lately.
const WIDEST_PACE: f32 = 3.0;
/// The samples that "lately" means.
const LATELY: usize = 8;

/// Why a text must be typed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    /// The characters arrived together.
    #[error("That looked pasted. Please type it.")]
    Pasted,
    /// Corrections left too few intervals.
    #[error("Too much of that was corrected. Please type it again.")]
    TooLittle,
}

/// Whether a sample can be judged at all: half its intervals must have been typed and seen. This
/// depends on nothing secret.
pub fn check(rhythm: &Rhythm) -> Result<(), Unusable> {
    let seen = rhythm.intervals.iter().flatten();
    let typed = seen.clone().filter(|&&time| time >= TOGETHER).count();
    let (seen, all) = (seen.count(), rhythm.intervals.len());
    if 2 * typed >= all && typed > 0 {
        Ok(())
    } else if 2 * typed < seen || (all > 2 && seen <= 1) {
        // After a paste, only the Enter may have an interval.
        Err(Unusable::Pasted)
    } else {
        Err(Unusable::TooLittle)
    }
}

/// `rhythm` without the times that no clock gives.
pub(super) fn cleaned(rhythm: &Rhythm) -> Rhythm {
    let clean = |times: &[Option<f32>]| {
        let times = times.iter();
        times
            .map(|time| time.filter(|time| time.abs() < 1e6))
            .collect()
    };
    Rhythm {
        intervals: clean(&rhythm.intervals),
        holds: clean(&rhythm.holds),
    }
}

/// Whether `rhythm` could be anyone's practised typing of `keys` keys.
pub fn is_human(rhythm: &Rhythm, keys: usize) -> bool {
    let within = |times: &[Option<f32>], longest| {
        times
            .iter()
            .flatten()
            .all(|time| (0.0..longest).contains(time))
    };
    rhythm.intervals.len() + 1 == keys
        && [0, keys].contains(&rhythm.holds.len())
        && check(rhythm).is_ok()
        && within(&rhythm.intervals, LONGEST_INTERVAL)
        && within(&rhythm.holds, LONGEST_HOLD)
}

/// The intervals or the holds that the owner's samples usually show.
pub(super) struct Usual {
    kind: Kind,
    /// Some times are never seen, such as the release of the last Enter.
    positions: Vec<usize>,
    /// The median of them all, in seconds.
    pace: f32,
}

impl Usual {
    /// The intervals, and with [`Timing::Releases`] the holds.
    pub fn of(keys: &[Key], memory: &Memory, timing: Timing) -> Vec<Self> {
        let kinds = [
            (Kind::Interval, Timing::Presses),
            (Kind::Hold, Timing::Releases),
        ];
        let kinds = kinds.into_iter().filter(|&(_, needs)| needs <= timing);
        let each = kinds.filter_map(|(kind, needs)| {
            let samples = memory.samples.iter().rev();
            let lately: Vec<_> = samples
                .filter(|&sample| super::timing([sample]) >= needs)
                .take(LATELY)
                .collect();
            let times = |position| {
                lately
                    .iter()
                    .filter_map(move |sample| kind.time(sample, position))
            };
            let all = 0..kind.count(keys);
            Some(Self {
                kind,
                pace: median(all.clone().flat_map(times))?,
                positions: all
                    .filter(|&position| 2 * times(position).count() > lately.len())
                    .collect(),
            })
        });
        each.collect()
    }

    /// How many times there are.
    pub fn count(&self) -> usize {
        self.positions.len()
    }

    /// How many of them `rhythm` lacks.
    pub fn missing(&self, rhythm: &Rhythm) -> usize {
        self.count() - self.times(rhythm).count()
    }

    /// Whether most of `rhythm` is far slower, or far quicker, than the owner.
    pub fn is_far_from(&self, rhythm: &Rhythm) -> bool {
        let (mut slow, mut quick) = (0, 0);
        for time in self.times(rhythm) {
            slow += usize::from(time > self.pace * WIDEST_PACE);
            quick += usize::from(time < self.pace / WIDEST_PACE);
        }
        3 * slow.max(quick) > 2 * (self.count() - self.missing(rhythm))
    }

    fn times(&self, rhythm: &Rhythm) -> impl Iterator<Item = f32> {
        self.positions
            .iter()
            .filter_map(|&position| self.kind.time(rhythm, position))
    }
}
