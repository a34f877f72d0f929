//! `svm`: the one-class support vector machine that Prykhodko and Trukhov (2024) compare with.
//!
//! On standardised features, with the kernel `K(a, b) = exp(−γ |a − b|²)`, the weights `α` minimise
//! `Σ α_i α_j K(x_i, x_j)` subject to `Σ α = 1` and `0 ≤ α ≤ 1/νn`. The distance is
//! `ln(1 − ln Σ α_i K(x_i, x)) / γ`, which ranks samples as the usual decision function does but does
//! not level off far from the owner.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::Model;
use super::features::{Kind, Value};
use super::learner::{Learner, Lesson, Measure};
use super::parameters::Parameters;
use super::scale::{Scale, filled, mean, mean_and_sd};

/// The solver stops once no two gradients that could be traded differ by this share.
const TOLERANCE: f64 = 1e-4;
/// Real problems take a few steps per sample.
const MAX_STEPS_PER_SAMPLE: usize = 50;

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    Parameters::build(table, |parameters| {
        Ok(Svm {
            features: parameters.features(Kind::BENCHMARK)?,
            nu: parameters.within("nu", 0.01..=1.0)?.unwrap_or(0.5),
            gamma: parameters.within("gamma", 0.0001..=10.0)?,
            standardise: parameters.get("standardise")?.unwrap_or(true),
            own_boundary: parameters.bound_switch("own_boundary")?,
        })
    })
}

struct Svm {
    features: Vec<Kind>,
    nu: f64,
    /// One over the number of features, unless set.
    gamma: Option<f64>,
    standardise: bool,
    own_boundary: bool,
}

struct Machine {
    scale: Scale,
    gamma: f64,
    /// One support vector per row.
    support: DMatrix<f64>,
    weights: Vec<f64>,
}

/// The outer logarithm makes an owner's slips count about as much as under the other models.
fn distance_at(log_level: f64, gamma: f64) -> f64 {
    (-log_level).max(0.0).ln_1p() / gamma
}

/// Sequential minimal optimisation: moves weight between the two samples that gain most by it.
/// Returns the weights, and the level of `Σ α K` at the boundary.
fn solve(kernel: &DMatrix<f64>, nu: f64) -> (DVector<f64>, f64) {
    let n = kernel.nrows();
    let cap = 1.0 / (nu * n as f64);
    let mut weights = DVector::from_fn(n, |i, _| (1.0 - cap * i as f64).clamp(0.0, cap));
    let mut gradient = kernel * &weights;
    let mut level = 0.0;
    for _ in 0..MAX_STEPS_PER_SAMPLE * n {
        let by_gradient = |a: &usize, b: &usize| gradient[*a].total_cmp(&gradient[*b]);
        let from = (0..n).filter(|&i| weights[i] > 0.0).max_by(by_gradient);
        let to = (0..n).filter(|&i| weights[i] < cap).min_by(by_gradient);
        let Some(from) = from else { break };
        let to = to.unwrap_or(from);
        level = gradient[from].midpoint(gradient[to]);
        let gain = gradient[from] - gradient[to];
        if gain <= TOLERANCE * level.min(1.0 - level) {
            break;
        }
        let curvature = (2.0 - 2.0 * kernel[(from, to)]).max(1e-12);
        let step = (gain / curvature).min(weights[from]).min(cap - weights[to]);
        weights[from] -= step;
        weights[to] += step;
        gradient.axpy(-step, &kernel.column(from), 1.0);
        gradient.axpy(step, &kernel.column(to), 1.0);
    }
    (weights, level)
}

impl Learner for Svm {
    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, Lesson { rows, .. }: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        let scale = Scale::new(rows, |values| match mean_and_sd(values) {
            (centre, _) if !self.standardise => (centre, 1.0),
            standard => standard,
        });
        let points = filled(&scale.apply_to_all(rows));
        let gamma = self.gamma.unwrap_or(1.0 / points.ncols() as f64);
        let mut kernel = &points * points.transpose();
        let squares = kernel.diagonal();
        for j in 0..rows.len() {
            for i in j..rows.len() {
                let gap = squares[i] + squares[j] - 2.0 * kernel[(i, j)];
                kernel[(i, j)] = (-gamma * gap).exp();
            }
        }
        kernel.fill_upper_triangle_with_lower_triangle();
        let (weights, level) = solve(&kernel, self.nu);
        let support: Vec<_> = (0..rows.len()).filter(|&i| weights[i] > 0.0).collect();
        let machine = Machine {
            scale,
            gamma,
            weights: support.iter().map(|&i| weights[i]).collect(),
            support: points.select_rows(&support),
        };
        (
            machine,
            self.own_boundary.then(|| distance_at(level.ln(), gamma)),
        )
    }
}

impl Measure for Machine {
    fn distance(&self, row: &[Value]) -> f64 {
        let mut gaps = vec![0.0; self.weights.len()];
        let features = self.support.as_slice().chunks(gaps.len());
        for (x, feature) in self.scale.apply(row).zip(features) {
            let Some(x) = x else { continue };
            for (gap, support) in gaps.iter_mut().zip(feature) {
                *gap += (x - support).powi(2);
            }
        }
        // Measured from the nearest support vector, so that the exponentials cannot all vanish.
        let nearest = gaps.iter().copied().fold(f64::INFINITY, f64::min);
        let seen = mean(row.iter().map(|x| f64::from(x.is_seen())));
        let kernels = gaps
            .iter()
            .map(|gap| (self.gamma / seen * (nearest - gap)).exp());
        let level: f64 = kernels.zip(&self.weights).map(|(k, w)| k * w).sum();
        distance_at(level.ln() - self.gamma * nearest / seen, self.gamma)
    }
}
