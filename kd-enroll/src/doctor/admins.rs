//! The ways to root: none should take a password alone, and one should be left when a rhythm fails.

use std::collections::HashSet;

use kd_core::account::Account;
use kd_core::decide::{Groups, Policy, Standing, Unasked, standing};
use kd_core::ledger::Ledger;
use kd_core::record::{Person, Record};
use kd_core::time::Stamp;
use rayon::prelude::*;

use super::finding::{Finding, Severity, some_of};
use super::grants;
use super::machine::{Machine, text_of};
use super::sshd::Sshd;
use super::sudoers::Sudoers;
use super::users::Users;

/// What the module asks of someone.
#[derive(Clone, Copy, PartialEq)]
enum Asked {
    NotYet,
    Never,
    RhythmOrCode,
    RhythmOnly,
    /// Refused before any prompt.
    Barred,
}

/// Root, or someone who may become root.
pub struct Admin {
    name: String,
    is_root: bool,
    has_password: bool,
    /// sudo or doas never calls PAM's auth stage for them.
    skips_pam: bool,
    asked: Asked,
}

fn asked(machine: &Machine, account: &Account, groups: Groups) -> Asked {
    let found = match machine.store.outline(&account.name) {
        Ok(Some(own)) if !own.is_blank() => Ok(Some(own)),
        _ => machine.store.outline(&account.name_in(&machine.store)),
    };
    let found = found.as_ref().map(Option::as_ref);
    let has_other_factor = |record: &Record| {
        let has_codes = |person: &Person| person.codes.value.left(record.passwords.current()) > 0;
        record.people.values().any(has_codes)
            || Policy::from(&machine.config).can_step_up(record, None)
    };
    match standing(found, account.uid, groups, Stamp::now()) {
        Standing::Unasked(Unasked::Exempt | Unasked::ExemptGroup) => Asked::Never,
        Standing::Unasked(Unasked::NotEnrolled) | Standing::Invited => Asked::NotYet,
        Standing::Barred(_) => Asked::Barred,
        Standing::Asked if found.is_ok_and(|record| record.is_some_and(has_other_factor)) => {
            Asked::RhythmOrCode
        }
        Standing::Asked => Asked::RhythmOnly,
    }
}

/// Everyone who is root or may become root.
pub fn find(machine: &Machine, users: &Users, sudoers: &Sudoers) -> Vec<Admin> {
    // A user who is not in the shadow file has their password in a directory.
    let shadow = text_of("/etc/shadow");
    let entries = shadow.lines().filter_map(|line| line.split_once(':'));
    let locked = entries.filter(|(_, hash)| hash.starts_with(['!', '*']));
    let locked: HashSet<&str> = locked.map(|(name, _)| name).collect();
    let mut groups = users.grouping(&machine.config);

    let roots = users.roots().into_iter().map(|name| (name, true, false));
    let others = grants::administrators(sudoers, users).into_iter();
    let all = roots.chain(others.map(|(name, skips_pam)| (name, false, skips_pam)));
    let all: Vec<_> = all.map(|admin| (groups(&admin.0), admin)).collect();
    all.into_par_iter()
        .map(|(groups, (name, is_root, skips_pam))| Admin {
            has_password: !locked.contains(&*name),
            asked: match (users.account(&name), groups) {
                (Ok(account), Some(groups)) => asked(machine, &account, groups),
                _ => Asked::Barred,
            },
            name,
            is_root,
            skips_pam,
        })
        .collect()
}

/// Everything wrong with the ways to root. `in_use` says whether anyone has begun to enroll.
pub fn check(
    admins: &[Admin],
    sudoers: &Sudoers,
    sshd: Option<&Sshd>,
    in_use: bool,
) -> Vec<Finding> {
    let named = |select: &dyn Fn(&Admin) -> bool| {
        let names: Vec<&str> = admins
            .iter()
            .filter(|admin| select(admin))
            .map(|admin| &*admin.name)
            .collect();
        (!names.is_empty()).then(|| some_of(&names))
    };
    let mut findings = Vec::new();

    if let Some(names) =
        named(&|admin| admin.is_root && admin.has_password && admin.asked == Asked::NotYet)
    {
        findings.push(if in_use { Severity::Warning } else { Severity::Note }.finding(
            "root-password",
            format!("su and login give root for the password alone of: {names}."),
            "If administrators use sudo, lock it with `passwd -l root`, which also closes the rescue shell. \
             Otherwise keep that password offline, as the way back in.",
        ));
    }
    if let Some(names) = named(&|admin| {
        in_use && !admin.is_root && admin.has_password && admin.asked == Asked::NotYet
    }) {
        findings.push(Severity::Warning.finding(
            "unenrolled-admin",
            format!("These users can become root with their password alone: {names}."),
            "Run `kd-enroll invite USER`. Put accounts that must stay so in one of `exempt_groups`.",
        ));
    }
    if let Some(names) = named(&|admin| admin.has_password && admin.asked == Asked::Never) {
        findings.push(Severity::Note.finding(
            "exempt-admin",
            format!("These exempt users can become root with their password alone: {names}."),
            "Give them long random passwords, and end each exemption that is no longer needed.",
        ));
    }
    if let Some(names) = named(&|admin| {
        admin.skips_pam && matches!(admin.asked, Asked::RhythmOrCode | Asked::RhythmOnly)
    }) {
        findings.push(Severity::Warning.finding(
            "no-password-rule",
            format!("sudo or doas asks these enrolled users for nothing, so their rhythm is not checked there: {names}."),
            "Take NOPASSWD, !authenticate or exempt_group out of sudoers, or nopass out of doas.conf.",
        ));
    }
    if let Some(setting) = sudoers.asks_for_roots_password()
        && named(&|admin| in_use && admin.is_root && admin.asked == Asked::NotYet).is_some()
    {
        findings.push(Severity::Warning.finding(
            "sudo-root-password",
            format!("By {setting} in sudoers, sudo asks for root's password and not the user's. Root is not enrolled, so no rhythm is checked there."),
            format!("Take {setting} out of sudoers, or enroll root."),
        ));
    }

    let is_stuck = |admin: &Admin| {
        !admin.skips_pam && matches!(admin.asked, Asked::RhythmOnly | Asked::Barred)
    };
    let has_way_back = |admin: &Admin| admin.skips_pam || admin.has_password && !is_stuck(admin);
    let root_has_key = sshd.is_some_and(Sshd::admits_root)
        && !text_of("/root/.ssh/authorized_keys").trim().is_empty();
    if let Some(names) = named(&|admin| admin.has_password && is_stuck(admin))
        && !admins.iter().any(has_way_back)
        && !root_has_key
    {
        findings.push(Severity::Error.finding(
            "no-way-back",
            format!("No administrator has a way back in. These are refused, or have no recovery code: {names}."),
            "Before you close this shell, run `kd-enroll recovery USER` for one who is enrolled, or `kd-enroll invite USER`.",
        ));
    }
    findings
}
