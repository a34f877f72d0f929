//! Checks of the disk that the store is on.

use std::path::Path;

use kd_core::ledger::{Files, Ledger, files};
use nix::sys::statvfs::{FsFlags, statvfs};

use super::finding::{Finding, Severity, some_of};
use super::machine::text_of;

/// Room for a large template.
const LEAST_BYTES: u128 = 256 * 1024;

/// Whether the store is there, and can be written to.
pub fn check(store: &Files) -> Vec<Finding> {
    let found = [absent(store), unwritable(store.folder()), waiting(store)];
    found.into_iter().flatten().collect()
}

fn absent(store: &Files) -> Option<Finding> {
    let folder = store.folder();
    let lists = |table| {
        let text = text_of(table);
        let lines = text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        let mut points = lines.filter_map(|line| line.split_whitespace().nth(1));
        points.any(|point| Path::new(point) == folder)
    };
    let is_empty = || store.users().is_ok_and(|users| users.is_empty());
    let (state, fix) = if lists("/etc/fstab") && !lists("/proc/self/mounts") {
        ("is in /etc/fstab but is not mounted", "Mount it.")
    } else if !folder.join(files::MARKER).exists() && is_empty() {
        (
            "is missing, or is an empty mount point",
            "Mount its volume, or restore it. If it is meant to be new, enrolling the first user makes it.",
        )
    } else {
        return None;
    };
    Some(Severity::Error.finding(
        "store-missing",
        format!(
            "The store {} {state}, so users who enrolled there get in with the password alone.",
            folder.display()
        ),
        fix,
    ))
}

fn unwritable(folder: &Path) -> Option<Finding> {
    let disk = statvfs(folder).ok()?;
    let free = u128::from(disk.blocks_free()) * u128::from(disk.fragment_size());
    // Some file systems count neither, and give 0 for both.
    let is_full =
        disk.blocks() > 0 && free < LEAST_BYTES || disk.files() > 0 && disk.files_free() == 0;
    let (check, state, fix) = if disk.flags().contains(FsFlags::ST_RDONLY) {
        (
            "store-read-only",
            "read-only. Logins are counted in /run, which a restart empties",
            "Mount it read-write. If it turned read-only by itself, `dmesg` says why.",
        )
    } else if is_full {
        (
            "store-full",
            "full. Logins are counted in a small reserve and in /run",
            "Free some space on it.",
        )
    } else {
        return None;
    };
    Some(Severity::Warning.finding(
        check,
        format!(
            "The disk of {} is {state}, and one that cannot be counted is refused.",
            folder.display()
        ),
        fix,
    ))
}

fn waiting(store: &Files) -> Option<Finding> {
    let users = store.waiting();
    (!users.is_empty()).then(|| {
        Severity::Warning.finding(
            "changes-waiting",
            format!("Changes for these users could not be written to the store, and wait in its reserve or in /run: {}.", some_of(&users)),
            "Make the store writable. Then, before any restart, have an enrolled user log in, which brings them all back.",
        )
    })
}
