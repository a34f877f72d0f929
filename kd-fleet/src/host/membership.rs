//! Joining a fleet, leaving it, and how a machine stands in it.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};
use kd_core::ledger::fleet::agent::Agent;
use kd_core::ledger::fleet::log::{Log, Request};
use kd_core::ledger::fleet::{Adoption, Home, Member, Queue, Stage};
use kd_core::ledger::{Files, Ledger, LedgerError};
use kd_core::time::Stamp;

use super::keeper::{CONTACT, Contact, Keeper, backlog};
use super::link::{CREDENTIALS, Link};
use crate::address::Address;
use crate::database::Haste;

/// How long `join` and `leave` wait to get through at all.
const FIRST_CALL: Haste = Haste::Within(Duration::from_secs(20));

/// What came of joining.
pub struct Joined {
    /// The machine's name in the fleet.
    pub host: String,
    /// The accounts that the fleet has from it.
    pub brought: Vec<String>,
    /// Those of which the fleet's record took the place of its own.
    pub replaced: Vec<String>,
    /// Those on which it still differs from the fleet.
    pub apart: Vec<String>,
    /// How many records it has from the fleet.
    pub fetched: usize,
    /// What went wrong with single accounts.
    pub faults: Vec<String>,
}

/// Puts the store in the fleet of `url`: its records go up, and the fleet's come down. Unless the
/// database takes the credentials, nothing changes. If it is cut short, it can be done again.
pub fn join(store: &Path, url: &str, patience: Duration) -> Result<Joined> {
    let mut member = Member {
        host: String::new(),
        patience,
        is_filled: false,
    };
    let link = Link::new(store, member.clone(), url)?;
    member.host = link.check_in(FIRST_CALL, None, false)?.host;
    let home = link.home();
    link.files.create()?;
    let _turn = home.take_turn()?;
    home.save(CREDENTIALS, &url)?;
    home.set_member(Some(&member))?;

    let (mut keeper, mut brought) = (Keeper::new(&link), Vec::new());
    let mut settled = Vec::new();
    for user in link.files.users()? {
        if keeper.bear(link.store().bring(&user))? == Some(true) {
            brought.push(user.clone());
        }
        let adoption = keeper.adopt(&user)?;
        settled.push((user, adoption));
    }
    let heard = link.check_in(FIRST_CALL, None, true)?;
    let fetched = keeper.fetch(heard)?;
    keeper.send()?;
    let contact = Contact {
        at: Some(Stamp::now()),
        outage: None,
        forwarded: link.forwarded(),
    };
    home.save(CONTACT, &contact)?;
    let those = |wanted| {
        let those = settled.iter().filter(|(_, adoption)| *adoption == wanted);
        those.map(|(user, _)| user.clone()).collect()
    };
    Ok(Joined {
        host: member.host,
        brought,
        replaced: those(Adoption::Replaced),
        apart: those(Adoption::Apart),
        fetched,
        faults: keeper.faults,
    })
}

/// Takes the store out of its fleet, with all of its records. It first catches up in both
/// directions, and gives the reason if it could not.
pub fn leave(store: &Path) -> Result<Option<String>> {
    let home = Home::of(store);
    let member = home.member().context("this machine is in no fleet")?;
    let _turn = home.take_turn()?;
    let caught_up = Link::of(store, member).and_then(|link| {
        let (heard, mut keeper) = (link.check_in(FIRST_CALL, None, true)?, Keeper::new(&link));
        keeper.send()?;
        Ok(keeper.fetch(heard)?)
    });
    home.set_member(None)?;
    let queue = Queue::of(store);
    queue.items()?.iter().try_for_each(|it| queue.remove(it))?;
    home.delete(CREDENTIALS)?;
    home.delete(CONTACT)?;
    Ok(caught_up.err().map(|error| format!("{error:#}")))
}

/// How a machine stands in its fleet.
pub struct Health {
    /// Its name there, and whether it has had the records.
    pub member: Member,
    /// The servers and the database.
    pub database: Option<String>,
    /// Why a login would be decided alone just now.
    pub outage: Option<String>,
    /// When it last got through.
    pub last_contact: Option<Stamp>,
    /// The accounts and the events that it has still to send.
    pub backlog: usize,
    /// The accounts on which it differs from the fleet.
    pub apart: Vec<String>,
}

/// Asks the way that a login does.
fn outage(store: &Path, patience: Duration) -> Option<String> {
    let request = Request {
        user: String::new(),
        known: None,
        offer: None,
    };
    let home = Home::of(store);
    match (Agent { home, patience }).exchange(request).err()? {
        LedgerError::Offline(why) => Some(why),
        error => Some(error.to_string()),
    }
}

/// Gives an agent that is being started a moment, and says why logins would still be decided alone.
pub fn wait_for_agent(files: &Files) -> Option<String> {
    let home = Home::of(files.folder());
    for _ in (0..10).take_while(|_| UnixStream::connect(home.socket()).is_err()) {
        std::thread::sleep(Duration::from_millis(100));
    }
    outage(files.folder(), home.member()?.patience)
}

/// `None` if the store is in no fleet.
pub fn health(files: &Files) -> Result<Option<Health>> {
    let home = Home::of(files.folder());
    let Some(member) = home.member() else {
        return Ok(None);
    };
    let contact = Contact::of(&home);
    let url: Option<String> = home.load(CREDENTIALS).ok().flatten();
    let outage = outage(files.folder(), member.patience);
    // The agent notes how far it has sent only now and then, and the database knows.
    let live = Link::of(files.folder(), member.clone()).ok();
    let live = live.filter(|it| outage.is_none() && it.check_in(it.hurry(), None, false).is_ok());
    let forwarded = live.as_ref().map_or(contact.forwarded, Link::forwarded);
    let items = Queue::of(files.folder()).items()?.into_iter();
    let apart = items.filter(|item| item.stage == Stage::Disputed);
    Ok(Some(Health {
        database: url.and_then(|url| Some(Address::of_host(&url).ok()?.place())),
        last_contact: live.map(|_| Stamp::now()).or(contact.at),
        backlog: backlog(files, forwarded)?,
        apart: apart.map(|item| item.user).collect(),
        member,
        outage,
    }))
}
