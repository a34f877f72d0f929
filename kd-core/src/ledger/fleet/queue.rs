//! What a machine has still to tell its fleet.
//!
//! Most of that needs no more than a note of the account, since the two records can be compared.
//! A commit is kept whole only if it charged a code, which may turn out to have been used twice, or
//! showed a secret, without which the fleet would not take it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use super::member::Home;
use crate::ledger::LedgerError;
use crate::ledger::files::folder::Folder;
use crate::ledger::files::names;
use crate::record::Event;
use crate::time::DAY;

/// How long a commit that showed a secret is kept after the fleet has taken it, in case a failover
/// loses it.
const KEPT: Duration = DAY;

/// Where an item stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The fleet has not heard of it.
    Waiting,
    /// The fleet has taken it.
    Sent,
    /// This machine's record holds something that the fleet would not take.
    Disputed,
}

impl Stage {
    const ALL: [Self; 3] = [Self::Waiting, Self::Sent, Self::Disputed];

    fn extension(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Sent => "sent",
            Self::Disputed => "disputed",
        }
    }
}

/// A commit, or a note of an account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// The account.
    pub user: String,
    /// The commit's id. A note has none.
    pub id: Option<i64>,
    /// Where it stands.
    pub stage: Stage,
}

impl Item {
    /// A note of `user`.
    pub fn note(user: &str, stage: Stage) -> Self {
        Self {
            user: user.into(),
            id: None,
            stage,
        }
    }

    fn name(&self) -> io::Result<String> {
        let id = self.id.map(|id| format!("{id:x}")).unwrap_or_default();
        names::file_name(&format!("{id}-{}", self.user), self.stage.extension())
            .ok_or_else(|| io::Error::other("the user name is too long"))
    }

    fn named(file: &std::ffi::OsStr) -> Option<Self> {
        Stage::ALL.into_iter().find_map(|stage| {
            let stem = names::user_name(file, stage.extension())?;
            let (id, user) = stem.split_once('-')?;
            Some(Self {
                user: user.into(),
                id: u64::from_str_radix(id, 16).ok().map(u64::cast_signed),
                stage,
            })
        })
    }
}

/// A file for each item.
pub struct Queue(Folder);

impl Queue {
    /// That of the store in `store`.
    pub fn of(store: &Path) -> Self {
        Self(Folder(Home::of(store).path("queue")))
    }

    fn failed(&self, cause: io::Error) -> LedgerError {
        LedgerError::Write(self.0.0.clone(), cause)
    }

    /// Every item, oldest first.
    pub fn items(&self) -> Result<Vec<Item>, LedgerError> {
        let files = match fs::read_dir(&self.0.0) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.map_err(|it| LedgerError::Read(self.0.0.clone(), it.into()))?,
        };
        let dated = |file: io::Result<fs::DirEntry>| {
            let file = file.ok()?;
            let item = Item::named(&file.file_name())?;
            Some((file.metadata().ok()?.modified().ok()?, item))
        };
        let mut items: Vec<_> = files.filter_map(dated).collect();
        items.sort_by_key(|(written, _)| *written);
        let is_kept = |(written, item): &(std::time::SystemTime, Item)| {
            let is_old = written.elapsed().is_ok_and(|age| age > KEPT);
            !(item.stage == Stage::Sent && is_old && self.remove(item).is_ok())
        };
        Ok(items.into_iter().filter(is_kept).map(|it| it.1).collect())
    }

    /// Adds an item, with its `events` if it is a commit.
    pub fn put(&self, item: &Item, events: &[Event]) -> Result<(), LedgerError> {
        let put = || match item.id {
            Some(_) => (self.0.draft(&item.name()?)?).publish(&serde_json::to_vec(events)?),
            None => self.0.append(&item.name()?).map(drop),
        };
        put().map_err(|cause| self.failed(cause))
    }

    /// A commit's events. There are none if it has gone, or is damaged.
    pub(super) fn events(&self, item: &Item) -> Vec<Event> {
        let bytes = item.name().and_then(|name| self.0.read(&name));
        let bytes = bytes.ok().flatten().unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Takes an item out.
    pub fn remove(&self, item: &Item) -> Result<(), LedgerError> {
        (item.name().and_then(|name| self.0.delete(&name))).map_err(|cause| self.failed(cause))
    }
}
