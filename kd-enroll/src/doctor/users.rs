//! The machine's accounts. NSS reads all of `/etc/passwd` for each name, so a check of every user
//! would take quadratic time; here it is read once, and only other names go to NSS.

use std::collections::{HashMap, HashSet};

use kd_core::account::{Account, LookupFailed};
use kd_core::config::Config;
use kd_core::decide::Groups;
use nix::unistd::Group;

use super::machine::text_of;

/// The local users, by name.
pub struct Users(HashMap<String, Ids>);

#[derive(Clone, Copy)]
struct Ids {
    uid: u32,
    gid: u32,
}

impl Users {
    /// Reads this machine's.
    pub fn read() -> Self {
        Self::parse(&text_of("/etc/passwd"))
    }

    /// Of two lines with one name, the first counts.
    fn parse(passwd: &str) -> Self {
        let entries = passwd.lines().rev().filter_map(|line| {
            let [name, _, uid, gid, ..] = line.split(':').collect::<Vec<_>>()[..] else {
                return None;
            };
            let (uid, gid) = (uid.parse().ok()?, gid.parse().ok()?);
            Some((name.into(), Ids { uid, gid }))
        });
        Self(entries.collect())
    }

    /// The name and uid that NSS would give. For its groups, use [`Users::grouping`].
    pub fn account(&self, name: &str) -> Result<Account, LookupFailed> {
        let Some(ids) = self.0.get(name) else {
            return Account::resolve(name);
        };
        let mut account = Account::unknown(name);
        account.uid = Some(ids.uid);
        Ok(account)
    }

    /// The names that have uid 0, in order.
    pub fn roots(&self) -> Vec<String> {
        self.named(|ids| ids.uid == 0)
    }

    /// Those whom `group` lists, and the local users whose primary group it is.
    pub fn members(&self, group: Group) -> Vec<String> {
        [self.named(|ids| ids.gid == group.gid.as_raw()), group.mem].concat()
    }

    fn named(&self, select: impl Fn(&Ids) -> bool) -> Vec<String> {
        let users = self.0.iter().filter(|(_, ids)| select(ids));
        let mut names: Vec<String> = users.map(|(name, _)| name.clone()).collect();
        names.sort();
        names
    }

    /// Gives what `config` says of a user. Of the local users who are in the same ones of its
    /// groups, only the first is looked up.
    pub fn grouping<'a>(&'a self, config: &'a Config) -> impl FnMut(&str) -> Option<Groups> + 'a {
        let named = config
            .groups_named
            .iter()
            .filter_map(|name| Group::from_name(name).ok()?);
        let named: Vec<(u32, HashSet<String>)> = named
            .map(|group| (group.gid.as_raw(), group.mem.into_iter().collect()))
            .collect();
        let mut known = HashMap::new();
        move |name| {
            let look_up = || Some(Account::resolve(name).ok()?.groups(config, drop));
            let Some(ids) = self.0.get(name) else {
                return look_up();
            };
            let is_in = named
                .iter()
                .map(|(gid, members)| *gid == ids.gid || members.contains(name));
            *known
                .entry(is_in.collect::<Vec<_>>())
                .or_insert_with(look_up)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_users_are_read_as_nss_reads_them() {
        let users = Users::parse("toor:x:0:0::/:\na:x:7:7::/:\na:x:0:0::/:\n+::::::\njunk");
        assert_eq!(users.roots(), ["toor"]);
        assert_eq!(users.account("a").unwrap().uid, Some(7));
        assert_eq!(users.account("root").unwrap().uid, Some(0), "from NSS");
    }

    #[test]
    fn users_in_other_groups_get_other_answers() {
        let (users, config) = (
            Users::read(),
            Config::parse(b"exempt_groups = 'root'", None, &[]),
        );
        let mut groups = users.grouping(&config);
        let exempt = ["daemon", "root", "nobody"].map(|name| groups(name).unwrap().exempt);
        assert_eq!(exempt, [false, true, false]);
    }
}
