//! Mardia's test of multivariate normality.

use nalgebra::DMatrix;
use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

/// The paper's significance level, for this test and for outliers.
pub const ALPHA: f64 = 0.005;

/// The value that a χ² variable exceeds with probability `alpha`.
pub fn chi_squared_limit(degrees: usize, alpha: f64) -> f64 {
    ChiSquared::new(degrees as f64).map_or(0.0, |chi| chi.inverse_cdf(1.0 - alpha))
}

/// The two statistics, or their critical values.
#[derive(Clone, Copy, Debug)]
pub struct Mardia {
    /// `N · b1 / 6`.
    pub skewness: f64,
    /// `b2`.
    pub kurtosis: f64,
}

impl Mardia {
    /// The statistics of `data`, one sample per row; `None` if its covariance is singular.
    pub fn of(data: &DMatrix<f64>) -> Option<Self> {
        let (n, means) = (data.nrows() as f64, data.row_mean());
        let centred = data.map_with_location(|_, j, x| x - means[j]);
        let transposed = centred.transpose();
        let precision = (&transposed * &centred / n).cholesky()?.inverse();
        let products = centred * precision * transposed;
        Some(Self {
            skewness: products.iter().map(|g| g * g * g).sum::<f64>() / (6.0 * n),
            kurtosis: products.diagonal().norm_squared() / n,
        })
    }

    /// The critical values for `n` samples of `p` features.
    pub fn limits(n: usize, p: usize) -> Self {
        let centre = (p * (p + 2)) as f64;
        let z = Normal::standard().inverse_cdf(1.0 - ALPHA);
        Self {
            skewness: chi_squared_limit(p * (p + 1) * (p + 2) / 6, ALPHA),
            kurtosis: centre + z * (8.0 * centre / n as f64).sqrt(),
        }
    }
}

/// Whether `data` passes both halves of the test.
pub fn looks_normal(data: &DMatrix<f64>) -> bool {
    let limits = Mardia::limits(data.nrows(), data.ncols());
    Mardia::of(data).is_some_and(|m| m.skewness <= limits.skewness && m.kurtosis <= limits.kurtosis)
}
