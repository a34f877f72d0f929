//! The ways to root: none should take a password alone, and one should be left when a rhythm fails.

use kd_core::account::Account;
use kd_core::decide::{Policy, Standing, Unasked, standing};
use kd_core::ledger::Ledger;
use kd_core::record::{Person, Record};
use kd_core::time::Stamp;

use super::finding::{Finding, Severity, some_of};
use super::grants;
use super::machine::{Machine, text_of};
use super::sshd::Sshd;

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
struct Admin {
    name: String,
    is_root: bool,
    has_password: bool,
    /// sudo or doas never calls PAM's auth stage for them.
    skips_pam: bool,
    asked: Asked,
}

fn asked(machine: &Machine, user: &str) -> Asked {
    let (Ok(account), now) = (Account::resolve(user), Stamp::now()) else {
        return Asked::Barred;
    };
    let found = machine.store.outline(&account.name_in(&machine.store));
    let found = found.as_ref().map(Option::as_ref);
    let has_other_factor = |record: &Record| {
        let has_codes = |person: &Person| person.codes.value.left(record.passwords.current()) > 0;
        record.people.values().any(has_codes)
            || Policy::from(&machine.config).can_step_up(record, None)
    };
    match standing(
        found,
        account.uid,
        account.groups(&machine.config, drop),
        now,
    ) {
        Standing::Unasked(Unasked::Exempt | Unasked::ExemptGroup) => Asked::Never,
        Standing::Unasked(Unasked::NotEnrolled) | Standing::Invited => Asked::NotYet,
        Standing::Barred(_) => Asked::Barred,
        Standing::Asked if found.is_ok_and(|record| record.is_some_and(has_other_factor)) => {
            Asked::RhythmOrCode
        }
        Standing::Asked => Asked::RhythmOnly,
    }
}

fn admins(machine: &Machine) -> Vec<Admin> {
    let (passwd, shadow) = (text_of("/etc/passwd"), text_of("/etc/shadow"));
    // A user who is not in the shadow file has their password in a directory.
    let has_password = |user: &str| {
        let mut entries = shadow.lines().filter_map(|line| line.split_once(':'));
        !entries.any(|(name, hash)| name == user && hash.starts_with(['!', '*']))
    };
    let admin = |name: String, is_root, skips_pam| Admin {
        has_password: has_password(&name),
        asked: asked(machine, &name),
        name,
        is_root,
        skips_pam,
    };
    let roots = passwd
        .lines()
        .filter(|line| line.split(':').nth(2) == Some("0"));
    let roots = roots.filter_map(|line| line.split(':').next());
    let others = grants::administrators().into_iter();
    roots
        .map(|name| admin(name.into(), true, false))
        .chain(others.map(|(name, skips_pam)| admin(name, false, skips_pam)))
        .collect()
}

/// Everything wrong with the ways to root. `in_use` says whether anyone has begun to enroll.
pub fn check(machine: &Machine, sshd: Option<&Sshd>, in_use: bool) -> Vec<Finding> {
    let admins = admins(machine);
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
            "Take NOPASSWD out of their sudoers rule, or nopass out of doas.conf.",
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
