//! Which rhythm the rounds of a login belong to, when another factor had to vouch for them.
//!
//! Two ways of typing in one rhythm make a wider target than two rhythms do. So rounds join a
//! rhythm only if they are like it, and otherwise begin another.

use super::{FEWEST, Habits, RhythmId, Round};
use crate::population::median;

/// Rounds whose median score reaches this are like a rhythm: its owner on a poor day.
const ALIKE: f32 = -0.3;

impl Habits {
    /// The rhythm that `rounds` join, or `None` if they begin another.
    pub(super) fn place(&self, rounds: &[&Round<'_>]) -> Option<RhythmId> {
        let likeness = |&(rhythm, _): &(RhythmId, _)| {
            let is_judging = self.rhythms().any(|judging| judging == rhythm);
            let least = if is_judging { self.least() } else { FEWEST };
            let each = rounds.iter();
            let each = each.filter_map(|round| self.weigh_as(rhythm, round, least));
            Some((rhythm, median(each.map(|evidence| evidence.score))?))
        };
        let each = self.rhythms.iter().filter_map(likeness);
        match each.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((rhythm, score)) => (score >= ALIKE).then_some(rhythm),
            // Nothing can be compared, as with a new password on its own.
            None => Some(self.rhythms().next().unwrap_or_default()),
        }
    }
}
