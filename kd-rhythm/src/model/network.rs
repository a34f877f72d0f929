//! `network`: the neural network of Pryimak et al. (2021).
//!
//! The five kinds of feature, normalised and reduced to principal components, feed 70 sigmoid
//! hidden units and 10 sigmoid outputs. The paper does not say what the outputs are. Here they are
//! the owner and nine synthetic typists, so that one person's enrollment is enough to train on.
//! With `y` the owner's output and `k` features, the distance is `k · ((1 − y) / y)^(1/3)`.

use std::sync::Arc;

use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

use super::features::{Kind, Row, Value};
use super::learner::{Form, Learner, Lesson, Measure};
use super::neural::{Activation, Perceptron, Schedule};
use super::parameters::Parameters;
use super::scale::{Scale, mean, mean_and_sd, quantile};
use super::{Model, Training};
use crate::synthetic::Typist;

const HIDDEN: usize = 70;
/// Output 0 is the owner's.
const OUTPUTS: usize = 10;
/// Training samples made for the owner, and as many again for the synthetic typists.
const EXAMPLES: usize = 256;
/// The owner's habits are taken from this many samples, the newest.
const RECENT: usize = 50;
/// Times are compressed linearly up to about this many seconds, and logarithmically above.
const KNEE: f64 = 0.06;
/// An owner's usual spread on that scale, and how many samples' worth of trust it gets.
const PRIOR: (f64, f64) = (0.1, 4.0);
/// How far the owner's samples are typically moved to make new ones, in the owner's spreads.
const NOISE: f64 = 0.3;
/// The population term already knows how others type. Beside it, the synthetic typists are the
/// owner with deviations this many times wider, so that nothing is counted twice.
const NEAR_MISS: f64 = 1.8;
/// The usual length of an input vector: enough to bend the sigmoids without saturating them.
const INPUT_LENGTH: f32 = 3.0;

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    use Kind::{Hold, Interval, Total, UpDown, UpUp};
    Parameters::build(table, |parameters| {
        let min_output = parameters.bound("min_output", 0.001..=0.999)?;
        let features: &[_] = match parameters.form::<Network>()? {
            Form::Plain => &[Hold, Interval, UpDown, UpUp, Total],
            // One hesitation moves the total, and the population term has the pace already.
            Form::Weighed => &[Hold, Interval, UpDown, UpUp],
        };
        Ok(Network {
            features: parameters.features(features)?,
            components: parameters.within("components", 1..=64)?.unwrap_or(24),
            schedule: Schedule {
                epochs: parameters.within("epochs", 1..=100)?.unwrap_or(4),
                batch: 32,
                rate: parameters.within("rate", 0.00001..=0.1)?.unwrap_or(0.005),
            },
            min_output,
        })
    })
}

struct Network {
    features: Vec<Kind>,
    components: usize,
    schedule: Schedule,
    min_output: Option<f64>,
}

/// Like a logarithm, but defined for the negative times of overlapping keys.
fn compressed(row: &[Value]) -> Row {
    let compress = |x: f64| (x.abs() / KNEE).ln_1p().copysign(x);
    row.iter().map(|&x| x.get().map(compress).into()).collect()
}

/// The median, and a spread from the median deviation, which a rare pause does not move.
fn habit(values: &[f64]) -> (f64, f64) {
    let values = &values[values.len().saturating_sub(RECENT)..];
    let centre = quantile(values.iter().copied(), 0.5);
    let spread = 1.48 * quantile(values.iter().map(|x| (x - centre).abs()), 0.5);
    let (n, (usual, trust)) = (values.len() as f64, PRIOR);
    let variance = (n * spread * spread + trust * usual * usual) / (n + trust);
    (centre, variance.sqrt())
}

/// The normalisation: `ln(1 + z²/2.5)` for each feature, and the mean of those for a missing one.
fn surprises(z: impl Iterator<Item = Option<f64>>) -> Vec<f32> {
    let seen: Vec<_> = z.map(|z| Some((1.0 + z?.powi(2) / 2.5).ln())).collect();
    let usual = mean(seen.iter().flatten().copied());
    seen.iter().map(|x| x.unwrap_or(usual) as f32).collect()
}

/// Orthonormal rows that span the leading principal components of `centred`, which has one sample
/// per column. Subspace iteration finds them without the covariance of all features.
fn principal_axes(centred: &DMatrix<f32>, count: usize, rng: &mut Pcg64Mcg) -> DMatrix<f32> {
    let transposed = centred.transpose();
    let draw = |_, _| rng.sample(StandardNormal);
    let mut axes = DMatrix::from_fn(centred.nrows(), count.min(centred.nrows()), draw);
    for _ in 0..3 {
        axes = (centred * (&transposed * axes)).qr().q();
    }
    axes.transpose()
}

