//! `likelihood`, the default: how much better "anyone typed this" explains a sample than "the
//! owner typed this", as a log ratio of two densities.
//!
//! Intervals, holds and gaps each get their own ratio, on the log scale. They overlap in what they
//! show, so the ratios are weighted before they are added. `habits` learns the owner's centres,
//! `recall` keeps their last samples, `anyone` guesses the population, and `ratio` sets them against
//! each other. docs/models.md has the method.

mod anyone;
mod constants;
mod density;
mod habits;
mod ratio;
mod recall;

use std::sync::Arc;

use super::{Fitted, Model, Scale, Training};
use crate::population::Kind;
use crate::sample::{Rhythm, Timing};
use constants::Likelihood;
use habits::Habits;
use ratio::Ratio;

pub(super) fn build(parameters: toml::Table) -> Result<Arc<dyn Model>, String> {
    Ok(Arc::new(Likelihood::with(parameters)?))
}

impl Model for Likelihood {
    fn fit(&self, training: Training<'_>) -> Box<dyn Fitted> {
        let parts: &[_] = match training.timing {
            Timing::Presses => &[(Kind::Interval, &self.presses)],
            Timing::Releases => &[
                (Kind::Interval, &self.intervals),
                (Kind::Hold, &self.holds),
                (Kind::Gap, &self.gaps),
            ],
        };
        let parts = parts.iter().filter(|(_, constants)| constants.weight > 0.0);
        let ratios = parts.filter_map(|&(kind, constants)| {
            let habits = Habits::learn(kind, training, constants)?;
            Some(Ratio::new(kind, training.keys, &habits, constants))
        });
        Box::new(Ratios(ratios.collect()))
    }

    fn scale(&self) -> Scale {
        Scale::Nats
    }
}

struct Ratios(Vec<Ratio>);

impl Fitted for Ratios {
    fn distance(&self, sample: &Rhythm) -> f64 {
        -self
            .0
            .iter()
            .map(|ratio| f64::from(ratio.favour(sample)))
            .sum::<f64>()
    }
}
