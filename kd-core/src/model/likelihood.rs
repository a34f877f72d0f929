//! `likelihood`: minus the log ratio of a heavy-tailed owner model to a population model.

use std::sync::Arc;

use statrs::function::gamma::ln_gamma;

use super::{Fitted, Model, Training};
use crate::population::{HOLD, INTERVAL, Kind};
use crate::sample::{Rhythm, Timing};

const OWNER_TAILS: f64 = 2.5;
const HALF_LIFE: f64 = 30.0;
const PRIOR_SAMPLES: f64 = 3.0;

pub(super) fn build(parameters: toml::Table) -> Result<Arc<dyn Model>, String> {
    match parameters.keys().next() {
        Some(key) => Err(format!("unknown parameter {key:?}; this model has none")),
        None => Ok(Arc::new(Likelihood)),
    }
}

struct Likelihood;

type Times = fn(&Rhythm) -> &[Option<f32>];

type Habits = Vec<Option<(f64, f64)>>;

struct Owner(Vec<(Kind, Times, Habits)>);

impl Model for Likelihood {
    fn fit(&self, training: Training<'_>) -> Box<dyn Fitted> {
        let mut kinds: Vec<(Kind, Times)> = vec![(INTERVAL, |rhythm| &rhythm.intervals)];
        if training.timing == Timing::Releases {
            kinds.push((HOLD, |rhythm| &rhythm.holds));
        }
        let fits = kinds.into_iter().map(|(kind, times)| {
            let habits = (0..training.keys.len()).map(|i| {
                let seen = training
                    .samples
                    .iter()
                    .rev()
                    .filter_map(|s| *times(s).get(i)?);
                habit(kind, &seen.map(|time| kind.scale(time)).collect::<Vec<_>>())
            });
            (kind, times, habits.collect())
        });
        Box::new(Owner(fits.collect()))
    }
}

/// The centre and spread of one time, given newest first.
fn habit(kind: Kind, seen: &[f64]) -> Option<(f64, f64)> {
    let (mut centre, mut spread) = (*seen.first()?, kind.within);
    for _ in 0..8 {
        let (mut count, mut mass, mut sum, mut squares) = (0.0, 0.0, 0.0, 0.0);
        for (age, x) in seen.iter().enumerate() {
            let recency = (-(age as f64) / HALF_LIFE).exp2();
            let weight =
                recency * (OWNER_TAILS + 1.0) / (OWNER_TAILS + ((x - centre) / spread).powi(2));
            count += recency;
            mass += weight;
            sum += weight * x;
            squares += weight * (x - centre).powi(2);
        }
        centre = sum / mass;
        spread = ((squares + PRIOR_SAMPLES * kind.repeat.powi(2)) / (count + PRIOR_SAMPLES)).sqrt();
    }
    Some((centre, spread * (1.0 + 1.0 / seen.len() as f64).sqrt()))
}

/// Student's t for each (residual, spread), with one normal shift of them all integrated out.
fn log_density(residuals: &[(f64, f64)], shift: f64, tails: f64) -> f64 {
    let height = ln_gamma((tails + 1.0) / 2.0) - ln_gamma(tails / 2.0) - tails.ln() / 2.0;
    let terms = [-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0].map(|node: f64| {
        let each = residuals.iter().map(|(residual, spread)| {
            let z = (residual - node * shift) / spread;
            height - spread.ln() - (tails + 1.0) / 2.0 * (z * z / tails).ln_1p()
        });
        each.sum::<f64>() - node * node / 2.0
    });
    let top = terms.into_iter().fold(f64::MIN, f64::max);
    top + terms
        .iter()
        .map(|term| (term - top).exp())
        .sum::<f64>()
        .ln()
}

impl Fitted for Owner {
    fn distance(&self, sample: &Rhythm) -> f64 {
        let each = self.0.iter().map(|(kind, times, habits)| {
            let (typical, reach) = (kind.typical.ln(), 2.5 * kind.between.hypot(kind.within));
            let pairs = times(sample)
                .iter()
                .zip(habits)
                .filter_map(|(time, habit)| {
                    let (centre, spread) = (*habit)?;
                    // Far from both models the owner's heavier tail would win.
                    let x = kind
                        .scale((*time)?)
                        .max((typical - reach).min(centre - 4.0 * spread))
                        .min((typical + reach).max(centre + 4.0 * spread));
                    Some(((x - typical, kind.within), (x - centre, spread)))
                });
            let (anyone, owner): (Vec<_>, Vec<_>) = pairs.unzip();
            log_density(&anyone, kind.between, 8.0) - log_density(&owner, 0.05, OWNER_TAILS)
        });
        each.sum()
    }
}
