//! Where records are kept. Whatever keeps them, the rules are [`crate::decide`]'s and the merging
//! is [`Record`]'s.

pub mod files;
mod memory;

use std::io;
use std::path::PathBuf;

pub use files::Files;
pub use memory::InMemory;

use crate::history::Entry;
use crate::record::{Event, FormatError, Record};

/// Why a ledger could not be used.
#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    /// A file is unreadable, damaged or not to be trusted.
    #[error("cannot read {0:?}: {1}")]
    Read(PathBuf, FormatError),
    /// A file holds another user's record.
    #[error("{0:?} is the template of {1:?}")]
    Misplaced(PathBuf, String),
    /// A file could not be locked or written.
    #[error("cannot write {0:?}: {1}")]
    Write(PathBuf, io::Error),
    /// No record can have this name.
    #[error("the user name is empty or too long")]
    Name,
}

/// What a commit left.
pub struct Committed {
    /// The record with the events applied.
    pub record: Record,
    /// Something to mend, which kept the events from their usual place but not from being stored.
    pub fault: Option<LedgerError>,
}

/// A keeper of records.
pub trait Ledger {
    /// A user's record. `None` means that there is none, and nothing else does.
    fn read(&self, user: &str) -> Result<Option<Record>, LedgerError>;

    /// As [`Ledger::read`], but it may leave out the samples.
    fn outline(&self, user: &str) -> Result<Option<Record>, LedgerError> {
        self.read(user)
    }

    /// Stores the events that `decide` makes of the record as it stands, or of a new one. No other
    /// commit comes between the two. `decide` may be called again if one tries to, so it must be
    /// quick and do nothing else. After an error, nothing of its answer may be acted on.
    fn commit(
        &self,
        user: &str,
        decide: &mut dyn FnMut(&Record) -> Vec<Event>,
    ) -> Result<Committed, LedgerError>;

    /// Everyone who has a record, in order. Removed users keep one.
    fn users(&self) -> Result<Vec<String>, LedgerError>;

    /// The user whose record is tied to `uid`.
    fn holder(&self, uid: u32) -> Option<String>;

    /// Gives the record and the history of `from` to `to`.
    fn rename(&self, from: &str, to: &str) -> Result<(), LedgerError>;

    /// Adds to a user's history.
    fn note(&self, user: &str, entry: &Entry) -> Result<(), LedgerError>;

    /// A user's history, oldest first.
    fn history(&self, user: &str) -> Result<Vec<Entry>, LedgerError>;
}
