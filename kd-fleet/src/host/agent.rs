//! The fleet's part of `kd-agent`: it carries logins' calls to the database, and runs the keeper.

use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use kd_core::ledger::fleet::agent::{Answer, Call, reassure, receive, send};
use kd_core::ledger::fleet::log::Log;
use kd_core::ledger::fleet::{Home, Member};
use kd_core::ledger::{Ledger, LedgerError};
use kd_core::random;
use kd_core::time::Stamp;

use super::keeper::{CONTACT, Contact, Keeper, backlog};
use super::link::{CREDENTIALS, Link};
use crate::database::Haste;
use crate::log::Logs;

const TICK: Duration = Duration::from_secs(1);
/// The usual time between two check-ins.
const CHECK_IN: Duration = Duration::from_secs(30);
/// A large fleet's machines check in less often, so that together they make this many a second.
const CHECK_INS_A_SECOND: u32 = 20;
/// The most time between two tries at a database that is down.
const RETRY: Duration = Duration::from_secs(5);
/// How long a check-in may take, beyond what a login would wait.
const FOR_CHECK_IN: Duration = Duration::from_secs(5);
/// How long a login may take to say what it wants.
const FOR_CALLER: Duration = Duration::from_secs(10);

/// What a link is made from.
type Terms = (Member, Option<String>);

struct Agent {
    store: PathBuf,
    link: Mutex<Option<(Terms, Arc<Link>)>>,
    log: fn(&str),
}

/// Starts threads that answer `listener` and keep the store in `store` in step with its fleet. They
/// wait while it is in none, and follow a join or a leave. `log` is told what an administrator
/// should know.
pub fn serve(store: &Path, listener: UnixListener, log: fn(&str)) {
    let agent = Arc::new(Agent {
        store: store.into(),
        link: Mutex::default(),
        log,
    });
    let [keeper, janitor] = [&agent; 2].map(Arc::clone);
    thread::spawn(move || keeper.keep());
    thread::spawn(move || janitor.tidy());
    thread::spawn(move || {
        for stream in listener.incoming() {
            let agent = Arc::clone(&agent);
            let answer = |stream| thread::Builder::new().spawn(move || agent.answer(&stream));
            if stream.and_then(answer).is_err() {
                // Out of files or threads. The login goes on offline.
                sleep(TICK / 10);
            }
        }
    });
}

/// The usual time between two check-ins of each of so many `hosts`.
pub fn between_check_ins(hosts: i64) -> Duration {
    CHECK_IN.max(TICK * u32::try_from(hosts).unwrap_or(u32::MAX) / CHECK_INS_A_SECOND)
}

/// Between half of `span` and one and a half, so that machines do not call all at once.
fn about(span: Duration) -> Duration {
    let [drawn] = random::bytes().unwrap_or([128]);
    span.mul_f32(0.5 + f32::from(drawn) / 256.0)
}

impl Agent {
    /// The link as the store's files now describe it. `None` if it is in no fleet.
    fn link(&self) -> Result<Option<Arc<Link>>, LedgerError> {
        let home = Home::of(&self.store);
        let mut current = self.link.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(mut member) = home.member() else {
            *current = None;
            return Ok(None);
        };
        member.is_filled = true;
        let terms = (member.clone(), home.load(CREDENTIALS)?);
        if current.as_ref().is_none_or(|(old, _)| *old != terms) {
            let link = Link::of(&self.store, member);
            let link = link.map_err(|error| LedgerError::Offline(format!("{error:#}")))?;
            *current = Some((terms, link.into()));
        }
        Ok(current.as_ref().map(|(_, link)| Arc::clone(link)))
    }

    fn answer(&self, stream: &UnixStream) -> std::io::Result<()> {
        stream.set_read_timeout(Some(FOR_CALLER))?;
        stream.set_write_timeout(Some(FOR_CALLER))?;
        let link = self.link().and_then(|link| {
            link.ok_or_else(|| LedgerError::Offline("this machine has left it".into()))
        });
        match receive(stream)? {
            Call::Exchange(request) => {
                let reply = link.and_then(|link| {
                    let exchange = |haste| Logs(&link.database, haste).exchange(request);
                    link.for_login(|| reassure(stream), exchange)
                });
                send(stream, &Answer::from(reply))
            }
            Call::Forward => {
                // The keeper sends whatever this does not.
                let _ = link.and_then(|link| link.for_login(|| (), |haste| link.forward(haste)));
                Ok(())
            }
        }
    }

