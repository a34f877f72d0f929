//! What the way a challenge was fixed says about who fixed it.
//!
//! Each challenge differs, so a correction is reduced to a few summaries. Each is compared with
//! the owner's own earlier ones, and never with a population's usual value: the only public
//! corrections are of people's own slips, which are noticed sooner than an injected one.

use super::Memory;
use crate::population::{Kind, median};
use crate::sample::{Correction, Edit, Stroke};

/// The fewest earlier corrections that a summary is compared with.
const ENOUGH: usize = 5;
/// Multiplies the summed log ratios, which overlap. `kd-enroll evaluate --study correction` reports by
/// how much it is off on real corrections.
const WEIGHT: f32 = 0.32;
/// The most a correction counts either way, in nats.
const MOST: f32 = 1.5;
/// Degrees of freedom of both densities.
const TAILS: f32 = 4.0;
/// How many corrections the usual spread is worth beside the owner's own.
const PRIOR_SAMPLES: f32 = 8.0;

/// The median, on the log scale, of some strokes' intervals or holds.
struct Summary {
    kind: Kind,
    /// Whether a stroke takes part, given the edit before it.
    includes: fn(Option<Edit>, Edit) -> bool,
    /// The spread among one person's corrections.
    within: f32,
    /// The spread among people.
    between: f32,
}

#[rustfmt::skip]
const SUMMARIES: [Summary; 6] = [
    // The reaction.
    Summary { kind: Kind::Interval, includes: |before, _| before.is_none(), within: 0.5, between: 0.22 },
    // Tapping one editing key.
    Summary { kind: Kind::Interval, includes: |before, edit| before == Some(edit) && edit != Edit::Insert, within: 0.18, between: 0.13 },
    // Changing from one kind of key to another.
    Summary { kind: Kind::Interval, includes: |before, edit| before.is_some_and(|before| before != edit), within: 0.55, between: 0.3 },
    // Typing.
    Summary { kind: Kind::Interval, includes: |before, edit| before == Some(edit) && edit == Edit::Insert, within: 0.45, between: 0.2 },
    Summary { kind: Kind::Hold, includes: |_, edit| matches!(edit, Edit::Erase | Edit::Move), within: 0.14, between: 0.17 },
    Summary { kind: Kind::Hold, includes: |_, edit| edit == Edit::Insert, within: 0.16, between: 0.14 },
];

impl Summary {
    fn of(&self, correction: &Correction) -> Option<f32> {
        let before =
            std::iter::once(None).chain(correction.strokes.iter().map(|stroke| Some(stroke.edit)));
        let strokes = before
            .zip(&correction.strokes)
            .filter(|(before, stroke)| (self.includes)(*before, stroke.edit));
        let time = |stroke: &Stroke| {
            if self.kind == Kind::Hold {
                stroke.hold
            } else {
                Some(stroke.interval)
            }
        };
        let times = strokes
            .filter_map(|(_, stroke)| time(stroke))
            .filter(|time| time.is_finite());
        median(times.map(|time| self.kind.scale(time)))
    }

    /// The log ratio of "the owner again" to "someone else", who differs as two people do.
    fn favour(&self, earlier: &[Correction], new: &Correction) -> Option<f32> {
        let earlier: Vec<_> = earlier.iter().filter_map(|old| self.of(old)).collect();
        let centre = median(earlier.iter().copied()).filter(|_| earlier.len() >= ENOUGH)?;
        let count = earlier.len() as f32;
        let deviations: f32 = earlier
            .iter()
            .map(|old| (old - centre).abs().min(3.0 * self.within))
            .sum();
        let spread = (deviations + PRIOR_SAMPLES * self.within) / (count - 1.0 + PRIOR_SAMPLES);
        let offset = self.of(new)? - centre;
        let log_density = |variance: f32| {
            -(variance.ln() + (TAILS + 1.0) * (offset * offset / variance / TAILS).ln_1p()) / 2.0
        };
        let (owner, other) = (spread.powi(2), spread.max(self.within).powi(2));
        let doubt = 1.5 * owner / count;
        Some(log_density(owner + doubt) - log_density(other + doubt + 2.0 * self.between.powi(2)))
    }
}

/// How much `new` favours the owner of `memory`, in nats.
pub fn favour(memory: &Memory, new: &Correction) -> f32 {
    let each = SUMMARIES
        .iter()
        .filter_map(|summary| summary.favour(&memory.corrections, new));
    (WEIGHT * each.sum::<f32>()).clamp(-MOST, MOST)
}
