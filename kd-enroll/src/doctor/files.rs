//! Checks of the module's file, and of who can change the files that decide a login.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::finding::{Finding, Severity, some_of};
use super::machine::Machine;

/// The files that the stacks name as pam_keystroke or, if none does, where it would be.
pub fn module_files(machine: &Machine) -> BTreeSet<PathBuf> {
    let named = machine
        .services
        .iter()
        .filter_map(|service| service.our_line());
    let mut files: BTreeSet<PathBuf> = named.map(|module| module.file.clone()).collect();
    if files.is_empty() {
        files.insert(machine.pam.module_dir.join("pam_keystroke.so"));
    }
    files
}

/// Everything wrong with the files.
pub fn check(machine: &Machine) -> Vec<Finding> {
    let modules = module_files(machine);
    let mut findings: Vec<Finding> = modules.iter().filter_map(|file| loading(file)).collect();

    let mut decisive = modules;
    for folder in &machine.pam.stack_dirs {
        decisive.extend(with_contents(folder));
    }
    decisive.insert(machine.pam.module_dir.clone());
    findings.extend(permissions(decisive, 0o022, "change", "go-w"));
    findings.extend(permissions(
        with_contents(machine.store.folder()),
        0o077,
        "reach",
        "go=",
    ));
    findings
}

/// Loads the module in another process, which a damaged file may crash.
fn loading(file: &Path) -> Option<Finding> {
    let load = |program| {
        Command::new(program)
            .args(["doctor", "--load"])
            .arg(file)
            .output()
    };
    let cause = match env::current_exe().and_then(load) {
        Ok(output) if output.status.success() => return None,
        Ok(output) if output.stderr.is_empty() => {
            format!("{} ends in {}", file.display(), output.status)
        }
        Ok(output) => String::from_utf8_lossy(&output.stderr)
            .trim()
            .trim_start_matches("kd-enroll: ")
            .into(),
        Err(error) => error.to_string(),
    };
    Some(Severity::Error.finding(
        "module",
        format!(
            "The module does not load, so every stack that names it refuses everyone: {cause}."
        ),
        "Before you close this shell, reinstall it, or run `install.sh --uninstall`.",
    ))
}

fn with_contents(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .chain([folder.into()])
        .collect()
}

/// Finds the files that are not root's, or have any of the `forbidden` mode bits.
fn permissions(
    files: BTreeSet<PathBuf>,
    forbidden: u32,
    verb: &str,
    mode: &str,
) -> Option<Finding> {
    let is_open = |file: &&PathBuf| {
        fs::metadata(file).is_ok_and(|stat| stat.uid() != 0 || stat.mode() & forbidden != 0)
    };
    let open: Vec<String> = files
        .iter()
        .filter(is_open)
        .map(|file| file.display().to_string())
        .collect();
    (!open.is_empty()).then(|| {
        Severity::Error.finding(
            "permissions",
            format!("Users other than root can {verb} {}.", some_of(&open)),
            format!("Run `chown root` and `chmod {mode}` on each."),
        )
    })
}
