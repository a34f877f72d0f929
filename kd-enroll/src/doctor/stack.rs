//! Checks of one service's stacks, made by walking them as the owner, an impostor and a stranger.

use std::collections::BTreeSet;

use super::finding::{Finding, Severity};
use super::pam::{self, Action, Code, Module, Path, Rule, Target};

const AUTH_CONTROL: &str = "[success=ignore ignore=ignore conv_err=die default=bad]";

/// Modules that check a password against a directory server.
pub const DIRECTORIES: [&str; 4] = ["pam_sss", "pam_ldap", "pam_krb5", "pam_winbind"];
const LOCAL_PASSWORDS: [&str; 4] = [
    "pam_unix",
    "pam_systemd_home",
    "pam_extrausers",
    "pam_userdb",
];
/// Modules that ask who the user is or where they are, and for no proof.
const CONDITIONS: [&str; 9] = [
    "pam_succeed_if",
    "pam_localuser",
    "pam_usertype",
    "pam_listfile",
    "pam_access",
    "pam_shells",
    "pam_securetty",
    "pam_sepermit",
    "pam_wheel",
];

/// Who is at the prompt.
#[derive(Clone, Copy, PartialEq)]
enum Visitor {
    /// Has the password, and pam_keystroke has no objection.
    Owner,
    /// Has the password, and pam_keystroke refuses.
    Impostor,
    /// Has a wrong password, and pam_keystroke has no objection.
    Stranger,
}

/// What has happened on a path through the auth stack.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Seen {
    /// Some module has asked for the password, so `use_first_pass` can work.
    asked: bool,
    /// pam_keystroke has replaced the password with junk.
    junked: bool,
    /// The password was checked before pam_keystroke ran.
    checked_first: bool,
    /// The module that accepted some other proof, such as a fingerprint.
    other_proof: Option<String>,
}

/// Whether `module` fails for every caller but root, who is never asked for a password.
fn always_fails(module: &Module) -> bool {
    match module.name() {
        "pam_deny" | "pam_rootok" => true,
        "pam_succeed_if" => {
            module.has("use_uid") && module.args.windows(3).any(|test| test == ["uid", "=", "0"])
        }
        _ => false,
    }
}

/// The results that `module` may give `visitor`, who is not root.
fn answers(visitor: Visitor, module: &Module, seen: &Seen) -> Vec<(Code, Seen)> {
    let mut after = seen.clone();
    let name = module.name();
    let checks_password = (LOCAL_PASSWORDS.contains(&name) || DIRECTORIES.contains(&name))
        && !module.args.iter().any(|arg| arg.ends_with("_cert_auth"));
    let codes: &[Code] = match name {
        // Whether our own file is there is a finding of its own.
        _ if module.is_ours() => {
            after.checked_first |= seen.asked;
            after.junked = visitor == Visitor::Impostor;
            if after.junked {
                &[Code::AuthErr]
            } else {
                &[Code::Ignore]
            }
        }
        _ if !module.file.exists() => &[Code::ModuleUnknown],
        _ if checks_password => {
            after.asked |= !module.has("use_first_pass");
            let right = after.asked && !seen.junked && visitor != Visitor::Stranger;
            // Even the right password fails in a module that does not know this user.
            if right {
                &[Code::Success, Code::AuthErr]
            } else {
                &[Code::AuthErr]
            }
        }
        _ if always_fails(module) => &[Code::AuthErr],
        "pam_faillock" if module.has("authfail") => &[Code::Ignore],
        "pam_permit" | "pam_faillock" | "pam_cap" | "pam_gnome_keyring" => &[Code::Success],
        "pam_env" | "pam_faildelay" | "pam_nologin" | "pam_group" | "pam_warn" => &[Code::Ignore],
        "pam_wheel" if !module.has("trust") => &[Code::Ignore, Code::AuthErr],
        _ if CONDITIONS.contains(&name) => &[Code::Success, Code::AuthErr],
        _ => {
            after.other_proof = Some(name.into());
            let without = [Code::AuthErr, Code::Ignore].map(|code| (code, seen.clone()));
            // A module such as pam_u2f with `nouserok` may also stand aside.
            return [(Code::Success, after)]
                .into_iter()
                .chain(without)
                .collect();
        }
    };
    codes.iter().map(|&code| (code, after.clone())).collect()
}

