//! `manhattan`: scaled Manhattan, the best of the 14 detectors in Killourhy and Maxion (2009).
//!
//! The distance is `Σ |x − mean| / (mean absolute deviation)`.

use std::sync::Arc;

use super::features::{Kind, Layout, Learner, Measure, Row};
use super::parameters::Parameters;
use super::scale::{Scale, mean};
use super::{Model, Training};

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

struct Learned(Scale);

impl Learner for Manhattan {
    type Learned = Learned;

    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, rows: Vec<Row>, _: &Layout, _: Training<'_>) -> Learned {
        Learned(Scale::new(&rows, |values| {
            let centre = mean(values.iter().copied());
            (centre, mean(values.iter().map(|x| (x - centre).abs())))
        }))
    }
}

impl Measure for Learned {
    fn distance(&self, row: &[Option<f64>]) -> f64 {
        self.0.absolute_sum(row)
    }

    fn bound(&self) -> Option<f64> {
        None
    }
}
