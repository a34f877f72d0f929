//! A copy of one account that follows the fleet's log. Machines and administrators both commit
//! through this.

use super::log::{Change, Log, Offer, Reply, Request, Standing};
use crate::ledger::LedgerError;
use crate::random;
use crate::record::{Event, Record, Scope, Version};
use crate::time::Stamp;

/// How often a commit decides again after others have come first. Each time, one of them has won.
const OVERTAKEN: usize = 1000;

/// Brings a copy together with the fleet's own, when the log does not go on from it.
pub type Meet<'a> = &'a dyn Fn(&mut Replica, Replica) -> Result<(), LedgerError>;

/// A record, and its place in the log.
pub struct Replica {
    /// With all that has been applied.
    pub record: Record,
    /// The last change that it has. `None` if that is unknown, or the fleet has no such account.
    pub version: Option<Version>,
    /// What has been applied since it was made.
    pub(super) applied: Vec<Event>,
    /// The changes that it has met.
    ids: Vec<i64>,
}

/// An id for a change.
pub fn draw_id() -> Result<i64, LedgerError> {
    let bytes = random::bytes().map_err(|error| LedgerError::Fleet(error.to_string()))?;
    Ok(i64::from_le_bytes(bytes))
}

/// Who is needed for `event`. An enrollment that has begun needs nobody's word to go on.
pub(super) fn scope<'a>(event: &'a Event, record: &Record) -> Scope<'a> {
    match event {
        Event::Began { who, .. } if record.enrollment(who).is_some() => Scope::Machine,
        event => event.scope(),
    }
}

impl Replica {
    /// Starts from a machine's copy.
    pub fn new(record: Record) -> Self {
        let is_whole = !record.enrollments().any(|(_, it)| it.is_damaged());
        Self {
            version: record.local.synced.value.filter(|_| is_whole),
            record,
            applied: Vec::new(),
            ids: Vec::new(),
        }
    }

    /// The fleet's own copy, from the whole of its log.
    pub fn of_log(user: &str, changes: Vec<Change>) -> Result<Self, LedgerError> {
        let mut replica = Self::new(Record::new(user));
        replica.take(changes)?;
        replica.applied.clear();
        Ok(replica)
    }

    /// The fleet's own copy.
    pub fn fetch(log: &dyn Log, user: &str) -> Result<Self, LedgerError> {
        let mut replica = Self::new(Record::new(user));
        replica.pull(log, &Self::give_way)?;
        Ok(replica)
    }

    /// The [`Meet`] of a copy that holds nothing of its own.
    pub fn give_way(&mut self, fleet: Self) -> Result<(), LedgerError> {
        *self = fleet;
        Ok(())
    }

    pub(super) fn apply(&mut self, events: Vec<Event>) {
        self.record.apply(&events);
        self.applied.extend(events);
    }

    /// Applies all of an administrator's changes, and what a machine may say of a machine's.
    fn take(&mut self, changes: Vec<Change>) -> Result<(), LedgerError> {
        for change in changes {
            let events = serde_json::from_str::<Vec<Event>>(&change.events);
            if change.host.is_none() {
                self.apply(events.map_err(|_| {
                    LedgerError::Fleet(format!(
                        "the fleet's record of {:?} is damaged, or a later release wrote it",
                        self.record.user
                    ))
                })?);
            } else {
                // One machine's nonsense must not make the account unreadable on all.
                for event in events.unwrap_or_default() {
                    let allowed = match event {
                        Event::Merged(record) if change.version.number == 1 => {
                            record.brought().map(|it| Event::Merged(it.into()))
                        }
                        event => self.record.allowed(event, change.vouched.as_deref()),
                    };
                    self.apply(allowed.into_iter().collect());
                }
            }
            self.version = Some(change.version);
            self.ids.push(change.version.id);
        }
        Ok(())
    }

    /// Takes in what the log has gained.
    pub fn pull(&mut self, log: &dyn Log, meet: Meet<'_>) -> Result<(), LedgerError> {
        let reply = log.exchange(self.request(None))?;
        self.hear(reply, meet)
    }

    pub(super) fn hear(&mut self, reply: Reply, meet: Meet<'_>) -> Result<(), LedgerError> {
        match reply {
            Reply::Taken(version) => self.version = Some(version),
            Reply::Later(changes) => self.take(changes)?,
            Reply::Whole(changes) => meet(self, Self::of_log(&self.record.user, changes)?)?,
        }
        Ok(())
    }

    /// Adds the events that `decide` makes of the record, with no other change between the two.
    /// False if the log had the change `id` already.
    ///
    /// An account that the fleet does not know is decided on all the same, for this copy alone.
    pub fn commit(
        &mut self,
        log: &dyn Log,
        id: i64,
        decide: &mut dyn FnMut(&Record) -> Vec<Event>,
        meet: Meet<'_>,
    ) -> Result<bool, LedgerError> {
        for _ in 0..OVERTAKEN {
            if self.ids.contains(&id) {
                return Ok(false);
            }
            let events = decide(&self.record);
            let reply = log.exchange(self.request(self.offer(id, &events)))?;
            let is_done = match &reply {
                Reply::Taken(_) => true,
                Reply::Later(changes) => changes.is_empty(),
                Reply::Whole(changes) => changes.is_empty() && self.version.is_none(),
            };
            self.hear(reply, meet)?;
            if is_done {
                self.apply(events);
                return Ok(true);
            }
        }
        Err(LedgerError::Fleet(format!(
            "other machines keep changing the record of {:?}",
            self.record.user
        )))
    }

    fn request(&self, offer: Option<Offer>) -> Request {
        Request {
            user: self.record.user.clone(),
            known: self.version,
            offer,
        }
    }

    /// What the fleet is to have of `events`, if anything.
    pub(super) fn offer(&self, id: i64, events: &[Event]) -> Option<Offer> {
        let scope = |event: &Event| scope(event, &self.record) == Scope::Machine;
        let shared: Vec<_> = events.iter().filter(|it| !scope(it)).cloned().collect();
        let shown = events.iter().find_map(|event| match event {
            Event::Shown { person, token } => Some((person.clone(), token.clone())),
            _ => None,
        });
        let is_login = shown.is_none() && shared.iter().all(|it| it.scope() == Scope::Login);
        let standing = (!is_login).then(|| {
            let mut after = self.record.clone();
            after.apply(events);
            Standing {
                is_guarded: !after.is_blank(),
                vouchers: after.vouchers(Stamp::now()),
            }
        });
        (!shared.is_empty()).then_some(Offer {
            id,
            events: shared,
            shown,
            standing,
        })
    }
}
