//! `autoencoder`: the autoencoder that Prykhodko and Trukhov (2024) compare with.
//!
//! Features scaled to 0..1 pass through ReLU layers of 8/9, 6/9 and 8/9 their number, to sigmoid
//! outputs trained to reproduce them. The distance is `Σ |input − output|`.

use std::sync::Arc;

use nalgebra::DMatrix;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::Model;
use super::features::{Kind, Row, Value};
use super::learner::{Learner, Lesson, Measure};
use super::neural::{Activation, Perceptron, Schedule, sigmoid};
use super::parameters::Parameters;
use super::scale::{Scale, completed, filled, mean, means, min_and_range, quantile};

/// The layers stop growing at this many features, which bounds the time for a long text.
const WIDEST: usize = 36;

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    Parameters::build(table, |parameters| {
        Ok(Autoencoder {
            features: parameters.features(Kind::INDEPENDENT)?,
            schedule: Schedule {
                epochs: parameters.within("epochs", 1..=200)?.unwrap_or(25),
                batch: parameters.within("batch", 4..=256)?.unwrap_or(16),
                rate: parameters.within("rate", 0.00001..=0.1)?.unwrap_or(0.001),
            },
            contamination: parameters.bound("contamination", 0.0..=0.5)?,
        })
    })
}

struct Autoencoder {
    features: Vec<Kind>,
    schedule: Schedule,
    /// The share of the owner's own samples that the bound leaves out.
    contamination: Option<f64>,
}

struct Reconstruction {
    scale: Scale,
    /// The input for a missing time.
    usual: Vec<f64>,
    perceptron: Perceptron,
}

impl Learner for Autoencoder {
    const IS_COSTLY: bool = true;

    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, Lesson { rows, .. }: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        let scale = Scale::new(rows, min_and_range);
        let scaled = scale.apply_to_all(rows);
        let inputs = filled(&scaled).transpose().cast::<f32>();
        let features = inputs.nrows();
        let [wide, narrow] = [8, 6].map(|ninths| (features.min(WIDEST) * ninths / 9).max(1));
        let widths = [features, wide, narrow, wide, features];
        let rng = &mut Pcg64Mcg::seed_from_u64(0);
        let mut perceptron = Perceptron::new(&widths, Activation::Relu, rng);
        perceptron.train((&inputs, &inputs), self.schedule, rng);
        let learned = Reconstruction {
            scale,
            usual: means(&scaled),
            perceptron,
        };
        let own = rows.iter().map(|row| learned.distance(row));
        let bound = self.contamination.map(|share| quantile(own, 1.0 - share));
        (learned, bound)
    }
}

impl Measure for Reconstruction {
    fn distance(&self, row: &[Value]) -> f64 {
        let scaled: Row = self.scale.apply(row).map(Value::from).collect();
        let inputs = completed(&scaled, &self.usual).map(|x| x as f32);
        let inputs = DMatrix::from_iterator(row.len(), 1, inputs);
        let outputs = self.perceptron.logits(inputs).map(sigmoid);
        let pairs = scaled.iter().zip(&outputs);
        let errors = pairs.filter_map(|(&x, &y)| Some((x.get()? - f64::from(y)).abs()));
        mean(errors) * row.len() as f64
    }
}
