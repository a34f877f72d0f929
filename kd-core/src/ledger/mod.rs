//! Where records are kept. Whatever keeps them, the rules are [`crate::decide`]'s and the merging
//! is [`Record`]'s.

pub mod files;
#[cfg(target_os = "linux")]
pub mod fleet;
mod memory;

use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;

pub use files::{Deposit, Files};
#[cfg(target_os = "linux")]
pub use fleet::Store;
pub use memory::InMemory;

use crate::feed::{Cursor, Entry, Query};
use crate::record::{Event, FormatError, Record};
use crate::time::Stamp;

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
    /// The fleet's database did not answer.
    #[error("cannot reach the fleet: {0}")]
    Offline(String),
    /// The fleet does not let this machine or this role do that.
    #[error("{0}")]
    Refused(String),
    /// Something else went wrong with the fleet.
    #[error("{0}")]
    Fleet(String),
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

    /// Hands `take` the outline of each of `users`, in their order. A ledger that is far away does
    /// this in one trip.
    #[allow(
        clippy::type_complexity,
        reason = "it is a name, and what `outline` gives"
    )]
    fn outlines(
        &self,
        users: &[String],
        take: &mut dyn FnMut(&str, Result<Option<Record>, LedgerError>),
    ) -> Result<(), LedgerError> {
        users.iter().for_each(|user| take(user, self.outline(user)));
        Ok(())
    }

    /// Stores the events that `decide` makes of the record as it stands, or of a new one. No other
    /// commit comes between the two. `decide` may be called again if one tries to, so it must be
    /// quick and do nothing else. After an error, nothing of its answer may be acted on.
    fn commit(
        &self,
        user: &str,
        decide: &mut dyn FnMut(&Record) -> Vec<Event>,
    ) -> Result<Committed, LedgerError>;

    /// Whether it takes only what a machine of a fleet may say, which is less than root may.
    fn is_confined(&self) -> bool {
        false
    }

    /// Whether the last read, or the commit that is being decided, has had to do without the fleet.
    fn is_offline(&self) -> bool {
        false
    }

    /// Everyone who has a record, in order. Removed users keep one.
    fn users(&self) -> Result<Vec<String>, LedgerError>;

    /// The user whose record is tied to `uid`.
    fn holder(&self, uid: u32) -> Option<String>;

    /// Gives the record of `from` to `to`.
    fn rename(&self, from: &str, to: &str) -> Result<(), LedgerError>;

    /// Adds events to the feed. Logins and commands write to it in no other way. However many
    /// events that [are anyone's](Entry::is_anyones) come, they take bounded room and push out no
    /// others.
    fn append(&self, entries: &[Entry]) -> Result<(), LedgerError>;

    /// Has `entry` added to the feed if this process is killed before it drops the result. A ledger
    /// that serves logins from a store of files leaves this to that store, and any other gives `None`.
    fn deposit(&self, entry: &Entry) -> Option<Deposit>;

    /// Hands `take` the feed's events that `query` asks for, oldest first and in bounded memory,
    /// until they run out or it breaks off.
    ///
    /// Given back as [`Query::after`], the cursor goes on from there: with every event that has not
    /// been handed over or passed over, once each, even one that has since come in with an older
    /// time. To follow the feed is to do that again and again.
    fn events(
        &self,
        query: &Query,
        take: &mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> Result<Cursor, LedgerError>;

    /// Hands `take` the verdicts from before there was a feed, user by user.
    fn earlier_verdicts(
        &self,
        _query: &Query,
        _take: &mut dyn FnMut(Entry),
    ) -> Result<(), LedgerError> {
        Ok(())
    }

    /// The verdicts on an account, oldest first, also those under the names that it had before.
    fn history(&self, user: &str) -> Result<Vec<Entry>, LedgerError> {
        let mut verdicts = Vec::new();
        each_verdict(self, user, Stamp::default(), &mut |it| verdicts.push(it))?;
        verdicts.sort_by_key(|verdict| verdict.time);
        Ok(verdicts)
    }
}

/// Hands `take` the verdicts on an account `since` a time, also those under its former names.
pub fn each_verdict(
    ledger: &(impl Ledger + ?Sized),
    user: &str,
    since: Stamp,
    take: &mut dyn FnMut(Entry),
) -> Result<(), LedgerError> {
    let of = |user: &str| Query {
        user: Some(user.into()),
        since,
        ..Query::default()
    };
    ledger.earlier_verdicts(&of(user), take)?;
    // Each name, and the time at which the account gave it up.
    let mut name = Some((user.to_owned(), None));
    while let Some((user, end)) = name.take() {
        ledger.events(&of(&user), &mut |entry| {
            match &entry.former {
                _ if end.is_some_and(|end| entry.time >= end) => {}
                Some(former) => name = Some((former.clone(), Some(entry.time))),
                None if entry.is_verdict() => take(entry),
                None => {}
            }
            ControlFlow::Continue(())
        })?;
    }
    Ok(())
}
