//! The models. Each learns one text from its owner's samples and measures how far another sample
//! lies from them; [`crate::scoring`] turns those distances into a verdict.

mod autoencoder;
mod dissimilarity;
pub mod ellipsoid;
mod gaussian;
mod isolation_forest;
mod likelihood;
mod manhattan;
mod network;
mod sd_bound;
mod stouffer;
mod svm;

// What the models share.
mod features;
mod learner;
mod neural;
mod parameters;
mod scale;
mod weighed;

use std::sync::Arc;

use crate::sample::{Key, Rhythm, Timing};

/// One text's samples, as a model learns them.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    /// The text's keys.
    pub keys: &'a [Key],
    /// Oldest first, at least two. Any time may be missing, and some samples may have no holds.
    pub samples: &'a [&'a Rhythm],
    /// With [`Timing::Presses`], holds are ignored here and in the samples to be measured.
    pub timing: Timing,
}

/// A method, with its parameters chosen.
pub trait Model: Send + Sync {
    /// Learns a text. The same samples always give the same result.
    fn fit(&self, training: Training<'_>) -> Box<dyn Fitted>;

    /// What its distances mean, and so how they are calibrated.
    fn scale(&self) -> Scale;

    /// Whether a fit takes so long that a login can afford only one or two.
    fn is_costly(&self) -> bool {
        false
    }
}

/// The kind of distance that a model gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// Minus the log likelihood ratio of the owner to anyone, which needs no yardstick.
    Nats,
    /// Positive, in units of its own. The yardstick is the distance of owner's samples that were
    /// held out of a fit.
    Relative,
}

/// A model that has learned one text.
pub trait Fitted: Send + Sync {
    /// Larger is less like the owner. Finite for any sample of the text.
    fn distance(&self, sample: &Rhythm) -> f64;

    /// The paper's own fixed limit on the distance, when a parameter asks for it in place of the
    /// calibrated threshold.
    fn bound(&self) -> Option<f64> {
        None
    }
}

/// Makes a model from its `[models.NAME]` table, or says what is wrong with the table.
type Build = fn(toml::Table) -> Result<Arc<dyn Model>, String>;

/// Every model, by name.
const MODELS: &[(&str, Build)] = &[
    ("likelihood", likelihood::build),
    ("ellipsoid", ellipsoid::build),
    ("stouffer", stouffer::build),
    ("sd-bound", sd_bound::build),
    ("network", network::build),
    ("gaussian", gaussian::build),
    ("dissimilarity", dissimilarity::build),
    ("svm", svm::build),
    ("isolation-forest", isolation_forest::build),
    ("autoencoder", autoencoder::build),
    ("manhattan", manhattan::build),
];

/// What `model` means when it is not set.
const DEFAULT: &[&str] = &["likelihood"];

/// A faulty choice of models.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// No name was given.
    #[error("no model is named")]
    Empty,
    /// No model has this name.
    #[error("unknown model {0:?}; the models are {all}", all = Models::all_names().collect::<Vec<_>>().join(", "))]
    Unknown(String),
    /// A model refused its parameters.
    #[error("parameters of {0}: {1}")]
    Parameters(&'static str, String),
}

/// One model, or several to fuse.
#[derive(Clone)]
pub struct Models(Vec<(&'static str, Arc<dyn Model>)>);

impl Models {
    /// The models in `names`, each with its table from `parameters`.
    pub fn new(names: &[impl AsRef<str>], parameters: &toml::Table) -> Result<Self, ModelError> {
        let mut models = Vec::new();
        for name in names.iter().map(AsRef::as_ref) {
            let &(name, build) = MODELS
                .iter()
                .find(|(known, _)| *known == name)
                .ok_or_else(|| ModelError::Unknown(name.into()))?;
            let model = match parameters.get(name) {
                None => build(toml::Table::new()),
                Some(toml::Value::Table(table)) => build(table.clone()),
                Some(_) => Err("expected a table".into()),
            };
            let model = model.map_err(|cause| ModelError::Parameters(name, cause))?;
            if models.iter().all(|&(chosen, _)| chosen != name) {
                models.push((name, model));
            }
        }
        if models.is_empty() {
            Err(ModelError::Empty)
        } else {
            Ok(Self(models))
        }
    }

    /// The name of every model there is.
    pub fn all_names() -> impl Iterator<Item = &'static str> {
        MODELS.iter().map(|&(name, _)| name)
    }

    /// The chosen models, with their names.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &dyn Model)> {
        self.0.iter().map(|(name, model)| (*name, &**model))
    }
}

impl Default for Models {
    fn default() -> Self {
        let defaults = MODELS.iter().filter(|(name, _)| DEFAULT.contains(name));
        Self(
            defaults
                .filter_map(|&(name, build)| Some((name, build(toml::Table::new()).ok()?)))
                .collect(),
        )
    }
}

#[cfg(test)]
mod cmu;
#[cfg(test)]
mod tests;