    /// Closes connections in time, and shows that the agent is alive. It never waits for the database.
    fn tidy(&self) {
        loop {
            Home::of(&self.store).set_stalled(false);
            match self.link() {
                Ok(Some(link)) => link.database.rest(TICK),
                Ok(None) | Err(_) => sleep(TICK),
            }
        }
    }

    fn keep(&self) {
        let mut told = None;
        loop {
            match self.link() {
                Ok(Some(link)) => Rounds::new(self, &link).run(),
                Ok(None) => {}
                Err(fault) => self.tell_once(&mut told, Some(fault.to_string())),
            }
            sleep(TICK);
        }
    }

    fn tell_once(&self, told: &mut Option<String>, fault: Option<String>) {
        if let Some(fault) = fault.as_ref().filter(|it| Some(*it) != told.as_ref()) {
            (self.log)(fault);
        }
        *told = fault;
    }
}

/// The keeper's rounds, for as long as one link lasts.
struct Rounds<'a> {
    agent: &'a Agent,
    link: &'a Arc<Link>,
    keeper: Keeper<'a>,
    contact: Contact,
    next_check_in: Instant,
}

impl<'a> Rounds<'a> {
    fn new(agent: &'a Agent, link: &'a Arc<Link>) -> Self {
        Self {
            agent,
            link,
            keeper: Keeper::new(link),
            contact: Contact::of(&link.home()),
            next_check_in: Instant::now(),
        }
    }

    fn run(mut self) {
        let (mut pause, mut told, mut saved) = (TICK, None, self.contact.clone());
        let (agent, link) = (self.agent, self.link);
        while matches!(agent.link(), Ok(Some(now)) if Arc::ptr_eq(&now, link)) {
            // A login's failure is an outage too, even if the next try gets through.
            self.note(link.outage());
            match self.pass() {
                Err(LedgerError::Offline(why)) => link.set_outage(Some(why)),
                Err(fault) => self.keeper.faults.push(fault.to_string()),
                Ok(()) => {}
            }
            self.note(link.outage());
            let faults = std::mem::take(&mut self.keeper.faults);
            if let Some(first) = faults.into_iter().next() {
                agent.tell_once(&mut told, Some(first));
            }
            if self.contact != saved && link.home().save(CONTACT, &self.contact).is_ok() {
                saved = self.contact.clone();
            }
            sleep(about(pause));
            pause = match self.contact.outage {
                Some(_) => RETRY.min(pause + TICK / 2),
                None => TICK,
            };
        }
    }

    /// Logs the start and the end of an outage.
    fn note(&mut self, outage: Option<String>) {
        match (&self.contact.outage, &outage) {
            (old, Some(why)) if old.as_ref() != Some(why) => {
                self.contact.forwarded = self.link.forwarded();
                let fault = format!("cannot reach the fleet, so this machine decides alone: {why}");
                (self.agent.log)(&fault);
            }
            (Some(_), None) => (self.agent.log)("the fleet can be reached again"),
            _ => {}
        }
        self.contact.outage = outage;
    }

    fn pass(&mut self) -> Result<(), LedgerError> {
        let (link, was_down) = (self.link, self.contact.outage.is_some());
        // A full disk must not keep the machine offline.
        let _turn = link.home().take_turn();
        let Some(member) = link.home().member() else {
            return Ok(());
        };
        let backlog = || backlog(&link.files, link.forwarded()).ok();
        let unhurried = Haste::Within(link.member.patience + FOR_CHECK_IN);
        if !was_down && Instant::now() < self.next_check_in {
            if self.keeper.send()? {
                self.keeper.settle()?;
            }
            return Ok(());
        }
        if was_down {
            // Nothing is counted for a database that may still be down.
            link.database.query(unhurried, "", &[])?;
        }
        let told = backlog();
        let heard = link.check_in(unhurried, told, false)?;
        if was_down {
            // It is up only if it answers as quickly as a login needs.
            link.database.query(link.hurry(), "", &[])?;
            link.set_outage(None);
            self.keeper.forget();
        }
        self.next_check_in = Instant::now() + about(between_check_ins(heard.hosts));
        if !member.is_filled {
            // Its join was cut short, perhaps before its own records had been looked at.
            for user in link.files.users()? {
                self.keeper.adopt(&user)?;
            }
        }
        self.keeper.send()?;
        self.keeper.fetch(heard)?;
        self.keeper.settle()?;
        if told != Some(0) {
            link.check_in(unhurried, backlog(), false)?;
        }
        (self.contact.at, self.contact.forwarded) = (Some(Stamp::now()), link.forwarded());
        Ok(())
    }
}
