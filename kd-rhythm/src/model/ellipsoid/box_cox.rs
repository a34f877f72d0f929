//! The multivariate Box-Cox transformation `(x^λ − 1) / λ`, with all λ estimated jointly.
//!
//! Once each feature is divided by its geometric mean, the likelihood's Jacobian term vanishes,
//! and the best λ are those that minimise `½ ln det(covariance)`. Newton's method finds them.

use nalgebra::{DMatrix, DVector};

const MAX_LAMBDA: f64 = 5.0;
/// Newton's method usually needs three to five.
const MAX_STEPS: usize = 20;
/// A step that moves no λ by this much is the last; the next would be about its square.
const SETTLED: f64 = 0.02;
/// The variance added to each feature at full shrinkage, as a share of its size squared.
const RIDGE: f64 = 0.01;
/// The precision of a normal prior on each λ around 0, per unit of shrinkage.
const PULL: f64 = 8.0;

/// The transformation of `exp(log)`, and its first two derivatives by λ.
fn with_derivatives(log: f64, lambda: f64) -> [f64; 3] {
    if lambda.abs() < 1e-4 {
        return [log, log * log / 2.0, log * log * log / 3.0];
    }
    let (power, over) = ((lambda * log).exp(), lambda.recip());
    let value = (power - 1.0) * over;
    let slope = (log * power - value) * over;
    [value, slope, (log * log * power - 2.0 * slope) * over]
}

/// The transformation of `exp(log)`.
pub fn transform(log: f64, lambda: f64) -> f64 {
    with_derivatives(log, lambda)[0]
}

/// Weighted samples, and how far to trust them.
pub struct Samples {
    /// The logarithm of each feature over its geometric mean, one sample per row.
    pub logs: DMatrix<f64>,
    /// The logarithms of those means.
    pub origins: DVector<f64>,
    /// These sum to 1.
    weights: DVector<f64>,
    /// From 0 to 1: the share of each correlation that is given up.
    shrunk: f64,
    /// How hard each λ is pulled towards 0.
    pull: f64,
}

/// The transformed samples under one choice of λ.
pub struct Moments {
    pub lambdas: DVector<f64>,
    pub means: DVector<f64>,
    /// Divided by N, then shrunk.
    pub covariance: DMatrix<f64>,
    pub precision: DMatrix<f64>,
    cost: f64,
    /// The values and their two derivatives, centred and times the root of each weight.
    terms: [DMatrix<f64>; 3],
}

impl Samples {
    /// `shrinkage` is in samples per feature: with that many, correlations count half.
    pub fn new(mut logs: DMatrix<f64>, weights: DVector<f64>, shrinkage: f64) -> Self {
        let (total, doubt) = (weights.sum(), shrinkage * logs.ncols() as f64);
        let weights = weights / total;
        let origins = logs.tr_mul(&weights);
        for (mut column, origin) in logs.column_iter_mut().zip(&origins) {
            column.add_scalar_mut(-origin);
        }
        Self {
            logs,
            origins,
            weights,
            shrunk: doubt / (doubt + total),
            pull: PULL * shrinkage / total,
        }
    }

    fn shrink(&self, mut matrix: DMatrix<f64>) -> DMatrix<f64> {
        let diagonal = matrix.diagonal();
        matrix *= 1.0 - self.shrunk;
        matrix.set_diagonal(&diagonal);
        matrix
    }

    /// `None` if rounding leaves the covariance singular.
    pub fn moments(&self, lambdas: DVector<f64>) -> Option<Moments> {
        let (n, p) = self.logs.shape();
        let roots = self.weights.map(f64::sqrt);
        let mut terms = [(); 3].map(|()| DMatrix::zeros(n, p));
        let mut means = DVector::zeros(p);
        for (j, logs) in self.logs.as_slice().chunks(n).enumerate() {
            let each = logs.iter().map(|&log| with_derivatives(log, lambdas[j]));
            let column: Vec<_> = each.collect();
            for (order, term) in terms.iter_mut().enumerate().rev() {
                let weighted = column.iter().zip(self.weights.as_slice());
                let mean: f64 = weighted.map(|(x, weight)| x[order] * weight).sum();
                let cells = term.as_mut_slice()[j * n..].iter_mut();
                for ((cell, x), root) in cells.zip(&column).zip(roots.as_slice()) {
                    *cell = (x[order] - mean) * root;
                }
                // The values come last, so theirs is the mean that stays.
                means[j] = mean;
            }
        }
        let mut covariance = self.shrink(terms[0].transpose() * &terms[0]);
        let ridge = 1e-10 + RIDGE * self.shrunk;
        covariance.set_diagonal(&covariance.diagonal().add_scalar(ridge));
        let factor = covariance.clone().cholesky()?;
        Some(Moments {
            cost: (factor.ln_determinant() + self.pull * lambdas.norm_squared()) / 2.0,
            precision: factor.inverse(),
            lambdas,
            means,
            covariance,
            terms,
        })
    }

    /// Newton's step from `at`, or a scaled gradient step where the cost is not convex.
    fn step(&self, at: &Moments) -> DVector<f64> {
        let [values, slopes, bends] = &at.terms;
        let (precision, shrunk) = (&at.precision, self.shrink(at.precision.clone()));
        let by_slope = slopes.transpose();
        let cross = self.shrink((&by_slope * values).transpose());
        let change = precision * &cross;
        let gradient = change.diagonal() + self.pull * &at.lambdas;

        let mut hessian = shrunk.component_mul(&(by_slope * slopes));
        let bend = (values * shrunk).component_mul(bends).row_sum_tr();
        let safe_curvature = hessian.diagonal().add_scalar(self.pull + 1e-9);
        hessian.set_diagonal(&(&safe_curvature + bend));
        hessian -= precision.component_mul(&(cross.transpose() * &change));
        hessian -= change.component_mul(&change.transpose());
        match hessian.cholesky() {
            Some(factor) => -factor.solve(&gradient),
            None => -gradient.component_div(&safe_curvature),
        }
    }

    /// The moments at the most likely λ, searched for from `start`.
    pub fn most_likely(&self, start: DVector<f64>) -> Option<Moments> {
        let mut best = self.moments(start)?;
        let mut step = self.step(&best);
        for _ in 0..MAX_STEPS {
            let lambdas = (&best.lambdas + &step).map(|x| x.clamp(-MAX_LAMBDA, MAX_LAMBDA));
            let is_last = (&lambdas - &best.lambdas).amax() < SETTLED;
            let better = self.moments(lambdas).filter(|next| next.cost <= best.cost);
            let improved = better.map(|next| best = next).is_some();
            if is_last {
                break;
            }
            step = if improved {
                self.step(&best)
            } else {
                step / 2.0
            };
        }
        Some(best)
    }
}