fn paths_of(visitor: Visitor, auth: &[Rule]) -> BTreeSet<Path<Seen>> {
    pam::paths(auth, |module, seen| answers(visitor, module, seen))
}

fn accepted<S>(paths: &BTreeSet<Path<S>>) -> impl Iterator<Item = &Path<S>> {
    paths.iter().filter(|path| path.result() == Code::Success)
}

fn our_rules(stack: &[Rule]) -> Vec<&Rule> {
    let ours = pam::modules(stack)
        .into_iter()
        .filter(|(_, module)| module.is_ours());
    ours.map(|(rule, _)| rule).collect()
}

/// Everything wrong with a guarded service's stacks.
pub fn check(auth: &[Rule], account: &[Rule]) -> Vec<Finding> {
    let mut findings = [broken_lines(auth), broken_lines(account)].concat();
    let ours = our_rules(auth);
    let Some(first) = ours.first() else {
        findings.push(Severity::Error.finding(
            "not-in-stack",
            "pam_keystroke is not in the auth stack, so the password alone is enough.",
            format!(
                "Run install.sh or `pam-auth-update --enable keystroke`. In a file kept by hand, add \
                 `auth {AUTH_CONTROL} pam_keystroke.so` before the first line that checks a password or jumps."
            ),
        ));
        return findings;
    };
    findings.extend(ours.iter().filter_map(|rule| control_word(rule)));
    let stack_is_readable = findings
        .iter()
        .all(|finding| finding.check != "broken-line");
    if stack_is_readable {
        findings.extend(ways_through(auth, &first.place));
        findings.extend(account_hook(account));
    }
    findings
}

/// Whether the right password can pass `auth`.
pub fn takes_a_password(auth: &[Rule]) -> bool {
    accepted(&paths_of(Visitor::Owner, auth)).next().is_some()
}

fn broken_lines(stack: &[Rule]) -> Vec<Finding> {
    let of_rule = |rule: &Rule| match &rule.target {
        Target::Module(_) => Vec::new(),
        Target::Substack(rules) => broken_lines(rules),
        Target::Broken(cause) => vec![Severity::Error.finding(
            "broken-line",
            format!("{}: {cause}, so libpam refuses everyone.", rule.place),
            "Correct that line. Its form is in pam.conf(5).",
        )],
    };
    stack.iter().flat_map(of_rule).collect()
}

fn control_word(rule: &Rule) -> Option<Finding> {
    let on = |code| rule.control.on(code);
    let (severity, effect) = match (on(Code::Ignore), on(Code::AuthErr), on(Code::ConvErr)) {
        (Action::Ignore, Action::Bad, Action::Die) => return None,
        (Action::Ignore, Action::Bad, _) => (Severity::Warning, "prompts again after Ctrl-C"),
        (Action::Ignore, Action::Die, _) => (
            Severity::Warning,
            "refuses a wrong rhythm sooner than a wrong password, which tells an impostor that the password is right",
        ),
        (Action::Ignore, _, _) => (Severity::Error, "does not count a refusal as a failure"),
        _ => (Severity::Error, "takes \"no objection\" for a decision"),
    };
    Some(severity.finding(
        "control-word",
        format!("{}: this control word {effect}.", rule.place),
        format!("Change it to {AUTH_CONTROL}."),
    ))
}

