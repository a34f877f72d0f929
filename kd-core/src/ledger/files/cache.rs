//! What the files do only as the cache of a fleet.

use std::fs::{self, File};
use std::io::{self, ErrorKind};

use super::{Files, PATIENCE, TEMPLATE, file_name};
use crate::ledger::LedgerError;
use crate::record::Record;

/// The extension of a record that the fleet's has replaced.
pub const SUPERSEDED: &str = "superseded";

impl Files {
    /// Puts what `make` gives in the place of a user's record, which unlike a commit can take
    /// things away. If it `keeps_copy`, the old file stays under another name.
    pub(crate) fn replace(
        &self,
        user: &str,
        keeps_copy: bool,
        make: impl FnOnce(&Record) -> Record,
    ) -> Result<(), LedgerError> {
        let name = file_name(user, TEMPLATE)?;
        let failed = |cause| LedgerError::Write(self.main.0.join(&name), cause);
        let _lock = self.main.lock(&name, PATIENCE).map_err(failed)?;
        let draft = self.main.draft(&name).map_err(failed)?;
        let Some(found) = self.find(user, Record::read)? else {
            return Ok(());
        };
        if keeps_copy {
            self.keep_as(user, SUPERSEDED)?;
        }
        self.store(draft, &make(&found.record)).map_err(failed)
    }

    /// Adds new records with one wait for the disk, and names those that were there already.
    pub(crate) fn stock(
        &self,
        records: impl Iterator<Item = Record>,
    ) -> Result<Vec<String>, LedgerError> {
        let stock = || {
            let (mut drafts, mut holders) = (Vec::new(), Vec::new());
            for record in records {
                // The fleet may hold a name that no file can have, and so no user of this machine.
                let Ok(name) = file_name(&record.user, TEMPLATE) else {
                    continue;
                };
                let mut draft = self.main.draft(&name)?;
                draft.write(&record.to_bytes()?)?;
                holders.extend(record.local.uid.value.map(|uid| (uid, record.user.clone())));
                drafts.push((record.user, draft));
            }
            self.note_holders(&holders)?;
            self.main.create()?;
            let folder = File::open(&self.main.0)?;
            nix::unistd::syncfs(&folder)?;
            let mut present = Vec::new();
            for (user, draft) in drafts {
                match fs::hard_link(&draft.path, &draft.target) {
                    // A commit has come first, or has called this draft off.
                    Err(it)
                        if [ErrorKind::AlreadyExists, ErrorKind::NotFound].contains(&it.kind()) =>
                    {
                        present.push(user);
                    }
                    linked => linked?,
                }
            }
            folder.sync_all()?;
            io::Result::Ok(present)
        };
        let present = stock().map_err(|cause| LedgerError::Write(self.main.0.clone(), cause))?;
        self.recover();
        Ok(present)
    }
}
