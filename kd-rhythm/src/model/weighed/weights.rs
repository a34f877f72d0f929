//! What each term of the ratio is worth.
//!
//! Each row is a logistic regression of owners against impostors on five sets of real typing, all
//! counted alike.

/// Nats added for each time. The regression saw templates that learn every login, while a real one
/// learns only what it accepts. With this, owners are refused about as often as by `likelihood`.
const LEEWAY: f32 = 0.05;

/// The worth of each term for one kind of model and of timing, in nats.
#[derive(Clone, Copy)]
pub struct Worth {
    /// For each nat of the population's surprise.
    pub surprise: f32,
    /// For each time, and each e-fold by which the radius is under 1.
    pub nearness: f32,
    /// Against each nat of the pace's misfit.
    pub pace: f32,
    /// For each time.
    pub bias: f32,
}

/// What a model's distance takes into account, which decides how far it can be trusted.
#[derive(Clone, Copy)]
pub enum Sight {
    /// The deviation of every time.
    EveryTime,
    /// Only the largest deviation.
    WorstTime,
    /// The times' proportions, without their pace.
    Proportions,
}

impl Sight {
    /// Holds and intervals overlap in what they show, so with both each time counts for less.
    pub fn worth(self, with_both: bool) -> Worth {
        let (surprise, nearness, pace, bias) = match (self, with_both) {
            (Self::EveryTime, false) => (0.33, 0.76, 0.05, 0.09),
            (Self::EveryTime, true) => (0.28, 0.56, 0.0, 0.055),
            (Self::WorstTime, false) => (0.19, 0.34, 0.86, 0.09),
            (Self::WorstTime, true) => (0.1, 0.17, 0.64, 0.08),
            (Self::Proportions, false) => (0.04, 0.22, 1.26, 0.12),
            (Self::Proportions, true) => (0.04, 0.15, 0.85, 0.08),
        };
        Worth {
            surprise,
            nearness,
            pace,
            bias: bias + LEEWAY,
        }
    }
}
