//! What the files do only as the cache of a fleet.

use super::{Files, PATIENCE, TEMPLATE, check_name, file_name};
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
        // The fleet may hold a name that no file can have, and so no user of this machine.
        let named = records.filter(|record| check_name(&record.user).is_ok());
        self.store_all(named.map(|record| {
            let user = record.user.clone();
            (user, |found: Option<Record>| {
                found.is_none().then_some(record)
            })
        }))
    }
}
