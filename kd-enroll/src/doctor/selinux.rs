//! Under SELinux, logins reach the store only with our policy loaded and the files labelled.

use std::ffi::CString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use kd_core::config::DEFAULT_PATH as CONFIGURATION;
use kd_core::ledger::files::{DEFAULT_PATH, SPILL};

use super::finding::{Finding, Severity};

const STORE_TYPE: &str = "pam_keystroke_store_t";
const FEED_TYPE: &str = "pam_keystroke_feed_t";

/// Whether the policy is loaded, and `store` and the configuration are labelled for it.
pub fn check(store: &Path) -> Vec<Finding> {
    let (severity, when) = match fs::read("/sys/fs/selinux/enforce").as_deref() {
        Ok(b"0") => (Severity::Warning, "Once SELinux is enforcing, sshd"),
        Ok(_) => (Severity::Error, "So sshd"),
        Err(_) => return Vec::new(),
    };
    // The kernel refuses a context whose type it does not know.
    let context = format!("system_u:object_r:{STORE_TYPE}:s0");
    if fs::write("/sys/fs/selinux/context", context).is_err() {
        return vec![severity.finding(
            "selinux-policy",
            format!("pam_keystroke's SELinux policy is not loaded. {when} and login cannot use the store, and refuse enrolled users."),
            "Run install.sh again, or reinstall the package.",
        )];
    }

    let restore = |path: &Path| format!("restorecon -RF {}", path.display());
    let mut wrong = Vec::new();
    for folder in [store, Path::new(SPILL)] {
        let fix = match [DEFAULT_PATH, SPILL].map(Path::new).contains(&folder) {
            true => restore(folder),
            false => format!(
                "semanage fcontext -a -e {DEFAULT_PATH} {} && {}",
                folder.display(),
                restore(folder)
            ),
        };
        wrong.extend(first_mislabelled(folder).map(|(path, found)| (path, found, fix)));
    }
    // A file that was moved there keeps the label of the place that it came from.
    let file = Path::new(CONFIGURATION);
    let found = type_of(file).filter(|it| Some(it) != file.parent().and_then(type_of).as_ref());
    wrong.extend(found.map(|found| (file.into(), found, restore(file))));

    let finding = |(path, found, fix): (PathBuf, String, String)| {
        let path = path.display();
        severity.finding(
            "selinux-label",
            format!("{path} has the wrong SELinux type, {found}. {when} and login cannot read it."),
            format!("Run `{fix}`."),
        )
    };
    wrong.into_iter().map(finding).collect()
}

/// Something at or under `path` that has none of the store's types, with its own.
fn first_mislabelled(path: &Path) -> Option<(PathBuf, String)> {
    match type_of(path)? {
        found if ![STORE_TYPE, FEED_TYPE].contains(&&*found) => Some((path.into(), found)),
        _ => (fs::read_dir(path).ok()?.flatten())
            .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
            .find_map(|entry| first_mislabelled(&entry.path())),
    }
}

/// The third part of a file's context. `None` if there is no such file.
fn type_of(path: &Path) -> Option<String> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    let (name, mut context) = (c"security.selinux", [0_u8; 4096]);
    // SAFETY: both strings end in a NUL, and no more is written than the length that is given.
    let length = unsafe {
        let buffer = context.as_mut_ptr().cast();
        libc::getxattr(path.as_ptr(), name.as_ptr(), buffer, context.len())
    };
    let context = String::from_utf8_lossy(context.get(..length.try_into().ok()?)?);
    Some(context.trim_end_matches('\0').split(':').nth(2)?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_policy_labels_the_folders_that_the_code_uses() {
        let policy = include_str!("../../../packaging/selinux/pam_keystroke.cil");
        for name in [STORE_TYPE, FEED_TYPE] {
            assert!(policy.contains(&format!("(type {name})")));
        }
        for folder in [DEFAULT_PATH, SPILL] {
            assert!(policy.contains(&format!("(filecon \"{folder}(/.*)?\" any")));
        }
    }
}
