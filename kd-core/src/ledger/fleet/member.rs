//! What a machine knows of its own place in a fleet: the folder `fleet` in its store.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::ledger::files::folder::Folder;
use crate::ledger::{LedgerError, files};

/// How long a login waits for a database that has stopped answering, unless `join` is told otherwise.
pub const PATIENCE: Duration = Duration::from_secs(1);

const MEMBER: &str = "member";
const WITHHELD: &str = "withheld";
const STALLED: &str = "stalled";
const DIGEST_BYTES: usize = 8;

/// That this machine is in a fleet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// Its name there.
    pub host: String,
    /// The longest that a login waits for the database.
    pub patience: Duration,
    /// Whether it has ever had every record. Until then, a missing one says nothing.
    pub is_filled: bool,
}

/// The folder.
pub struct Home(Folder);

impl Home {
    /// That of the store in `store`.
    pub fn of(store: &Path) -> Self {
        Self(Folder(store.join(files::FLEET)))
    }

    /// The file `name` in it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.0.join(name)
    }

    /// Where the agent listens for logins.
    pub fn socket(&self) -> PathBuf {
        self.path("socket")
    }

    /// Makes it, so that only its owner can reach what is in it.
    pub fn create(&self) -> io::Result<()> {
        self.0.create()
    }

    /// Waits until nobody else is syncing the store, and keeps them out until the result is dropped.
    pub fn take_turn(&self) -> Result<File, LedgerError> {
        let turn = self.0.append("turn");
        (turn.and_then(|file| file.lock().map(|()| file)))
            .map_err(|cause| LedgerError::Write(self.path("turn"), cause))
    }

    /// The JSON in the file `name`. `None` only if there is no such file.
    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, LedgerError> {
        // serde's errors quote what they read, and that may be a password.
        let parse = |bytes: Vec<u8>| {
            serde_json::from_slice(&bytes).map_err(|_| io::Error::other("it is damaged"))
        };
        (self.0.read(name).and_then(|it| it.map(parse).transpose()))
            .map_err(|cause| LedgerError::Read(self.path(name), cause.into()))
    }

    /// Replaces the file `name` with `value` in JSON.
    pub fn save(&self, name: &str, value: &impl Serialize) -> Result<(), LedgerError> {
        self.replace(name, serde_json::to_vec(value).map_err(Into::into))
    }

    fn replace(&self, name: &str, bytes: io::Result<Vec<u8>>) -> Result<(), LedgerError> {
        (bytes.and_then(|bytes| self.0.draft(name)?.publish(&bytes)))
            .map_err(|cause| LedgerError::Write(self.path(name), cause))
    }

    /// Deletes the file `name`, if it is there.
    pub fn delete(&self, name: &str) -> Result<(), LedgerError> {
        (self.0.delete(name)).map_err(|cause| LedgerError::Write(self.path(name), cause))
    }

    /// `None` on a machine that is in no fleet. Damage does not take it out of one.
    pub fn member(&self) -> Option<Member> {
        self.load(MEMBER).unwrap_or_else(|_| {
            self.path(MEMBER).exists().then(|| Member {
                host: String::new(),
                patience: PATIENCE,
                is_filled: false,
            })
        })
    }

    /// Puts the machine in a fleet or, with `None`, takes it out.
    pub fn set_member(&self, member: Option<&Member>) -> Result<(), LedgerError> {
        match member {
            Some(member) => self.save(MEMBER, member),
            None => self.delete(MEMBER).and_then(|()| self.delete(WITHHELD)),
        }
    }

    /// Whether the fleet has a record of `user` that this machine may not read.
    pub(super) fn is_withheld(&self, user: &str) -> Result<bool, LedgerError> {
        let digests = self.0.read(WITHHELD);
        let digests = digests.map_err(|it| LedgerError::Read(self.path(WITHHELD), it.into()))?;
        let digest = &Sha256::digest(user)[..DIGEST_BYTES];
        Ok(digests.is_some_and(|all| all.chunks(DIGEST_BYTES).any(|it| it == digest)))
    }

    /// Keeps the start of the SHA-256 of each such name, one after the other.
    pub fn set_withheld(&self, digests: Vec<u8>) -> Result<(), LedgerError> {
        match digests.is_empty() {
            true => self.delete(WITHHELD),
            false => self.replace(WITHHELD, Ok(digests)),
        }
    }

    /// Whether a login has waited for the agent in vain, and the agent has not stirred since.
    pub(super) fn is_stalled(&self) -> bool {
        self.path(STALLED).exists()
    }

    /// Notes that, or takes it back. If that fails, the next login only waits too.
    pub fn set_stalled(&self, is_stalled: bool) {
        let _ = match is_stalled {
            true => self.0.append(STALLED).map(drop),
            false => self.0.delete(STALLED),
        };
    }
}
