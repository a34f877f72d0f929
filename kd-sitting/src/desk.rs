//! Whose record a command works on, and on what authority.

use anyhow::{Result, ensure};
use kd_core::account::Account;
use kd_core::config::Config;
use kd_core::decide::admin;
use kd_core::dialogue::Dialogue;
use kd_core::feed::{Actor, Entry, Kind};
use kd_core::ledger::Ledger;
use kd_core::random;
use kd_core::record::{Event, Record};
use kd_core::time::Stamp;

use crate::own::Licence;
use crate::{Screen, Shown};

/// One run of a command.
pub struct Desk<'a> {
    pub(crate) ledger: &'a dyn Ledger,
    pub(crate) config: &'a Config,
    pub(crate) account: &'a Account,
    pub(crate) actor: Actor,
    pub(crate) screen: &'a mut dyn Screen,
    /// What a user has shown. Root needs none.
    pub(crate) licence: Option<Licence>,
}

impl<'a> Desk<'a> {
    /// For an `actor` who works on `account`.
    pub fn new(
        ledger: &'a dyn Ledger,
        config: &'a Config,
        account: &'a Account,
        actor: Actor,
        screen: &'a mut dyn Screen,
    ) -> Self {
        Self {
            ledger,
            config,
            account,
            actor,
            screen,
            licence: None,
        }
    }

    pub(crate) fn dialogue(&mut self) -> Dialogue<'_> {
        Dialogue::new(self.screen, self.config.require_releases)
    }

    pub(crate) fn say(&mut self, text: impl Into<String>) -> Result<()> {
        self.screen.show(Shown::Text(text.into()))
    }

    pub(crate) fn warn(&mut self, text: impl Into<String>) -> Result<()> {
        self.screen.show(Shown::Warning(text.into()))
    }

    pub(crate) fn show_codes(&mut self, person: &str, codes: Vec<String>) -> Result<()> {
        let person = person.into();
        self.screen.show(Shown::Codes { person, codes })
    }

    /// Commits `events` and ties the record to the account's uid, unless there are no events or the
    /// user's licence has become void.
    pub(crate) fn commit(
        &mut self,
        events: impl Fn(&Record, Stamp) -> Vec<Event>,
    ) -> Result<Record> {
        let (now, swap) = (Stamp::now(), u32::from_le_bytes(random::bytes()?));
        let (uid, mut is_saved) = (self.account.uid, false);
        let committed = self.ledger.commit(&self.account.name, &mut |record| {
            let charges = match &self.licence {
                Some(licence) => licence.charges(record, uid, self.config, now),
                None => Some(Vec::new()),
            };
            let change = charges.zip(Some(events(record, now)).filter(|it| !it.is_empty()));
            is_saved = change.is_some();
            change.map_or(Vec::new(), |(charges, events)| {
                [charges, admin::bind(record, uid, swap, now), events].concat()
            })
        })?;
        ensure!(
            is_saved,
            "the account was changed meanwhile, by an administrator or in another window"
        );
        if let Some(licence) = &mut self.licence {
            licence.renew(&committed.record);
        }
        Ok(committed.record)
    }

    /// The event that `command` has been run for `person`.
    pub(crate) fn did(&self, command: Kind, person: &str) -> Entry {
        self.actor.did(command, &self.account.name).of(person)
    }

    /// Puts an act in the feed. If that fails, the act still stands.
    pub(crate) fn record(&mut self, act: Entry) {
        if let Err(error) = Actor::record(self.ledger, &[act]) {
            let _ = self.warn(format!("That is in syslog, but not in the feed: {error}"));
        }
    }
}
