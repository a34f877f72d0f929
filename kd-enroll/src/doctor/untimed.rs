//! Stacks in which the password that is timed need not be the one that lets the user in.

use super::finding::{Finding, Severity};
use super::pam::{self, Module, Rule};
use super::visitor::{Visitor, accepted, paths_of};

const EFFECT: &str = "Only the code word's rhythm guards such a login";

/// Each line after ours that leaves the password untimed.
pub fn check(auth: &[Rule]) -> Vec<Finding> {
    let later = pam::modules(auth)
        .into_iter()
        .skip_while(|(_, module)| !module.is_ours());
    let later: Vec<_> = later.collect();
    let paths = paths_of(Visitor::Stranger, auth);
    let stands_in = |module: &Module| {
        accepted(&paths).any(|path| {
            path.seen.factor_passed && path.seen.other_proof.as_deref() == Some(module.name())
        })
    };
    // Once one proof has stood in for the password, any after it only add to it.
    let proof = later.iter().find(|(_, module)| stands_in(module));
    let proof = proof.map(|(rule, module)| later_proof(rule, module));
    let own = later.iter().filter_map(|(rule, module)| {
        own_prompt(rule, module).or_else(|| appended_code(rule, module))
    });
    own.chain(proof).collect()
}

fn own_prompt(rule: &Rule, module: &Module) -> Option<Finding> {
    let never_asks = module.has("use_first_pass") || module.has("force_first_pass");
    let retries = module.value("retry").is_some_and(|count| count != "0");
    let (severity, fix) = match module.name() {
        "pam_krb5" | "pam_ldap" if !never_asks => (
            Severity::Warning,
            "Give it use_first_pass, in place of any try_first_pass, and keep pam_unix above it.",
        ),
        "pam_sss" if retries || module.has("prompt_always") => (
            Severity::Warning,
            "Take retry= and prompt_always off that line.",
        ),
        "pam_systemd_home" => (
            Severity::Note,
            "It has no option against that. This concerns only the users that `homectl list` shows.",
        ),
        _ => return None,
    };
    Some(severity.finding(
        "prompts-again",
        format!(
            "{}: {} asks by itself after a wrong password, and that answer is not timed. {EFFECT}.",
            rule.place,
            module.name()
        ),
        fix,
    ))
}

/// pam_sss has an option of the same name, which only hands the password on.
fn appended_code(rule: &Rule, module: &Module) -> Option<Finding> {
    let appends = match module.name() {
        "pam_sss" => false,
        "pam_oath" => module.has("use_first_pass") || module.has("try_first_pass"),
        _ => module.has("forward_pass"),
    };
    appends.then(|| {
        Severity::Warning.finding(
            "appended-code",
            format!(
                "{}: {} takes a one-time code at the end of the password, which then differs at every login and is never learned. {EFFECT}.",
                rule.place,
                module.name()
            ),
            "Take forward_pass and any first_pass option off that line, so that it asks for the code by itself. See site-factor.md.",
        )
    })
}

fn later_proof(rule: &Rule, module: &Module) -> Finding {
    Severity::Note.finding(
        "later-proof",
        format!(
            "{}: {} can stand in for the password, but enrolled users reach it only after typing, and what they type as the password is not checked. {EFFECT}.",
            rule.place,
            module.name()
        ),
        "To let it stand in for the typing too, move it above pam_keystroke. To ask for it only when the rhythm is unsure, see site-factor.md.",
    )
}
