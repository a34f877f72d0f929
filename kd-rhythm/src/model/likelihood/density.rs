//! The density that stands for the owner and for the population alike: a skewed Student's t for
//! each time, with two unknowns shared by the whole sample, its pace and its steadiness.

/// Rounds of estimating the two unknowns. More change nothing measurable.
const ROUNDS: usize = 2;
/// One over the degrees of freedom of the pace's own Student's t.
const PACE_TAIL: f32 = 0.15;

/// One time of a sample, as a density sees it.
#[derive(Clone, Copy)]
pub struct Term {
    /// The time minus the expected one.
    pub residual: f32,
    /// One over its variance.
    pub precision: f32,
    /// How far a change of pace moves it.
    pub loading: f32,
}

/// The shape of a density.
#[derive(Clone, Copy)]
pub struct Density {
    /// Degrees of freedom.
    pub tails: f32,
    /// How much wider the slow side is, and narrower the quick side.
    pub skew: f32,
    /// The variance of the pace.
    pub pace_variance: f32,
    /// How many times' worth of belief there is in the given precisions.
    pub steadiness: f32,
}

/// How well a density explains a sample.
pub struct Explanation {
    /// Minus the log density, leaving out the terms' own spreads and what all densities share.
    pub surprise: f32,
    /// The log of the sample's variance over the expected one.
    pub unsteadiness: f32,
}

impl Density {
    /// Laplace's approximation, around the pace and steadiness that suit `terms` best.
    pub fn explain(&self, terms: impl ExactSizeIterator<Item = Term> + Clone) -> Explanation {
        let Self {
            tails,
            pace_variance,
            steadiness,
            ..
        } = *self;
        let count = terms.len() as f32;
        let sides = [self.skew.powi(2), self.skew.powi(-2)];
        let offset = |term: Term, pace: f32| {
            let offset = term.residual - pace * term.loading;
            (offset, term.precision * sides[usize::from(offset > 0.0)])
        };

        let sum: f32 = terms.clone().map(|term| term.residual).sum();
        let mut pace = sum * pace_variance / (count * pace_variance + 0.1);
        let (mut sharpness, mut information) = (1.0, 0.0);
        for _ in 0..ROUNDS {
            let (mut loadings, mut products, mut squares) = (0.0, 0.0, 0.0);
            for term in terms.clone() {
                let (offset, precision) = offset(term, pace);
                let trust =
                    precision * (tails + 1.0) / (tails + sharpness * precision * offset * offset);
                loadings += trust * term.loading * term.loading;
                products += trust * term.loading * term.residual;
                squares += trust * term.residual * term.residual;
            }
            information = sharpness * loadings;
            let restraint = (1.0 + PACE_TAIL) / (pace_variance + PACE_TAIL * pace * pace);
            pace = sharpness * products / (information + restraint);
            let left = (squares - 2.0 * pace * products + pace * pace * loadings).max(0.0);
            sharpness = (count + steadiness) / (left + steadiness);
        }

        let misfit = log_product(terms.map(|term| {
            let (offset, precision) = offset(term, pace);
            1.0 + sharpness * precision * offset * offset / tails
        }));
        let unsteadiness = -sharpness.ln();
        // Twice each cost. 1 / (2 tails) is the leading term of the t's normalising constant.
        let of_times = (tails + 1.0) * misfit + count * (unsteadiness + 0.5 / tails);
        let of_steadiness = steadiness * (sharpness - 1.0 + unsteadiness);
        let of_pace =
            (1.0 + 1.0 / PACE_TAIL) * (1.0 + PACE_TAIL * pace * pace / pace_variance).ln();
        let of_choosing = ((1.0 + pace_variance * information) * (1.0 + count / steadiness)).ln();
        Explanation {
            surprise: (of_times + of_steadiness + of_pace + of_choosing) / 2.0,
            unsteadiness,
        }
    }
}

/// The sum of the logarithms of `factors`, each at least 1, taking few logarithms.
fn log_product(factors: impl Iterator<Item = f32>) -> f32 {
    let (mut sum, mut product) = (0.0, 1.0_f64);
    for factor in factors {
        product *= f64::from(factor);
        if product > 1e200 {
            (sum, product) = (sum + product.ln(), 1.0);
        }
    }
    (sum + product.ln()) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn surprise(residuals: &[f32]) -> f32 {
        let density = Density {
            tails: 4.0,
            skew: 1.3,
            pace_variance: 0.04,
            steadiness: 8.0,
        };
        let term = |&residual| Term {
            residual,
            precision: 100.0,
            loading: 1.0,
        };
        density.explain(residuals.iter().map(term)).surprise
    }

    #[test]
    fn a_change_of_pace_surprises_less_than_a_change_of_pattern() {
        assert!(surprise(&[0.2; 6]) + 3.0 < surprise(&[0.2, -0.2, 0.2, -0.2, 0.2, -0.2]));
    }

    #[test]
    fn a_slow_key_surprises_less_than_a_quick_one() {
        assert!(surprise(&[0.0, 0.0, 0.0, 0.5]) < surprise(&[0.0, 0.0, 0.0, -0.5]));
    }

    #[test]
    fn long_products_do_not_overflow() {
        let sum = log_product(std::iter::repeat_n(1e6, 500));
        assert!((sum - 500.0 * 1e6_f32.ln()).abs() < 0.01);
    }
}
