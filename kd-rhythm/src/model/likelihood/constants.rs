//! The model's constants: `constants.toml`, then any given under `[models.likelihood]`.

use serde::Deserialize;

use crate::population::Kind;
use crate::sample::Rhythm;

/// Written by `kd-enroll refit likelihood`.
const SHIPPED: &str = include_str!("constants.toml");
/// The table that holds every constant. The others list what differs from it.
const BASE: &str = "presses";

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
///
/// A key's *pattern* is how much slower it is than the rest of its text, and its *looseness* is
/// how much wider the owner's spread is there.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constants {
    /// Multiplies the log ratio; 0 leaves this kind out.
    pub weight: f32,
    /// Nats added for each time, in place of the densities' normalising constants.
    pub per_time: f32,
    /// The weight of the log of the population's spread over the owner's.
    pub narrowing: f32,
    /// Seconds added before the logarithm, so that the shortest times do not dominate.
    pub offset: f32,

    /// The power of its age by which a sample's weight falls, in the centres and in recall.
    pub centre_forgetting: f32,
    /// The same for the spreads.
    pub spread_forgetting: f32,
    /// The spread expected of an owner before any sample is seen.
    pub prior_spread: f32,
    /// The power of the pattern by which that grows.
    pub prior_by_pattern: f32,

    /// The weight of the density around the owner's centres.
    pub owner_weight: f32,
    /// How much of the last few samples' pace is expected to persist.
    pub carry: f32,
    /// From the owner's centre to their likeliest time, in spreads.
    pub owner_mode: f32,
    /// How much wider the owner's slow side is, and narrower their quick side.
    pub owner_skew: f32,
    /// The power of the pattern by which that grows.
    pub skew_by_pattern: f32,
    /// How many times' worth of belief there is that a sample is as steady as usual.
    pub owner_steadiness: f32,
    /// Multiplies the spread of the owner's pace from sample to sample.
    pub owner_pace: f32,
    /// Nats per time for each e-fold of a sample's variance above the owner's usual.
    pub unsteady_cost: f32,

    /// The weight of the density around the owner's last samples.
    pub recall_weight: f32,
    /// How much of such a sample's distance from the centre is expected again.
    pub recall_reach: f32,
    /// The width around it, in the owner's spreads.
    pub recall_width: f32,
    /// How much that width grows with the sample's distance from the centre.
    pub recall_widening: f32,
    /// The odds, at each key, of going on like another of those samples.
    pub recall_switch: f32,

    /// The population's usual time, in seconds.
    pub typical: f32,
    /// How far the population's pace on this text is taken to be the owner's.
    pub shared_pace: f32,
    /// Multiplies the effort that the keyboard predicts for each key.
    pub effort: f32,
    /// As `shared_pace`, for the pattern, where the keyboard explains the owner's well.
    pub shared_pattern: f32,
    /// How soon all of a pattern is put down to the text, as the variance that the keyboard leaves
    /// unexplained grows.
    pub shared_onset: f32,
    /// How much more of a slow key is put down to the text, and less of a quick one.
    pub shared_slowness: f32,
    /// The power of the looseness by which everyone is taken to be slower on a key.
    pub slow_by_owner: f32,
    /// The spread of people's pace.
    pub between: f32,
    /// The spread of how strongly people show the owner's pattern.
    pub likeness: f32,
    /// The spread of people's times around their pace and the pattern.
    pub within: f32,
    /// The power of a sample's slowness by which `within` grows.
    pub within_by_pace: f32,
    /// The same for the owner's spread on the whole text.
    pub within_by_spread: f32,
    /// The same for the looseness.
    pub within_by_owner: f32,
    /// The same for the pattern.
    pub within_by_pattern: f32,
    /// As `owner_steadiness`, for the population.
    pub steadiness: f32,
    /// How far people who are slow on one key are slow on the next.
    pub neighbours: f32,
}

impl Constants {
    /// Seconds on the log scale.
    pub fn scale(&self, seconds: f32) -> f32 {
        const HOUR: f32 = 3600.0;
        /// The longest overlap of two keys that is told apart from others, in offsets.
        const OVERLAP: f32 = 0.7;
        (seconds.max(-OVERLAP * self.offset).min(HOUR) + self.offset).ln()
    }

    /// The time at `position` of a sample on the log scale, if it was seen.
    pub fn scaled(&self, kind: Kind, sample: &Rhythm, position: usize) -> Option<f32> {
        kind.time(sample, position).map(|time| self.scale(time))
    }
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
        let base = parts.get(BASE).and_then(toml::Value::as_table).cloned();
        for part in parts.iter_mut().filter_map(|(_, part)| part.as_table_mut()) {
            for (name, value) in base.iter().flatten() {
                part.entry(name).or_insert_with(|| value.clone());
            }
        }
        parts.try_into().map_err(message)
    }
}

/// The lowest value that makes sense for the constant `name`.
fn least(name: &str) -> f64 {
    match name {
        "weight" | "unsteady_cost" | "owner_weight" | "recall_weight" | "shared_onset" => 0.0,
        "offset" | "prior_spread" | "owner_skew" | "owner_steadiness" | "owner_pace"
        | "recall_width" | "recall_switch" | "typical" | "between" | "likeness" | "within"
        | "steadiness" => 0.001,
        _ => -10.0,
    }
}
