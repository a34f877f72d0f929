//! The configuration: the file, then its `[service.NAME]` table, then the module's arguments.
//!
//! Reading it never fails, and a fault neither opens a way in nor takes sudo from those who could
//! mend it. While the file is faulty, the last good one stays in force. If there is none, the sound
//! lines apply, and a guess at what the others meant may tighten the result but never loosen it.

mod arguments;
mod document;
mod file;
mod groups;
mod last_good;
mod layer;
mod setting;
mod slip;
mod syntax;
mod value;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

pub use arguments::Arguments;
pub use slip::{PAM_FOLDERS, nearest};

use self::document::Document;
use self::file::Contents;
use self::groups::Safeguards;
use self::last_good::{LastGood, Shelf};
use crate::model::Models;
use crate::scoring::Strictness;

/// Where the configuration is, unless `config=` or `--config` says otherwise.
pub const DEFAULT_PATH: &str = "/etc/security/pam_keystroke.toml";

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

/// What a machine does while it cannot reach its fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Offline {
    /// It goes on checking the rhythm, against its own copies.
    Check,
    /// The rhythm is not enough.
    StepUp,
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
    /// What a machine does while it cannot reach its fleet.
    pub offline: Offline,
    /// How long after a confident full login the password's rhythm alone will do.
    pub challenge_every: Duration,
    /// Their members are never asked.
    pub exempt_groups: Vec<String>,
    /// Their members are refused until they enroll. [`Config::requires`] says who that is.
    pub required_groups: Vec<String>,
    /// Whether channels without key releases are refused.
    pub require_releases: bool,
    /// Whether users can enroll through `kd-agent` without an invitation.
    pub self_enroll: bool,
    /// How long one prompt waits.
    pub timeout: Duration,
    /// Whether to log why a user was not asked.
    pub debug: bool,
    /// What was wrong with the configuration, a line each.
    pub problems: Vec<String>,
    /// The copy that is in force in place of a faulty file.
    pub last_good: Option<PathBuf>,
    /// Every group that the file or the arguments name, for whichever service.
    pub groups_named: BTreeSet<String>,
    safeguards: Safeguards,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            services: SERVICES.map(String::from).into(),
            mode: Mode::Enforce,
            models: Models::default(),
            strictness: Strictness::default(),
            step_up: StepUp::Authenticator,
            offline: Offline::Check,
            challenge_every: Duration::ZERO,
            exempt_groups: Vec::new(),
            required_groups: Vec::new(),
            require_releases: false,
            self_enroll: true,
            timeout: TIMEOUT,
            debug: false,
            problems: Vec::new(),
            last_good: None,
            groups_named: BTreeSet::new(),
            safeguards: Safeguards::default(),
        }
    }
}

impl Config {
    /// The settings that logins go by: those of the file at `path`, or else of the default one,
    /// which need not exist. A faultless file is copied into the folder `store`, and the copy
    /// stands in for as long as the file is faulty.
    ///
    /// Without a `service`, the top-level settings apply.
    pub fn in_force(
        path: Option<&Path>,
        store: &Path,
        service: Option<&str>,
        arguments: &[&str],
    ) -> Self {
        let shelf = Shelf::new(store, path.unwrap_or(Path::new(DEFAULT_PATH)));
        let contents = Contents::read(path);
        if let Contents::Absent = contents {
            // Only root can have taken the file away, and the copy must not come back later.
            shelf.clear();
            return Self::parse(b"", service, arguments);
        }
        let (mut document, kept) = (contents.document(), shelf.take_down());
        let is_kept = |kept: &&LastGood| contents.trusted() == Some(&kept.bytes);
        if let Some(kept) = kept.as_ref().filter(is_kept) {
            let config = document.config(service, arguments);
            return config.knowing(&kept.gids);
        }

        let gids = document.resolve_groups();
        if let (Some(bytes), Some(gids)) = (contents.trusted(), gids)
            && document.is_faultless()
        {
            let bytes = bytes.to_vec();
            shelf.put(&LastGood { gids, bytes });
            return document.config(service, arguments);
        }

        let config = document.config(service, arguments);
        let Some(kept) = kept else {
            return config;
        };
        let mut earlier = Self::parse(&kept.bytes, service, arguments);
        if document.faults.is_empty() {
            // It may be meant as it is written, so it applies; but who had to enroll still has to.
            return config.upholding(&earlier).knowing(&kept.gids);
        }
        let faults = document.faults.iter();
        let told = faults.map(|fault| format!("{fault}; the last good configuration is in force"));
        earlier.problems.splice(..0, told);
        earlier.last_good = Some(shelf.path());
        earlier.knowing(&kept.gids)
    }

    /// The settings of that file by itself. No copy is used or made.
    pub fn load(path: Option<&Path>, service: Option<&str>, arguments: &[&str]) -> Self {
        let mut document = Contents::read(path).document();
        document.resolve_groups();
        document.config(service, arguments)
    }

    /// As [`Config::load`], from the file's contents, and without looking any group up.
    pub fn parse(bytes: &[u8], service: Option<&str>, arguments: &[&str]) -> Self {
        Document::parse(bytes).config(service, arguments)
    }

    /// Whether `service` is guarded.
    pub fn guards(&self, service: &str) -> bool {
        self.services.iter().any(|guarded| guarded == service)
    }

    /// Takes whatever is stricter in `meant`, which the faulty lines probably mean.
    fn tighten(&mut self, meant: &Self) {
        let more = meant.services.iter().filter(|name| !self.guards(name));
        self.services.extend(more.cloned().collect::<Vec<_>>());
        if meant.mode == Mode::Enforce {
            self.mode = Mode::Enforce;
        }
        if meant.step_up == StepUp::None {
            self.step_up = StepUp::None;
        }
        self.offline = self.offline.max(meant.offline);
        self.strictness = self.strictness.max(meant.strictness);
        self.challenge_every = self.challenge_every.min(meant.challenge_every);
        self.require_releases |= meant.require_releases;
        self.self_enroll &= meant.self_enroll;
        self.tighten_groups(meant);
    }
}

#[cfg(test)]
mod tests;
