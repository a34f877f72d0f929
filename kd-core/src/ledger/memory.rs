//! A ledger that keeps nothing, for trial logins.

use std::cell::RefCell;
use std::ops::ControlFlow;

use super::{Committed, Deposit, Ledger, LedgerError};
use crate::feed::{Cursor, Entry, Query};
use crate::record::{Event, Record};

/// One record and its feed, for as long as this lives. It answers to any name.
pub struct InMemory(RefCell<Record>, RefCell<Vec<Entry>>);

impl InMemory {
    /// Starts from `record`.
    pub fn new(record: Record) -> Self {
        Self(record.into(), RefCell::default())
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

    fn append(&self, entries: &[Entry]) -> Result<(), LedgerError> {
        self.1.borrow_mut().extend_from_slice(entries);
        Ok(())
    }

    fn deposit(&self, _: &Entry) -> Option<Deposit> {
        None
    }

    fn events(
        &self,
        query: &Query,
        take: &mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> Result<Cursor, LedgerError> {
        let mut place = query.after.0.parse().unwrap_or(0);
        for entry in self.1.borrow().iter().skip(place) {
            place += 1;
            if query.wants(entry) && take(entry.clone()).is_break() {
                break;
            }
        }
        Ok(Cursor(place.to_string()))
    }
}
