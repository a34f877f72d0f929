//! The keys, and the value that each takes.

use std::time::Duration;

use toml::{Table, Value};

use super::{Config, Mode, Offline, StepUp, slip, value};
use crate::model::Models;
use crate::scoring::Strictness;
use crate::time::DAY;

/// Every key but `models`, which holds tables.
pub const KEYS: [&str; 13] = [
    "services",
    "mode",
    "model",
    "strictness",
    "step_up",
    "offline",
    "challenge_every",
    "exempt_groups",
    "required_groups",
    "require_releases",
    "self_enroll",
    "timeout",
    "debug",
];

/// The settings that are lists of names.
#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Services,
    ExemptGroups,
    RequiredGroups,
}

/// One key with a value that is fit for it.
#[derive(Clone)]
pub enum Setting {
    Names(List, Vec<String>),
    Mode(Mode),
    Model(Vec<String>),
    Parameters(Table),
    Strictness(Strictness),
    StepUp(StepUp),
    Offline(Offline),
    ChallengeEvery(Duration),
    RequireReleases(bool),
    SelfEnroll(bool),
    Timeout(Duration),
    Debug(bool),
}

impl Setting {
    /// Reads the value of one of [`KEYS`].
    pub fn read(key: &str, value: Value) -> Result<Self, String> {
        Ok(match key {
            "services" => Self::Names(List::Services, value::services(value)?),
            "exempt_groups" => Self::Names(List::ExemptGroups, value::names(value)?),
            "required_groups" => Self::Names(List::RequiredGroups, value::names(value)?),
            "mode" => Self::Mode(value::choice(value)?),
            "model" => {
                let names = value::names(value)?;
                Models::new(&names, &Table::new()).map_err(|error| error.to_string())?;
                Self::Model(names)
            }
            "strictness" => Self::Strictness(value::choice(value)?),
            "step_up" => Self::StepUp(value::choice(value)?),
            "offline" => Self::Offline(value::choice(value)?),
            "challenge_every" => {
                Self::ChallengeEvery(value::duration(value, Duration::ZERO..=30 * DAY)?)
            }
            "require_releases" => Self::RequireReleases(value::flag(value)?),
            "self_enroll" => Self::SelfEnroll(value::flag(value)?),
            "timeout" => Self::Timeout(value::duration(value, Duration::from_secs(1)..=DAY)?),
            "debug" => Self::Debug(value::flag(value)?),
            _ => return Err("there is no such key".into()),
        })
    }

    /// What a faulty line probably means or, failing that, the strictest that it could mean.
    pub fn guess(key: &str, value: &Value) -> Option<Self> {
        let text = slip::bare(value);
        let read = |text: &str| Self::read(key, text.into()).ok();
        match key {
            "services" => Some(Self::Names(List::Services, slip::words(&text))),
            "mode" => read(slip::nearest(&text, ["audit"]).unwrap_or("enforce")),
            "strictness" => read(&text).or(Some(Self::Strictness(Strictness::Strict))),
            "step_up" => read(&text).or(Some(Self::StepUp(StepUp::None))),
            "offline" => read(&text).or(Some(Self::Offline(Offline::StepUp))),
            "challenge_every" => read(&text).or(Some(Self::ChallengeEvery(Duration::ZERO))),
            "require_releases" => read(&text).or(Some(Self::RequireReleases(true))),
            "self_enroll" => read(&text).or(Some(Self::SelfEnroll(false))),
            _ => read(&text),
        }
    }
}

impl Config {
    /// The defaults, overridden by each of `settings` in turn.
    pub(super) fn with(settings: impl IntoIterator<Item = Setting>) -> Self {
        let mut config = Self::default();
        let (mut model, mut parameters) = (None, None);
        for setting in settings {
            match setting {
                Setting::Names(List::Services, names) => config.services = names,
                Setting::Names(List::ExemptGroups, names) => config.exempt_groups = names,
                Setting::Names(List::RequiredGroups, names) => config.required_groups = names,
                Setting::Mode(mode) => config.mode = mode,
                Setting::Model(names) => model = Some(names),
                Setting::Parameters(tables) => parameters = Some(tables),
                Setting::Strictness(strictness) => config.strictness = strictness,
                Setting::StepUp(step_up) => config.step_up = step_up,
                Setting::Offline(offline) => config.offline = offline,
                Setting::ChallengeEvery(span) => config.challenge_every = span,
                Setting::RequireReleases(flag) => config.require_releases = flag,
                Setting::SelfEnroll(flag) => config.self_enroll = flag,
                Setting::Timeout(span) => config.timeout = span,
                Setting::Debug(flag) => config.debug = flag,
            }
        }
        if model.is_some() || parameters.is_some() {
            let usual = || config.models.iter().map(|(name, _)| name.into()).collect();
            let names = model.unwrap_or_else(usual);
            // Both were checked when they were read.
            config.models =
                Models::new(&names, &parameters.unwrap_or_default()).unwrap_or_default();
        }
        config
    }
}
