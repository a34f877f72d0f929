//! The fleet as an administrator uses it: a ledger with no cache between.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use kd_core::decide::admin;
use kd_core::feed::{Cursor, Entry, Query};
use kd_core::ledger::fleet::log::Reply;
use kd_core::ledger::fleet::{Replica, draw_id};
use kd_core::ledger::{Committed, Deposit, Ledger, LedgerError};
use kd_core::record::{Event, Local, Record};
use kd_core::time::Stamp;

use crate::address::Address;
use crate::database::{Database, Haste};
use crate::feed;
use crate::log::{BATCH, Logs};

/// How long an administrator's command waits for each answer.
pub(crate) const PATIENCE: Haste = Haste::Within(Duration::from_secs(60));
/// How long it waits for the standbys to have what it has done.
const FOR_STANDBYS: Duration = Duration::from_secs(3);

/// A fleet's database, for one command.
pub struct Central {
    pub(crate) database: Database,
    /// Everyone, once they have been listed. They are then likely to be read in that order.
    listed: RefCell<Vec<String>>,
    ahead: RefCell<BTreeMap<String, Replica>>,
    pub(crate) has_written: Cell<bool>,
}

impl Central {
    /// The database at an administrator's `url`. Nothing is connected until it is used.
    pub fn open(url: &str) -> anyhow::Result<Self> {
        Ok(Self {
            database: Database::new(Address::of_administrator(url)?)?,
            listed: RefCell::default(),
            ahead: RefCell::default(),
            has_written: Cell::default(),
        })
    }

    /// The URL's standbys that would lose what has been written through this, were they promoted.
    pub fn lagging(&self) -> Result<Vec<String>, LedgerError> {
        match self.has_written.take() {
            true => self.database.lagging(FOR_STANDBYS),
            false => Ok(Vec::new()),
        }
    }

    fn logs(&self) -> Logs<'_> {
        Logs(&self.database, PATIENCE)
    }

    /// The accounts `names`, each of which is an error by itself if it cannot be read.
    pub(crate) fn fetch(
        &self,
        names: &[String],
    ) -> Result<Vec<Result<Replica, LedgerError>>, LedgerError> {
        let unknown: Vec<_> = names.iter().map(|name| (name.clone(), None)).collect();
        let replica = |(name, reply): (&String, Reply)| match reply {
            Reply::Whole(changes) => Replica::of_log(name, changes),
            Reply::Taken(_) | Reply::Later(_) => Replica::fetch(&self.logs(), name),
        };
        let replies = self.logs().pull(&unknown)?;
        Ok(names.iter().zip(replies).map(replica).collect())
    }
}

impl Ledger for Central {
    fn read(&self, user: &str) -> Result<Option<Record>, LedgerError> {
        let (listed, mut ahead) = (self.listed.borrow(), self.ahead.borrow_mut());
        if let (Ok(place), false) = (listed.binary_search(&user.into()), ahead.contains_key(user)) {
            let batch = self.fetch(&listed[place..listed.len().min(place + BATCH)])?;
            let readable = batch.into_iter().flatten();
            *ahead = readable.map(|it| (it.record.user.clone(), it)).collect();
        }
        let record = |replica: &Replica| replica.version.map(|_| replica.record.clone());
        match ahead.get(user) {
            Some(replica) => Ok(record(replica)),
            None => Ok(record(&Replica::fetch(&self.logs(), user)?)),
        }
    }

    fn outlines(
        &self,
        users: &[String],
        take: &mut dyn FnMut(&str, Result<Option<Record>, LedgerError>),
    ) -> Result<(), LedgerError> {
        for batch in users.chunks(BATCH) {
            for (user, replica) in batch.iter().zip(self.fetch(batch)?) {
                take(user, replica.map(|it| it.version.map(|_| it.record)));
            }
        }
        Ok(())
    }

    fn commit(
        &self,
        user: &str,
        decide: &mut dyn FnMut(&Record) -> Vec<Event>,
    ) -> Result<Committed, LedgerError> {
        kd_core::ledger::files::check_name(user)?;
        self.ahead.borrow_mut().remove(user);
        let mut replica = Replica::fetch(&self.logs(), user)?;
        let decide = &mut |record: &Record| {
            let mut events = decide(record);
            for event in &mut events {
                if let Event::Merged(copy) = event {
                    copy.local = Local::default();
                }
            }
            events
        };
        let before = replica.version;
        replica.commit(&self.logs(), draw_id()?, decide, &Replica::give_way)?;
        self.has_written
            .update(|it| it || replica.version != before);
        Ok(Committed {
            record: replica.record,
            fault: None,
        })
    }

    fn users(&self) -> Result<Vec<String>, LedgerError> {
        let sql = "select name from pam_keystroke.accounts order by name";
        let rows = self.database.query(PATIENCE, sql, &[])?;
        self.listed
            .replace(rows.iter().map(|it| it.get(0)).collect());
        self.ahead.take();
        Ok(self.listed.borrow().clone())
    }

    /// Uids are each machine's own.
    fn holder(&self, _: u32) -> Option<String> {
        None
    }

    fn rename(&self, from: &str, to: &str) -> Result<(), LedgerError> {
        let Some(old) = self.read(from)? else {
            return Ok(());
        };
        self.commit(to, &mut |record| admin::rename(record, &old, Stamp::now()))?;
        // A machine must hear that the old name is over, so it stays, as a removal.
        let remove = &mut |record: &Record| vec![admin::remove(record, None, Stamp::now())];
        self.commit(from, remove).map(drop)
    }

    fn append(&self, entries: &[Entry]) -> Result<(), LedgerError> {
        feed::append(&self.database, PATIENCE, entries)
    }

    /// No login uses this ledger.
    fn deposit(&self, _: &Entry) -> Option<Deposit> {
        None
    }

    fn events(
        &self,
        query: &Query,
        take: &mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> Result<Cursor, LedgerError> {
        feed::read(&self.database, PATIENCE, query, take)
    }
}
