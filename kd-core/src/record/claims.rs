//! What one machine of a fleet may tell the others. It reports its logins, and that is all, unless
//! a person has given it one of their secrets.

use std::time::Duration;

use super::{Counter, Event, Latest, Record};
use crate::running::Step;
use crate::seal::Sealed;
use crate::time::Stamp;

/// More passwords than logins can leave in a record.
const MAX_PASSWORDS: usize = 32;
/// Above the size of a sealed sample of the longest password.
const MAX_SEALED: usize = 4096;

/// Who may cause an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope<'a> {
    /// A machine, for itself. It goes no further.
    Machine,
    /// Any machine.
    Login,
    /// A machine that shows one of this person's secrets.
    Person(&'a str),
    /// Only an administrator.
    Administrator,
}

impl Event {
    /// Who may cause it. The database's `is_login` and `whose` say the same.
    pub fn scope(&self) -> Scope<'_> {
        match self {
            Self::Bound(_)
            | Self::Challenged(_)
            | Self::Confident(_)
            | Self::Judged(_)
            | Self::Synced(_)
            | Self::Shown { .. } => Scope::Machine,
            Self::Tested {
                step: Step::Unlock(_),
                ..
            }
            | Self::Marked {
                counter: Counter::WrongCodeWords { .. } | Counter::WrongCodes { .. },
                settled: true,
                ..
            }
            | Self::Invited { .. }
            | Self::Exempted(_)
            | Self::Suspended { .. }
            | Self::Removed { .. }
            | Self::Renamed(_)
            | Self::Merged(_) => Scope::Administrator,
            Self::Tested { .. }
            | Self::Marked { .. }
            | Self::CodeUsed { .. }
            | Self::InvitationUsed { .. }
            | Self::AuthenticatorUsed { .. }
            | Self::PasswordAccepted(_)
            | Self::Learned { .. } => Scope::Login,
            Self::Began { who, .. } | Self::AuthenticatorSet { who, .. } => {
                Scope::Person(&who.person)
            }
            Self::CodesIssued { person, .. } => Scope::Person(person),
        }
    }
}

/// Whether a later date can follow. If none could, no administrator's act would ever be the latest.
fn can_be_followed(at: Stamp) -> bool {
    at <= Stamp::default().plus(Duration::MAX)
}

pub(super) fn is_small(sealed: &Sealed) -> bool {
    sealed.as_bytes().len() <= MAX_SEALED
}

impl Record {
    /// As much of a machine's `event` as that machine may say. It has shown a secret of the person
    /// `vouched`, if of any.
    ///
    /// The database has refused the kinds that no machine may send. This sees to it that the others
    /// only mark what is there, so that a code that is called used cannot be a new one.
    pub fn allowed(&self, mut event: Event, vouched: Option<&str>) -> Option<Event> {
        match event.scope() {
            Scope::Login => {}
            Scope::Person(name) if vouched == Some(name) => {}
            Scope::Machine | Scope::Person(_) | Scope::Administrator => return None,
        }
        let present = |name: &str| self.people.get(name).filter(|person| !person.is_blank());
        let is_fit = match &mut event {
            Event::Tested {
                person,
                password,
                step,
            } => {
                present(person).is_some()
                    && password.is_none_or(|id| self.passwords.has(id))
                    && can_be_followed(step.at())
            }
            Event::Marked { counter, mark, .. } => {
                let is_counted = match counter {
                    Counter::WrongCodeWords { .. } => true,
                    Counter::WrongCodes { person, .. } | Counter::Refusals { person } => {
                        present(person).is_some()
                    }
                };
                is_counted && can_be_followed(mark.at)
            }
            Event::CodeUsed { person, codes } => {
                let issued = &present(person)?.codes;
                codes.value = codes.value.among(&issued.value);
                codes.at == issued.at
            }
            Event::InvitationUsed { person, invitation } => {
                let issued = &present(person)?.invitation;
                let (ours, theirs) = issued.value.as_ref().zip(invitation.value.as_ref())?;
                invitation.at == issued.at && ours.code.hash() == theirs.code.hash()
            }
            Event::AuthenticatorUsed { who, authenticator } => {
                let set = &self.enrollment(who)?.authenticator;
                let (ours, theirs) = set.value.as_ref().zip(authenticator.value.as_ref())?;
                authenticator.at == set.at && ours.seed == theirs.seed
            }
            Event::PasswordAccepted(passwords) => {
                let new = passwords.hashes().into_iter();
                let new = new.filter(|hash| !self.passwords.has(hash.id()));
                self.present().next().is_some()
                    && passwords.is_sound()
                    && new.count() + self.passwords.hashes().len() <= MAX_PASSWORDS
                    && can_be_followed(passwords.newest())
            }
            Event::Learned {
                who,
                shelves,
                strength,
                ..
            } => {
                shelves.passwords.retain(|&id, _| self.passwords.has(id));
                let all = shelves.passwords.values().chain([&shelves.code_word]);
                let mut items = all.flat_map(|shelf| shelf.iter());
                self.enrollment(who).is_some()
                    && can_be_followed(strength.at)
                    && items.all(|(label, sealed)| can_be_followed(label.at) && is_small(sealed))
            }
            Event::Began { who, .. } => {
                present(&who.person).is_some()
                    && self.enrollment(who).is_none()
                    && can_be_followed(who.enrollment)
            }
            Event::AuthenticatorSet { who, authenticator } => {
                self.enrollment(who).is_some() && can_be_followed(authenticator.at)
            }
            Event::CodesIssued { person, codes } => {
                present(person).is_some() && can_be_followed(codes.at)
            }
            _ => false,
        };
        is_fit.then_some(event)
    }

    /// What a machine that joins a fleet may bring of this record: nothing that stops the asking.
    pub fn brought(&self) -> Option<Self> {
        let mut brought = Self {
            removed: Latest::default(),
            exemption: Latest::default(),
            local: super::Local::default(),
            ..self.clone()
        };
        brought.people.retain(|_, person| !person.is_blank());
        let tests = brought.people.values().flat_map(|it| it.all_tests());
        let mut steps = tests.flat_map(|(_, test)| test.steps());
        let is_fit = steps.all(|step| can_be_followed(step.at()))
            && can_be_followed(brought.stamp(Stamp::default()));
        drop(steps);
        (is_fit && !brought.is_blank()).then_some(brought)
    }
}
