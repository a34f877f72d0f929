//! Everything stored about one account: its passwords, and its people with their rhythms.
//!
//! A record changes only by [`Event`]s. Copies merge by union, and only an administrator's later
//! act removes anything.

mod claims;
mod codes;
mod compare;
mod event;
pub mod export;
mod first_format;
mod format;
mod join;
mod passwords;
mod person;
mod vouchers;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use claims::Scope;
pub(crate) use codes::starts_with_code;
pub use codes::{Code, CodeKind, Codes, GivenCode, RECOVERY_CODES, looks_like_code};
pub use event::{Counter, Event};
pub use format::{FormatError, MAX_BYTES};
pub use join::{Guesses, Join, Latest, Mark, Marks};
pub use passwords::{PROOFS, Passwords};
pub use person::{
    Authenticator, Enrollment, Invitation, Person, Shelves, State, UnfitName, person_name,
};
pub use vouchers::{Token, Verifier, Voucher};

use crate::time::{Period, Stamp};

/// The name of the person on an account that is not shared.
pub const SOLE: &str = "";

/// One account's file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The account's name.
    pub user: String,
    /// While true, nothing from before it counts, so that an old copy cannot undo a removal.
    pub removed: Latest<bool>,
    /// When nobody is asked at all.
    pub exemption: Latest<Option<Period>>,
    /// Whether everyone is refused.
    pub suspended: Latest<bool>,
    /// The passwords that the stack has accepted.
    pub passwords: Passwords,
    /// Answers that were nobody's code word.
    pub wrong_code_words: Guesses,
    /// Those who log in to it, by name.
    pub people: BTreeMap<String, Person>,
    /// What belongs to this machine and is never exported.
    pub local: Local,
}

/// The part of a record that stays on its machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Local {
    /// The account's uid, so that someone who is later given the same name does not inherit this.
    pub uid: Latest<Option<u32>>,
    /// Decides the next challenge, and is redrawn only when that has been answered.
    pub swap: Latest<u32>,
    /// True from a confident full login until the next doubt.
    pub confident: Latest<bool>,
    /// Whether the last verdict was an acceptance.
    pub last: Latest<Option<bool>>,
    /// The fleet's last change that this copy has. `None` if the two may differ in either direction.
    #[serde(skip_serializing_if = "Latest::is_unset")]
    pub synced: Latest<Option<Version>>,
}

/// One change in a fleet's log of an account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    /// Its place in the log, from 1.
    pub number: i64,
    /// Drawn for it, since a database that is restored gives that place to another.
    pub id: i64,
}

/// One person's enrollment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Who {
    /// Their name.
    pub person: String,
    /// When they chose its code word.
    pub enrollment: Stamp,
}

impl Record {
    /// The record of an account of which nothing is known.
    pub fn new(user: &str) -> Self {
        Self {
            user: user.into(),
            ..Self::default()
        }
    }

    /// How far the furthest of its people has come.
    pub fn state(&self, now: Stamp) -> State {
        let states = self.people.values().map(|person| person.state(now));
        states.max().unwrap_or(State::NotEnrolled)
    }

    /// Whether an exemption is running.
    pub fn is_exempt(&self, now: Stamp) -> bool {
        self.exemption
            .value
            .is_some_and(|period| period.contains(now))
    }

    /// Whether this was made for another account of the same name.
    pub fn is_for_another(&self, uid: Option<u32>) -> bool {
        let uids = self.local.uid.value.zip(uid);
        uids.is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// Whether nothing is left but dates, as after a removal.
    pub fn is_blank(&self) -> bool {
        self.people.values().all(Person::is_blank)
            && self.exemption.value.is_none()
            && !self.suspended.value
    }

    /// Its people, less those who have been removed.
    pub fn present(&self) -> impl Iterator<Item = (&str, &Person)> {
        let people = self.people.iter().filter(|(_, person)| !person.is_blank());
        people.map(|(name, person)| (name.as_str(), person))
    }

    /// Whether any of its people has a name.
    pub fn is_shared(&self) -> bool {
        self.present().any(|(name, _)| name != SOLE)
    }

    /// Every enrollment of every person.
    pub fn enrollments(&self) -> impl Iterator<Item = (Who, &Enrollment)> {
        self.people.iter().flat_map(|(name, person)| {
            person.enrollments.iter().map(|(&at, enrollment)| {
                let who = Who {
                    person: name.clone(),
                    enrollment: at,
                };
                (who, enrollment)
            })
        })
    }

    /// That enrollment, unless it has been replaced or removed.
    pub fn enrollment(&self, who: &Who) -> Option<&Enrollment> {
        self.people
            .get(&who.person)?
            .enrollments
            .get(&who.enrollment)
    }

    /// The one person who is enrolled, unless there are several or none.
    pub fn sole_person(&self) -> Option<(&str, &Person)> {
        let mut enrolled = self
            .people
            .iter()
            .filter(|(_, person)| !person.enrollments.is_empty());
        let (name, person) = enrolled.next()?;
        enrolled.next().is_none().then_some((name, person))
    }

    /// A date for an act, later than every earlier one even if the clock is behind.
    pub fn stamp(&self, now: Stamp) -> Stamp {
        let own = [
            self.removed.at,
            self.exemption.at,
            self.suspended.at,
            self.passwords.newest(),
            self.local.uid.at,
        ];
        let dates = self.people.values().map(Person::newest).chain(own);
        dates.max().unwrap_or_default().next(now)
    }

    /// Takes in everything from another copy.
    pub fn merge(&mut self, other: &Self) {
        self.removed.join(&other.removed);
        self.exemption.join(&other.exemption);
        self.suspended.join(&other.suspended);
        self.passwords.join(&other.passwords);
        self.wrong_code_words.join(&other.wrong_code_words);
        self.people.join(&other.people);
        self.local.uid.join(&other.local.uid);
        self.local.swap.join(&other.local.swap);
        self.local.confident.join(&other.local.confident);
        self.local.last.join(&other.local.last);
        self.local.synced.join(&other.local.synced);
        self.tidy();
    }

    /// Drops what has been removed or replaced.
    fn tidy(&mut self) {
        let removed = match self.removed.value {
            true => self.removed.at,
            false => Stamp::default(),
        };
        self.exemption.cut(removed);
        self.suspended.cut(removed);
        self.wrong_code_words.cut(removed);
        self.local.uid.cut(removed);
        self.local.confident.cut(removed);
        self.local.last.cut(removed);
        let dropped = self.passwords.tidy(removed);
        for person in self.people.values_mut() {
            person.tidy(removed, &dropped);
        }
    }
}

#[cfg(test)]
mod tests;
