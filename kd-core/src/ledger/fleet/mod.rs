//! The ledger of a machine that may be in a fleet. In none, it is that machine's files.
//!
//! In one, the files are a cache of the fleet's [`log`]s. Each read catches up first, and each
//! commit is in the log before it returns. While the log cannot be reached, the files decide alone.

pub mod agent;
pub mod log;
mod member;
mod queue;
mod replica;
mod sync;

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

pub use self::member::{Home, Member, PATIENCE};
pub use self::queue::{Item, Queue, Stage};
pub use self::replica::{Replica, draw_id};
pub use self::sync::{Adoption, CatchUp};

use self::agent::Agent;
use self::log::Log;
use self::replica::scope;
use self::sync::synced;
use super::{Committed, Deposit, Files, Ledger, LedgerError};
use crate::feed::{Cursor, Entry, Query};
use crate::record::{Event, Record, Scope};

/// Why root on a machine of a fleet is refused.
pub const NEEDS_ADMINISTRATOR: &str = "this machine is in a fleet, where only an administrator can do that: \
                                   give kd-enroll the database, as --store postgresql://…";
const NEEDS_SECRET: &str = "this machine is in a fleet, where that takes an invitation or one of the person's own \
                            codes. An administrator can give kd-enroll the database, as --store postgresql://…";

/// A machine's store, for one login or one command.
pub struct Store<'a> {
    files: Files,
    link: Option<Link<'a>>,
}

struct Link<'a> {
    log: Box<dyn Log + 'a>,
    member: Member,
    /// Why the last exchange failed, if it did.
    outage: RefCell<Option<String>>,
    /// The last account that was caught up on, so that looking twice asks once.
    fresh: RefCell<Option<(String, Option<Record>)>>,
    /// Whether all are being gone through. That takes them as the agent last left them.
    is_listing: Cell<bool>,
}

impl<'a> Store<'a> {
    /// `files`, and the fleet behind their agent if they have joined one.
    pub fn new(files: Files) -> Self {
        let home = Home::of(files.folder());
        let Some(member) = home.member() else {
            return Self { files, link: None };
        };
        let patience = member.patience;
        Self::linked(files, member, Agent { home, patience })
    }

    /// `files`, as the cache of `log`.
    pub fn linked(files: Files, member: Member, log: impl Log + 'a) -> Self {
        let link = Some(Link {
            log: Box::new(log),
            member,
            outage: RefCell::default(),
            fresh: RefCell::default(),
            is_listing: Cell::default(),
        });
        Self { files, link }
    }

    /// What is on this machine.
    pub fn files(&self) -> &Files {
        &self.files
    }

    fn queue(&self) -> Queue {
        Queue::of(self.files.folder())
    }

    /// The record of `user` as `look` finds it in the files, once they have caught up.
    fn current(
        &self,
        user: &str,
        look: fn(&Files, &str) -> Result<Option<Record>, LedgerError>,
    ) -> Result<Option<Record>, LedgerError> {
        let Some(link) = self.link.as_ref().filter(|link| !link.is_listing.get()) else {
            return look(&self.files, user);
        };
        if let Some((_, record)) = link.fresh.borrow().as_ref().filter(|it| it.0 == user) {
            return Ok(record.clone());
        }
        if self.files.template_path(user).is_err() {
            // No record can have this name.
            return Ok(None);
        }
        if let Some(record) = link.unless_offline(self.sync(user, CatchUp::Asking))? {
            link.fresh.replace(Some((user.into(), record.clone())));
            return Ok(record);
        }
        let record = look(&self.files, user)?;
        match &*link.outage.borrow() {
            Some(_) if Home::of(self.files.folder()).is_withheld(user)? => {
                Err(LedgerError::Refused(format!(
                    "the fleet does not let this machine read the record of {user:?}"
                )))
            }
            Some(why) if record.is_none() && !link.member.is_filled => Err(LedgerError::Offline(
                format!("{why}; and this machine has never had the fleet's records"),
            )),
            _ => Ok(record),
        }
    }

    /// Decides, has the fleet take that if it can be reached, and gives what the files are to store.
    fn share(
        &self,
        link: &Link<'_>,
        record: &Record,
        id: i64,
        decide: &mut dyn FnMut(&Record) -> Vec<Event>,
    ) -> Result<(Vec<Event>, Option<Stage>), LedgerError> {
        let mut replica = Replica::new(record.clone());
        let mut forbidden = Ok(());
        let mut decided = Vec::new();
        let mut checked = |record: &Record| {
            decided = decide(record);
            forbidden = check(record, &decided);
            decided.retain(|_| forbidden.is_ok());
            decided.clone()
        };
        link.outage.take();
        let meet = |ours: &mut Replica, fleet| self.meet(&*link.log, ours, fleet);
        let sent = replica.commit(&*link.log, id, &mut checked, &meet);
        let mut stage = None;
        if link.unless_offline(sent)?.is_none() {
            let events = checked(&replica.record);
            if replica.offer(id, &events).is_some() {
                (stage, replica.version) = (Some(Stage::Waiting), None);
            }
            replica.apply(events);
        }
        forbidden?;

        let item = |stage| Item {
            id: Some(id),
            ..Item::note(&record.user, stage)
        };
        let has = |is_it: fn(&Event) -> bool| decided.iter().any(is_it);
        match stage {
            Some(stage) if has(is_shown) => self.queue().put(&item(stage), &decided)?,
            // Without these, the record itself still has all that protects.
            Some(stage) if has(is_charge) => _ = self.queue().put(&item(stage), &decided),
            None if has(is_shown) => _ = self.queue().put(&item(Stage::Sent), &decided),
            _ => {}
        }
        if stage.is_some() || replica.version != record.local.synced.value {
            replica.applied.push(synced(record, replica.version));
        }
        Ok((replica.applied, stage))
    }
}

