//! The density that stands for the owner and for the population alike: a skewed Student's t for
//! each time, with three unknowns shared by the whole sample. They are its pace, its steadiness,
//! and its likeness: how much more of a given pattern it shows than was expected.

use zeroize::Zeroize;

/// The degrees of freedom of each time.
pub const TAILS: f32 = 4.0;
/// Rounds of estimating the unknowns. More change nothing measurable.
const ROUNDS: usize = 2;
/// One over the degrees of freedom of the pace's own Student's t.
const PACE_TAIL: f32 = 0.15;

/// What a skew does to the precision of a quick time, and of a slow one.
pub fn sides(skew: f32) -> [f32; 2] {
    [skew.powi(2), skew.powi(-2)]
}

/// One time of a sample, as a density sees it.
#[derive(Clone, Copy, Zeroize)]
pub struct Term {
    /// The time minus the expected one.
    pub residual: f32,
    /// One over its variance, on the quick side and on the slow side.
    pub precisions: [f32; 2],
    /// How far the likeness moves it.
    pub pattern: f32,
}

/// The shape of a density.
#[derive(Clone, Copy)]
pub struct Density {
    pub pace_variance: f32,
    pub likeness_variance: f32,
    /// How many times' worth of belief there is in the given precisions.
    pub steadiness: f32,
    /// How far one time's residual goes with the next one's.
    pub neighbours: f32,
}

/// How well a density explains a sample.
pub struct Explanation {
    /// Minus the log density, leaving out the terms' own spreads and what all densities share.
    pub surprise: f32,
    /// The log of the sample's variance over the expected one.
    pub unsteadiness: f32,
}

/// A guess at a sample's unknowns.
#[derive(Clone, Copy)]
struct Guess {
    pace: f32,
    likeness: f32,
    /// Multiplies the precisions.
    sharpness: f32,
    /// By what factor the sample narrows down the pace and the likeness, squared.
    narrowed: f32,
}

impl Guess {
    /// What is left of a term's residual, and the precision on that side.
    fn left(&self, term: &Term) -> (f32, f32) {
        let left = term.residual - self.pace - self.likeness * term.pattern;
        (left, term.precisions[usize::from(left > 0.0)])
    }
}

impl Density {
    /// Laplace's approximation, around the unknowns that suit `terms` best.
    pub fn explain(&self, terms: &[Term]) -> Explanation {
        let count = terms.len() as f32;
        let sum: f32 = terms.iter().map(|term| term.residual).sum();
        let first = Guess {
            pace: sum * self.pace_variance / (count * self.pace_variance + 0.1),
            likeness: 0.0,
            sharpness: 1.0,
            narrowed: 1.0,
        };
        let guess = (0..ROUNDS).fold(first, |guess, _| self.improve(guess, terms));

        let (mut last, mut agreement) = (0.0, 0.0);
        let misfit = log_product(terms.iter().map(|term| {
            let (left, precision) = guess.left(term);
            let precision = guess.sharpness * precision;
            let factor = 1.0 + precision * left * left / TAILS;
            let tamed = left * (precision / factor).sqrt();
            agreement += tamed * std::mem::replace(&mut last, tamed);
            factor
        }));
        let unsteadiness = -guess.sharpness.ln();
        // Twice each cost.
        let of_times = (TAILS + 1.0) * misfit + count * unsteadiness;
        let of_steadiness = self.steadiness * (guess.sharpness - 1.0 + unsteadiness);
        let of_pace = (1.0 + 1.0 / PACE_TAIL)
            * (1.0 + PACE_TAIL * guess.pace.powi(2) / self.pace_variance).ln();
        let of_likeness = guess.likeness.powi(2) / self.likeness_variance;
        let of_choosing = (guess.narrowed * (1.0 + count / self.steadiness)).ln();
        let costs = of_times + of_steadiness + of_pace + of_likeness + of_choosing;
        Explanation {
            surprise: costs / 2.0 - self.neighbours * agreement,
            unsteadiness,
        }
    }

