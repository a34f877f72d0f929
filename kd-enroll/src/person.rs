//! `--person`, which every command about one user takes.

use anyhow::{Result, bail};
use kd_core::record::{Record, SOLE, person_name};

/// One of an account's people, or nobody in particular.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct PersonArg {
    /// Which of a shared account's people
    #[arg(long, value_name = "NAME", value_parser = person_name)]
    person: Option<String>,
}

impl PersonArg {
    /// The name, if one was given.
    pub fn given(&self) -> Option<&str> {
        self.person.as_deref()
    }

    /// Who is to be enrolled or invited in `record`. On a shared account they must be named.
    pub fn joining(&self, record: &Record) -> Result<&str> {
        let names: Vec<_> = record.present().map(|(name, _)| name).collect();
        if self.person.is_none() && !names.is_empty() && !names.contains(&SOLE) {
            bail!(
                "{:?} is shared by {}; say who is meant with --person",
                record.user,
                listed(record)
            );
        }
        Ok(self.given().unwrap_or(SOLE))
    }

    /// As [`PersonArg::joining`], but a name must be that of someone who is already in `record`.
    pub fn among(&self, record: &Record) -> Result<&str> {
        match self.given() {
            Some(name) if record.present().all(|(other, _)| other != name) => {
                let user = &record.user;
                match record.is_shared() {
                    true => bail!("{user:?} has no person {name:?}, only {}", listed(record)),
                    false => bail!("{user:?} has no person {name:?}; it is not a shared account"),
                }
            }
            _ => self.joining(record),
        }
    }
}

fn listed(record: &Record) -> String {
    let named = record.present().filter(|(name, _)| *name != SOLE);
    let names: Vec<_> = named.map(|(name, _)| format!("{name:?}")).collect();
    names.join(", ")
}
