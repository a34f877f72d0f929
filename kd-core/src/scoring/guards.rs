//! Checks that hold whatever the model says.

use super::Memory;
use crate::sample::Rhythm;

/// Keys closer together than this many seconds arrived together.
const TOGETHER: f32 = 0.004;
/// No one pauses this many seconds inside a practised text.
const LONGEST: f32 = 10.0;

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

/// Whether a sample can be judged at all. This depends on nothing secret.
pub fn check(rhythm: &Rhythm) -> Result<(), Unusable> {
    let seen = rhythm.intervals.iter().flatten();
    let typed = seen.clone().filter(|&&time| time >= TOGETHER).count();
    let (seen, all) = (seen.count(), rhythm.intervals.len());
    if 2 * typed >= all && typed > 0 {
        Ok(())
    } else if 2 * typed < seen || (all > 2 && seen <= 1) {
        Err(Unusable::Pasted)
    } else {
        Err(Unusable::TooLittle)
    }
}

/// `rhythm` without the times that no clock gives.
pub(super) fn cleaned(rhythm: &Rhythm) -> Rhythm {
    let clean = |times: &[Option<f32>]| {
        times
            .iter()
            .map(|time| time.filter(|time| time.abs() < 1e6))
            .collect()
    };
    Rhythm {
        intervals: clean(&rhythm.intervals),
        holds: clean(&rhythm.holds),
    }
}

pub(super) fn is_extreme(rhythm: &Rhythm) -> bool {
    let mut times = rhythm.intervals.iter().chain(&rhythm.holds).flatten();
    check(rhythm).is_err() || times.any(|time| !(-0.1..LONGEST).contains(time))
}

pub(super) fn is_replay(memory: &Memory, rhythm: &Rhythm) -> bool {
    memory.samples.iter().chain(&memory.unlearned).any(|old| {
        let pairs = old.intervals.iter().zip(&rhythm.intervals);
        let mut gaps = pairs.filter_map(|(&old, &new)| Some((old? - new?).abs()));
        gaps.clone().all(|gap| gap < 0.004) && gaps.nth(5).is_some()
    })
}
