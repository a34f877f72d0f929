//! A feed-forward network with sigmoid outputs, trained on cross-entropy by back-propagation with
//! Adam. Matrices hold one sample per column.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

/// Adam's usual decay rates, for the gradient and for its square.
const DECAY: (f32, f32) = (0.9, 0.999);

pub fn sigmoid(x: f32) -> f32 {
    // The clamp keeps results away from subnormal numbers, which are very slow.
    1.0 / (1.0 + (-x.clamp(-20.0, 20.0)).exp())
}

/// What hidden units do.
#[derive(Clone, Copy)]
pub enum Activation {
    Sigmoid,
    Relu,
}

impl Activation {
    fn apply(self, values: &mut [f32]) {
        match self {
            Self::Sigmoid => values.iter_mut().for_each(|x| *x = sigmoid(*x)),
            Self::Relu => values.iter_mut().for_each(|x| *x = x.max(0.0)),
        }
    }

    /// Multiplies `errors` by the slope at which each of `outputs` was made.
    fn chain(self, errors: &mut [f32], outputs: &[f32]) {
        let each = errors.iter_mut().zip(outputs);
        match self {
            Self::Sigmoid => each.for_each(|(error, y)| *error *= y * (1.0 - y)),
            Self::Relu => each.for_each(|(error, &y)| *error *= f32::from(y > 0.0)),
        }
    }
}

/// How long and how fast to train.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub epochs: usize,
    pub batch: usize,
    pub rate: f32,
}

struct Layer {
    /// One row per unit.
    weights: DMatrix<f32>,
    biases: DVector<f32>,
}

impl Layer {
    fn sums(&self, inputs: &DMatrix<f32>) -> DMatrix<f32> {
        let mut sums = &self.weights * inputs;
        for sample in sums.as_mut_slice().chunks_mut(self.biases.len()) {
            let each = sample.iter_mut().zip(self.biases.as_slice());
            each.for_each(|(sum, bias)| *sum += bias);
        }
        sums
    }
}

/// Adam's running means of some parameters' gradients and of their squares.
struct Adam(Vec<f32>, Vec<f32>);

impl Adam {
    fn new(count: usize) -> Self {
        Self(vec![0.0; count], vec![0.0; count])
    }

    fn step(&mut self, parameters: &mut [f32], gradients: &[f32], rate: f32) {
        let moments = self.0.iter_mut().zip(&mut self.1);
        for ((parameter, gradient), (mean, square)) in
            parameters.iter_mut().zip(gradients).zip(moments)
        {
            *mean += (1.0 - DECAY.0) * (gradient - *mean);
            *square += (1.0 - DECAY.1) * (gradient * gradient - *square);
            *parameter -= rate * *mean / (square.sqrt() + 1e-7);
        }
    }
}

pub struct Perceptron {
    layers: Vec<Layer>,
    activation: Activation,
}

impl Perceptron {
    /// `widths` runs from the inputs to the outputs. The weights start as Glorot's uniform ones.
    pub fn new(widths: &[usize], activation: Activation, rng: &mut Pcg64Mcg) -> Self {
        let layers = widths.windows(2).map(|pair| {
            let reach = (6.0 / (pair[0] + pair[1]) as f32).sqrt();
            let draw = |_, _| reach * (2.0 * rng.random::<f32>() - 1.0);
            Layer {
                weights: DMatrix::from_fn(pair[1], pair[0], draw),
                biases: DVector::zeros(pair[1]),
            }
        });
        let layers = layers.collect();
        Self { layers, activation }
    }

    /// What goes into each layer, and the outputs before their sigmoid.
    fn forward(&self, mut values: DMatrix<f32>) -> (Vec<DMatrix<f32>>, DMatrix<f32>) {
        let mut inputs = Vec::with_capacity(self.layers.len());
        for layer in &self.layers {
            if !inputs.is_empty() {
                self.activation.apply(values.as_mut_slice());
            }
            let sums = layer.sums(&values);
            inputs.push(std::mem::replace(&mut values, sums));
        }
        (inputs, values)
    }

    /// The outputs before their sigmoid.
    pub fn logits(&self, inputs: DMatrix<f32>) -> DMatrix<f32> {
        self.forward(inputs).1
    }

    pub fn train(
        &mut self,
        (inputs, targets): (&DMatrix<f32>, &DMatrix<f32>),
        schedule: Schedule,
        rng: &mut Pcg64Mcg,
    ) {
        // Starting each output at its mean target saves the few steps there are for the rest.
        if let Some(last) = self.layers.last_mut() {
            let means = targets.column_mean().map(|mean| mean.clamp(0.02, 0.98));
            last.biases = means.map(|mean| (mean / (1.0 - mean)).ln());
        }
        let optimisers = |layer: &Layer| [layer.weights.len(), layer.biases.len()].map(Adam::new);
        let mut optimisers: Vec<_> = self.layers.iter().map(optimisers).collect();
        let mut order: Vec<_> = (0..inputs.ncols()).collect();
        let mut steps = 0;
        for _ in 0..schedule.epochs {
            order.shuffle(rng);
            for batch in order.chunks(schedule.batch) {
                steps += 1;
                let unbiased = (1.0 - DECAY.1.powi(steps)).sqrt() / (1.0 - DECAY.0.powi(steps));
                let batch = (inputs.select_columns(batch), targets.select_columns(batch));
                self.step(batch, &mut optimisers, schedule.rate * unbiased);
            }
        }
    }

    fn step(
        &mut self,
        (inputs, targets): (DMatrix<f32>, DMatrix<f32>),
        optimisers: &mut [[Adam; 2]],
        rate: f32,
    ) {
        let (inputs, logits) = self.forward(inputs);
        // The gradient of cross-entropy through a sigmoid is the plain difference.
        let mut errors = (logits.map(sigmoid) - &targets) / targets.ncols() as f32;
        let layers = self.layers.iter_mut().zip(optimisers).zip(&inputs);
        for (depth, ((layer, [for_weights, for_biases]), input)) in layers.enumerate().rev() {
            let (by_weight, by_bias) = (&errors * input.transpose(), errors.column_sum());
            if depth > 0 {
                // Transposing the errors twice is cheaper than transposing the weights once.
                errors = (errors.transpose() * &layer.weights).transpose();
                self.activation
                    .chain(errors.as_mut_slice(), input.as_slice());
            }
            for_weights.step(layer.weights.as_mut_slice(), by_weight.as_slice(), rate);
            for_biases.step(layer.biases.as_mut_slice(), by_bias.as_slice(), rate);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    /// No single layer can, so this needs the errors to reach the hidden one.
    #[test]
    fn learns_exclusive_or() {
        let inputs = DMatrix::from_vec(2, 4, vec![0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0]);
        let targets = DMatrix::from_vec(1, 4, vec![0.0, 1.0, 1.0, 0.0]);
        let schedule = Schedule {
            epochs: 500,
            batch: 4,
            rate: 0.05,
        };
        for activation in [Activation::Sigmoid, Activation::Relu] {
            let rng = &mut Pcg64Mcg::seed_from_u64(1);
            let mut perceptron = Perceptron::new(&[2, 8, 1], activation, rng);
            perceptron.train((&inputs, &targets), schedule, rng);
            let outputs = perceptron.logits(inputs.clone()).map(sigmoid);
            assert!((outputs - &targets).amax() < 0.05);
        }
    }
}
