//! How much is asked of a rhythm.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How often the owner is willing to type again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strictness {
    /// About one login in fifteen takes a further round.
    Lenient,
    /// About one in six.
    #[default]
    Balanced,
    /// About one in three.
    Strict,
}

impl Strictness {
    /// Every strictness, loosest first.
    pub const ALL: [Self; 3] = [Self::Lenient, Self::Balanced, Self::Strict];

    /// The lowest score at which a single try counts as accepted, in `evaluate`. A login asks for
    /// more: see [`crate::running::tally`].
    pub fn threshold(self) -> f32 {
        match self {
            Self::Lenient => -0.4,
            Self::Balanced => 0.0,
            Self::Strict => 0.25,
        }
    }
}

impl fmt::Display for Strictness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lenient => "lenient",
            Self::Balanced => "balanced",
            Self::Strict => "strict",
        })
    }
}

impl FromStr for Strictness {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL
            .into_iter()
            .find(|known| known.to_string() == name);
        known.ok_or_else(|| format!("unknown strictness {name:?}; use lenient, balanced or strict"))
    }
}
