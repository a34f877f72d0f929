//! `stouffer`: Stouffer's combined z-score, `Σ |z| / √k` over `k` features, where
//! `z = (x − mean) / sd`. The sum is of absolute values, since signed ones would cancel.

use std::sync::Arc;

use super::Model;
use super::features::{Kind, Value};
use super::learner::{Learner, Lesson, Measure};
use super::parameters::Parameters;
use super::scale::{Scale, mean_and_sd};

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    Parameters::build(table, |parameters| {
        Ok(Stouffer {
            features: parameters.features(Kind::BENCHMARK)?,
            bound: parameters.bound("bound", 0.0..=100.0)?,
        })
    })
}

struct Stouffer {
    features: Vec<Kind>,
    bound: Option<f64>,
}

struct CombinedZ(Scale);

impl Learner for Stouffer {
    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, Lesson { rows, .. }: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        (CombinedZ(Scale::new(rows, mean_and_sd)), self.bound)
    }
}

impl Measure for CombinedZ {
    fn distance(&self, row: &[Value]) -> f64 {
        self.0.absolute_sum(row) / (row.len() as f64).sqrt()
    }
}
