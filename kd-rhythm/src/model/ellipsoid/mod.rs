//! `ellipsoid`: the prediction ellipsoid for normalised data of Prykhodko and Trukhov (2024).
//!
//! Unless Mardia's test finds the samples normal, they are Box-Cox transformed. The worst outlier
//! is dropped and λ estimated again, until none is left. The distance is the squared Mahalanobis
//! one, `(z − mean)ᵀ S⁻¹ (z − mean)`.
//!
//! The paper needs 100 samples or more, so by default `S` and λ are shrunk, by less as samples
//! grow. [`PUBLISHED`] turns that and our other changes off.

mod box_cox;
mod mardia;

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::Model;
use super::features::{Kind, Row, Value};
use super::learner::{Learner, Lesson, Measure};
use super::parameters::Parameters;
use super::scale::filled;
use box_cox::{Moments, Samples};
use mardia::{ALPHA, chi_squared_limit};

/// The parameters that give the paper's own model and bound, apart from `refits`.
pub const PUBLISHED: &str = r#"features = ["hold"]
shrinkage = 0
offset = 0
clip = inf
half_life = inf
alpha = 0.005"#;

/// Longer texts are learned in independent blocks of this many features, since the work grows with
/// its cube. The longest code word fits in one.
const BLOCK: usize = 81;
/// With fewer samples Mardia's test is too weak to vouch for normality.
const TESTABLE: usize = 100;
/// Box-Cox needs positive times; shorter ones count as this many seconds.
const SHORTEST: f64 = 0.001;
/// Twice what the paper's 400 samples needed.
const MAX_REFITS: usize = 20;

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    Parameters::build(table, Method::read)
}

struct Method {
    features: Vec<Kind>,
    box_cox: bool,
    shrinkage: f64,
    /// Seconds added to every time, so that the shortest do not dominate.
    offset: f64,
    /// In standard deviations, per feature.
    clip: f64,
    /// In samples.
    half_life: f64,
    refits: usize,
    alpha: Option<f64>,
}

/// The ellipsoid of one block of features.
struct Ellipsoid {
    origins: DVector<f64>,
    moments: Moments,
    clip: f64,
}

impl Ellipsoid {
    /// How far feature `j` lies from its mean, once transformed.
    fn gap(&self, j: usize, log: f64) -> f64 {
        let value = box_cox::transform(log - self.origins[j], self.moments.lambdas[j]);
        let reach = self.clip * self.moments.covariance[(j, j)].sqrt();
        (value - self.moments.means[j]).min(reach).max(-reach)
    }

    /// The distance of each row of `logs`.
    fn distances(&self, logs: &DMatrix<f64>) -> DVector<f64> {
        let gaps = logs.map_with_location(|_, j, log| self.gap(j, log));
        (&gaps * &self.moments.precision)
            .component_mul(&gaps)
            .column_sum()
    }

    /// The distance within the features that were seen.
    fn partial_distance(&self, logs: &[Option<f64>]) -> Option<f64> {
        let gaps = logs.iter().enumerate();
        let gaps = gaps.map(|(j, log)| log.map_or(0.0, |log| self.gap(j, log)));
        let gaps = DVector::from_iterator(logs.len(), gaps);
        let precision = &self.moments.precision;
        let pulls = precision * &gaps;
        // That is the least distance which any values of the missing features could give.
        let missing: Vec<_> = (0..logs.len()).filter(|&j| logs[j].is_none()).collect();
        let among_missing = precision.select_rows(&missing).select_columns(&missing);
        let slack = pulls.select_rows(&missing);
        Some(gaps.dot(&pulls) - slack.dot(&among_missing.cholesky()?.solve(&slack)))
    }
}

impl Method {
    fn read(parameters: &mut Parameters) -> Result<Self, String> {
        let endless = 1.0..=f64::INFINITY;
        Ok(Self {
            features: parameters.features(Kind::INDEPENDENT)?,
            box_cox: parameters.get("box_cox")?.unwrap_or(true),
            shrinkage: parameters.within("shrinkage", 0.0..=100.0)?.unwrap_or(3.0),
            offset: parameters.within("offset", 0.0..=1.0)?.unwrap_or(0.04),
            clip: parameters.within("clip", endless.clone())?.unwrap_or(3.0),
            half_life: parameters.within("half_life", endless)?.unwrap_or(50.0),
            refits: parameters.within("refits", 0..=MAX_REFITS)?.unwrap_or(1),
            alpha: parameters.bound("alpha", 0.000001..=0.5)?,
        })
    }

