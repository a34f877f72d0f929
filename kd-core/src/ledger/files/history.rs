//! The files in which earlier versions kept each user's verdicts. They are only read.

use std::fs;
use std::io::ErrorKind;

use serde::Deserialize;

use super::{Files, file_name};
use crate::console::Channel;
use crate::feed::{Entry, Kind, Query};
use crate::history::Reason;
use crate::ledger::LedgerError;
use crate::time::Stamp;

const FILES: [&str; 4] = ["history", "history-old", "strangers", "strangers-old"];

#[derive(Deserialize)]
struct Line {
    at: Stamp,
    service: String,
    #[serde(default)]
    origin: String,
    person: Option<String>,
    channel: Channel,
    audit: bool,
    accepted: bool,
    reason: Reason,
    known_password: Option<bool>,
    rounds: Option<usize>,
    score: Option<f32>,
}

impl Line {
    fn into_entry(self, user: &str) -> Entry {
        let event = match self.accepted {
            true => Kind::Accepted,
            false => Kind::Refused,
        };
        Entry {
            person: self.person,
            channel: Some(self.channel),
            reason: Some(self.reason),
            known_password: self.known_password,
            // In format 1 a call judged one round, if it had a score.
            rounds: self.rounds.or(Some(self.score.is_some().into())),
            score: self.score,
            audit: self.audit,
            ..Entry::bare(event, user, self.at).through(&self.service, &self.origin)
        }
    }
}

impl Files {
    /// User by user, and each one's oldest first, less any damaged lines.
    pub(super) fn read_histories(
        &self,
        query: &Query,
        take: &mut dyn FnMut(Entry),
    ) -> Result<(), LedgerError> {
        let users = match &query.user {
            Some(user) => vec![user.clone()],
            None => self.list(&self.main, &FILES)?,
        };
        for user in users {
            let mut entries = Vec::new();
            for extension in FILES.into_iter().rev() {
                let name = file_name(&user, extension)?;
                let failed = |cause| LedgerError::Read(self.main.0.join(&name), cause);
                let bytes = self.main.read(&name).map_err(|it| failed(it.into()))?;
                let bytes = bytes.unwrap_or_default();
                let lines = bytes.split(|&byte| byte == b'\n');
                let mut damaged = 0;
                for line in lines.filter(|line| !line.trim_ascii().is_empty()) {
                    match serde_json::from_slice::<Line>(line) {
                        Ok(line) if line.at < query.since => damaged = 0,
                        Ok(line) => entries.push(line.into_entry(&user)),
                        Err(_) => damaged += 1,
                    }
                }
                self.damage.note(self.main.0.join(name), damaged);
            }
            entries.sort_by_key(|entry| entry.time);
            entries.into_iter().for_each(&mut *take);
        }
        Ok(())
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
}
