//! Self-service: what stands between a user and the commands that root runs freely.
//!
//! The rules are [`kd_core::decide::own`]'s, and the codes are checked by a [`Login`].

mod licence;
mod proof;
mod request;

use std::time::Duration;

use anyhow::Result;
use kd_core::decide::admin;
use kd_core::decide::own::{Denied, Needs, Wish, may_look};
use kd_core::enrollment::MIN_SAMPLES;
use kd_core::feed::Kind;
use kd_core::history::Reason;
use kd_core::login::{Level, Vouchers};
use kd_core::record::{Codes, Person, Record, SOLE};
use kd_core::secret::Secret;
use kd_core::time::Stamp;

pub(crate) use self::licence::Licence;
use self::proof::Checkpoint;
pub use self::request::{Command, Request};
use crate::Desk;
use crate::enroll::Plan;
use crate::pam::Further;
use crate::status::Status;

/// Root is told in detail which ways in will stop working; finding that out takes root.
const WHAT_CHANGES: &str = "Once you are enrolled, a script or a graphical prompt that gives only \
    your password will need an authenticator or a recovery code too.";

/// What self-service needs from the service that runs it.
pub trait Gate {
    /// Takes one of the caller's tries, or says how long it is until they have another.
    fn charge(&self) -> Result<(), Duration>;

    /// Gives the try back, since it has passed.
    fn refund(&self);

    /// As [`crate::pam::accepts`], for the caller.
    fn accepts(&self, password: &Secret, further: Further<'_>) -> Result<bool>;

    /// Waits until a fixed time after the caller's last answer, so that all refusals take as long.
    fn stall(&self);

    /// Writes to syslog.
    fn log(&self, level: Level, message: &str);
}

impl Desk<'_> {
    /// Carries out a user's request. Says whether the answer is yes.
    pub fn serve(&mut self, gate: &dyn Gate, request: &Request) -> Result<bool> {
        request.vet()?;
        let (account, config) = (self.account, self.config);
        let user = account.follow(self.ledger).map_err(|(_, error)| error)?;
        let record = self.ledger.read(&user)?;
        let record = record.unwrap_or_else(|| Record::new(&user));
        let wish = Wish {
            person: request.person.as_deref(),
            enrolls: matches!(request.command, Command::Enroll { .. }),
        };
        if let Err(denied) = may_look(&record, account.uid, wish.person) {
            return self.deny(gate, wish, denied);
        }
        if request.command == Command::Status {
            return self.status(&record, wish.person);
        }
        let groups = account.groups(config, |error| {
            gate.log(Level::Fault, &format!("configuration: {error}"));
        });
        // A fleet takes a first enrollment only with an invitation.
        let self_enroll = config.self_enroll && !self.ledger.is_confined();
        let needs = match wish.needs(&record, groups, self_enroll, Stamp::now()) {
            Ok(needs) => needs,
            Err(denied) => return self.deny(gate, wish, denied),
        };
        if let Some(why) = why_in_vain(request, &record, needs) {
            return self.warn(why).map(|()| false);
        }
        let checkpoint = Checkpoint::new(gate, self);
        if request.command == Command::Test {
            return checkpoint.test(self, record, wish.person);
        }

        if let Some(why) = self.why_the_fleet_would_refuse(request, &record) {
            return self.warn(why).map(|()| false);
        }
        let (mut vouched, password) = match needs {
            Needs::Password => {
                self.announce_enrollment(&record, wish.person.unwrap_or(SOLE))?;
                self.say(WHAT_CHANGES)?;
                (None, checkpoint.password(self, &record)?)
            }
            Needs::Code(person) => {
                let invitation = wish.enrolls && person == wish.person;
                match checkpoint.code(self, &record, Vouchers { person, invitation })? {
                    Some(vouched) => {
                        let password = vouched.password.clone();
                        (Some(vouched), password)
                    }
                    None => return Ok(false),
                }
            }
        };
        let voucher = vouched.as_ref().map(|it| &*it.person);
        let person = &wish.person.or(voucher).unwrap_or(SOLE).to_owned();
        let seed = vouched.as_mut().and_then(|it| it.seed.take());
        let code_word = vouched.as_ref().and_then(|it| it.code_word.clone());
        self.licence = Some(Licence {
            before: record.clone(),
            person: person.clone(),
            vouched,
        });
        // The proof may have brought a new password, which the rounds must be sealed under.
        let record = self.ledger.read(&user)?.unwrap_or(record);

        match request.command {
            Command::Enroll {
                samples,
                code_word_only,
            } => {
                let asked = Plan {
                    person,
                    samples,
                    code_word_only,
                };
                let plan = within_terms(asked, &record, needs);
                if needs != Needs::Password {
                    self.announce_enrollment(&record, person)?;
                }
                self.enroll(&record, plan, &password, seed.as_ref())
            }
            Command::Authenticator { remove: true } => self.remove_authenticator(&record, person),
            Command::Authenticator { remove: false } => {
                self.set_up_authenticator(&record, person, code_word.as_deref())
            }
            Command::Recovery => self.issue_codes(person),
            Command::Status | Command::Test => Ok(false),
        }
    }

