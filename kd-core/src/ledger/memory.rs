//! A ledger that keeps nothing, for trial logins.

use std::cell::RefCell;

use super::{Committed, Ledger, LedgerError};
use crate::history::Entry;
use crate::record::{Event, Record};

/// One record, for as long as this lives. It answers to any name.
pub struct InMemory(RefCell<Record>);

impl InMemory {
    /// Starts from `record`.
    pub fn new(record: Record) -> Self {
        Self(record.into())
    }
}

impl Ledger for InMemory {
    fn read(&self, _: &str) -> Result<Option<Record>, LedgerError> {
        Ok(Some(self.0.borrow().clone()))
    }

    fn commit(
        &self,
        _: &str,
        decide: &mut dyn FnMut(&Record) -> Vec<Event>,
    ) -> Result<Committed, LedgerError> {
        let mut record = self.0.borrow_mut();
        let events = decide(&record);
        record.apply(&events);
        Ok(Committed {
            record: record.clone(),
            fault: None,
        })
    }

    fn users(&self) -> Result<Vec<String>, LedgerError> {
        Ok(vec![self.0.borrow().user.clone()])
    }

    fn holder(&self, _: u32) -> Option<String> {
        None
    }

    fn rename(&self, _: &str, to: &str) -> Result<(), LedgerError> {
        self.0.borrow_mut().user = to.into();
        Ok(())
    }

    fn note(&self, _: &str, _: &Entry) -> Result<(), LedgerError> {
        Ok(())
    }

    fn history(&self, _: &str) -> Result<Vec<Entry>, LedgerError> {
        Ok(Vec::new())
    }
}
