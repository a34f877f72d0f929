//! A machine's way to its database, and whether that is known to be down.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use kd_core::feed::{Cursor, Query};
use kd_core::ledger::fleet::{Home, Member};
use kd_core::ledger::{Files, Ledger, LedgerError, Store};
use tokio_postgres::types::Type;

use super::keeper::Contact;
use crate::address::Address;
use crate::database::{Database, Haste};
use crate::feed::Columns;
use crate::log::Logs;

/// The file in the fleet's folder that holds the machine's URL.
pub const CREDENTIALS: &str = "credentials";

/// How long a call may take when no login waits for it.
pub const UNHURRIED: Haste = Haste::Within(Duration::from_secs(60));

/// How many events go up together.
const EVENTS: usize = 500;

pub struct Link {
    pub files: Files,
    pub member: Member,
    pub database: Database,
    turns: Turns,
    /// Why the database is taken to be down. No login waits for it meanwhile.
    outage: Mutex<Option<String>>,
    /// Where the fleet's copy of this machine's feed is thought to end.
    forwarded: Mutex<Cursor>,
}

/// What [`Link::check_in`] hears.
pub struct CheckIn {
    pub host: String,
    pub epoch: String,
    pub roster: i64,
    pub horizon: String,
    pub hosts: i64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Logins take turns at one connection.
#[derive(Default)]
struct Turns {
    is_taken: Mutex<bool>,
    ended: Condvar,
}

/// Ends on drop.
struct Turn<'a>(&'a Turns);

impl Turns {
    /// `None` if it is still another's turn after `span`.
    fn take_within(&self, span: Duration) -> Option<Turn<'_>> {
        let waited = (self.ended).wait_timeout_while(lock(&self.is_taken), span, |it| *it);
        let (mut is_taken, _) = waited.unwrap_or_else(PoisonError::into_inner);
        (!std::mem::replace(&mut *is_taken, true)).then(|| Turn(self))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.0.is_taken) = false;
        self.0.ended.notify_one();
    }
}

impl Link {
    pub fn new(store: &Path, member: Member, url: &str) -> Result<Self> {
        Ok(Self {
            files: Files::new(Some(store)),
            member,
            database: Database::new(Address::of_host(url)?)?,
            turns: Turns::default(),
            outage: Mutex::default(),
            forwarded: Contact::of(&Home::of(store)).forwarded.into(),
        })
    }

    /// The link of a store that has joined a fleet.
    pub fn of(store: &Path, member: Member) -> Result<Self> {
        let url: Option<String> = Home::of(store).load(CREDENTIALS)?;
        let url = url.context("this machine's credentials are missing; join the fleet again")?;
        Self::new(store, member, &url)
    }

    pub fn home(&self) -> Home {
        Home::of(self.files.folder())
    }

    pub fn logs(&self) -> Logs<'_> {
        Logs(&self.database, UNHURRIED)
    }

    /// The machine's store, straight on the database.
    pub fn store(&self) -> Store<'_> {
        let files = Files::new(Some(self.files.folder()));
        Store::linked(files, self.member.clone(), self.logs())
    }

    pub fn outage(&self) -> Option<String> {
        lock(&self.outage).clone()
    }

    pub fn set_outage(&self, why: Option<String>) {
        *lock(&self.outage) = why;
    }

    pub fn forwarded(&self) -> Cursor {
        lock(&self.forwarded).clone()
    }

    fn set_forwarded(&self, place: Cursor) {
        *lock(&self.forwarded) = place;
    }

    /// A login's deadline, which leaves it time to hear that the database did not answer.
    pub fn hurry(&self) -> Haste {
        Haste::Login(Instant::now() + self.member.patience.mul_f32(0.75))
    }

    /// Makes a call for a login. Once one has failed, none waits until the keeper has got through.
    ///
    /// A queue of logins is no outage, or anyone could cut the machine off by flooding it. So the
    /// deadline starts with the call's turn, and until then `reassure` is called now and again.
    pub fn for_login<T>(
        &self,
        reassure: impl Fn(),
        call: impl FnOnce(Haste) -> Result<T, LedgerError>,
    ) -> Result<T, LedgerError> {
        let _turn = loop {
            let turn = self.turns.take_within(self.member.patience / 4);
            reassure();
            if let Some(turn) = turn {
                break turn;
            }
        };
        if let Some(why) = self.outage() {
            return Err(LedgerError::Offline(why));
        }
        call(self.hurry()).inspect_err(|error| {
            if let LedgerError::Offline(why) = error {
                self.set_outage(Some(why.clone()));
            }
        })
    }

    /// Says that the machine is there, with its `backlog` if that is known, and whether it has finished joining.
    pub fn check_in(
        &self,
        haste: Haste,
        backlog: Option<usize>,
        has_joined: bool,
    ) -> Result<CheckIn, LedgerError> {
        let row = self.database.one(
            haste,
            "select * from pam_keystroke.check_in($1, $2, $3)",
            &[
                (&backlog.map(|it| it as i64), Type::INT8),
                (&env!("CARGO_PKG_VERSION"), Type::TEXT),
                (&has_joined, Type::BOOL),
            ],
        )?;
        self.set_forwarded(Cursor(row.get("feed_cursor")));
        Ok(CheckIn {
            host: row.get("host"),
            epoch: row.get("epoch"),
            roster: row.get("roster"),
            horizon: row.get("horizon"),
            hosts: row.get("hosts"),
        })
    }

    /// Sends up the next events of the machine's feed, and says whether there may be more.
    pub fn forward(&self, haste: Haste) -> Result<bool, LedgerError> {
        let query = Query {
            after: self.forwarded(),
            ..Query::default()
        };
        let mut entries = Vec::new();
        let next = self.files.events(&query, &mut |entry| {
            entries.push(entry);
            match entries.len() < EVENTS {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(()),
            }
        })?;
        if entries.is_empty() {
            return Ok(false);
        }
        let columns = Columns::of(&entries);
        let mut parameters = columns.parameters();
        parameters.push((&query.after.0, Type::TEXT));
        parameters.push((&next.0, Type::TEXT));
        let sql = "select pam_keystroke.forward($6, $7, $1, $2, $3, $4, $5)";
        let end = Cursor(self.database.one(haste, sql, &parameters)?.get(0));
        let has_more = end != next || entries.len() == EVENTS;
        self.set_forwarded(end);
        Ok(has_more)
    }
}