fn is_shown(event: &Event) -> bool {
    matches!(event, Event::Shown { .. })
}

fn is_charge(event: &Event) -> bool {
    use Event::{AuthenticatorUsed, CodeUsed, InvitationUsed};
    matches!(
        event,
        CodeUsed { .. } | InvitationUsed { .. } | AuthenticatorUsed { .. }
    )
}

/// Refuses what the database is sure to, so that the answer is the same while that is away.
fn check(record: &Record, events: &[Event]) -> Result<(), LedgerError> {
    let is_vouched = |name: &str| {
        (events.iter()).any(|it| matches!(it, Event::Shown { person, .. } if person == name))
    };
    events.iter().try_for_each(|it| match scope(it, record) {
        Scope::Administrator => Err(LedgerError::Refused(NEEDS_ADMINISTRATOR.into())),
        Scope::Person(name) if !is_vouched(name) => Err(LedgerError::Refused(NEEDS_SECRET.into())),
        Scope::Machine | Scope::Login | Scope::Person(_) => Ok(()),
    })
}

impl Link<'_> {
    /// `None` if the fleet could not be reached.
    fn unless_offline<T>(&self, result: Result<T, LedgerError>) -> Result<Option<T>, LedgerError> {
        self.outage.take();
        match result {
            Err(LedgerError::Offline(why)) => self.outage.replace(Some(why)),
            result => return result.map(Some),
        };
        Ok(None)
    }
}

impl Ledger for Store<'_> {
    fn read(&self, user: &str) -> Result<Option<Record>, LedgerError> {
        self.current(user, Files::read)
    }

    fn outline(&self, user: &str) -> Result<Option<Record>, LedgerError> {
        self.current(user, Files::outline)
    }

    fn commit(
        &self,
        user: &str,
        decide: &mut dyn FnMut(&Record) -> Vec<Event>,
    ) -> Result<Committed, LedgerError> {
        let Some(link) = &self.link else {
            return self.files.commit(user, decide);
        };
        link.fresh.take();
        let (id, mut shared) = (draw_id()?, None);
        let committed = self.files.commit(user, &mut |record| {
            // Once the fleet has a decision, it is not made again. Offline, the files' rule holds.
            if !matches!(shared, Some(Ok((_, None)))) {
                shared = Some(self.share(link, record, id, decide));
            }
            match &shared {
                Some(Ok((events, _))) => events.clone(),
                _ => Vec::new(),
            }
        })?;
        if let Some((_, Some(stage))) = shared.transpose()? {
            // The record itself says that it is ahead, so this only hurries the agent.
            let _ = self.queue().put(&Item::note(user, stage), &[]);
        }
        Ok(committed)
    }

    fn is_confined(&self) -> bool {
        self.link.is_some()
    }

    fn is_offline(&self) -> bool {
        (self.link.as_ref()).is_some_and(|link| link.outage.borrow().is_some())
    }

    fn users(&self) -> Result<Vec<String>, LedgerError> {
        self.link.iter().for_each(|link| link.is_listing.set(true));
        self.files.users()
    }

    fn holder(&self, uid: u32) -> Option<String> {
        let user = self.files.holder(uid)?;
        // The fleet may have moved the record to the new name.
        let is_gone = self.link.is_some()
            && (self.outline(&user)).is_ok_and(|it| it.is_none_or(|it| it.is_blank()));
        (!is_gone).then_some(user)
    }

    fn rename(&self, from: &str, to: &str) -> Result<(), LedgerError> {
        match self.link {
            Some(_) => Err(LedgerError::Refused(format!(
                "{from:?} is now called {to:?}; an administrator should run `kd-enroll fleet rename`"
            ))),
            None => self.files.rename(from, to),
        }
    }

    fn append(&self, entries: &[Entry]) -> Result<(), LedgerError> {
        self.files.append(entries)?;
        self.link.iter().for_each(|link| link.log.forward());
        Ok(())
    }

    fn deposit(&self, entry: &Entry) -> Option<Deposit> {
        self.files.deposit(entry)
    }

    fn events(
        &self,
        query: &Query,
        take: &mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> Result<Cursor, LedgerError> {
        self.files.events(query, take)
    }

    fn earlier_verdicts(
        &self,
        query: &Query,
        take: &mut dyn FnMut(Entry),
    ) -> Result<(), LedgerError> {
        self.files.earlier_verdicts(query, take)
    }
}