fn ways_through(auth: &[Rule], our_place: &str) -> Vec<Finding> {
    let [owner, impostor, stranger] =
        [Visitor::Owner, Visitor::Impostor, Visitor::Stranger].map(|who| paths_of(who, auth));
    let mut findings = Vec::new();

    for path in accepted(&impostor) {
        let place = path.shortcut.as_deref().filter(|_| path.ours_ran == 0);
        let fix = format!(
            "If that is not intended, move {our_place} above it. To exempt people, use exempt_groups."
        );
        findings.extend(match (place, &path.seen.other_proof) {
            (Some(place), None) => Some(Severity::Error.finding(
                "bypass",
                format!("{place} lets a login succeed without reaching pam_keystroke."),
                fix,
            )),
            (Some(place), Some(proof)) => Some(Severity::Note.finding(
                "other-factor",
                format!("{place}: {proof} can stand in for the rhythm."),
                fix,
            )),
            (None, _) => None,
        });
    }
    if accepted(&stranger).any(|path| path.ours_ran > 0 && path.seen.other_proof.is_none()) {
        findings.push(Severity::Error.finding(
            "no-password-check",
            format!("After {our_place} a login can succeed with a wrong password."),
            "pam_keystroke checks no password. Follow it with pam_unix or pam_sss and then pam_deny, and recount the jumps.",
        ));
    }
    if accepted(&owner).next().is_none() {
        let missing = pam::modules(auth).into_iter().find(|(rule, module)| {
            !module.is_ours()
                && !module.file.exists()
                && rule.control.on(Code::ModuleUnknown) != Action::Ignore
        });
        findings.push(Severity::Error.finding(
            "nobody-gets-in",
            format!("The stack around {our_place} refuses even the right password."),
            match missing {
                Some((rule, module)) => format!("Install {}, or remove {}.", module.file.display(), rule.place),
                None => "Recount the jumps, and take use_first_pass off the first line that checks a password.".into(),
            },
        ));
    }
    if owner.iter().any(|path| path.ours_ran > 1) {
        findings.push(Severity::Error.finding(
            "twice",
            format!(
                "pam_keystroke runs again after {our_place}, so users are asked and counted twice."
            ),
            "Keep only the first of its auth lines.",
        ));
    } else if findings.is_empty() && accepted(&owner).any(|path| path.seen.checked_first) {
        findings.push(Severity::Error.finding(
            "order",
            format!("{our_place} comes after the password check, so the password that it times is not the one checked."),
            "Move it above the first line that checks a password, and recount any jump over it.",
        ));
    }
    // Only when nothing else is wrong do the two results mean anything.
    let results = |paths: &BTreeSet<Path<Seen>>| -> BTreeSet<Code> {
        let refused = paths
            .iter()
            .filter(|path| path.seen.asked && path.result() != Code::Success);
        refused.map(Path::result).collect()
    };
    let (wrong_password, wrong_rhythm) = (results(&stranger), results(&impostor));
    if findings.is_empty() && !wrong_rhythm.is_empty() && !wrong_password.is_subset(&wrong_rhythm) {
        findings.push(Severity::Warning.finding(
            "telltale-result",
            format!("After {our_place} a wrong password and a wrong rhythm end in different errors, which tells an impostor that the password is right."),
            "Let every failure reach pam_deny: for example, make `[default=die] pam_faillock.so authfail` `required`, with `requisite pam_deny.so` after it.",
        ));
    }
    findings
}

fn account_hook(account: &[Rule]) -> Option<Finding> {
    let paths = pam::paths(account, |module, ()| match module {
        _ if module.is_ours() => vec![(Code::Ignore, ())],
        _ if always_fails(module) => vec![(Code::AuthErr, ())],
        _ => vec![(Code::Success, ()), (Code::AuthErr, ())],
    });
    let missed = accepted(&paths).find(|path| path.ours_ran == 0)?;
    let cause = match &missed.shortcut {
        Some(place) if !our_rules(account).is_empty() => {
            format!("{place} skips pam_keystroke's account line")
        }
        _ => "pam_keystroke is not in the account stack".into(),
    };
    Some(Severity::Error.finding(
        "account-hook",
        format!("{cause}, so it never hears that a login succeeded, and learns nothing."),
        "Put `account optional pam_keystroke.so` where every accepted login reaches it: above any `sufficient` line.",
    ))
}

#[cfg(test)]
mod tests;
