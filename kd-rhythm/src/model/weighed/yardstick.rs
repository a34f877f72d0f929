//! Reads any model's distance as a radius: the typical deviation of a sample's times, in the
//! owner's spreads.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

use super::usual::{Usual, restate};
use crate::model::Fitted;
use crate::model::scale::mean;

/// How many made-up samples are measured at each of two radii, 1 and [`OUTER`].
const PROBES: usize = 16;
const OUTER: f32 = 2.0;
/// A distance that grows by a lower power of the radius than this is taken to grow by this one.
const FLATTEST: f64 = 0.05;

/// The power law through the distances at the two radii.
pub struct Yardstick {
    /// The log distance at radius 1.
    inner: f64,
    power: f64,
}

fn log(distance: f64) -> f64 {
    distance.max(1e-9).ln()
}

impl Yardstick {
    /// This costs no further fit, as holding real samples out would.
    pub fn new(fitted: &dyn Fitted, usual: &[Usual]) -> Self {
        let at = |radius: f32| {
            let rng = &mut Pcg64Mcg::seed_from_u64(0);
            mean((0..PROBES).map(|_| {
                let probe = restate(usual, |_, _| {
                    Some(radius * rng.sample::<f32, _>(StandardNormal))
                });
                log(fitted.distance(&probe))
            }))
        };
        let inner = at(1.0);
        let power = (at(OUTER) - inner) / f64::from(OUTER).ln();
        Self {
            inner,
            power: power.max(FLATTEST),
        }
    }

    /// Finite, whatever the distance.
    pub fn radius(&self, distance: f64) -> f32 {
        ((log(distance) - self.inner) / self.power).min(20.0).exp() as f32
    }
}
