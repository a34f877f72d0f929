//! Users and groups, as NSS knows them.

use std::ffi::CString;

use nix::errno::Errno;
use nix::unistd::{Gid, Group, User, getgrouplist};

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
                Ok(Self {
                    name: name.into(),
                    uid: None,
                    gid: None,
                })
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
