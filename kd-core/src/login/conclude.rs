//! The end of a call: what is logged, what the user is told, and what the stack is told.

use super::Outcome;
use super::attempt::Attempt;
use super::confirm::{Earned, Pending};
use crate::console::{Channel, Unanswered};
use crate::dialogue::{Dialogue, RECOVERY_HINT, Stop, vet_password};
use crate::feed::{Entry, Kind};
use crate::history::Reason;

pub(super) const DAMAGED: &str = "the template's timing is damaged; only a recovery code will work";

impl Attempt<'_> {
    /// Audit mode is applied here, to the result.
    pub fn conclude(
        mut self,
        result: Result<Earned, Stop>,
        dialogue: &mut Dialogue<'_>,
    ) -> Outcome {
        self.report(&result, dialogue);
        if let Err(Stop::Unanswered(why @ (Unanswered::Interrupted | Unanswered::TimedOut))) =
            &result
        {
            if *why == Unanswered::TimedOut {
                dialogue.tell("Timed out waiting for an answer.");
            }
            return Outcome::Abort;
        }

        let audits = self.is_only_audited(result.as_ref());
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
                dialogue.tell(&message(&stop));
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

    /// Writes the call down. One that was broken off before anything was counted has no verdict.
    pub fn report(&mut self, result: &Result<Earned, Stop>, dialogue: &Dialogue<'_>) {
        match result {
            Err(Stop::Unanswered(Unanswered::Interrupted | Unanswered::TimedOut)) => {
                if self.has_counted {
                    self.write_down(Err(&Stop::Refused(Reason::Abandoned)), dialogue);
                } else {
                    self.write_hang_up(dialogue.channel);
                }
            }
            result => self.write_down(result.as_ref(), dialogue),
        }
    }

    /// Syslog gets the verdict and any fault; the reason and the score go only to the feed.
    fn write_down(&mut self, result: Result<&Earned, &Stop>, dialogue: &Dialogue<'_>) {
        let login = self.login;
        if let Err(Stop::Fault(fault)) = result {
            login.fault(fault);
        }
        if self.password.is_some() && result.is_err() && self.record.passwords.current().is_some() {
            // The right password from a script is news, and a stranger's guess is not.
            let _ = self.hashed_password();
        }
        let event = match result {
            Ok(_) => Kind::Accepted,
            Err(_) => Kind::Refused,
        };
        // A last code word that was nobody's leaves the refusal with someone who was tried.
        self.person = self.person.take().or(self.tried.keys().next().cloned());
        let person = self.person.as_deref().unwrap_or_default();
        let entry = Entry {
            channel: Some(dialogue.channel),
            reason: Some(result.map_or_else(Stop::reason, Earned::reason)),
            known_password: match result {
                Ok(_) => self.known_password(),
                Err(_) => self.had_known_password(),
            },
            rounds: Some(self.call.rounds),
            score: self.tally.map(|tally| tally.score),
            audit: self.is_only_audited(result),
            ..login.entry(event, &self.record.user).of(person)
        };
        for entry in self.others_tried(&entry).into_iter().chain([entry]) {
            self.log(&entry);
            login.append(entry);
        }
        self.deposit = None;
    }

    /// An audit tries out the rhythm. A suspension is an administrator's word, and holds all the same.
    fn is_only_audited(&self, result: Result<&Earned, &Stop>) -> bool {
        self.login.audits() && !matches!(result, Err(Stop::Refused(Reason::Suspended)))
    }
}

/// What the user is told. Never anything that depends on the password being right.
fn message(stop: &Stop) -> String {
    match stop {
        Stop::Refused(reason) => match reason {
            Reason::Authenticator => "That authenticator code is wrong, or has been used. Wait for the next one.",
            Reason::WrongCode => return message(&Stop::WrongCode),
            Reason::SpentCode => "That code has been used already. Each one works only once.",
            Reason::ExpiredInvitation => "That invitation has expired. Ask an administrator for a new one.",
            Reason::NotEnrolled => "Your typing must be enrolled before you can log in.\nAsk an administrator for an invitation.",
            Reason::NeedsInvitation => {
                "Your enrollment is not finished.\n\
                 At the first prompt, type your invitation, a space and your password.\n\
                 If you no longer have the invitation, use a recovery code in its place."
            }
            Reason::Offline => {
                "This machine cannot reach its fleet, so typing alone is not enough for now.\n\
                 At the password prompt, type a recovery code, a space and your password."
            }
            Reason::Suspended => "This account is suspended. Ask an administrator.",
            // One text for all of these, since they can tell a right password from a wrong one.
            _ => return format!("Your typing was not recognised.\n{RECOVERY_HINT}"),
        }
        .into(),
        Stop::NoTiming => format!(
            "{stop}\nUse sudo or su at a terminal, or ssh with kd-askpass.\n\
             Other programs work if you have an authenticator and they show every prompt.\n{RECOVERY_HINT}"
        ),
        Stop::NoReleases => format!("{stop}\nUse the console, kitty or Windows Terminal, and not tmux or screen.\n{RECOVERY_HINT}"),
        Stop::Fault(fault) if fault == DAMAGED => format!("The record of your typing is damaged. Tell an administrator.\n{RECOVERY_HINT}"),
        Stop::Fault(_) => "Your typing cannot be checked, because of a fault on this machine.\nTell an administrator. The cause is in the system log.".into(),
        Stop::Unanswered(why) => format!("That could not be read: {why}."),
        Stop::WrongCodeWord => format!("{stop}\n{RECOVERY_HINT}"),
        stop => stop.to_string(),
    }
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