    /// One step of reweighted least squares, of the residuals `y` on 1 and the pattern `x`.
    fn improve(&self, guess: Guess, terms: &[Term]) -> Guess {
        let [mut n, mut x, mut xx, mut y, mut xy, mut yy] = [0.0_f32; 6];
        for term in terms {
            let (left, precision) = guess.left(term);
            let precision = guess.sharpness * precision;
            let trust = precision * (TAILS + 1.0) / (TAILS + precision * left * left);
            n += trust;
            x += trust * term.pattern;
            xx += trust * term.pattern * term.pattern;
            y += trust * term.residual;
            xy += trust * term.pattern * term.residual;
            yy += trust * term.residual * term.residual;
        }
        let of_pace = n + (1.0 + PACE_TAIL) / (self.pace_variance + PACE_TAIL * guess.pace.powi(2));
        let of_likeness = xx + 1.0 / self.likeness_variance;
        let determinant = of_pace * of_likeness - x * x;
        let pace = (y * of_likeness - xy * x) / determinant;
        let likeness = (xy * of_pace - y * x) / determinant;
        let left = yy
            + pace * (pace * n + 2.0 * (likeness * x - y))
            + likeness * (likeness * xx - 2.0 * xy);
        let (pace_variance, likeness_variance) = (self.pace_variance, self.likeness_variance);
        Guess {
            pace,
            likeness,
            sharpness: (terms.len() as f32 + self.steadiness)
                / (left.max(0.0) / guess.sharpness + self.steadiness),
            narrowed: 1.0
                + pace_variance * n
                + likeness_variance * (xx + pace_variance * (n * xx - x * x).max(0.0)),
        }
    }
}

/// The sum of the logarithms of positive `factors`, taking few logarithms.
pub fn log_product(factors: impl Iterator<Item = f32>) -> f32 {
    let (mut sum, mut product) = (0.0, 1.0_f64);
    for factor in factors {
        product *= f64::from(factor);
        if !(1e-200..1e200).contains(&product) {
            (sum, product) = (sum + product.ln(), 1.0);
        }
    }
    (sum + product.ln()) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATTERN: [f32; 6] = [0.5, 0.5, 0.0, 0.0, -0.5, -0.5];

    fn surprise(residuals: &[f32]) -> f32 {
        let density = Density {
            pace_variance: 0.04,
            likeness_variance: 0.1,
            steadiness: 8.0,
            neighbours: 0.0,
        };
        let term = |(&residual, pattern)| Term {
            residual,
            precisions: sides(1.3).map(|side| 100.0 * side),
            pattern,
        };
        let terms: Vec<_> = residuals.iter().zip(PATTERN).map(term).collect();
        density.explain(&terms).surprise
    }

    #[test]
    fn a_change_of_pace_surprises_less_than_a_change_of_pattern() {
        assert!(surprise(&[0.2; 6]) + 3.0 < surprise(&[0.2, -0.2, 0.2, -0.2, 0.2, -0.2]));
    }

    #[test]
    fn more_of_the_known_pattern_surprises_less_than_another_pattern() {
        let more = surprise(&[0.25, 0.25, 0.0, 0.0, -0.25, -0.25]);
        assert!(more + 2.0 < surprise(&[0.25, -0.25, 0.0, 0.0, 0.25, -0.25]));
    }

    #[test]
    fn a_slow_key_surprises_less_than_a_quick_one() {
        assert!(surprise(&[0.0, 0.0, 0.0, 0.5]) < surprise(&[0.0, 0.0, 0.0, -0.5]));
    }

    #[test]
    fn long_products_do_not_overflow() {
        for factor in [1e6, 1e-6] {
            let sum = log_product(std::iter::repeat_n(factor, 500));
            assert!((sum - 500.0 * factor.ln()).abs() < 0.01);
        }
    }
}
