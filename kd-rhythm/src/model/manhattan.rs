//! `manhattan`: scaled Manhattan, the best of the 14 detectors in Killourhy and Maxion (2009).
//!
//! The distance is `Σ |x − mean| / (mean absolute deviation)`.

use std::sync::Arc;

use super::Model;
use super::features::{Kind, Value};
use super::learner::{Learner, Lesson, Measure};
use super::parameters::Parameters;
use super::scale::{Scale, mean_of};

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    Parameters::build(table, |parameters| {
        Ok(Manhattan {
            features: parameters.features(Kind::BENCHMARK)?,
        })
    })
}

struct Manhattan {
    features: Vec<Kind>,
}

struct Deviations(Scale);

impl Learner for Manhattan {
    const IS_BASELINE: bool = true;

    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, Lesson { rows, .. }: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        let scale = Scale::new(rows, |values| {
            let centre = mean_of(values, |x| x);
            (centre, mean_of(values, |x| (x - centre).abs()))
        });
        (Deviations(scale), None)
    }
}

impl Measure for Deviations {
    fn distance(&self, row: &[Value]) -> f64 {
        self.0.absolute_sum(row)
    }
}
