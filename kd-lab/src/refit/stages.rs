//! Which constants are fitted, and where the fit starts. Every start is neutral or a round guess,
//! so that a fit knows nothing of the files that it is not given.

use Leeway::{Fixed, Plus, Times};
use kd_rhythm::sample::Timing;

/// How far a constant is expected to lie from its start.
#[derive(Clone, Copy, PartialEq)]
pub enum Leeway {
    Plus(f64),
    Times(f64),
    /// It is not fitted.
    Fixed,
}

/// A name, a start and a leeway.
pub type Constant = (&'static str, f64, Leeway);

/// The tables that one timing uses, fitted together.
pub struct Stage {
    pub timing: Timing,
    pub tables: &'static [(&'static str, &'static [Constant])],
}

/// The second stage takes from the first whatever it does not list. Fitting all of those again
/// suits the fitted people better, and people left out no better.
pub const STAGES: [Stage; 2] = [
    Stage {
        timing: Timing::Presses,
        tables: &[("presses", PRESSES)],
    },
    Stage {
        timing: Timing::Releases,
        tables: &[("intervals", INTERVALS), ("holds", HOLDS), ("gaps", GAPS)],
    },
];

const HALF: Constant = ("weight", 0.5, Times(1.6));

const PRESSES: &[Constant] = &[
    ("weight", 0.8, Times(1.6)),
    ("per_time", 0.2, Plus(0.3)),
    ("narrowing", 1.0, Plus(0.3)),
    ("offset", 0.03, Times(2.0)),
    ("centre_forgetting", 1.0, Plus(0.4)),
    ("spread_forgetting", 0.5, Plus(0.4)),
    ("prior_spread", 0.2, Times(1.6)),
    ("prior_by_pattern", 0.0, Plus(0.5)),
    ("owner_weight", 0.5, Times(1.6)),
    ("carry", 0.5, Plus(0.4)),
    ("owner_mode", 0.0, Plus(0.4)),
    ("owner_skew", 1.25, Times(1.2)),
    ("skew_by_pattern", 0.0, Plus(0.3)),
    ("owner_steadiness", 1.0, Times(2.7)),
    ("owner_pace", 0.5, Times(2.0)),
    ("unsteady_cost", 0.1, Times(2.0)),
    ("recall_weight", 0.5, Times(1.6)),
    ("recall_reach", 1.0, Plus(0.3)),
    ("recall_width", 0.5, Times(1.6)),
    ("recall_widening", 0.0, Plus(0.3)),
    ("recall_switch", 0.3, Times(2.5)),
    ("typical", 0.2, Times(1.25)),
    ("shared_pace", 0.5, Plus(0.3)),
    ("effort", 1.0, Fixed),
    ("shared_pattern", 0.2, Plus(0.3)),
    ("shared_onset", 2.0, Times(2.5)),
    ("shared_slowness", 0.0, Plus(0.2)),
    ("slow_by_owner", 0.0, Plus(0.2)),
    ("between", 0.2, Times(1.6)),
    ("likeness", 0.3, Times(2.0)),
    ("within", 0.3, Times(1.6)),
    ("within_by_pace", 0.0, Plus(0.5)),
    ("within_by_spread", 0.0, Plus(0.5)),
    ("within_by_owner", 0.0, Plus(0.5)),
    ("within_by_pattern", 0.0, Plus(0.5)),
    ("steadiness", 10.0, Times(2.7)),
    ("neighbours", 0.0, Plus(0.2)),
];

const INTERVALS: &[Constant] = &[
    HALF,
    ("narrowing", 1.0, Plus(0.3)),
    ("effort", 1.0, Plus(0.5)),
    ("shared_onset", 2.0, Times(2.5)),
    ("between", 0.2, Times(1.6)),
    ("within_by_pattern", 0.0, Plus(0.5)),
];

/// Nobody hesitates with a key down, so whatever describes hesitation is switched off.
const HOLDS: &[Constant] = &[
    HALF,
    ("per_time", 0.2, Plus(0.3)),
    ("narrowing", 1.0, Plus(0.3)),
    ("centre_forgetting", 1.0, Plus(0.4)),
    ("prior_spread", 0.15, Times(1.6)),
    ("owner_weight", 0.5, Times(1.6)),
    ("owner_skew", 1.0, Times(1.2)),
    ("owner_pace", 0.5, Times(2.0)),
    ("unsteady_cost", 0.1, Times(2.0)),
    ("recall_weight", 0.5, Times(1.6)),
    ("typical", 0.08, Times(1.25)),
    ("shared_pattern", 0.0, Plus(0.3)),
    ("between", 0.15, Times(1.6)),
    ("within", 0.15, Times(1.6)),
    ("within_by_spread", 0.0, Plus(0.5)),
    ("steadiness", 10.0, Times(2.7)),
    ("neighbours", 0.0, Plus(0.2)),
    ("prior_by_pattern", 0.0, Fixed),
    ("owner_mode", 0.0, Fixed),
    ("skew_by_pattern", 0.0, Fixed),
    ("recall_widening", 0.0, Fixed),
    ("shared_onset", 0.0, Fixed),
    ("slow_by_owner", 0.0, Fixed),
    ("within_by_pace", 0.0, Fixed),
    ("within_by_pattern", 0.0, Fixed),
];

const GAPS: &[Constant] = &[
    HALF,
    ("offset", 0.12, Times(1.5)),
    ("prior_spread", 0.2, Times(1.6)),
    ("typical", 0.1, Times(1.5)),
    ("owner_weight", 0.5, Times(1.6)),
    ("shared_pace", 0.5, Plus(0.3)),
    ("effort", 1.0, Plus(0.5)),
    ("between", 0.2, Times(1.6)),
    ("within", 0.4, Times(1.6)),
    ("within_by_pattern", 0.0, Plus(0.5)),
];
