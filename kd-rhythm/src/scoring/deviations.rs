//! An attempt against the memory, time by time, for drawing.

use serde::{Deserialize, Serialize};

use super::Text;
use crate::population::{Kind, median};

/// The samples compared with, counting from the newest.
const RECENT: usize = 30;
/// A normal's standard deviation over its median absolute deviation.
const SD_PER_MAD: f32 = 1.4826;

/// How far each time lies from the owner's usual one, in owner spreads. Positive is slower.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deviations {
    /// One per interval.
    pub intervals: Vec<Option<f32>>,
    /// One per key, or empty without releases.
    pub holds: Vec<Option<f32>>,
}

/// Compares an attempt with the memory. A time that either lacks is `None`.
pub fn deviations(text: &Text<'_>) -> Deviations {
    let rhythm = &text.typing.rhythm;
    let deviation = |kind: Kind, position| {
        let samples = text.memory.samples.iter().rev();
        let seen = samples
            .filter_map(|sample| kind.scaled(sample, position))
            .take(RECENT);
        let centre = median(seen.clone())?;
        let spread = SD_PER_MAD * median(seen.map(|time| (time - centre).abs()))?;
        // A coarse clock can make most samples equal.
        Some((kind.scaled(rhythm, position)? - centre) / spread.max(kind.norms().repeat / 2.0))
    };
    let all = |kind, count| {
        (0..count)
            .map(|position| deviation(kind, position))
            .collect()
    };
    Deviations {
        intervals: all(Kind::Interval, rhythm.intervals.len()),
        holds: all(Kind::Hold, rhythm.holds.len()),
    }
}
