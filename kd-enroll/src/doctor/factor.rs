//! Checks of a stack that steps up to the site's own factor, such as a security key.

use kd_core::config::StepUp;

use super::finding::{Finding, Severity};
use super::machine::text_of;
use super::pam::{self, Action, Code, Module, Role, Rule};
use super::visitor::{Visitor, accepted, paths_of};

const MARKER: &str = "auth optional pam_keystroke.so factor_follows";
const GATE: &str =
    "auth [authtok_disable_aging=1 conv_err=die default=ignore] pam_keystroke.so skip_factor";
/// Duo's own packages use the first, and Debian's the second.
const DUO_FILES: [&str; 2] = ["/etc/duo/pam_duo.conf", "/etc/security/pam_duo.conf"];

/// Everything wrong with the way that `auth` steps up.
pub fn check(auth: &[Rule], step_up: StepUp) -> Vec<Finding> {
    let modules = pam::modules(auth);
    let line = |role| {
        modules
            .iter()
            .position(|(_, module)| module.role() == Some(role))
    };
    let Some(main) = line(Role::Main) else {
        return Vec::new();
    };
    let marker = line(Role::Marker).map(|index| modules[index].0);
    let gate = line(Role::Gate).map(|index| modules[index].0);
    if step_up != StepUp::Stack {
        return Vec::from_iter(marker.or(gate).map(|rule| {
            Severity::Warning.finding(
                "factor-unused",
                format!("{} is for the site's own factor, but step_up is not \"stack\", so nobody steps up to it.", rule.place),
                "Set step_up = \"stack\", or take the factor_follows and skip_factor lines out.",
            )
        }));
    }

    let unproven = paths_of(Visitor::Unproven, auth);
    let stepped_up = || accepted(&unproven).filter(|path| path.seen.main_line == Some(true));
    if !unproven
        .iter()
        .any(|path| path.seen.main_line == Some(true))
    {
        return vec![Severity::Warning.finding(
            "factor-unmarked",
            "step_up is \"stack\", but no factor_follows line comes before pam_keystroke, so those who should step up are refused.",
            format!("Use a stack from site-factor.md, which starts with `{MARKER}`. Or set another step_up for this service."),
        )];
    }
    if stepped_up().any(|path| !path.seen.factor_passed) {
        return vec![Severity::Error.finding(
            "factor-missing",
            format!("After {}, someone whose rhythm did not pass can get in without another factor.", modules[main].0.place),
            format!("Make the lines that check the password a `substack`. Follow it with `{GATE}`, and then the factor as `required`."),
        )];
    }

    let mut findings = Vec::from_iter(
        modules[main..]
            .iter()
            .filter_map(|&(rule, module)| stands_aside(rule, module)),
    );
    if stepped_up().next().is_none() {
        let missing = modules
            .iter()
            .find(|(_, module)| module.role().is_none() && !module.file.exists());
        findings.push(Severity::Error.finding(
            "factor-broken",
            "Nobody who needs the site's own factor gets in.",
            missing.map_or("Recount the jumps around it.".into(), |(_, module)| {
                format!("Install {}.", module.file.display())
            }),
        ));
        return findings;
    }
    findings.extend(gate_fault(auth, gate));
    let guesser = paths_of(Visitor::Guesser, auth);
    if guesser
        .iter()
        .any(|path| path.seen.main_line.is_some() && path.seen.asked && !path.seen.factor_asked)
    {
        findings.push(Severity::Warning.finding(
            "factor-telltale",
            "The site's own factor is asked for only after a right password, which tells a guesser that it is right.",
            "Make the lines that check the password a `substack`, so that a wrong one does not end the stack.",
        ));
    }
    findings
}

/// Whether a confident rhythm skips the factor, and Ctrl-C ends the stack.
fn gate_fault(auth: &[Rule], gate: Option<&Rule>) -> Option<Finding> {
    let owner = paths_of(Visitor::Owner, auth);
    let skips = accepted(&owner).any(|path| path.seen.skipped && !path.seen.factor_passed);
    let (severity, problem) = match gate {
        None => (
            Severity::Warning,
            "There is no skip_factor line, so even a confident rhythm meets the site's own factor."
                .into(),
        ),
        Some(gate)
            if !accepted(&owner).any(|path| path.seen.skipped)
                && owner.iter().any(|path| path.seen.skipped) =>
        {
            (
                Severity::Error,
                format!(
                    "{}: this control word refuses those whose rhythm is confident.",
                    gate.place
                ),
            )
        }
        Some(gate) if !skips => (
            Severity::Warning,
            format!(
                "{} does not take a confident rhythm past the site's own factor.",
                gate.place
            ),
        ),
        Some(gate) if gate.control.on(Code::ConvErr) != Action::Die => (
            Severity::Warning,
            format!(
                "{}: this control word goes on to the site's own factor after Ctrl-C.",
                gate.place
            ),
        ),
        Some(_) => return None,
    };
    let fix = format!(
        "Put `{GATE}` right above the factor. The number is how many lines the factor has."
    );
    Some(severity.finding("factor-gate", problem, fix))
}

/// A factor that lets some people by, who then get in with no rhythm and no factor.
fn stands_aside(rule: &Rule, module: &Module) -> Option<Finding> {
    let (when, fix) = match module.name() {
        "pam_duo" => {
            let files = module
                .value("conf")
                .map_or(DUO_FILES.into(), |file| vec![file]);
            if files.iter().any(|file| duo_fails_closed(&text_of(file))) {
                return None;
            }
            (
                "while Duo cannot be reached",
                "Set `failmode = secure` in pam_duo.conf.".into(),
            )
        }
        // On the password's own line it means something else.
        "pam_unix" | "pam_extrausers" => return None,
        _ => {
            let option = ["nullok", "nouserok"]
                .into_iter()
                .find(|option| module.has(option))?;
            (
                "if the user has not set it up",
                format!("Take {option} off that line."),
            )
        }
    };
    Some(Severity::Error.finding(
        "factor-optional",
        format!(
            "{}: {} lets a login by {when}, even when the rhythm did not pass.",
            rule.place,
            module.name()
        ),
        fix,
    ))
}

fn duo_fails_closed(settings: &str) -> bool {
    let mut pairs = settings
        .lines()
        .filter_map(|line| line.split(';').next()?.split_once('='));
    pairs
        .rfind(|(key, _)| key.trim() == "failmode")
        .is_some_and(|(_, mode)| mode.trim() == "secure")
}
