//! The only way that a record changes: for logins, administrators and imports alike.
//!
//! Each event carries its own dates and only adds to a record, so events can be applied in any
//! order, and more than once. None holds anything that is not sealed or hashed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Authenticator, Codes, Enrollment, Invitation, Join, Latest, Mark, Passwords, Person, Record,
    Shelves, Token, Version, Who,
};
use crate::console::Channel;
use crate::hash::{TextHash, TextId};
use crate::running::Step;
use crate::scoring::Strength;
use crate::time::{Period, Stamp};

/// Something that is counted, apart from rounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the variants' comments name their fields")]
pub enum Counter {
    /// Answers that were nobody's code word, with the current password or another.
    WrongCodeWords { known_password: bool },
    /// A person's wrong authenticator codes, likewise.
    WrongCodes {
        person: String,
        known_password: bool,
    },
    /// Refusals that a person is to be told of.
    Refusals { person: String },
}

/// One change to a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the variants' comments name their fields")]
pub enum Event {
    /// A step of a person's running test with a password; `None` is any that the record lacks.
    Tested {
        person: String,
        password: Option<TextId>,
        step: Step,
    },
    /// A mark is added to a counter, or settled.
    Marked {
        counter: Counter,
        mark: Mark,
        settled: bool,
    },
    /// One of a person's recovery codes was given, or spent.
    CodeUsed {
        person: String,
        codes: Latest<Codes>,
    },
    /// A person's invitation was given.
    InvitationUsed {
        person: String,
        invitation: Latest<Option<Invitation>>,
    },
    /// An authenticator's code was given.
    AuthenticatorUsed {
        who: Who,
        authenticator: Latest<Option<Authenticator>>,
    },
    /// The stack accepted a password.
    PasswordAccepted(Passwords),
    /// A login added samples, and perhaps estimated the strength again.
    Learned {
        who: Who,
        shelves: Shelves,
        channels: BTreeSet<Channel>,
        strength: Latest<Strength>,
    },
    /// A code word was chosen. It guards once it has the samples `needed`, or is `finished`.
    Began {
        who: Who,
        code_word: Option<TextHash>,
        code_word_only: bool,
        needed: usize,
        finished: bool,
    },
    /// An authenticator was added, replaced or removed.
    AuthenticatorSet {
        who: Who,
        authenticator: Latest<Option<Authenticator>>,
    },

    /// A person was invited.
    Invited {
        person: String,
        invitation: Latest<Option<Invitation>>,
    },
    /// A person was given new recovery codes.
    CodesIssued {
        person: String,
        codes: Latest<Codes>,
    },
    /// An exemption was granted or ended.
    Exempted(Latest<Option<Period>>),
    /// A person, or with `None` the account, was suspended or let back.
    Suspended {
        person: Option<String>,
        suspended: Latest<bool>,
    },
    /// A person, or with `None` the account, was removed.
    Removed { person: Option<String>, at: Stamp },
    /// A renamed account took this name, whose earlier holder's removal is not its own.
    Renamed(Stamp),
    /// Another copy was imported.
    Merged(#[serde(with = "super::format::whole")] Box<Record>),

    /// This machine tied the record to a uid.
    Bound(Latest<Option<u32>>),
    /// This machine drew the next challenge.
    Challenged(Latest<u32>),
    /// On this machine, the password's rhythm began or ceased to be enough.
    Confident(Latest<bool>),
    /// This machine accepted a call, or did not.
    Judged(Latest<Option<bool>>),
    /// This machine caught up with its fleet, or went ahead without it.
    Synced(Latest<Option<Version>>),
    /// A person gave this machine a secret. It changes nothing, and lets a fleet take the rest of
    /// the commit.
    Shown { person: String, token: Token },
}

impl Record {
    /// Applies `events`.
    pub fn apply(&mut self, events: &[Event]) {
        for event in events {
            self.take(event);
        }
        self.tidy();
    }

    fn take(&mut self, event: &Event) {
        match event {
            Event::Tested {
                person,
                password,
                step,
            } => {
                let person = self.person_mut(person);
                match password {
                    Some(id) => person.tests.entry(*id).or_default().apply(step),
                    None => person.unknown_password.apply(step),
                }
            }
            Event::Marked {
                counter,
                mark,
                settled,
            } => {
                let marks = match counter {
                    Counter::WrongCodeWords { known_password } => {
                        self.wrong_code_words.with_mut(*known_password)
                    }
                    Counter::WrongCodes {
                        person,
                        known_password,
                    } => self
                        .person_mut(person)
                        .wrong_codes
                        .with_mut(*known_password),
                    Counter::Refusals { person } => &mut self.person_mut(person).refusals,
                };
                marks.extend([(*mark, *settled)]);
            }
            Event::CodeUsed { person, codes } | Event::CodesIssued { person, codes } => {
                self.person_mut(person).codes.join(codes);
            }
            Event::InvitationUsed { person, invitation }
            | Event::Invited { person, invitation } => {
                self.person_mut(person).invitation.join(invitation);
            }
            Event::AuthenticatorUsed { who, authenticator }
            | Event::AuthenticatorSet { who, authenticator } => {
                self.enrollment_mut(who).authenticator.join(authenticator);
            }
            Event::PasswordAccepted(password) => self.passwords.join(password),
            Event::Learned {
                who,
                shelves,
                channels,
                strength,
            } => self.enrollment_mut(who).join(&Enrollment {
                shelves: shelves.clone(),
                channels: channels.clone(),
                strength: strength.clone(),
                ..Enrollment::default()
            }),
            Event::Began {
                who,
                code_word,
                code_word_only,
                needed,
                finished,
            } => {
                self.enrollment_mut(who).join(&Enrollment {
                    code_word: code_word.clone(),
                    code_word_only: *code_word_only,
                    needed: *needed,
                    finished: *finished,
                    ..Enrollment::default()
                });
            }
            Event::Exempted(exemption) => self.exemption.join(exemption),
            Event::Suspended {
                person: None,
                suspended,
            } => self.suspended.join(suspended),
            Event::Suspended {
                person: Some(person),
                suspended,
            } => self.person_mut(person).suspended.join(suspended),
            &Event::Removed { person: None, at } => self.removed.join(&Latest { at, value: true }),
            Event::Removed {
                person: Some(person),
                at,
            } => self.person_mut(person).removed.join(at),
            &Event::Renamed(at) => self.removed.join(&Latest { at, value: false }),
            Event::Merged(other) => self.merge(other),
            Event::Bound(uid) => self.local.uid.join(uid),
            Event::Challenged(swap) => self.local.swap.join(swap),
            Event::Confident(confident) => self.local.confident.join(confident),
            Event::Judged(last) => self.local.last.join(last),
            Event::Synced(synced) => self.local.synced.join(synced),
            Event::Shown { .. } => {}
        }
    }

    fn person_mut(&mut self, name: &str) -> &mut Person {
        self.people.entry(name.into()).or_default()
    }

    fn enrollment_mut(&mut self, who: &Who) -> &mut Enrollment {
        let enrollments = &mut self.person_mut(&who.person).enrollments;
        enrollments.entry(who.enrollment).or_default()
    }
}
