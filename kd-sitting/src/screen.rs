//! All that a command can put before the user. Nothing here holds a hash or a sample.

use std::time::Duration;

use anyhow::Result;
use kd_core::console::Console;
use kd_core::scoring::Strength;
use kd_core::script::Script;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::rounds::Progress;
use crate::trial::Verdict;

/// Something to show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shown {
    /// A paragraph for standard output.
    Text(String),
    /// A paragraph for standard error.
    Warning(String),
    /// An enrollment's next round, or the end of them.
    Progress(Progress),
    /// How well a new template protects.
    Strength(Strength),
    /// New recovery codes, which can never be shown again.
    Codes {
        /// Whose they are.
        person: String,
        /// Their texts.
        codes: Vec<String>,
    },
    /// A new authenticator's seed.
    Seed {
        /// For a QR code.
        uri: Zeroizing<String>,
        /// For typing into the app.
        key: Zeroizing<String>,
    },
    /// A user's own status, in both of its forms.
    Status {
        /// For a person.
        table: Vec<[String; 2]>,
        /// For a program.
        json: String,
    },
    /// How a test went.
    Verdict(Verdict),
}

/// A yes-or-no question. Silence is no.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Offer {
    /// More typing, for a template that is not good enough.
    Remedy(String),
    /// An authenticator, after an enrollment.
    Authenticator,
}

impl Offer {
    /// How long it waits. A script that does not expect the question sits this out.
    pub fn wait(&self) -> Duration {
        Duration::from_secs(match self {
            Self::Remedy(_) => 30,
            Self::Authenticator => 15,
        })
    }
}

/// A console with a person in front of it.
pub trait Screen: Console {
    /// Shows something.
    fn show(&mut self, shown: Shown) -> Result<()>;

    /// Whether they take up an offer.
    fn agrees(&mut self, offer: Offer) -> Result<bool>;
}

/// A synthetic typist reads nothing, and wants nothing more.
impl Screen for Script {
    fn show(&mut self, _: Shown) -> Result<()> {
        Ok(())
    }

    fn agrees(&mut self, _: Offer) -> Result<bool> {
        Ok(false)
    }
}
