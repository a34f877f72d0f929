//! Checks of the configuration.

use kd_core::config::{Config, nearest};
use nix::unistd::Group;

use super::finding::{Finding, Severity};
use super::machine::text_of;

/// The faults of `config`, except those already `reported` for the file as a whole.
pub fn check(config: &Config, reported: &[String]) -> Vec<Finding> {
    let fix = match &config.last_good {
        Some(copy) => format!(
            "Correct the file, or copy {} over it. No change to it counts until then.",
            copy.display()
        ),
        None => "Correct the file or the module's argument.".into(),
    };
    let faults = config
        .problems
        .iter()
        .filter(|problem| !reported.contains(problem));
    let faults = faults.map(|problem| {
        Severity::Error.finding(
            "configuration",
            format!("Configuration: {problem}."),
            format!("{fix} The file must be root's, with mode 0644. See pam_keystroke.toml(5)."),
        )
    });
    let groups = config.groups_named.iter();
    let unknown = groups.filter(|group| !matches!(Group::from_name(group), Ok(Some(_))));
    faults
        .chain(unknown.map(|group| unknown_group(group)))
        .collect()
}

fn unknown_group(group: &str) -> Finding {
    let local = text_of("/etc/group");
    let names = local.lines().filter_map(|line| line.split(':').next());
    let hint =
        nearest(group, names).map_or(String::new(), |near| format!("It is probably {near:?}. "));
    Severity::Error.finding(
        "unknown-group",
        format!("The configuration names the group {group:?}, which does not resolve."),
        format!("{hint}Correct its spelling, create it, or check that the directory answers `getent group`."),
    )
}
