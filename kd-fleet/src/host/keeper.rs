//! Keeping a machine's files and its fleet in step, between logins.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use kd_core::feed::{Cursor, Query};
use kd_core::ledger::fleet::log::Reply;
use kd_core::ledger::fleet::{Adoption, CatchUp, Home, Item, Member, Queue, Replica, Stage};
use kd_core::ledger::{Files, Ledger, LedgerError};
use kd_core::record::Version;
use kd_core::time::Stamp;
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::link::{CheckIn, Link, UNHURRIED};
use crate::log::BATCH;

/// The file in the fleet's folder that holds the [`Contact`].
pub const CONTACT: &str = "contact";

/// How the machine last got on with its database.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    /// When it last got through.
    pub at: Option<Stamp>,
    /// Why it has not since.
    pub outage: Option<String>,
    /// How far its feed had been sent.
    pub forwarded: Cursor,
}

impl Contact {
    /// As it was last saved. It only informs, so damage counts as no contact.
    pub fn of(home: &Home) -> Self {
        home.load(CONTACT).ok().flatten().unwrap_or_default()
    }
}

/// How many accounts and events of `files` the fleet lacks, if its feed has been sent up to `place`.
pub fn backlog(files: &Files, place: Cursor) -> Result<usize, LedgerError> {
    let items = Queue::of(files.folder()).items()?.into_iter();
    let waiting = items.filter(|item| item.stage == Stage::Waiting);
    let mut count = waiting.map(|it| it.user).collect::<BTreeSet<_>>().len();
    let query = Query {
        after: place,
        ..Query::default()
    };
    files.events(&query, &mut |_| {
        count += 1;
        ControlFlow::Continue(())
    })?;
    Ok(count)
}

pub struct Keeper<'a> {
    link: &'a Link,
    /// What was heard before the last pass that left nothing undone.
    last: Option<CheckIn>,
    /// What went wrong with single accounts, which holds up no other.
    pub faults: Vec<String>,
}

impl<'a> Keeper<'a> {
    pub fn new(link: &'a Link) -> Self {
        Self {
            link,
            last: None,
            faults: Vec::new(),
        }
    }

    /// Has the next pass compare every record, since logins may have gone ahead unnoted.
    pub fn forget(&mut self) {
        self.last = None;
    }

    fn queue(&self) -> Queue {
        Queue::of(self.link.files.folder())
    }

    /// Only an outage ends a pass.
    pub fn bear<T>(&mut self, result: Result<T, LedgerError>) -> Result<Option<T>, LedgerError> {
        match result {
            Err(outage @ LedgerError::Offline(_)) => return Err(outage),
            Err(fault) => self.faults.push(fault.to_string()),
            Ok(done) => return Ok(Some(done)),
        }
        Ok(None)
    }

    /// Sends what waits: accounts, and then events. Says whether there were any such accounts.
    pub fn send(&mut self) -> Result<bool, LedgerError> {
        let (queue, mut waiting) = (self.queue(), BTreeMap::<_, Vec<_>>::new());
        for item in queue.items()? {
            if item.stage == Stage::Waiting {
                waiting.entry(item.user.clone()).or_default().push(item);
            }
        }
        for (user, items) in &waiting {
            // First, so that a login meanwhile notes the account again.
            let note = Item::note(user, Stage::Waiting);
            queue.remove(&note)?;
            let synced = self.link.store().sync(user, CatchUp::Comparing);
            let is_refused = matches!(synced, Err(LedgerError::Refused(_)));
            match self.bear(synced) {
                Err(outage) => return queue.put(&note, &[]).and(Err(outage)),
                // A fault may pass, and only its commits can bring an enrollment up.
                Ok(None) if !is_refused => continue,
                Ok(_) => {}
            }
            // Any that are left are of an account that the fleet does not have, or keeps from us.
            let mut commits = items.iter().filter(|item| item.id.is_some());
            commits.try_for_each(|item| queue.remove(item))?;
        }
        while self.link.forward(UNHURRIED)? {}
        Ok(!waiting.is_empty())
    }

    /// Fetches what has changed since the last pass, and says how many accounts that was.
    pub fn fetch(&mut self, heard: CheckIn) -> Result<usize, LedgerError> {
        let (link, last) = (self.link, self.last.take());
        let last = last.filter(|last| last.epoch == heard.epoch);
        if last.as_ref().is_none_or(|it| it.roster != heard.roster) {
            let sql = "select pam_keystroke.withheld()";
            let digests = link.database.one(UNHURRIED, sql, &[])?.get(0);
            link.home().set_withheld(digests)?;
        }
        let horizon = last.map(|last| last.horizon);
        let sql = "select * from pam_keystroke.heads($1)";
        let heads = (link.database).query(UNHURRIED, sql, &[(&horizon, Type::TEXT)])?;
        let (mut missing, mut stale) = (Vec::new(), Vec::new());
        for row in heads {
            let head = Some(Version {
                number: row.get("number"),
                id: row.get("id"),
            });
            let user: String = row.get("account");
            match link.files.outline(&user) {
                Ok(None) => missing.push((user, None)),
                Ok(Some(ours)) if ours.local.synced.value == head => {}
                Ok(Some(ours)) => stale.push((user, ours.local.synced.value)),
                Err(_) => stale.push((user, None)),
            }
        }
        let (count, faults) = (missing.len() + stale.len(), self.faults.len());
        for batch in missing.chunks(BATCH) {
            let mut replicas = Vec::new();
            for ((user, _), reply) in batch.iter().zip(link.logs().pull(batch)?) {
                if let Reply::Whole(changes) = reply {
                    replicas.extend(self.bear(Replica::of_log(user, changes))?);
                }
            }
            let present = link.store().stock(replicas)?;
            stale.extend(present.into_iter().map(|user| (user, None)));
        }
        for batch in stale.chunks(BATCH) {
            for ((user, known), reply) in batch.iter().zip(link.logs().pull(batch)?) {
                self.bear(link.store().sync(user, CatchUp::Heard(*known, reply)))?;
            }
        }
        let home = link.home();
        if let Some(member) = home.member().filter(|member| !member.is_filled) {
            home.set_member(Some(&Member {
                is_filled: true,
                ..member
            }))?;
        }
        self.last = (self.faults.len() == faults).then_some(heard);
        Ok(count)
    }

    /// Has the machine agree with the fleet on `user` if it can, and otherwise notes the dispute.
    pub fn adopt(&mut self, user: &str) -> Result<Adoption, LedgerError> {
        let adoption = match self.link.store().adopt(user) {
            // An account that this machine may not read.
            Err(LedgerError::Refused(_)) => Ok(Adoption::Apart),
            adoption => adoption,
        };
        let adoption = self.bear(adoption)?.unwrap_or(Adoption::Apart);
        let note = Item::note(user, Stage::Disputed);
        match adoption {
            Adoption::Apart => self.queue().put(&note, &[])?,
            Adoption::Agreed | Adoption::Replaced => self.queue().remove(&note)?,
        }
        Ok(adoption)
    }

    /// Tries again at each dispute.
    pub fn settle(&mut self) -> Result<(), LedgerError> {
        let items = self.queue().items()?.into_iter();
        let mut disputed = items.filter(|item| item.stage == Stage::Disputed);
        disputed.try_for_each(|item| self.adopt(&item.user).map(drop))
    }
}
