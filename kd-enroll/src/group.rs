//! The members of a group, for `--group`.

use std::collections::BTreeMap;
use std::ffi::CStr;

use anyhow::{Context as _, Result};
use kd_core::account::Account;
use kd_core::config::Config;
use kd_core::decide::Groups;
use nix::unistd::Group;

use crate::doctor::Users;

/// Everyone in the group called `name`, in order, with what `config` says of each.
pub fn members(name: &str, config: &Config) -> Result<Vec<(Account, Groups)>> {
    let group = Group::from_name(name).context("the group database failed")?;
    let group = group.with_context(|| format!("there is no group {name:?}"))?;
    let users = Users::read();
    let mut grouping = users.grouping(config);
    let mut members = BTreeMap::new();
    for name in group.mem.iter().chain(&born_into(group.gid.as_raw())) {
        let account = users.account(name)?;
        // A group may still list someone who is gone.
        if account.uid.is_some() {
            let groups = grouping(&account.name).unwrap_or_default();
            members.insert(account.name.clone(), (account, groups));
        }
    }
    Ok(members.into_values().collect())
}

/// Those whose primary group is `gid`, whom a group's own entry leaves out.
fn born_into(gid: u32) -> Vec<String> {
    let mut names = Vec::new();
    // SAFETY: nothing else in this program walks the user database, and each entry, whose name is a
    // C string, is copied before the next call replaces it.
    unsafe {
        libc::setpwent();
        while let Some(user) = libc::getpwent().as_ref() {
            if user.pw_gid == gid {
                names.push(CStr::from_ptr(user.pw_name).to_string_lossy().into_owned());
            }
        }
        libc::endpwent();
    }
    names
}
