//! Users and groups, as NSS knows them.

use std::ffi::CString;

use nix::errno::Errno;
use nix::unistd::{Gid, Group, User, getgrouplist};

use crate::config::Config;
use crate::decide::{Groups, admin};
use crate::feed::{Entry, Kind};
use crate::ledger::{Ledger, LedgerError};
use crate::random;
use crate::record::{Event, Record};
use crate::time::Stamp;

/// The user database did not answer.
#[derive(Debug, thiserror::Error)]
#[error("the user database failed: {0}")]
pub struct LookupFailed(Errno);

/// A group could not be checked.
#[derive(Debug, thiserror::Error)]
#[error("group {0:?} does not resolve")]
pub struct UnknownGroup(String);

/// Someone who logs in.
#[derive(Clone, Debug)]
pub struct Account {
    /// The name NSS gives, so that `a`, `a@dom` and `DOM\a` share a template; for an unknown user,
    /// the name as typed.
    pub name: String,
    /// `None` for an unknown user.
    pub uid: Option<u32>,
    gid: Option<Gid>,
}

impl Account {
    /// A user whom NSS does not know.
    pub fn unknown(name: &str) -> Self {
        Self {
            name: name.into(),
            uid: None,
            gid: None,
        }
    }

    /// What `config` says of the account. `report` is given each group that does not resolve.
    pub fn groups(&self, config: &Config, report: impl Fn(UnknownGroup)) -> Groups {
        Groups {
            exempt: config.exempts(self, &report),
            required: config.requires(self, &report),
        }
    }

    /// The name that the account's record is under: its own, or the one it had before a rename.
    pub fn name_in(&self, ledger: &dyn Ledger) -> String {
        let has_none = || {
            ledger
                .outline(&self.name)
                .is_ok_and(|own| own.is_none_or(|own| own.is_blank()))
        };
        // Two names that share a uid are two accounts.
        let is_former =
            |name: &String| !Self::resolve(name).is_ok_and(|other| other.uid == self.uid);
        let holder = self
            .uid
            .filter(|_| has_none())
            .and_then(|uid| ledger.holder(uid));
        holder
            .filter(is_former)
            .unwrap_or_else(|| self.name.clone())
    }

    /// Has the record follow a rename. If it cannot, the error comes with the name that it keeps.
    pub fn follow(&self, ledger: &dyn Ledger) -> Result<String, (String, LedgerError)> {
        let name = self.name_in(ledger);
        if name != self.name {
            ledger
                .rename(&name, &self.name)
                .map_err(|error| (name.clone(), error))?;
            // The record has moved, whether or not the feed can be told.
            let _ = ledger.append(&[Entry {
                former: Some(name),
                ..Entry::new(Kind::Rename, &self.name, Stamp::now())
            }]);
        }
        Ok(self.name.clone())
    }

    /// What ties a record to its account's uid, now that another machine's copy has made it `after`
    /// of `before`. An enrollment from elsewhere is of whoever has the name now.
    pub fn binding(before: &Record, after: &Record) -> Result<Vec<Event>, LookupFailed> {
        let is_unbound = after.local.uid.value.is_none() && !after.is_blank();
        let is_new = |(who, _)| before.enrollment(&who).is_none();
        let is_replaced = after.enrollments().next().is_some() && after.enrollments().all(is_new);
        if !is_unbound && !is_replaced {
            return Ok(Vec::new());
        }
        // This only picks the first challenge.
        let random = random::bytes().map_or(0, u32::from_le_bytes);
        let uid = Self::resolve(&after.user)?.uid;
        Ok(admin::bind(after, uid, random, Stamp::now()))
    }

    /// Looks `name` up.
    pub fn resolve(name: &str) -> Result<Self, LookupFailed> {
        match User::from_name(name) {
            Ok(Some(user)) => Ok(Self {
                name: user.name,
                uid: Some(user.uid.as_raw()),
                gid: Some(user.gid),
            }),
            // getpwnam(3) allows these for "no such user".
            Ok(None) | Err(Errno::ENOENT | Errno::ESRCH | Errno::EBADF | Errno::EPERM) => {
                Ok(Self::unknown(name))
            }
            Err(errno) => Err(LookupFailed(errno)),
        }
    }

    /// Whether the user is in `group`.
    pub fn is_in(&self, group: &str) -> Result<bool, UnknownGroup> {
        let unknown = || UnknownGroup(group.into());
        let wanted = Group::from_name(group)
            .ok()
            .flatten()
            .ok_or_else(unknown)?
            .gid;
        Ok(self.gids().map_err(|_| unknown())?.contains(&wanted))
    }

    /// Whether the user is in the group with this id, whatever it is called by now.
    pub fn has_gid(&self, gid: u32) -> bool {
        self.gids().is_ok_and(|gids| gids.contains(&gid.into()))
    }

    fn gids(&self) -> nix::Result<Vec<Gid>> {
        match (self.gid, CString::new(&*self.name)) {
            (Some(gid), Ok(name)) => getgrouplist(&name, gid),
            _ => Ok(Vec::new()),
        }
    }
}
