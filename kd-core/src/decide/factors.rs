//! What decides when the rhythm cannot: an authenticator, the site's own module, or a code.

use super::{Answer, Case, Policy, Proof, hides_wrong_code_words};
use crate::config::StepUp;
use crate::history::Reason;
use crate::record::{
    Authenticator, CodeKind, Counter, Event, GivenCode, Invitation, Latest, Marks, Record, Who,
};
use crate::time::DAY;

/// The wrong authenticator codes that are checked in any 24 hours, with the current password and
/// again with all others. Three codes in a million are right at a time, so the 32 guesses together
/// succeed less than once in 10,000.
const WRONG_CODES: usize = 16;

impl Policy {
    /// Whether anything can stand in for the rhythm of `who` or, with `None`, of anyone.
    pub fn can_step_up(&self, record: &Record, who: Option<&Who>) -> bool {
        let mut theirs = record
            .enrollments()
            .filter(|(each, _)| who.is_none_or(|who| who == each));
        match self.step_up {
            StepUp::Authenticator => {
                theirs.any(|(_, enrollment)| enrollment.authenticator.value.is_some())
            }
            StepUp::Stack => theirs.next().is_some(),
            StepUp::None => false,
        }
    }
}

impl Case<'_> {
    /// The end of a call whose typing did not pass, for this `reason`.
    pub(super) fn step_up(&self, who: Option<&Who>, reason: Reason) -> Answer {
        // While wrong code words go untold, a right one must not show by its owner's having no
        // authenticator where another person has.
        let whose = who.filter(|_| !hides_wrong_code_words(self.record, self.now));
        match self.policy.step_up {
            _ if !self.policy.can_step_up(self.record, whose) => Answer::Refuse(reason),
            StepUp::Authenticator => Answer::StepUp(reason),
            StepUp::Stack if who.is_some() => Answer::Accept(Proof::SiteFactor),
            StepUp::Stack | StepUp::None => Answer::Refuse(reason),
        }
    }

    pub(super) fn authenticator(&mut self, who: Option<&Who>, step: Option<u64>) -> Answer {
        let refusal = Answer::Refuse(Reason::Authenticator);
        let Some((who, enrollment)) = who.and_then(|who| Some((who, self.record.enrollment(who)?)))
        else {
            return refusal;
        };
        let (
            Latest {
                at,
                value: Some(authenticator),
            },
            Some(person),
        ) = (
            &enrollment.authenticator,
            self.record.people.get(&who.person),
        )
        else {
            return refusal;
        };
        let wrong = person.wrong_codes.with(self.is_known());
        match step {
            _ if wrong.within(DAY, self.now) >= WRONG_CODES => refusal,
            // An owner who logs in twice in half a minute has not guessed.
            Some(step) if authenticator.has_used(step) => refusal,
            Some(step) => {
                let value = Some(Authenticator {
                    used: [step].into(),
                    ..authenticator.clone()
                });
                self.events.push(Event::AuthenticatorUsed {
                    who: who.clone(),
                    authenticator: Latest { at: *at, value },
                });
                self.admit(&who.person, Proof::Authenticator)
            }
            None => {
                self.count_wrong_code(&who.person, wrong);
                refusal
            }
        }
    }

    /// Counts it among the person's guesses, of which there are only so many in a day.
    pub(super) fn choice(&mut self, name: &str) -> Answer {
        let person = self.record.people.get(name);
        match person.map(|person| person.wrong_codes.with(self.is_known())) {
            Some(guesses) if guesses.within(DAY, self.now) < WRONG_CODES => {
                self.count_wrong_code(name, guesses);
                Answer::OnceMore
            }
            _ => Answer::Refuse(Reason::CodeWord),
        }
    }

    fn count_wrong_code(&mut self, person: &str, so_far: &Marks) {
        self.events.push(Event::Marked {
            counter: Counter::WrongCodes {
                person: person.into(),
                known_password: self.is_known(),
            },
            mark: so_far.next(self.call.mark.nonce, self.now),
            settled: false,
        });
    }

    pub(super) fn code(&mut self, given: &GivenCode) -> Answer {
        let charged = match given.kind {
            CodeKind::Recovery => self
                .recovery_code(given)
                .map(|event| (event, Proof::RecoveryCode)),
            CodeKind::Invitation => self
                .invitation(given)
                .map(|event| (event, Proof::Invitation)),
        };
        match charged {
            Ok((event, proof)) => {
                self.events.push(event);
                self.admit(&given.person, proof)
            }
            Err(reason) => Answer::Refuse(reason),
        }
    }

    fn recovery_code(&self, given: &GivenCode) -> Result<Event, Reason> {
        let codes = &self
            .record
            .people
            .get(&given.person)
            .ok_or(Reason::WrongCode)?
            .codes;
        let code = codes.value.find(given).ok_or(Reason::WrongCode)?;
        let charged = code
            .charged(given, self.password, None)
            .ok_or(Reason::SpentCode)?;
        Ok(Event::CodeUsed {
            person: given.person.clone(),
            codes: Latest {
                at: codes.at,
                value: [charged].into_iter().collect(),
            },
        })
    }

    fn invitation(&self, given: &GivenCode) -> Result<Event, Reason> {
        let person = self
            .record
            .people
            .get(&given.person)
            .ok_or(Reason::WrongCode)?;
        let invitation = person
            .invitation
            .value
            .as_ref()
            .filter(|invitation| invitation.code.is(given));
        let invitation = invitation.ok_or(Reason::WrongCode)?;
        let taken_up = person.taken_up().map(|(_, enrollment)| enrollment);
        if person.open_invitation(self.now).is_none() {
            let is_used = taken_up.is_some() || invitation.code.is_spent();
            return Err(if is_used {
                Reason::SpentCode
            } else {
                Reason::ExpiredInvitation
            });
        }
        let stage = taken_up.map(|enrollment| enrollment.samples);
        let code = invitation
            .code
            .charged(given, self.password, stage)
            .ok_or(Reason::SpentCode)?;
        Ok(Event::InvitationUsed {
            person: given.person.clone(),
            invitation: Latest {
                at: person.invitation.at,
                value: Some(Invitation {
                    code,
                    ..invitation.clone()
                }),
            },
        })
    }
}
