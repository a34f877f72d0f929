//! When the rounds' joint evidence is enough.

use crate::sample::Timing;
use crate::scoring::{Evidence, Part, Reason, Strictness};

/// The rounds that are judged before the rhythm closes.
pub const BUDGET: usize = 8;
/// The further rounds that are judged after each wait.
pub const ROUNDS_PER_WAIT: usize = 3;

/// The bar that the mean score approaches as rounds add up.
const LAST_BAR: f32 = 0.3;
/// An owner whose usual score is above this has their bar raised.
const USUAL: f32 = 1.4;
/// What the bar rises by when only one text of two is judged.
const ONE_TEXT: f32 = 0.25;
/// What it rises by once the budget is used up, here or before the owner's last login.
const SUSPICION: f32 = 0.3;

/// The scores of earlier rounds, oldest first.
#[derive(Clone, Copy, Default)]
pub struct Past<'a> {
    /// Since the owner was last admitted.
    pub running: &'a [f32],
    /// From the week before that, less the ones that led up to the owner's logins.
    pub unforgiven: &'a [f32],
}

/// Where a round leaves the running test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    /// What is kept of this round for the next.
    pub score: f32,
    /// The joint evidence.
    pub joint: f32,
    /// What that has to reach.
    pub bar: f32,
    /// `None` if the owner is to be admitted.
    pub doubt: Option<Reason>,
}

/// Judges a round together with those before it.
pub fn tally(past: Past<'_>, evidence: &Evidence, strictness: Strictness) -> Tally {
    let (floor, first_bar, raise) = match evidence.basis.timing {
        Timing::Presses => (-1.0, 0.65, 1.0),
        Timing::Releases => (-0.4, 0.8, 0.8),
    };
    let score = match evidence.objection {
        Some(_) => floor,
        None => evidence.score.max(floor),
    };
    let rounds = past.running.len() + 1;
    let joint = (past.running.iter().sum::<f32>() + score) / rounds as f32;

    let suspicion = (past.unforgiven.len() as f32 / BUDGET as f32).min(1.0);
    let bar = strictness.threshold()
        + LAST_BAR
        + (first_bar - LAST_BAR) / (rounds.min(BUDGET) as f32).sqrt()
        + raise * evidence.usual.map_or(0.0, |usual| (usual - USUAL).max(0.0))
        + ONE_TEXT * f32::from(evidence.basis.part != Part::Whole)
        + SUSPICION * (suspicion + f32::from(rounds > BUDGET));
    let is_low = evidence.needs_threshold && joint < bar;
    Tally {
        score,
        joint,
        bar,
        doubt: evidence.objection.or(is_low.then_some(Reason::Rhythm)),
    }
}
