//! The configuration: the file, then its `[service.NAME]` table, then the module's arguments.
//!
//! Reading it never fails. A faulty setting is listed in [`Config::problems`] and falls back, to
//! its strictest value where it has one, so that a typo neither opens a way in nor takes sudo from
//! those who could fix it.

mod value;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use toml::{Table, Value};

use crate::model::Models;
use crate::scoring::Strictness;
use crate::time::DAY;
use crate::trusted;

/// Where the configuration is, unless `config=` or `--config` says otherwise.
pub const DEFAULT_PATH: &str = "/etc/security/pam_keystroke.toml";

const MAX_BYTES: u64 = 256 * 1024;
const SERVICES: [&str; 8] = [
    "login", "su", "su-l", "sudo", "sudo-i", "doas", "sshd", "polkit-1",
];
const TIMEOUT: Duration = Duration::from_secs(60);

/// What a verdict does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// A refusal ends the login.
    Enforce,
    /// A refusal is only recorded.
    Audit,
}

/// What decides when the rhythm cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepUp {
    /// The person's authenticator, if they have one.
    Authenticator,
    /// The site's own module, further down the PAM stack.
    Stack,
    /// Nothing: the login is refused.
    None,
}

/// The settings in force for one service.
#[derive(Clone)]
pub struct Config {
    /// The PAM services that are guarded.
    pub services: Vec<String>,
    /// Whether refusals are enforced.
    pub mode: Mode,
    /// What weighs the rhythm.
    pub models: Models,
    /// How often the owner may have to retype.
    pub strictness: Strictness,
    /// What decides when the rhythm cannot.
    pub step_up: StepUp,
    /// How long after a confident full login the password's rhythm alone will do.
    pub challenge_every: Duration,
    /// Their members are never asked.
    pub exempt_groups: Vec<String>,
    /// Their members are refused until they enroll.
    pub required_groups: Vec<String>,
    /// Whether channels without key releases are refused.
    pub require_releases: bool,
    /// How long one prompt waits.
    pub timeout: Duration,
    /// Whether to log why a user was not asked.
    pub debug: bool,
    /// What was wrong with the configuration, a line each.
    pub problems: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            services: SERVICES.map(String::from).into(),
            mode: Mode::Enforce,
            models: Models::default(),
            strictness: Strictness::default(),
            step_up: StepUp::Authenticator,
            challenge_every: Duration::ZERO,
            exempt_groups: Vec::new(),
            required_groups: Vec::new(),
            require_releases: false,
            timeout: TIMEOUT,
            debug: false,
            problems: Vec::new(),
        }
    }
}

impl Config {
    /// Reads the file at `path`, or else the default one, which need not exist.
    ///
    /// Without a `service`, the top-level settings apply and every service's table is checked.
    pub fn load(path: Option<&Path>, service: Option<&str>, arguments: &[&str]) -> Self {
        let file = path.unwrap_or(Path::new(DEFAULT_PATH));
        let mut bytes = Vec::new();
        let read = trusted::open(File::options().read(true), file, MAX_BYTES)
            .and_then(|mut file| file.read_to_end(&mut bytes));
        let mut config = Self::parse(if read.is_ok() { &bytes } else { b"" }, service, arguments);
        match read {
            Err(error) if path.is_some() || error.kind() != io::ErrorKind::NotFound => {
                config
                    .problems
                    .push(format!("cannot use {file:?}: {error}; the defaults apply"));
            }
            _ => {}
        }
        config
    }

    /// As [`Config::load`], from the file's contents.
    pub fn parse(bytes: &[u8], service: Option<&str>, arguments: &[&str]) -> Self {
        let mut problems = Vec::new();
        let mut settings = document(bytes).unwrap_or_else(|cause| {
            problems.push(format!("{cause}; the defaults apply"));
            Table::new()
        });

        let services = match settings.remove("service").map(value::table) {
            Some(Err(cause)) => {
                problems.push(format!("service: {cause}, as in [service.sudo]"));
                Table::new()
            }
            tables => tables.and_then(Result::ok).unwrap_or_default(),
        };
        for (name, table) in services {
            match value::table(table) {
                Ok(table) if service == Some(&name) => settings.extend(table),
                Ok(table) if service.is_none() => {
                    let theirs = Self::from_settings(table).problems;
                    problems.extend(
                        theirs
                            .iter()
                            .map(|problem| format!("service {name:?}: {problem}")),
                    );
                }
                Ok(_) => {}
                Err(cause) => problems.push(format!("service {name:?}: {cause}")),
            }
        }
        settings.extend(arguments.iter().map(|argument| value::argument(argument)));

        let mut config = Self::from_settings(settings);
        config.problems.splice(..0, problems);
        config
    }

