//! Each user's recent verdicts, with the scores and reasons that syslog must not have.

use std::fs;
use std::io::{self, ErrorKind, Write};

use super::{Files, file_name};
use crate::history::Entry;
use crate::ledger::LedgerError;

/// A current and a previous file each for the verdicts that took the password or a code, and for
/// those that anyone can cause. So a stranger's flood pushes out only itself.
const FILES: [&str; 4] = ["history", "history-old", "strangers", "strangers-old"];

/// At this size a current file becomes the previous one: about 600 entries.
const ROTATE_BYTES: u64 = 128 * 1024;

impl Files {
    pub(super) fn append_entry(&self, user: &str, entry: &Entry) -> Result<(), LedgerError> {
        let pair = &FILES[2 * usize::from(entry.is_anyones())..];
        let (name, previous) = (file_name(user, pair[0])?, self.path(user, pair[1])?);
        let current = self.main.0.join(&name);
        let append = || {
            // The line starts with its break, so that one cut short by a full disk spoils no other.
            let line = [&b"\n"[..], &serde_json::to_vec(entry)?].concat();
            self.main.append(&name)?.write_all(&line)?;
            // A parallel login may have rotated it already.
            if fs::metadata(&current).is_ok_and(|now| now.len() >= ROTATE_BYTES) {
                fs::rename(&current, &previous)?;
            }
            io::Result::Ok(())
        };
        append().map_err(|cause| LedgerError::Write(current, cause))
    }

    /// Oldest first, less any damaged lines.
    pub(super) fn entries(&self, user: &str) -> Result<Vec<Entry>, LedgerError> {
        let mut entries = Vec::<Entry>::new();
        for extension in FILES.into_iter().rev() {
            let name = file_name(user, extension)?;
            let bytes = self.main.read(&name);
            let bytes =
                bytes.map_err(|cause| LedgerError::Read(self.main.0.join(name), cause.into()))?;
            let lines = bytes
                .as_deref()
                .unwrap_or_default()
                .split(|&byte| byte == b'\n');
            entries.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
        }
        entries.sort_by_key(|entry| entry.at);
        Ok(entries)
    }

    pub(super) fn move_history(&self, from: &str, to: &str) -> Result<(), LedgerError> {
        FILES.into_iter().try_for_each(|extension| {
            let from = self.path(from, extension)?;
            match fs::rename(&from, self.path(to, extension)?) {
                Err(cause) if cause.kind() != ErrorKind::NotFound => {
                    Err(LedgerError::Write(from, cause))
                }
                _ => Ok(()),
            }
        })
    }

    /// Everyone who has a history, in order.
    pub fn users_with_history(&self) -> Result<Vec<String>, LedgerError> {
        self.list(&self.main, &FILES)
    }

    /// Deletes a user's history.
    pub fn forget_history(&self, user: &str) -> Result<(), LedgerError> {
        FILES
            .into_iter()
            .try_for_each(|extension| self.delete(&self.main, user, extension))
    }
}
