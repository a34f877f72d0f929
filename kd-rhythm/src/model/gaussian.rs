//! `gaussian`: the score of Tapiador and Sigüenza (2004).
//!
//! Each time is divided by the average of its kind in the same sample. The score `S`, from 0 to 1,
//! is the mean of `exp(−(x − μ)² / 2σ²)` over the `k` features. The distance is `k (1 − S) / S`.

use std::sync::Arc;

use super::Model;
use super::features::{Kind, MIN_SPREAD, Row, Value};
use super::learner::{Learner, Lesson, Measure};
use super::parameters::Parameters;
use super::scale::{Scale, completed, mean, mean_of, means};
use super::weighed::Sight;

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    Parameters::build(table, |parameters| {
        Ok(Gaussian {
            features: parameters.features(Kind::INDEPENDENT)?,
            min_score: parameters.bound("min_score", 0.01..=1.0)?,
        })
    })
}

struct Gaussian {
    features: Vec<Kind>,
    min_score: Option<f64>,
}

/// Takes a sample's overall pace out of it.
struct Relative {
    kinds: Vec<Kind>,
    /// These stand in for missing times, which would otherwise shift the average.
    usual: Vec<f64>,
}

impl Relative {
    fn apply(&self, row: &[Value]) -> Row {
        let (mut relative, mut start) = (Vec::with_capacity(row.len()), 0);
        for kind in self.kinds.chunk_by(PartialEq::eq) {
            let times = &row[start..start + kind.len()];
            let average = match times {
                // Divided by itself, a lone time would be the same for everyone.
                [_] => 1.0,
                _ => mean(completed(times, &self.usual[start..])).max(MIN_SPREAD),
            };
            let per_average = average.recip();
            relative.extend(times.iter().map(|&time| time.scaled(0.0, per_average)));
            start += kind.len();
        }
        relative
    }
}

/// The mean and the deviation (over n), from the paper's two running sums.
fn running_moments(values: &[f64]) -> (f64, f64) {
    let centre = mean_of(values, |x| x);
    let variance = mean_of(values, |x| x * x) - centre * centre;
    (centre, variance.max(0.0).sqrt())
}

struct Bells {
    relative: Relative,
    scale: Scale,
}

fn distance_at(score: f64, features: usize) -> f64 {
    (score.max(1e-9).recip() - 1.0) * features as f64
}

impl Learner for Gaussian {
    const SIGHT: Sight = Sight::Proportions;

    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, lesson: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        let Lesson { rows, layout, .. } = lesson;
        let relative = Relative {
            kinds: layout.kinds(),
            usual: means(rows),
        };
        let rows: Vec<_> = rows.iter().map(|row| relative.apply(row)).collect();
        let scale = Scale::new(&rows, running_moments);
        let bound = self.min_score.map(|s| distance_at(s, relative.kinds.len()));
        (Bells { relative, scale }, bound)
    }
}

impl Measure for Bells {
    fn distance(&self, row: &[Value]) -> f64 {
        let row = self.relative.apply(row);
        let heights = self.scale.apply(&row).flatten();
        distance_at(mean(heights.map(|z| (-z * z / 2.0).exp())), row.len())
    }
}
