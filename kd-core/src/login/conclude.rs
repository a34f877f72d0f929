//! The end of a call: what is logged, what the user is told, and what the stack is told.

use super::attempt::Attempt;
use super::confirm::{Earned, Pending};
use super::{Level, Outcome};
use crate::console::{Channel, Unanswered};
use crate::dialogue::{Dialogue, RECOVERY_HINT, Stop, vet_password};
use crate::history::{Entry, Reason};

pub(super) const DAMAGED: &str = "the template's timing is damaged; only a recovery code will work";

impl Attempt<'_> {
    /// Audit mode is applied here, to the result.
    pub fn conclude(
        mut self,
        result: Result<Earned, Stop>,
        dialogue: &mut Dialogue<'_>,
    ) -> Outcome {
        if let Err(Stop::Unanswered(why @ (Unanswered::Interrupted | Unanswered::TimedOut))) =
            &result
        {
            if *why == Unanswered::TimedOut {
                dialogue.tell("Timed out waiting for an answer.");
            }
            if self.has_counted {
                self.write_down(Err(&Stop::Refused(Reason::Abandoned)), dialogue);
            }
            return Outcome::Abort;
        }
        self.write_down(result.as_ref(), dialogue);

        let audits = self.login.audits();
        match (
            result,
            self.password
                .filter(|password| vet_password(password).is_ok()),
        ) {
            (Ok(earned), Some(password)) => {
                let pending = Pending {
                    user: self.record.user,
                    earned,
                    is_enforced: !audits,
                };
                Outcome::Pass(password, Some(pending.into()))
            }
            (_, Some(password)) if audits => Outcome::Pass(password, None),
            (_, None) if audits => Outcome::Ignore,
            (Ok(_), None) => Outcome::Refuse,
            (Err(stop), _) => {
                message(&stop).inspect(|message| dialogue.tell(message));
                // What a script sends after the password may be data for its command.
                let may_be_data = dialogue.channel == Channel::Untimed
                    && matches!(stop, Stop::WrongCodeWord | Stop::NotSixDigits);
                if reaches_next_module(stop.reason()) && !may_be_data {
                    Outcome::Refuse
                } else {
                    Outcome::Abort
                }
            }
        }
    }

    /// Syslog gets the verdict and any fault; the reason and the score go only to the history.
    fn write_down(&mut self, result: Result<&Earned, &Stop>, dialogue: &Dialogue<'_>) {
        let login = self.login;
        if let Err(Stop::Fault(fault)) = result {
            login.fault(fault);
        }
        if login.audits() && self.password.is_some() && result.is_err() {
            // An audit should not count a stranger's guesses among the logins it would have refused.
            let _ = self.hashed_password();
        }
        let entry = Entry {
            at: login.host.now(),
            service: login.service.into(),
            origin: login.origin.into(),
            person: self.person.clone().filter(|name| !name.is_empty()),
            channel: dialogue.channel,
            audit: login.audits(),
            accepted: result.is_ok(),
            reason: result.map_or_else(Stop::reason, Earned::reason),
            known_password: self.known_password(),
            rounds: Some(self.call.rounds),
            score: self.tally.map(|tally| tally.score),
        };
        let verdict = match entry.reason {
            _ if !entry.accepted && entry.audit => "would be refused".into(),
            _ if !entry.accepted => "refused".into(),
            Reason::Rhythm | Reason::Invited => "accepted".into(),
            factor => format!("accepted {factor}"),
        };
        let (user, service, channel) = (&login.account.name, login.service, entry.channel.name());
        login.host.log(
            Level::Verdict,
            &format!("user={user:?} service={service:?} channel={channel} {verdict}"),
        );
        if let Err(error) = login.ledger.note(&self.record.user, &entry) {
            login.fault(&error);
        }
    }
}

/// What the user is told. Never anything that depends on the password being right.
fn message(stop: &Stop) -> Option<String> {
    Some(match stop {
        Stop::Refused(reason) => match reason {
            Reason::Authenticator => "That authenticator code is wrong, or has been used. Wait for the next one.",
            Reason::WrongCode => return message(&Stop::WrongCode),
            Reason::SpentCode => "That code has been used already.",
            Reason::ExpiredInvitation => "That invitation has expired. Ask an administrator for a new one.",
            Reason::NotEnrolled => "This account must be enrolled for typing rhythm. Ask for an invitation.",
            Reason::NeedsInvitation => {
                "Your enrollment is not finished. At the password prompt, type your invitation, a space and your \
                 password.\nIf you no longer have the invitation, a recovery code gets you in the same way."
            }
            Reason::Suspended => "This account is suspended. Ask an administrator.",
            _ => return None,
        }
        .into(),
        Stop::NoTiming => format!(
            "{stop}\nType at a terminal, use kd-askpass (ssh, sudo -A), or answer with a recovery code, a space and \
             your password.\nWith an authenticator, any client works that can answer three prompts."
        ),
        Stop::NoReleases => format!("{stop}\nUse the console, or a terminal with the kitty keyboard protocol.\n{RECOVERY_HINT}"),
        Stop::Fault(fault) if fault == DAMAGED => format!("This account's template is damaged.\n{RECOVERY_HINT}"),
        Stop::Fault(_) => "The typing rhythm check failed. An administrator will find the cause in the system log.".into(),
        Stop::Unanswered(why) => format!("No answer: {why}."),
        stop => stop.to_string(),
    })
}

/// Whether the stack goes on as for a wrong password. What a script could cause does not, so that
/// it cannot lock a directory account.
fn reaches_next_module(reason: Reason) -> bool {
    use Reason::*;
    !matches!(
        reason,
        WrongCode
            | SpentCode
            | ExpiredInvitation
            | NeedsInvitation
            | NoTiming
            | NoReleases
            | PastedOrMistyped
            | Unanswered
    )
}
