//! `sd-bound`: every feature must lie within so many standard deviations of its mean, so the
//! distance is `max |x − mean| / sd`.

use std::sync::Arc;

use super::Model;
use super::features::{Kind, Value};
use super::learner::{Learner, Lesson, Measure};
use super::parameters::Parameters;
use super::scale::{Scale, mean_and_sd};
use super::weighed::Sight;

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    Parameters::build(table, |parameters| {
        Ok(SdBound {
            bound: parameters.bound("bound", 0.0..=100.0)?,
            features: parameters.features(Kind::BENCHMARK)?,
        })
    })
}

struct SdBound {
    bound: Option<f64>,
    features: Vec<Kind>,
}

struct LargestZ(Scale);

impl Learner for SdBound {
    const SIGHT: Sight = Sight::WorstTime;

    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, Lesson { rows, .. }: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        (LargestZ(Scale::new(rows, mean_and_sd)), self.bound)
    }
}

impl Measure for LargestZ {
    fn distance(&self, row: &[Value]) -> f64 {
        let sizes = self.0.apply(row).flatten().map(f64::abs);
        sizes.fold(0.0, f64::max)
    }
}
