//! What a user can ask for. It all comes from an untrusted client.

use anyhow::{Result, ensure};
use kd_core::enrollment::MIN_SAMPLES;
use kd_core::record::{SOLE, person_name};
use kd_core::scoring::Memory;
use serde::{Deserialize, Serialize};

/// A command on the caller's own record. It names no account: the socket says whose it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// What to do.
    pub command: Command,
    /// For which of a shared account's people.
    pub person: Option<String>,
}

/// The commands of `kd-enroll` that need no root.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(
    missing_docs,
    reason = "they are the commands and options of those names"
)]
pub enum Command {
    Status,
    Test,
    Enroll {
        samples: Option<usize>,
        code_word_only: bool,
    },
    Recovery,
    Authenticator {
        remove: bool,
    },
}

impl Command {
    /// Its `service` in the feed and in syslog.
    pub fn service(self) -> &'static str {
        match self {
            Self::Status => "kd-agent/status",
            Self::Test => "kd-agent/test",
            Self::Enroll { .. } => "kd-agent/enroll",
            Self::Recovery => "kd-agent/recovery",
            Self::Authenticator { .. } => "kd-agent/authenticator",
        }
    }
}

impl Request {
    /// Whether it names this one of the account's people, or none.
    pub(super) fn is_for(&self, person: &str) -> bool {
        self.person.as_deref().is_none_or(|only| only == person)
    }

    /// Checks what `kd-enroll` would have.
    pub fn vet(&self) -> Result<()> {
        if let Some(name) = self.person.as_deref().filter(|&name| name != SOLE) {
            ensure!(person_name(name)? == name, "that is nobody's name");
        }
        if let Command::Enroll {
            samples: Some(samples),
            ..
        } = self.command
        {
            let (least, most) = (MIN_SAMPLES, Memory::WINDOW);
            ensure!(
                (least..=most).contains(&samples),
                "an enrollment has {least} to {most} rounds"
            );
        }
        Ok(())
    }
}
