//! Having a user prove who they are, with each try paid for and each refusal alike.

use std::cell::Cell;
use std::rc::Rc;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::config::Config;
use kd_core::dialogue::{Dialogue, Stop};
use kd_core::feed::{Actor, Kind};
use kd_core::history::Reason;
use kd_core::ledger::Ledger;
use kd_core::login::{Host, Level, Login, Vouched, Vouchers};
use kd_core::opened::Text;
use kd_core::record::{Record, looks_like_code};
use kd_core::secret::Secret;

use super::Gate;
use crate::trial::{Verdict, is_refusal};
use crate::{Desk, Shown, pam};

const WRONG: &str = "The password or the code is wrong, or the code has been used.";
const NOT_PASSED: &str = "Refused: that was not your password, your code word or your usual typing. \
    These rounds count as a login's do.";

/// Where a user is stopped and checked.
pub struct Checkpoint<'a> {
    gate: &'a dyn Gate,
    ledger: &'a dyn Ledger,
    config: &'a Config,
    account: &'a Account,
    actor: Actor,
}

impl<'a> Checkpoint<'a> {
    pub fn new<'d: 'a>(gate: &'a dyn Gate, desk: &Desk<'d>) -> Self {
        Self {
            gate,
            ledger: desk.ledger,
            config: desk.config,
            account: desk.account,
            actor: desk.actor.clone(),
        }
    }

    /// The password alone, for a first enrollment.
    pub fn password(&self, desk: &mut Desk<'_>, record: &Record) -> Result<Rc<Text>> {
        desk.checked_password(record, &|dialogue, password| {
            self.charge()?;
            let is_right = self.stack(dialogue, password)?;
            self.settle(is_right);
            Ok(is_right)
        })
    }

    /// The password and a code. `None` if they are refused.
    pub fn code(
        &self,
        desk: &mut Desk<'_>,
        record: &Record,
        vouchers: Vouchers<'_>,
    ) -> Result<Option<Vouched>> {
        // As at a login, a line that looks like a code and a password is a password if it comes twice.
        let (mut last, is_ambiguous) = (None, Cell::new(false));
        let mut is_plain = |line: &Secret| {
            let earlier = last.replace(line.clone());
            is_ambiguous.set(earlier.is_none() && looks_like_code(line));
            earlier.as_ref() == Some(line)
        };
        let mut dialogue = desk.dialogue();
        loop {
            self.charge()?;
            let stack = &|dialogue: &mut Dialogue<'_>, it: &Secret| self.stack(dialogue, it);
            let login = self.login();
            let tried = login.vouch(
                &mut dialogue,
                record.clone(),
                vouchers,
                &mut is_plain,
                stack,
            );
            if let Some(vouched) = self.passed(tried)? {
                return Ok(Some(vouched));
            }
            if !is_ambiguous.take() {
                return desk
                    .warn(format!("{WRONG} Nothing was changed."))
                    .map(|()| None);
            }
            dialogue.notice = Some(format!("{WRONG} Try once more."));
        }
    }

    /// A test, in which `person` or else anyone on the account must pass.
    pub fn test(&self, desk: &mut Desk<'_>, record: Record, person: Option<&str>) -> Result<bool> {
        self.charge()?;
        let stack = &|dialogue: &mut Dialogue<'_>, it: &Secret| self.stack(dialogue, it);
        let tried = self.login().test(&mut desk.dialogue(), record, stack);
        let is_theirs = |name: Option<&str>| person.is_none() || person == name;
        let passed = self.passed(tried)?;
        let verdict = match passed.filter(|trial| is_theirs(trial.person.as_deref())) {
            Some(trial) => {
                desk.record(desk.did(Kind::Test, trial.person.as_deref().unwrap_or_default()));
                Verdict::from(&trial)
            }
            None => Verdict {
                reason: NOT_PASSED.into(),
                ..Verdict::default()
            },
        };
        let accepted = verdict.accepted;
        desk.screen.show(Shown::Verdict(verdict)).map(|()| accepted)
    }

    fn login(&self) -> Login<'_> {
        Login {
            config: self.config,
            ledger: self.ledger,
            host: self,
            account: self.account,
            service: self.actor.program,
            origin: &self.actor.origin,
        }
    }

    fn charge(&self) -> Result<(), Stop> {
        self.gate.charge().map_err(|wait| {
            let seconds = wait.as_secs() + 1;
            Stop::Fault(format!("too many tries have failed; wait {seconds} s"))
        })
    }

    fn settle(&self, has_passed: bool) {
        match has_passed {
            true => self.gate.refund(),
            false => self.gate.stall(),
        }
    }

    /// `None` for a refusal, whose reason goes no further.
    fn passed<T>(&self, tried: Result<T, Stop>) -> Result<Option<T>, Stop> {
        let passed = match tried {
            Err(stop) if is_refusal(&stop) => None,
            tried => Some(tried?),
        };
        self.settle(passed.is_some());
        Ok(passed)
    }

    fn stack(&self, dialogue: &mut Dialogue<'_>, password: &Secret) -> Result<bool, Stop> {
        let is_right = pam::asking(dialogue, |further| self.gate.accepts(password, further))?;
        if !is_right {
            let refusal = self.actor.did(Kind::Refused, &self.account.name);
            if let Err(error) = Actor::record(self.ledger, &[refusal.because(Reason::Password)]) {
                self.gate.log(Level::Fault, &format!("fault: {error}"));
            }
        }
        Ok(is_right)
    }
}

impl Host for Checkpoint<'_> {
    fn log(&self, level: Level, message: &str) {
        self.gate.log(level, message);
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn actor(&self) -> Option<&str> {
        Some(&self.actor.name)
    }
}
