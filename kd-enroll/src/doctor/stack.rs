//! Checks of one service's stacks, made by walking them as the owner, an impostor and a stranger.

use std::collections::BTreeSet;

use super::finding::{Finding, Severity};
use super::pam::{self, Action, Code, Path, Rule, Target};
use super::visitor::{Seen, Visitor, accepted, always_fails, paths_of};

const AUTH_CONTROL: &str = "[success=ignore ignore=ignore conv_err=die default=bad]";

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
            module.role().is_none()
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
            .filter(|path| path.seen.asked && !path.seen.skipped && path.result() != Code::Success);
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
