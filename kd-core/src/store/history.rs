//! Each user's recent verdicts, with the scores and reasons that syslog must not have.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

use serde::{Deserialize, Serialize};

use super::folder::check_size_limit;
use super::{Store, StoreError};
use crate::console::Channel;
use crate::template::MAX_BYTES;
use crate::time::Stamp;
use crate::trusted;

pub(super) const CURRENT: &str = "history";
pub(super) const PREVIOUS: &str = "history-old";

/// At this size the current file becomes the previous one: about 400 events.
const ROTATE_BYTES: u64 = 64 * 1024;

/// One verdict. It holds no secret, length or timing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// When.
    pub at: Stamp,
    /// The PAM service.
    pub service: String,
    /// Where the typing came from.
    pub channel: Channel,
    /// Whether the verdict was only recorded.
    pub audit: bool,
    /// Whether the module had no objection.
    pub accepted: bool,
    /// Why.
    pub reason: String,
    /// Whether the template knew the password, if it came to that.
    pub known_password: Option<bool>,
    /// The rhythm's score, if it came to that.
    pub score: Option<f32>,
}

impl Store {
    /// Adds to a user's history. Each user's is bounded apart, so a busy one flushes no other.
    pub fn record(&self, user: &str, event: &Event) -> Result<(), StoreError> {
        let (current, previous) = (self.path(user, CURRENT)?, self.path(user, PREVIOUS)?);
        let append = || {
            check_size_limit()?;
            self.main.create()?;
            let mut file = trusted::open(
                File::options().append(true).create(true).mode(0o600),
                &current,
                MAX_BYTES,
            )?;
            // The caller's umask may have taken bits away.
            file.set_permissions(Permissions::from_mode(0o600))?;
            // The line starts with its break, so that one cut short by a full disk spoils no other.
            file.write_all(&[&b"\n"[..], &serde_json::to_vec(event)?].concat())?;
            // A parallel login may have rotated it already.
            if fs::metadata(&current).is_ok_and(|now| now.len() >= ROTATE_BYTES) {
                fs::rename(&current, &previous)?;
            }
            io::Result::Ok(())
        };
        append().map_err(|cause| StoreError::Write(current, cause))
    }

    /// A user's history, oldest first, less any damaged lines.
    pub fn history(&self, user: &str) -> Result<Vec<Event>, StoreError> {
        let mut bytes = Vec::new();
        for extension in [PREVIOUS, CURRENT] {
            let name = super::file_name(user, extension)?;
            let read = self.main.open(&name).and_then(|file| {
                file.map(|mut file| file.read_to_end(&mut bytes))
                    .transpose()
            });
            read.map_err(|cause| StoreError::Read(self.main.0.join(name), cause.into()))?;
        }
        Ok(bytes
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect())
    }

    /// Everyone who has a history, in order.
    pub fn users_with_history(&self) -> Result<Vec<String>, StoreError> {
        self.list(&[CURRENT, PREVIOUS])
    }

    /// Deletes a user's history.
    pub fn forget_history(&self, user: &str) -> Result<(), StoreError> {
        [PREVIOUS, CURRENT].into_iter().try_for_each(|extension| {
            let name = super::file_name(user, extension)?;
            self.main
                .delete(&name)
                .map_err(|cause| StoreError::Write(self.main.0.join(name), cause))
        })
    }
}