    /// As [`why_in_vain`], for a machine in a fleet.
    fn why_the_fleet_would_refuse(
        &self,
        request: &Request,
        record: &Record,
    ) -> Option<&'static str> {
        let now = Stamp::now();
        let can_vouch = (record.vouchers(now).iter()).any(|it| request.is_for(&it.person));
        let mut people = record.people.iter().filter(|it| request.is_for(it.0));
        let changes_invitation = request.command == Command::Authenticator { remove: true }
            && people.any(|(_, it)| it.invitation_with_authenticator(now).is_some());
        match () {
            () if !self.ledger.is_confined() => None,
            () if self.ledger.is_offline() => {
                Some("This machine cannot reach its fleet, so nothing can be changed just now.")
            }
            () if !can_vouch => Some(
                "In a fleet, that takes newer recovery codes than any that you have. Ask an \
                 administrator for some.",
            ),
            () if changes_invitation => Some(
                "Your open invitation brings an authenticator. In a fleet, only an administrator \
                 can remove that.",
            ),
            () => None,
        }
    }

    fn status(&mut self, record: &Record, person: Option<&str>) -> Result<bool> {
        let status = Status::of(&self.account.name, record, person, Stamp::now());
        self.screen.show(status.for_the_user()?)?;
        Ok(status.is_usable())
    }

    fn issue_codes(&mut self, person: &str) -> Result<bool> {
        let (codes, texts) = Codes::issue()?;
        self.commit(|record, now| vec![admin::issue_codes(record, person, codes.clone(), now)])?;
        self.record(self.did(Kind::Recovery, person));
        self.show_codes(person, texts).map(|()| true)
    }

    fn deny(&mut self, gate: &dyn Gate, wish: Wish<'_>, denied: Denied) -> Result<bool> {
        let reason = match denied {
            Denied::Suspended => Reason::Suspended,
            Denied::Foreign => Reason::Fault,
            Denied::NotEnrolled => Reason::NotEnrolled,
            Denied::Uninvited => Reason::NeedsInvitation,
        };
        // Asking is free, so only the first few are worth a line.
        if gate.charge().is_ok() {
            self.record(
                self.did(Kind::Refused, wish.person.unwrap_or(SOLE))
                    .because(reason),
            );
        }
        self.warn(denied.to_string()).map(|()| false)
    }
}

/// What would stop `request` whoever vouched for it, so that no code is spent on finding that out.
fn why_in_vain(request: &Request, record: &Record, needs: Needs<'_>) -> Option<&'static str> {
    let mut people = record
        .people
        .iter()
        .filter(|it| request.is_for(it.0))
        .map(|it| it.1);
    match request.command {
        Command::Authenticator { remove: true } => (!people
            .any(|it| it.has_authenticator(Stamp::now())))
        .then_some("You have no authenticator."),
        Command::Authenticator { remove: false } => (people.all(|it| it.enrollments.is_empty()))
            .then_some("An authenticator needs a code word. First run: kd-enroll enroll"),
        Command::Test => (!people.any(|it| it.guard().is_some_and(|(_, it)| it.can_judge())))
            .then_some("There is nothing to test: your enrollment is unfinished or damaged."),
        Command::Enroll { code_word_only, .. } => {
            (code_word_only && needs != Needs::Password && !people.any(may_paste)).then_some(
                "With --code-word-only less would be checked than now. Ask an administrator for an \
                 invitation that allows it.",
            )
        }
        Command::Status | Command::Recovery => None,
    }
}

/// Whether their password's rhythm is left out already, or an administrator has said that it may be.
fn may_paste(person: &Person) -> bool {
    match person.open_invitation(Stamp::now()) {
        Some(invitation) => invitation.code_word_only,
        None => person.guard().is_some_and(|(_, it)| it.code_word_only),
    }
}

/// An invitation's terms hold, and only root can stop the password's rhythm from being checked.
fn within_terms<'a>(asked: Plan<'a>, record: &Record, needs: Needs<'_>) -> Plan<'a> {
    let person = record.people.get(asked.person);
    let invitation = person.and_then(|it| it.open_invitation(Stamp::now()));
    let least = invitation
        .map(|it| it.samples)
        .filter(|&it| it > MIN_SAMPLES);
    let is_allowed = needs == Needs::Password || person.is_some_and(may_paste);
    Plan {
        samples: asked.samples.max(least),
        code_word_only: is_allowed && (asked.code_word_only || invitation.is_some()),
        ..asked
    }
}
