//! Limits on failed logins that would trip before ours. A refused rhythm counts there as a wrong
//! password, and once they have locked an account even a recovery code fails.

use kd_core::config::Mode;
use kd_core::decide::ROUNDS_PER_CALL;
use kd_core::running::BUDGET;

use super::finding::{Finding, Severity};
use super::machine::{Service, text_of};
use super::pam::{self, Module};
use super::visitor::DIRECTORIES;

const FAILLOCK_FILE: &str = "/etc/security/faillock.conf";
/// From faillock.conf(5).
const FAILLOCK_DENY: usize = 3;
/// The calls that an owner may need: a whole budget of rounds, and two mistyped passwords.
const TRIES: usize = BUDGET.div_ceil(ROUNDS_PER_CALL) + 2;
/// Leaves room for a few mistyped passwords too.
const SUGGESTED: usize = 2 * TRIES;

/// The limits in a service's auth stack that are too low, or cannot be seen from here.
pub fn check(service: &Service) -> Vec<Finding> {
    if service.our_line().is_none() {
        return Vec::new();
    }
    let severity = match service.config.mode {
        Mode::Enforce => Severity::Warning,
        Mode::Audit => Severity::Note,
    };
    let finding = |(rule, module): (&pam::Rule, &Module)| {
        let name = module.name();
        if DIRECTORIES.contains(&name) {
            return Some(Severity::Note.finding(
                "directory-limit",
                format!("{name} reports each refused rhythm to the directory as a wrong password, and its limit cannot be read from here."),
                format!("Check that the directory locks accounts only after {SUGGESTED} failures or more."),
            ));
        }
        let (deny, place) =
            deny(module, &rule.place).filter(|(deny, _)| (1..=TRIES).contains(deny))?;
        Some(severity.finding(
            "failure-limit",
            format!("{name} locks an account at {deny} failures, within pam_keystroke's {TRIES} tries, and a recovery code does not open that lock."),
            format!("Set deny={SUGGESTED} in {place}."),
        ))
    };
    pam::modules(&service.auth)
        .into_iter()
        .filter_map(finding)
        .collect()
}

/// The number of failures at which `module` locks, and where to change it.
fn deny(module: &Module, place: &str) -> Option<(usize, String)> {
    match (module.name(), module.value("deny")) {
        ("pam_faillock" | "pam_tally2", Some(deny)) => Some((deny.parse().ok()?, place.into())),
        ("pam_faillock", None) => {
            let file = module.value("conf").unwrap_or(FAILLOCK_FILE);
            let text = text_of(file);
            let set = text.lines().rev().find_map(|line| {
                let value = line.split('#').next()?.trim().strip_prefix("deny")?;
                value.trim_start_matches([' ', '\t', '=']).parse().ok()
            });
            Some((set.unwrap_or(FAILLOCK_DENY), file.into()))
        }
        _ => None,
    }
}
