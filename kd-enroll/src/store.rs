//! What `--store` names: a machine's folder, or a fleet's database.

use std::ops::Deref;

use anyhow::Result;
use kd_core::ledger::{Files, Ledger, LedgerError, Store};
use kd_core::record::Record;
use kd_fleet::Central;

use crate::show;

/// A fleet's database. When dropped, it says if a standby lacks what was done.
pub struct Fleet(Central);

impl Fleet {
    pub fn open(url: &str) -> Result<Self> {
        Central::open(url).map(Self)
    }
}

impl Deref for Fleet {
    type Target = Central;

    fn deref(&self) -> &Central {
        &self.0
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        for server in self.0.lagging().unwrap_or_default() {
            complain!(
                "kd-enroll: that was done, but {server} does not have it yet. If that server is promoted before it \
                 catches up, do it again."
            );
        }
    }
}

/// The records that a command works on.
#[allow(clippy::large_enum_variant, reason = "there is one to a command")]
pub enum Opened {
    Machine(Store<'static>),
    Fleet(Fleet),
}

impl Deref for Opened {
    type Target = dyn Ledger;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Machine(store) => store,
            Self::Fleet(fleet) => &fleet.0,
        }
    }
}

impl Opened {
    /// The folder, unless it is a database.
    pub fn files(&self) -> Option<&Files> {
        match self {
            Self::Machine(store) => Some(store.files()),
            Self::Fleet(_) => None,
        }
    }

    /// The folder, unless its records are a fleet's.
    pub fn own_files(&self) -> Option<&Files> {
        self.files().filter(|_| !self.is_confined())
    }

    /// As [`Files::mend`], and says so. A machine in a fleet is mended from there.
    pub fn mend(&self, user: &str, copy: Option<&Record>) -> Result<bool, LedgerError> {
        let kept = self.own_files().map(|files| files.mend(user, copy));
        let kept = kept.transpose()?.flatten().inspect(|kept| {
            complain!("kd-enroll: the template of {user:?} was damaged, and is kept as {kept:?}");
        });
        Ok(kept.is_some())
    }

    /// Says what the readings of the feed so far have passed over.
    pub fn tell_of_damage(&self) {
        for (file, lines) in self.files().iter().flat_map(|it| it.damage().take()) {
            let lines = show::count(lines, "damaged line");
            complain!("kd-enroll: left out {lines} of {file:?}");
        }
    }
}
