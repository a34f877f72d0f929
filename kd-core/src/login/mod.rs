//! A login: collect, decide, record. The PAM module is a shim around this.
//!
//! [`attempt`] collects evidence, and has each piece decided and committed before its answer shows.
//! [`conclude`] reports the end, and [`confirm`] follows once the stack has accepted the password.

mod attempt;
mod codes;
mod conclude;
mod confirm;
mod own;
mod rounds;
mod trace;
mod trial;

use std::time::Duration;

pub use confirm::Pending;
pub use own::{Stack, Vouched, Vouchers};
pub use trial::{Trial, trial};

use self::attempt::Attempt;
use self::confirm::Earned;
use self::rounds::Kept;
use crate::account::Account;
use crate::config::{Config, Mode};
use crate::console::Console;
use crate::decide::{Standing, Unasked, standing};
use crate::dialogue::{Dialogue, Stop};
use crate::feed::{Entry, Kind};
use crate::history::Reason;
use crate::ledger::{Ledger, LedgerError};
use crate::record::{Event, Record};
use crate::running;
use crate::secret::Secret;
use crate::time::Stamp;

/// How much a line of the log matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Something for an administrator to mend.
    Fault,
    /// Accepted or refused.
    Verdict,
    /// Only with `debug`.
    Debug,
}

/// What a login needs from the program it runs in.
pub trait Host {
    /// Opens the way to the user, and says whether timing can come by it.
    /// A program that brings its own dialogue has none.
    fn console(&self) -> (Box<dyn Console + '_>, bool) {
        (Box::new(trial::Nowhere), false)
    }

    /// Writes to syslog, which sudo users can often read.
    fn log(&self, level: Level, message: &str);

    /// The time.
    fn now(&self) -> Stamp {
        Stamp::now()
    }

    /// How long the program lets a whole login take, if it has a limit.
    fn time_limit(&self) -> Option<Duration> {
        None
    }

    /// Whether it has many logins waiting at once, so that none may keep a hash's memory meanwhile.
    fn is_shared(&self) -> bool {
        false
    }

    /// Who runs the command, if this login is part of one.
    fn actor(&self) -> Option<&str> {
        None
    }
}

/// What the calls of one login share, such as sudo's three tries. The program keeps it for us.
#[derive(Default)]
pub struct Sitting {
    /// Drawn at the first call, unless the program has a name for this login.
    id: Option<running::Sitting>,
    /// The rounds so far, for another factor to vouch for.
    rounds: Vec<Kept>,
}

impl Sitting {
    /// For a program that makes each call in a new process, but has a `name` for the whole login.
    pub fn named(name: &str) -> Self {
        let [a, b, c, d, e, f, g, h, ..] = crate::hash::tagged("sitting", &[name.as_bytes()]);
        Self {
            id: Some(running::Sitting(u64::from_le_bytes([
                a, b, c, d, e, f, g, h,
            ]))),
            ..Self::default()
        }
    }
}

/// One stage of the module.
pub struct Login<'a> {
    /// The settings for this service.
    pub config: &'a Config,
    /// The records.
    pub ledger: &'a dyn Ledger,
    /// The program.
    pub host: &'a dyn Host,
    /// Who claims to be logging in.
    pub account: &'a Account,
    /// The PAM service.
    pub service: &'a str,
    /// The remote host, or else the terminal.
    pub origin: &'a str,
}

/// What the module tells the stack. None of these grants access.
pub enum Outcome {
    /// Nothing was taken from the user: as if not installed.
    Ignore,
    /// The same for an exempt user, whose login the `account` stage writes down.
    Exempt(Box<Pending>),
    /// No objection: the next module checks this password.
    Pass(Secret, Option<Box<Pending>>),
    /// Refused, in the way a wrong password is.
    Refuse,
    /// Ended with no verdict, so nothing is to reach the next module.
    Abort,
}

impl Login<'_> {
    /// The `auth` stage.
    pub fn authenticate(&self, sitting: &mut Sitting) -> Outcome {
        let groups = self.account.groups(self.config, |error| {
            self.host
                .log(Level::Fault, &format!("configuration: {error}"));
        });
        // A user whom NSS does not know is looked for too: the next module may get another answer.
        let found = self.record();
        let standing = standing(
            found.as_ref().map(Option::as_ref),
            self.account.uid,
            groups,
            self.host.now(),
        );
        let (record, barred) = match (standing, found) {
            (Standing::Unasked(why), _) => return self.ignore(why),
            (_, Err(error)) => (None, Some(error.into())),
            (Standing::Barred(Reason::Fault), Ok(record)) => {
                let cause =
                    "the template was made for another uid of this name; see kd-enroll doctor";
                (record, Some(Stop::Fault(cause.into())))
            }
            (Standing::Barred(reason), Ok(record)) => (record, Some(Stop::Refused(reason))),
            (Standing::Invited | Standing::Asked, Ok(record)) => (record, None),
        };

        let (mut console, is_timed) = self.host.console();
        let mut dialogue = Dialogue::new(&mut *console, self.config.require_releases);
        let mut attempt = Attempt::new(
            self,
            record.unwrap_or_else(|| Record::new(&self.account.name)),
            sitting,
        );
        let result = match (barred, standing) {
            (Some(stop), _) => Err(stop),
            (None, Standing::Invited) => attempt.converse_with_invited(&mut dialogue, groups),
            // An audit leaves a script's prompt to the next module.
            _ if self.audits() && !is_timed => Err(Stop::NoTiming),
            _ => attempt.converse(&mut dialogue),
        };
        attempt.conclude(result, &mut dialogue)
    }

    /// The account's record, under its present name if that can be arranged.
    fn record(&self) -> Result<Option<Record>, LedgerError> {
        let name = self
            .account
            .follow(self.ledger)
            .unwrap_or_else(|(former, error)| {
                self.fault(&error);
                former
            });
        self.ledger.read(&name)
    }

    fn commit(
        &self,
        user: &str,
        mut decide: impl FnMut(&Record) -> Vec<Event>,
    ) -> Result<Record, LedgerError> {
        let committed = self.ledger.commit(user, &mut decide)?;
        if let Some(fault) = committed.fault {
            self.fault(&format!(
                "{fault}; the change waits in the reserve or in /run"
            ));
        }
        Ok(committed.record)
    }

    /// An event of this call, on the record of `user`.
    fn entry(&self, event: Kind, user: &str) -> Entry {
        Entry {
            actor: self.host.actor().map(String::from),
            ..Entry::new(event, user, self.host.now()).through(self.service, self.origin)
        }
    }

    fn append(&self, entry: Entry) {
        if let Err(error) = self.ledger.append(&[entry]) {
            self.fault(&error);
        }
    }

    fn ignore(&self, why: Unasked) -> Outcome {
        if self.config.debug {
            self.host.log(Level::Debug, &format!("not asked: {why}"));
        }
        let reason = match why {
            Unasked::NotEnrolled => return Outcome::Ignore,
            Unasked::Exempt => Reason::Exempt,
            Unasked::ExemptGroup => Reason::ExemptGroup,
        };
        Outcome::Exempt(Box::new(Pending {
            user: self.account.name.clone(),
            earned: Earned::Exemption(reason),
            is_enforced: !self.audits(),
        }))
    }

    fn audits(&self) -> bool {
        self.config.mode == Mode::Audit
    }

    fn fault(&self, cause: &dyn std::fmt::Display) {
        self.host.log(
            Level::Fault,
            &format!("user={:?} fault: {cause}", self.account.name),
        );
    }
}

#[cfg(test)]
mod tests;
