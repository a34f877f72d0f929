//! Bringing a machine's record and the fleet's together after either has gone on alone: after an
//! outage, a failover or a restore, and when the machine joins.

use super::Store;
use super::log::{Log, Reply};
use super::queue::{Item, Stage};
use super::replica::{Replica, draw_id};
use crate::account::Account;
use crate::feed::{Entry, Kind};
use crate::history::Reason;
use crate::ledger::{Ledger, LedgerError};
use crate::record::{Event, Latest, Record, Version};
use crate::time::Stamp;

/// How [`Store::sync`] learns what is new.
pub enum CatchUp {
    /// It asks for what has come after the record's version.
    Asking,
    /// That has been asked already for this version, along with other accounts.
    Heard(Option<Version>, Reply),
    /// It compares the two records whole.
    Comparing,
}

fn shown(events: &[Event]) -> Option<(&Event, &str)> {
    events.iter().find_map(|event| match event {
        Event::Shown { person, .. } => Some((event, person.as_str())),
        _ => None,
    })
}

impl Store<'_> {
    /// Catches up on `user`, and gives their record.
    pub fn sync(&self, user: &str, by: CatchUp) -> Result<Option<Record>, LedgerError> {
        let Some(link) = &self.link else {
            return self.files.read(user);
        };
        let cached = match self.files.read(user) {
            Err(error @ (LedgerError::Read(..) | LedgerError::Misplaced(..))) => {
                self.mend(&*link.log, user).ok().flatten().ok_or(error)?;
                return self.files.read(user);
            }
            cached => cached?,
        };
        let before = cached.clone().unwrap_or_else(|| Record::new(user));
        let mut replica = Replica::new(before.clone());
        let meet = |ours: &mut Replica, fleet| self.meet(&*link.log, ours, fleet);
        match by {
            CatchUp::Heard(known, reply) if known == replica.version => {
                replica.hear(reply, &meet)?
            }
            CatchUp::Asking | CatchUp::Heard(..) => replica.pull(&*link.log, &meet)?,
            CatchUp::Comparing => meet(&mut replica, Replica::fetch(&*link.log, user)?)?,
        }
        if replica.applied.is_empty() && replica.version == before.local.synced.value {
            return Ok(cached);
        }
        let binding = Account::binding(&before, &replica.record).unwrap_or_default();
        replica.apply(binding);
        let kept = self.files.commit(user, &mut |record| {
            // After another commit, this copy cannot say how far the record is.
            let is_unchanged = record.local.synced == before.local.synced;
            let synced = is_unchanged.then(|| synced(record, replica.version));
            replica.applied.iter().cloned().chain(synced).collect()
        });
        // What cannot be stored still holds for this login.
        Ok(Some(kept.map_or(replica.record, |kept| kept.record)))
    }

    /// Replaces a file that is damaged past reading with the fleet's copy.
    fn mend(&self, log: &dyn Log, user: &str) -> Result<Option<std::path::PathBuf>, LedgerError> {
        let fleet = Replica::fetch(log, user)?;
        match fleet.version {
            Some(_) => self.files.mend(user, Some(&fleet.record)),
            None => Ok(None),
        }
    }

    /// Tells the fleet all that this machine may, and takes in the fleet's copy.
    pub(super) fn meet(
        &self,
        log: &dyn Log,
        ours: &mut Replica,
        mut fleet: Replica,
    ) -> Result<(), LedgerError> {
        if fleet.version.is_some() {
            self.tell(log, &ours.record, &mut fleet)?;
            ours.apply(vec![Event::Merged(fleet.record.into())]);
        }
        ours.version = fleet.version;
        Ok(())
    }

    fn tell(&self, log: &dyn Log, ours: &Record, fleet: &mut Replica) -> Result<(), LedgerError> {
        if *ours == Record::new(&ours.user) {
            return Ok(());
        }
        // These first: afterwards, a code that is used in both copies would look used twice.
        for item in self.queue().items()? {
            if item.user == ours.user {
                self.deliver(log, fleet, &item)?;
            }
        }
        let remembered = &mut |theirs: &Record| ours.beyond(theirs);
        match fleet.commit(log, draw_id()?, remembered, &Replica::give_way) {
            Ok(_) | Err(LedgerError::Refused(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn deliver(&self, log: &dyn Log, fleet: &mut Replica, item: &Item) -> Result<(), LedgerError> {
        let (Some(id), queue) = (item.id, self.queue()) else {
            return Ok(());
        };
        let events = queue.events(item);
        let (shown, vouched) = shown(&events).unzip();
        let mut twice = None;
        let news = &mut |record: &Record| {
            twice = events.iter().find_map(|event| record.has_charged(event));
            let news = record.news_among(events.clone(), vouched);
            shown.cloned().into_iter().chain(news).collect()
        };
        let (conflict, is_taken) = match fleet.commit(log, id, news, &Replica::give_way) {
            Ok(is_new) => (twice.filter(|_| is_new).zip(Some(Reason::SpentTwice)), true),
            Err(LedgerError::Refused(_)) => {
                queue.put(&Item::note(&item.user, Stage::Disputed), &[])?;
                (Some((vouched.unwrap_or_default(), Reason::Revoked)), false)
            }
            Err(error) => return Err(error),
        };
        if let (Some((person, reason)), Stage::Waiting) = (conflict, item.stage) {
            let entry = Entry {
                // The same, should this be done again after a crash.
                id: id.cast_unsigned() >> 11,
                ..Entry::new(Kind::Conflict, &item.user, Stamp::now())
            };
            self.append(&[entry.of(person).through("kd-agent", "").because(reason)])?;
        }
        let sent = Item {
            stage: Stage::Sent,
            ..item.clone()
        };
        match (item.stage, is_taken && shown.is_some()) {
            (Stage::Sent, true) => Ok(()),
            (_, true) => queue.put(&sent, &events).and_then(|()| queue.remove(item)),
            (_, false) => queue.remove(item),
        }
    }

    /// Ends a dispute in the fleet's favour, and says whether this machine now agrees with it.
    ///
    /// That waits until the fleet guards the account too, since it must not loosen the check. A
    /// suspension stays, and a record that held more than the fleet's is kept under another name.
    pub fn adopt(&self, user: &str) -> Result<Adoption, LedgerError> {
        let (Some(link), Some(ours)) = (&self.link, self.files.read(user)?) else {
            return Ok(Adoption::Agreed);
        };
        let mut fleet = Replica::fetch(&*link.log, user)?;
        if fleet.version.is_none() {
            if !ours.is_blank() {
                return Ok(Adoption::Apart);
            }
            // A removal that only this machine knows would cut what another brings later.
            let forget = |current: &Record| match current.is_blank() {
                true => Record::new(user),
                false => current.clone(),
            };
            self.files.replace(user, false, forget)?;
            return Ok(Adoption::Agreed);
        }
        self.tell(&*link.log, &ours, &mut fleet)?;
        let mut merged = fleet.record.clone();
        merged.merge(&ours);
        let now = Stamp::now();
        let adoption = match () {
            () if merged.grants(now) == fleet.record.grants(now) => Adoption::Agreed,
            () if fleet.record.state(now) < merged.state(now) => Adoption::Apart,
            () => Adoption::Replaced,
        };
        let keeps_copy = adoption == Adoption::Replaced;
        self.files.replace(user, keeps_copy, |current| {
            let mut record = match adoption {
                Adoption::Replaced => fleet.record.clone(),
                Adoption::Agreed | Adoption::Apart => current.clone(),
            };
            record.local = current.local.clone();
            record.merge(&fleet.record);
            let mut events = current.beyond(&record);
            events.extend(current.suspensions());
            let version = fleet
                .version
                .filter(|_| current.local.synced == ours.local.synced);
            events.push(synced(current, version));
            record.apply(&events);
            record
        })?;
        Ok(adoption)
    }

    /// Sends up a record that the fleet has never heard of. The database allows that only while
    /// this machine is joining. False if there was nothing to send.
    pub fn bring(&self, user: &str) -> Result<bool, LedgerError> {
        let brought = self.files.read(user)?.and_then(|ours| ours.brought());
        let (Some(link), Some(brought)) = (&self.link, brought) else {
            return Ok(false);
        };
        let mut is_new = false;
        let offer = &mut |theirs: &Record| {
            is_new = *theirs == Record::new(user);
            let merged = is_new.then(|| Event::Merged(brought.clone().into()));
            merged.into_iter().collect()
        };
        let mut fleet = Replica::new(Record::new(user));
        match fleet.commit(&*link.log, draw_id()?, offer, &Replica::give_way) {
            Err(LedgerError::Refused(_)) => Ok(false),
            done => done.map(|_| is_new && fleet.version.is_some()),
        }
    }

    /// Stores the fleet's records of accounts that this machine has none of, all at once. It gives
    /// back those that it has one of after all.
    pub fn stock(&self, replicas: Vec<Replica>) -> Result<Vec<String>, LedgerError> {
        let stocked = replicas.into_iter().map(|mut replica| {
            let record = &mut replica.record;
            let mut events = Account::binding(&Record::default(), record).unwrap_or_default();
            events.push(synced(record, replica.version));
            record.apply(&events);
            replica.record
        });
        self.files.stock(stocked)
    }
}

/// What [`Store::adopt`] came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adoption {
    /// The two differed only by logins.
    Agreed,
    /// The fleet's took this machine's place.
    Replaced,
    /// This machine still goes by something that the fleet lacks.
    Apart,
}

/// The event that `record` is now at `version`.
pub(super) fn synced(record: &Record, version: Option<Version>) -> Event {
    Event::Synced(Latest::next(&record.local.synced, version, Stamp::now()))
}
