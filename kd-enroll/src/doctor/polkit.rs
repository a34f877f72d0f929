//! From version 127, polkit checks passwords in a systemd service that sees every disk as read-only.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use kd_core::ledger::files::SPILL;

use super::finding::{Finding, Severity};
use super::machine::{Machine, text_of};

const UNIT: &str = "polkit-agent-helper@.service";
/// In order of precedence.
const UNIT_DIRS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

/// Whether that service can count a login.
pub fn check(machine: &Machine) -> Option<Finding> {
    let service = machine.service("polkit-1")?;
    service.our_line().filter(|_| service.is_guarded())?;
    let writable = writable_paths(&unit_text()?)?;
    let needed = [machine.store.folder(), Path::new(SPILL)];
    let is_writable = |folder: &&Path| writable.iter().any(|path| folder.starts_with(path));
    let closed = needed.iter().find(|folder| !is_writable(folder))?;
    Some(Severity::Error.finding(
        "polkit-sandbox",
        format!(
            "polkit's helper cannot write to {}, and a login that cannot be counted is refused.",
            closed.display()
        ),
        format!(
            "Put `[Service]` and `ReadWritePaths=-{} -{SPILL}` in {}/{UNIT}.d/pam_keystroke.conf, then run `systemctl daemon-reload`.",
            needed[0].display(),
            UNIT_DIRS[0]
        ),
    ))
}

/// The unit and then its drop-ins, in the order in which systemd applies them.
fn unit_text() -> Option<String> {
    let mut units = UNIT_DIRS.iter().map(|dir| Path::new(dir).join(UNIT));
    let unit = units.find(|unit| unit.exists())?;
    let folders = UNIT_DIRS.iter().rev().map(|dir| format!("{dir}/{UNIT}.d"));
    let entries = folders.flat_map(fs::read_dir).flatten().flatten();
    let mut drop_ins: BTreeMap<_, _> = entries
        .map(|entry| (entry.file_name(), entry.path()))
        .collect();
    drop_ins.retain(|_, file| {
        file.extension()
            .is_some_and(|extension| extension == "conf")
    });
    let files = [unit].into_iter().chain(drop_ins.into_values());
    Some(files.map(|file| text_of(file) + "\n").collect())
}

/// The only paths that the unit may write to, or `None` if it is not held to any.
fn writable_paths(unit: &str) -> Option<Vec<PathBuf>> {
    let (mut is_strict, mut paths) = (false, Vec::new());
    for line in unit.replace("\\\n", " ").lines() {
        let (key, value) = line.split_once('=').unwrap_or_default();
        match (key.trim(), value.trim()) {
            ("ProtectSystem", value) => is_strict = value == "strict",
            ("ReadWritePaths", "") => paths.clear(),
            ("ReadWritePaths", list) => {
                let bare =
                    |path: &str| path.trim_matches('"').trim_start_matches(['-', '+']).into();
                paths.extend(list.split_whitespace().map(bare));
            }
            _ => {}
        }
    }
    is_strict.then_some(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_lines_add_to_reset_or_lift_the_sandbox() {
        let shipped = include_str!("../../../packaging/systemd/polkit-helper.conf");
        let paths = |more| writable_paths(&format!("ProtectSystem=strict\n{shipped}{more}"));
        let ours = ["/var/lib/pam_keystroke", SPILL].map(PathBuf::from);
        assert_eq!(paths("# ReadWritePaths="), Some(ours.into()));
        assert_eq!(
            paths("ReadWritePaths=\nReadWritePaths = /srv"),
            Some(vec!["/srv".into()])
        );
        assert_eq!(paths("ProtectSystem=full"), None);
    }
}
