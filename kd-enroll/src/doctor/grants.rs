//! Who may become root, from sudoers and doas.conf. Aliases and rules kept in a directory are not
//! followed.

use std::collections::BTreeMap;

use nix::unistd::Group;

use super::machine::{program, text_of};
use super::sudoers::Sudoers;
use super::users::Users;

/// A rule that lets a user, or a `%group`, run anything.
#[derive(Debug, PartialEq)]
struct Grant {
    who: String,
    without_password: bool,
}

/// Everyone who may run anything, and whether some rule lets them do so with no password.
pub fn administrators(sudoers: &Sudoers, users: &Users) -> BTreeMap<String, bool> {
    let mut grants = Vec::new();
    grants.extend(sudoers.lines.iter().flat_map(|line| sudoers_line(line)));
    if program("doas").is_some() {
        grants.extend(text_of("/etc/doas.conf").lines().filter_map(doas_line));
    }
    let mut administrators = BTreeMap::new();
    for grant in grants {
        for user in members(&grant.who, users) {
            *administrators.entry(user).or_default() |= grant.without_password;
        }
    }
    for who in sudoers.never_asked() {
        let names = if who == "ALL" {
            administrators.keys().cloned().collect()
        } else {
            members(&who, users)
        };
        for name in names {
            administrators.entry(name).and_modify(|skips| *skips = true);
        }
    }
    administrators
}

fn members(who: &str, users: &Users) -> Vec<String> {
    let names = match who.strip_prefix('%') {
        Some(group) => Group::from_name(group)
            .ok()
            .flatten()
            .map_or(Vec::new(), |group| users.members(group)),
        None => vec![who.into()],
    };
    let accounts = names.iter().filter_map(|name| users.account(name).ok());
    let others = accounts.filter(|account| account.uid.is_some_and(|uid| uid != 0));
    others.map(|account| account.name).collect()
}

fn sudoers_line(line: &str) -> Vec<Grant> {
    let rule = line
        .split('#')
        .next()
        .unwrap_or_default()
        .replace(", ", ",");
    let (users, rest) = rule.trim().split_once([' ', '\t']).unwrap_or_default();
    let runs_anything =
        rest.contains('=') && rest.rsplit([' ', '\t', ':', ')', '=', ',']).next() == Some("ALL");
    if !runs_anything || users.starts_with("Defaults") || users.ends_with("_Alias") {
        return Vec::new();
    }
    let without_password = rest
        .rsplit_once("PASSWD")
        .is_some_and(|(before, _)| before.ends_with("NO"));
    users
        .split(',')
        .map(|who| Grant {
            who: who.into(),
            without_password,
        })
        .collect()
}

fn doas_line(line: &str) -> Option<Grant> {
    let words: Vec<&str> = line.split('#').next()?.split_whitespace().collect();
    let before_target = words
        .strip_prefix(&["permit"])?
        .split(|word| *word == "as")
        .next()?;
    (!words.contains(&"cmd")).then_some(Grant {
        who: before_target.last()?.replacen(':', "%", 1),
        without_password: words.contains(&"nopass"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant(who: &str, without_password: bool) -> Grant {
        Grant {
            who: who.into(),
            without_password,
        }
    }

    #[test]
    fn only_sudoers_rules_for_every_command_count() {
        assert_eq!(
            sudoers_line("%sudo\tALL=(ALL:ALL) ALL # admins"),
            [grant("%sudo", false)]
        );
        assert_eq!(
            sudoers_line("a, b ALL=NOPASSWD:ALL"),
            [grant("a", true), grant("b", true)]
        );
        assert_eq!(
            sudoers_line("a ALL=NOPASSWD: /bin/ls, PASSWD: ALL"),
            [grant("a", false)]
        );
        for line in [
            "",
            "# a ALL=ALL",
            "a ALL=(ALL) NOPASSWD: /bin/ls",
            "Host_Alias H = ALL",
            "@includedir /x",
        ] {
            assert_eq!(sudoers_line(line), [], "{line}");
        }
    }

    #[test]
    fn only_doas_rules_for_every_command_count() {
        assert_eq!(
            doas_line("permit persist :wheel"),
            Some(grant("%wheel", false))
        );
        assert_eq!(doas_line("permit nopass a as root"), Some(grant("a", true)));
        for line in ["", "deny a", "permit a cmd ls", "# permit a"] {
            assert_eq!(doas_line(line), None, "{line}");
        }
    }
}