struct Classifier {
    scale: Scale,
    centre: DMatrix<f32>,
    axes: DMatrix<f32>,
    perceptron: Perceptron,
}

/// The network's inputs, each with the output that should answer it.
fn examples(
    own: &[Row],
    scale: &Scale,
    lesson: Lesson<'_>,
    rng: &mut Pcg64Mcg,
) -> Vec<(Vec<f32>, usize)> {
    let mut examples = Vec::with_capacity(2 * EXAMPLES);
    for row in own.iter().rev().take(RECENT).cycle().take(EXAMPLES) {
        // The owner on another day: every time moved, by an amount that is now and then large.
        let unsteadiness = NOISE * (0.4 * rng.sample::<f64, _>(StandardNormal)).exp();
        let mut moved = |z: f64| {
            let step: f64 = rng.sample(StandardNormal);
            z + unsteadiness * step * (1.0 + 0.2 * step * step)
        };
        examples.push((surprises(scale.apply(row).map(|z| z.map(&mut moved))), 0));
    }
    // Nine typists alone would teach it only those nine. So every other example is a new
    // stranger, who counts as whichever of the nine they are most like.
    for stranger in 0..EXAMPLES {
        let input = match lesson.form {
            Form::Plain => {
                let Training { keys, timing, .. } = lesson.training;
                let rhythm = Typist::stranger(rng.random()).type_text(keys, timing);
                surprises(scale.apply(&compressed(&lesson.layout.row(&rhythm))))
            }
            Form::Weighed => {
                let deviation = |_| Some(NEAR_MISS * rng.sample::<f64, _>(StandardNormal));
                surprises(own[0].iter().map(deviation))
            }
        };
        let gap = |(other, _): &(Vec<f32>, usize)| -> f32 {
            other.iter().zip(&input).map(|(a, b)| (a - b).abs()).sum()
        };
        let output = if stranger + 1 < OUTPUTS {
            stranger + 1
        } else {
            let nine = examples[EXAMPLES..].iter().take(OUTPUTS - 1);
            let gaps = nine.map(|typist| (gap(typist), typist.1));
            gaps.min_by(|a, b| a.0.total_cmp(&b.0))
                .map_or(1, |nearest| nearest.1)
        };
        examples.push((input, output));
    }
    examples
}

/// The cube root makes an owner's distances vary about as much as under the other models.
fn distance_at(logit: f64, features: usize) -> f64 {
    features as f64 * (-logit / 3.0).exp()
}

impl Learner for Network {
    const IS_COSTLY: bool = true;
    const TAKES_LOGS: bool = true;

    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, lesson: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        let Lesson { rows, layout, .. } = lesson;
        let rng = &mut Pcg64Mcg::seed_from_u64(0);
        let own: Vec<_> = rows.iter().map(|row| compressed(row)).collect();
        let (scale, length) = match lesson.form {
            Form::Plain => (Scale::new(&own, habit), INPUT_LENGTH),
            // These samples have robust moments already, and near misses take a sharper bend.
            Form::Weighed => (Scale::new(&own, mean_and_sd), 2.0 * INPUT_LENGTH),
        };
        let examples = examples(&own, &scale, lesson, rng);
        let (features, count) = (layout.kinds().len(), examples.len());
        let targets = DMatrix::from_fn(OUTPUTS, count, |i, j| f32::from(examples[j].1 == i));
        let mut inputs = DMatrix::from_fn(features, count, |i, j| examples[j].0[i]);
        let centre = inputs.column_mean();
        inputs.column_iter_mut().for_each(|mut x| x -= &centre);
        let axes = principal_axes(&inputs, self.components, rng);
        let inputs = &axes * inputs;
        let size = length / (inputs.norm_squared() / count as f32).sqrt().max(1e-6);
        let (axes, inputs) = (axes * size, inputs * size);

        let widths = [axes.nrows(), HIDDEN, OUTPUTS];
        let mut perceptron = Perceptron::new(&widths, Activation::Sigmoid, rng);
        perceptron.train((&inputs, &targets), self.schedule, rng);
        let classifier = Classifier {
            scale,
            centre: DMatrix::from_column_slice(features, 1, centre.as_slice()),
            axes,
            perceptron,
        };
        let logit = self.min_output.map(|y| (y / (1.0 - y)).ln());
        (classifier, logit.map(|logit| distance_at(logit, features)))
    }
}

impl Measure for Classifier {
    fn distance(&self, row: &[Value]) -> f64 {
        let input = surprises(self.scale.apply(&compressed(row)));
        let centred = DMatrix::from_vec(row.len(), 1, input) - &self.centre;
        let logits = self.perceptron.logits(&self.axes * centred);
        distance_at(logits[0].into(), row.len())
    }
}
