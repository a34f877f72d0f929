//! Error rates, from verdicts.

use kd_rhythm::scoring::Verdict;

use super::trial::Verdicts;

/// Past this many pooled impostor scores, evenly spaced ones stand for the rest.
const MAX_POOLED: usize = 1 << 23;
/// The normal quantile of a two-sided 95% interval.
const Z_95: f64 = 1.959964;

/// How often something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rate {
    pub hits: usize,
    pub tries: usize,
}

impl Rate {
    pub fn count(&mut self, hit: bool) {
        self.hits += usize::from(hit);
        self.tries += 1;
    }

    /// Both counts together.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            hits: self.hits + other.hits,
            tries: self.tries + other.tries,
        }
    }

    /// Zero when there were no tries.
    pub fn share(self) -> f64 {
        self.hits as f64 / self.tries.max(1) as f64
    }

    /// The 95% Wilson interval.
    pub fn interval(self) -> [f64; 2] {
        self.wilson(Z_95)
    }

    fn wilson(self, z: f64) -> [f64; 2] {
        let (p, n) = (self.share(), self.tries.max(1) as f64);
        let centre = p + z * z / (2.0 * n);
        let reach = z * (p * (1.0 - p) / n + z * z / (4.0 * n * n)).sqrt();
        [centre - reach, centre + reach].map(|end| (end / (1.0 + z * z / n)).clamp(0.0, 1.0))
    }
}

/// The scores of owners and of impostors, each ascending.
#[derive(Default)]
pub struct Scores {
    pub genuine: Vec<f32>,
    pub impostor: Vec<f32>,
}

impl Scores {
    pub fn new(mut genuine: Vec<f32>, mut impostor: Vec<f32>) -> Self {
        genuine.sort_unstable_by(f32::total_cmp);
        impostor.sort_unstable_by(f32::total_cmp);
        Self { genuine, impostor }
    }

    /// `(far, frr)` as the threshold rises past each distinct score, starting from `(1, 0)`.
    pub fn error_curve(&self) -> impl Iterator<Item = (f64, f64)> {
        let (mut genuine, mut impostor) = (&self.genuine[..], &self.impostor[..]);
        let steps = std::iter::from_fn(move || {
            let lowest = genuine.first().into_iter().chain(impostor.first());
            let cut = lowest.copied().reduce(f32::min)?;
            for scores in [&mut genuine, &mut impostor] {
                *scores = &scores[scores.iter().take_while(|&&score| score <= cut).count()..];
            }
            let far = impostor.len() as f64 / self.impostor.len() as f64;
            Some((far, 1.0 - genuine.len() as f64 / self.genuine.len() as f64))
        });
        std::iter::once((1.0, 0.0)).chain(steps)
    }

    /// The equal error rate, interpolated between the two thresholds around the crossing.
    pub fn equal_error_rate(&self) -> f64 {
        let (mut last_far, mut last_frr) = (1.0, 0.0);
        for (far, frr) in self.error_curve() {
            if frr >= far {
                let (before, after) = (last_far - last_frr, frr - far);
                return (last_far * after + far * before) / (before + after);
            }
            (last_far, last_frr) = (far, frr);
        }
        f64::NAN
    }
}

/// The running totals of an evaluation.
#[derive(Default)]
pub struct Tally {
    account_eers: Vec<f64>,
    refused: Rate,
    admitted: Rate,
    genuine: Vec<f32>,
    /// One in `2^halvings` of the impostors' scores.
    impostor: Vec<f32>,
    halvings: u32,
}

/// What an evaluation found.
pub struct Summary {
    pub accounts: usize,
    /// Each account at its own best threshold.
    pub eer_mean: f64,
    /// One threshold for all.
    pub eer_pooled: f64,
    /// Owners' attempts that were refused.
    pub frr: Rate,
    /// Impostors' attempts that were accepted.
    pub far: Rate,
}

impl Tally {
    /// Adds one account, which has attempts of both kinds.
    pub fn add(&mut self, verdicts: &Verdicts) {
        let scores = |verdicts: &[Verdict]| verdicts.iter().map(|v| v.score).collect();
        let scores = Scores::new(scores(&verdicts.genuine), scores(&verdicts.impostor));
        self.account_eers.push(scores.equal_error_rate());
        self.genuine.extend(scores.genuine);
        // The offset moves from account to account, so that no rank is favoured.
        let stride = 1 << self.halvings;
        let kept = scores.impostor.iter();
        self.impostor
            .extend(kept.skip(self.account_eers.len() % stride).step_by(stride));
        if self.impostor.len() > MAX_POOLED {
            self.impostor.sort_unstable_by(f32::total_cmp);
            self.impostor = self.impostor.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
        for verdict in &verdicts.genuine {
            self.refused.count(verdict.refusal.is_some());
        }
        for verdict in &verdicts.impostor {
            self.admitted.count(verdict.refusal.is_none());
        }
    }

    /// The error rates, and the scores of all accounts together.
    pub fn finish(self) -> (Summary, Scores) {
        let scores = Scores::new(self.genuine, self.impostor);
        let accounts = self.account_eers.len();
        let summary = Summary {
            accounts,
            eer_mean: self.account_eers.iter().sum::<f64>() / accounts as f64,
            eer_pooled: scores.equal_error_rate(),
            frr: self.refused,
            far: self.admitted,
        };
        (summary, scores)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn eer(genuine: &[f32], impostor: &[f32]) -> f64 {
        Scores::new(genuine.to_vec(), impostor.to_vec()).equal_error_rate()
    }

    #[test]
    fn equal_error_rates_worked_by_hand() {
        assert_eq!(eer(&[3.0, 2.0], &[0.0, 1.0]), 0.0);
        assert_eq!(eer(&[0.0, 1.0], &[3.0, 2.0]), 1.0);
        assert_eq!(eer(&[1.0, 1.0], &[1.0, 1.0, 1.0]), 0.5);
        assert_eq!(eer(&[1.0, 4.0, 5.0, 6.0], &[-1.0, 0.0, 0.5, 2.0]), 0.25);
        // The tie at 1 leads from (far 1/2, frr 0) straight to (0, 1/4).
        assert!((eer(&[1.0, 2.0, 3.0, 4.0], &[0.0, 1.0]) - 1.0 / 6.0).abs() < 1e-12);
    }

    /// Pryimak et al. (2021): 96 of 100, with t = 1.652.
    #[test]
    fn wilson_interval_of_the_paper() {
        let rate = Rate {
            hits: 96,
            tries: 100,
        };
        let [low, high] = rate.wilson(1.652);
        assert!((low - 0.914).abs() < 5e-4 && (high - 0.982).abs() < 5e-4);
    }

    #[test]
    fn thinning_bounds_the_pool_and_keeps_the_rate() {
        let spread = |count: usize, from: f32| {
            let verdicts = (0..count).map(|i| Verdict {
                score: from + i as f32 / count as f32,
                refusal: None,
            });
            verdicts.collect()
        };
        let verdicts = Verdicts {
            genuine: spread(1000, 0.8),
            impostor: spread(MAX_POOLED / 8, 0.0),
        };
        let mut tally = Tally::default();
        (0..11).for_each(|_| tally.add(&verdicts));
        let (summary, scores) = tally.finish();
        assert!(scores.impostor.len() <= MAX_POOLED);
        assert_eq!(summary.far.tries, 11 * MAX_POOLED / 8);
        assert!((summary.eer_pooled - 0.1).abs() < 1e-3);
    }
}