    /// The ellipsoid of `logs`, one sample per row, and the outliers dropped on the way: each
    /// one's row and distance.
    fn fit_block(&self, logs: &DMatrix<f64>) -> Option<(Ellipsoid, Vec<(usize, f64)>)> {
        let (n, p) = logs.shape();
        let transforms =
            self.box_cox && !(n >= TESTABLE && mardia::looks_normal(&logs.map(f64::exp)));
        let limit = chi_squared_limit(p, ALPHA);
        let weight = |row: &usize| 0.5_f64.powf((n - 1 - row) as f64 / self.half_life);
        let (mut kept, mut dropped): (Vec<_>, _) = ((0..n).collect(), Vec::new());
        let mut lambdas = DVector::repeat(p, if transforms { 0.0 } else { 1.0 });
        let mut refits_left = self.refits;
        loop {
            let logs = logs.select_rows(&kept);
            let weights = DVector::from_iterator(kept.len(), kept.iter().map(weight));
            let samples = Samples::new(logs.clone(), weights, self.shrinkage);
            let ellipsoid = Ellipsoid {
                moments: match transforms {
                    true => samples.most_likely(lambdas)?,
                    false => samples.moments(lambdas)?,
                },
                origins: samples.origins,
                clip: self.clip,
            };
            if refits_left == 0 {
                return Some((ellipsoid, dropped));
            }
            let distances = ellipsoid.distances(&logs);
            let rows = kept.iter().copied().zip(distances.iter().copied());
            let mut outliers: Vec<_> = rows.filter(|&(_, distance)| distance > limit).collect();
            outliers.sort_by(|a, b| b.1.total_cmp(&a.1));
            // One at a time, except that the last refit must do for all that are left.
            refits_left -= 1;
            outliers.truncate((kept.len() / 2).min(if refits_left > 0 { 1 } else { n }));
            if outliers.is_empty() {
                return Some((ellipsoid, dropped));
            }
            kept.retain(|&row| outliers.iter().all(|outlier| outlier.0 != row));
            dropped.extend(outliers);
            lambdas = ellipsoid.moments.lambdas;
        }
    }
}

fn log_of(time: f64, offset: f64) -> f64 {
    (time + offset).max(SHORTEST).ln()
}

fn matrix(times: &[Vec<Option<f64>>]) -> DMatrix<f64> {
    let rows = times
        .iter()
        .map(|row| row.iter().map(|&time| time.into()).collect());
    filled(&rows.collect::<Vec<Row>>())
}

/// The outliers that the paper's procedure drops from `times`, one sample per row: each one's row
/// and distance, in the order they go.
pub fn outliers(times: &[Vec<Option<f64>>]) -> Option<Vec<(usize, f64)>> {
    let logs = matrix(times).map(|time| log_of(time, 0.0));
    let method = Method {
        refits: MAX_REFITS,
        ..Parameters::read(PUBLISHED.parse().ok()?, Method::read).ok()?
    };
    (!logs.is_empty()).then(|| Some(method.fit_block(&logs)?.1))?
}

struct Blocks {
    /// `None` if any could not be fitted.
    ellipsoids: Option<Vec<Ellipsoid>>,
    offset: f64,
}

impl Learner for Method {
    const IS_COSTLY: bool = true;
    const TAKES_LOGS: bool = true;

    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, Lesson { rows, .. }: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        let logs = filled(rows).map(|time| log_of(time, self.offset));
        let p = logs.ncols();
        let ellipsoids = (0..p).step_by(BLOCK).map(|start| {
            let block = logs.columns(start, BLOCK.min(p - start));
            Some(self.fit_block(&block.into())?.0)
        });
        let blocks = Blocks {
            ellipsoids: ellipsoids.collect(),
            offset: self.offset,
        };
        (blocks, self.alpha.map(|alpha| chi_squared_limit(p, alpha)))
    }
}

impl Measure for Blocks {
    fn distance(&self, row: &[Value]) -> f64 {
        let logs: Vec<_> = row
            .iter()
            .map(|&x| Some(log_of(x.get()?, self.offset)))
            .collect();
        let sum = self.ellipsoids.as_ref().and_then(|ellipsoids| {
            let blocks = ellipsoids.iter().zip(logs.chunks(BLOCK));
            let parts = blocks.map(|(ellipsoid, logs)| ellipsoid.partial_distance(logs));
            parts.sum::<Option<f64>>()
        });
        let seen = logs.iter().flatten().count() as f64 / row.len() as f64;
        sum.map_or(f64::INFINITY, |sum| sum.max(0.0) / seen)
    }
}

#[cfg(test)]
mod tests;
