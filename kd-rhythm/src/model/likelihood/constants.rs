//! The model's constants: `constants.toml`, then any given under `[models.likelihood]`.

use serde::Deserialize;

/// Written by `kd-enroll refit likelihood`.
const SHIPPED: &str = include_str!("constants.toml");

/// One set of constants per ratio.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Likelihood {
    /// For intervals on a channel without releases. The other three are for one with releases.
    pub presses: Constants,
    pub intervals: Constants,
    pub holds: Constants,
    pub gaps: Constants,
}

/// What shapes the ratio of one kind of time. Spreads are on the log scale.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constants {
    /// Multiplies the log ratio; 0 leaves this kind out.
    pub weight: f32,
    /// Nats added for each text.
    pub bias: f32,

    /// The power of its age by which a sample's weight in the owner's centres falls.
    pub centre_forgetting: f32,
    /// The same for the spreads.
    pub spread_forgetting: f32,
    /// How much of the last few samples' pace is expected to persist.
    pub carry: f32,
    /// The spread expected of an owner before any sample is seen.
    pub prior_spread: f32,
    /// How many samples that expectation is worth.
    pub prior_samples: f32,
    /// How far the expectation follows the owner's spread on the other keys.
    pub pooling: f32,

    /// Multiplies the owner's spreads.
    pub owner_width: f32,
    /// From the owner's centre to their likeliest time, in spreads.
    pub owner_mode: f32,
    /// Degrees of freedom of the owner's Student's t.
    pub owner_tails: f32,
    /// How much wider its slow side is, and narrower its quick side.
    pub owner_skew: f32,
    /// How many times' worth of belief there is that a sample is as steady as usual.
    pub owner_steadiness: f32,
    /// Multiplies the spread of the owner's pace from sample to sample.
    pub owner_pace: f32,
    /// The power of a time's spread by which a change of pace moves it.
    pub owner_loading: f32,
    /// Nats per time for each e-fold of a sample's variance above the owner's usual.
    pub unsteady_cost: f32,

    /// The population's usual time, in seconds.
    pub typical: f32,
    /// How far the population's pace on this text is taken to be the owner's.
    pub shared_pace: f32,
    /// Multiplies the effort that the keyboard predicts for each key.
    pub effort: f32,
    /// How far the population's pattern on this text is taken to be the owner's.
    pub shared_pattern: f32,
    /// The spread of people's pace.
    pub between: f32,
    /// The spread of people's times around their pace and the pattern.
    pub within: f32,
    /// The power of a sample's slowness by which `within` grows.
    pub within_by_pace: f32,
    /// The same for the owner's relative spread on that key.
    pub within_by_owner: f32,
    /// The same for the key's relative slowness.
    pub within_by_pattern: f32,
    /// As `owner_tails`, for the population.
    pub tails: f32,
    /// As `owner_skew`.
    pub skew: f32,
    /// As `owner_steadiness`.
    pub steadiness: f32,
}

impl Likelihood {
    /// The shipped constants, with those in `parameters` put in their place.
    pub fn with(parameters: toml::Table) -> Result<Self, String> {
        let message = |error: toml::de::Error| error.message().to_owned();
        let mut parts: toml::Table = SHIPPED.parse().map_err(message)?;
        for (part, given) in parameters {
            let known = parts.get_mut(&part).and_then(toml::Value::as_table_mut);
            let (Some(known), toml::Value::Table(given)) = (known, given) else {
                return Err(format!(
                    "unknown parameter {part:?}; the parameters are the tables presses, intervals, holds and gaps"
                ));
            };
            for (name, value) in given {
                let number: f64 = value.clone().try_into().unwrap_or(f64::NAN);
                let (least, most) = (least(&name), 100.0);
                if !(least..=most).contains(&number) {
                    return Err(format!(
                        "{part}.{name} must be from {least} to {most}, not {value}"
                    ));
                }
                known.insert(name, value);
            }
        }
        parts.try_into().map_err(message)
    }
}

/// The lowest value that makes sense for the constant `name`.
fn least(name: &str) -> f64 {
    match name {
        "weight" | "unsteady_cost" => 0.0,
        "prior_spread" | "prior_samples" | "owner_width" | "owner_tails" | "owner_skew"
        | "owner_steadiness" | "owner_pace" | "typical" | "between" | "within" | "tails"
        | "skew" | "steadiness" => 0.001,
        _ => -10.0,
    }
}
