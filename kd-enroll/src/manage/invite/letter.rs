//! What an invited person is sent.

use std::fs::DirBuilder;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context as _, Result};
use kd_core::authenticator::Seed;
use kd_core::time::Stamp;
use kd_sitting::authenticator;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::person::called;
use crate::{screen, show};

/// One invitation, with the secrets that are shown only once.
pub struct Letter {
    pub user: String,
    pub person: Option<String>,
    pub invitation: String,
    pub expires: Stamp,
    pub recovery_codes: Vec<String>,
    pub seed: Option<Seed>,
}

impl Letter {
    /// What an authenticator app shows beside the code.
    fn label(&self) -> String {
        authenticator::label(&self.user)
    }

    pub fn json(&self) -> Value {
        let mut letter = json!({
            "user": self.user, "invitation": self.invitation, "expires": self.expires.to_string(),
            "recovery_codes": self.recovery_codes,
        });
        if let Some(person) = &self.person {
            letter["person"] = json!(person);
        }
        if let Some(seed) = &self.seed {
            letter["authenticator"] = json!(*seed.uri(&self.label()));
        }
        letter
    }

    /// For standard output, where a terminal gets a QR code too.
    pub fn for_the_screen(&self) -> String {
        self.text(io::stdout().is_terminal())
    }

    fn text(&self, with_card: bool) -> String {
        let app = self.seed.as_ref().map(|seed| {
            let label = self.label();
            let other = match with_card {
                true => screen::card(&seed.uri(&label), &seed.key(), io::stdout()),
                false => {
                    format!("If the app asks for a key instead, it is {}.", *seed.key()).into()
                }
            };
            let (link, other) = (seed.uri(&label), other.trim_end());
            format!(
                "\n\nAdd this to an authenticator app:\n\n    {}\n\n{other}",
                *link
            )
        });
        format!(
            "Invitation for {}, open until {}:\n\n    {}\n\n\
             At your next login, type it, a space and your password at the first prompt.\n\
             You will then choose a code word, and type both several times.\n\n{}{}",
            called(&self.user, self.person.as_deref()),
            self.expires,
            self.invitation,
            show::recovery_codes(&self.recovery_codes),
            app.unwrap_or_default()
        )
    }

    /// Writes it to a private file in `folder` that is named for its reader.
    pub fn file_in(&self, folder: &Path) -> Result<()> {
        let person = self.person.as_ref().map(|person| format!(".{person}"));
        let name = format!("{}{}.txt", self.user, person.unwrap_or_default());
        let path = folder.join(name.replace('%', "%25").replace('/', "%2F"));
        let write = || {
            let mut draft = NamedTempFile::new_in(folder)?;
            writeln!(draft, "{}", self.text(false))?;
            io::Result::Ok(draft.persist(&path)?)
        };
        write().map(drop).with_context(|| {
            format!(
                "the new codes are in force, but cannot be written to {path:?}; issue them again"
            )
        })
    }
}

/// Makes the folder for the letters if need be, and fails now if it cannot take any.
pub fn prepare(folder: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.and_then(|()| NamedTempFile::new_in(folder).map(drop))
        .with_context(|| format!("nobody was invited: cannot write to {folder:?}"))
}
