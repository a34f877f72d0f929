//! Many records written with one wait for the disk, where a commit each would take two.
//!
//! No lock is taken. A commit that comes in between calls the user's draft off, and that user is
//! handed back to be done alone.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};

use super::{Files, TEMPLATE, file_name};
use crate::ledger::LedgerError;
use crate::record::{Event, Record};

impl Files {
    /// Commits each user's events, and names the users whom it has left out. After an error any may
    /// have been. It keeps a file open for each.
    pub fn commit_all(
        &self,
        changes: &BTreeMap<String, Vec<Event>>,
    ) -> Result<Vec<String>, LedgerError> {
        self.store_all(changes.iter().map(|(user, events)| {
            let apply = |found: Option<Record>| {
                let mut record = found.unwrap_or_else(|| Record::new(user));
                record.apply(events);
                Some(record)
            };
            (user.clone(), apply)
        }))
    }

    /// Stores what each function makes of its user's record. It names those whom it has left out:
    /// for want of a result, because of a fault in their file, or because another commit came first.
    pub(super) fn store_all(
        &self,
        changes: impl Iterator<Item = (String, impl FnOnce(Option<Record>) -> Option<Record>)>,
    ) -> Result<Vec<String>, LedgerError> {
        let store = || {
            let (mut drafts, mut holders, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
            for (user, make) in changes {
                let Ok(name) = file_name(&user, TEMPLATE) else {
                    left_out.push(user);
                    continue;
                };
                let mut draft = self.main.draft(&name)?;
                let made = match self.find(&user, Record::read) {
                    Ok(None) => make(None),
                    Ok(Some(found)) if found.is_intact => make(Some(found.record)),
                    _ => None,
                };
                let Some(record) = made else {
                    left_out.push(user);
                    continue;
                };
                draft.write(&record.to_bytes()?)?;
                holders.extend(record.local.uid.value.map(|uid| (uid, user.clone())));
                drafts.push((user, draft));
            }
            self.note_holders(&holders)?;
            self.main.create()?;
            let folder = File::open(&self.main.0)?;
            nix::unistd::syncfs(&folder)?;
            for (user, draft) in drafts {
                match draft.put_in_place() {
                    Err(cause) if cause.kind() == ErrorKind::NotFound => left_out.push(user),
                    placed => placed?,
                }
            }
            folder.sync_all()?;
            io::Result::Ok(left_out)
        };
        let left_out = store().map_err(|cause| LedgerError::Write(self.main.0.clone(), cause))?;
        self.recover();
        Ok(left_out)
    }
}
