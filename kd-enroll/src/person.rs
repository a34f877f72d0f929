//! `--person`, which every command about one user takes.

use anyhow::{Result, bail};
use kd_core::feed::Entry;
use kd_core::record::{Record, SOLE, person_name};
pub use kd_sitting::status::shown;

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

    /// The person in `record` that a command is confined to. `None` means the whole account.
    pub fn only(&self, record: &Record) -> Result<Option<&str>> {
        self.given().map(|_| self.among(record)).transpose()
    }

    /// Whether `entry` is about them, or nobody was named.
    pub fn covers(&self, entry: &Entry) -> bool {
        let named = entry.person.as_deref().unwrap_or(SOLE);
        self.given().is_none_or(|name| name == named)
    }

    /// As [`PersonArg::joining`], but a name must be that of someone who is already in `record`.
    pub fn among(&self, record: &Record) -> Result<&str> {
        match self.given() {
            Some(name) if record.present().all(|(other, _)| other != name) => {
                let user = &record.user;
                match record.is_shared() {
                    true => bail!(
                        "{user:?} has no person {:?}, only {}",
                        shown(name),
                        listed(record)
                    ),
                    false => bail!("{user:?} has no person {name:?}; it is not a shared account"),
                }
            }
            _ => self.joining(record),
        }
    }
}

/// An account, or one of its people, in a message.
pub fn called(user: &str, person: Option<&str>) -> String {
    match person {
        Some(person) => format!("{:?} on {user:?}", shown(person)),
        None => format!("{user:?}"),
    }
}

fn listed(record: &Record) -> String {
    let names: Vec<_> = record.present().map(|(name, _)| shown(name)).collect();
    crate::show::names(&names)
}