    fn from_settings(settings: Table) -> Self {
        let mut reader = Reader {
            settings,
            problems: Vec::new(),
        };
        let usual = Self::default();
        let parameters = reader
            .take("models", value::model_parameters)
            .or(Table::new());
        Self {
            services: reader.take("services", value::names).or(usual.services),
            mode: reader.take("mode", value::choice).or(usual.mode),
            models: reader.models(&parameters),
            strictness: reader
                .take("strictness", value::choice)
                .or_strictest(usual.strictness, Strictness::Strict),
            step_up: reader
                .take("step_up", value::choice)
                .or_strictest(usual.step_up, StepUp::None),
            challenge_every: reader
                .take("challenge_every", |value| {
                    value::duration(value, Duration::ZERO..=30 * DAY)
                })
                .or(usual.challenge_every),
            exempt_groups: reader
                .take("exempt_groups", value::names)
                .or(usual.exempt_groups),
            required_groups: reader
                .take("required_groups", value::names)
                .or(usual.required_groups),
            require_releases: reader
                .take("require_releases", value::flag)
                .or_strictest(usual.require_releases, true),
            timeout: reader
                .take("timeout", |value| {
                    value::duration(value, Duration::from_secs(1)..=DAY)
                })
                .or(usual.timeout),
            debug: reader.take("debug", value::flag).or(usual.debug),
            problems: reader.finish(),
        }
    }

    /// Whether `service` is guarded.
    pub fn guards(&self, service: &str) -> bool {
        self.services.iter().any(|guarded| guarded == service)
    }
}

/// Parses the file. Bytes that are not UTF-8 do no harm in a comment.
fn document(bytes: &[u8]) -> Result<Table, String> {
    let text = String::from_utf8_lossy(bytes);
    text.parse().map_err(|error: toml::de::Error| {
        let before = text
            .get(..error.span().unwrap_or_default().start)
            .unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let encoding = if matches!(text, Cow::Owned(_)) {
            " (save it as UTF-8)"
        } else {
            ""
        };
        format!(
            "the file is not valid TOML{encoding}: line {line}: {}",
            error.message()
        )
    })
}

/// Takes settings out of a table one by one, so that whatever is left is unknown.
struct Reader {
    settings: Table,
    problems: Vec<String>,
}

enum Setting<T> {
    Unset,
    Faulty,
    Set(T),
}

impl<T> Setting<T> {
    fn or(self, usual: T) -> T {
        if let Self::Set(value) = self {
            value
        } else {
            usual
        }
    }

    fn or_strictest(self, usual: T, strictest: T) -> T {
        if let Self::Faulty = self {
            strictest
        } else {
            self.or(usual)
        }
    }
}

impl Reader {
    fn take<T>(&mut self, key: &str, read: impl FnOnce(Value) -> Result<T, String>) -> Setting<T> {
        match self.settings.remove(key).map(read) {
            None => Setting::Unset,
            Some(Ok(value)) => Setting::Set(value),
            Some(Err(cause)) => {
                self.problems.push(format!(
                    "{key}: {}",
                    cause.trim_end().replace(char::is_control, " ")
                ));
                Setting::Faulty
            }
        }
    }

    fn models(&mut self, parameters: &Table) -> Models {
        let build =
            |names: &[String]| Models::new(names, parameters).map_err(|error| error.to_string());
        let usual: Vec<String> = Models::default()
            .iter()
            .map(|(name, _)| name.into())
            .collect();
        let chosen = self.take("model", |value| build(&value::names(value)?));
        chosen.or(build(&usual).unwrap_or_default())
    }

    fn finish(mut self) -> Vec<String> {
        self.problems.extend(
            self.settings
                .keys()
                .map(|key| format!("unknown key {key:?}")),
        );
        self.problems
    }
}

#[cfg(test)]
mod tests;
