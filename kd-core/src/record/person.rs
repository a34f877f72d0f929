//! One of the people who log in to an account.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Code, Codes, Guesses, Join, Latest, Marks, Token, Verifier};
use crate::authenticator::Seed;
use crate::console::Channel;
use crate::habits::{FIRST_VERDICT, Shelf};
use crate::hash::{TextHash, TextId};
use crate::running::{Step, Test};
use crate::sample::Timing;
use crate::scoring::Strength;
use crate::seal::{SealError, SealKey, Sealed};
use crate::time::{Period, Stamp};

/// Someone with a code word, codes, rhythms and running tests of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Person {
    /// Nothing of theirs from before this counts.
    pub removed: Stamp,
    /// Whether they are refused.
    pub suspended: Latest<bool>,
    /// Their recovery codes.
    pub codes: Latest<Codes>,
    /// Their last invitation, open or not.
    pub invitation: Latest<Option<Invitation>>,
    /// By when each was begun: the one that guards, and a newer one that is not finished.
    pub enrollments: BTreeMap<Stamp, Enrollment>,
    /// The running test of each of the account's passwords.
    pub tests: BTreeMap<TextId, Test>,
    /// The running test of every other password: wrong ones, and one that has just been changed.
    pub unknown_password: Test,
    /// Wrong authenticator codes.
    pub wrong_codes: Guesses,
    /// Calls with the current password that were not accepted, until the owner has been told.
    pub refusals: Marks,
}

/// The most characters in a person's name.
const MAX_NAME: usize = 64;

/// A text that cannot be a person's name.
#[derive(Debug, thiserror::Error)]
#[error(
    "a name has 1 to {MAX_NAME} characters, none of them a control character, and no space at either end"
)]
pub struct UnfitName;

/// `text`, if someone can be enrolled by that name. A dash stands for whoever has none.
pub fn person_name(text: &str) -> Result<String, UnfitName> {
    if text == "-" {
        return Ok(super::SOLE.into());
    }
    let is_fit = (1..=MAX_NAME).contains(&text.chars().count())
        && !text.contains(char::is_control)
        && text.trim() == text;
    is_fit.then(|| text.into()).ok_or(UnfitName)
}

/// How far a person has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// Never enrolled, or removed.
    NotEnrolled,
    /// Has an open invitation, and no code word yet.
    Invited,
    /// Has a code word, and too few samples for a verdict.
    Learning,
    /// The rhythm is checked.
    Enrolled,
}

impl State {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotEnrolled => "not-enrolled",
            Self::Invited => "invited",
            Self::Learning => "learning",
            Self::Enrolled => "enrolled",
        }
    }
}

/// A way to enroll by logging in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    /// Its code.
    pub code: Code,
    /// When it can be taken up.
    pub period: Period,
    /// Becomes [`Enrollment::needed`].
    pub samples: usize,
    /// Becomes [`Enrollment::code_word_only`].
    pub code_word_only: bool,
    /// An authenticator's seed, sealed under the code.
    pub authenticator: Option<Sealed>,
}

/// A code word, and what is sealed under it and under the passwords.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Enrollment {
    /// `None` only if damage has taken it.
    pub code_word: Option<TextHash>,
    /// The password may be pasted, and its rhythm is not used.
    pub code_word_only: bool,
    /// It is finished at this many samples.
    pub needed: usize,
    /// Whether it has had them, and so guards.
    pub finished: bool,
    /// The authenticator, if there is one.
    pub authenticator: Latest<Option<Authenticator>>,
    /// Where samples came from.
    pub channels: BTreeSet<Channel>,
    /// How well it protects.
    pub strength: Latest<Strength>,
    /// Samples of the code word.
    pub samples: usize,
    /// Those of them that have holds.
    pub samples_with_holds: usize,
    /// Samples of each password.
    pub password_samples: BTreeMap<TextId, usize>,
    /// The samples themselves. They are stored apart, and an outline lacks them.
    #[serde(skip)]
    pub shelves: Shelves,
}

/// Sealed samples, by the text that opens them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shelves {
    /// The code word's.
    pub code_word: Shelf<Sealed>,
    /// Each password's.
    pub passwords: BTreeMap<TextId, Shelf<Sealed>>,
}

/// A TOTP seed, and the codes of it that have been used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Authenticator {
    /// Sealed under the code word.
    pub seed: Sealed,
    /// The newest time steps whose codes have been given.
    pub used: BTreeSet<u64>,
    /// By which a fleet knows that code word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verifier: Option<Verifier>,
}

impl Authenticator {
    const KEPT: usize = 32;

    /// `seed`, sealed under the key of a code word.
    pub fn new(seed: &Seed, code_word: &SealKey) -> Result<Self, SealError> {
        Ok(Self {
            seed: seed.seal(code_word)?,
            used: BTreeSet::new(),
            verifier: Some(Token::of(code_word).verifier()),
        })
    }

    /// Whether the code of time `step` may have been given before.
    pub fn has_used(&self, step: u64) -> bool {
        self.used.contains(&step)
            || self.used.len() >= Self::KEPT && self.used.first() > Some(&step)
    }
}

impl Person {
    /// How far they have come.
    pub fn state(&self, now: Stamp) -> State {
        match () {
            () if self.guard().is_some() => State::Enrolled,
            () if !self.enrollments.is_empty() => State::Learning,
            () if self.open_invitation(now).is_some() => State::Invited,
            () => State::NotEnrolled,
        }
    }

    /// The enrollment that is finished.
    pub fn guard(&self) -> Option<(Stamp, &Enrollment)> {
        self.newest_enrollment(true)
    }

    /// The enrollment that is not finished.
    pub fn unfinished(&self) -> Option<(Stamp, &Enrollment)> {
        self.newest_enrollment(false)
    }

    fn newest_enrollment(&self, finished: bool) -> Option<(Stamp, &Enrollment)> {
        let mut all = self.enrollments.iter().rev();
        let found = all.find(|(_, enrollment)| enrollment.finished == finished);
        found.map(|(&at, enrollment)| (at, enrollment))
    }

    /// The enrollment that has been begun since the last invitation.
    pub fn taken_up(&self) -> Option<(Stamp, &Enrollment)> {
        let (&at, enrollment) = self.enrollments.last_key_value()?;
        (at > self.invitation.at).then_some((at, enrollment))
    }

    /// The invitation, while it can be given. Once it is taken up, it lasts as long as its holder
    /// has no other way in.
    pub fn open_invitation(&self, now: Stamp) -> Option<&Invitation> {
        let invitation = self.invitation.value.as_ref()?;
        let is_open = match self.taken_up() {
            Some((_, enrollment)) if enrollment.finished => false,
            Some((_, enrollment)) if enrollment.authenticator.value.is_none() => true,
            _ => invitation.period.contains(now),
        };
        (is_open && !invitation.code.is_spent()).then_some(invitation)
    }

    /// The invitation, if it is still to be taken up and brings an authenticator.
    pub fn invitation_with_authenticator(&self, now: Stamp) -> Option<&Invitation> {
        self.open_invitation(now)
            .filter(|invitation| invitation.authenticator.is_some() && self.taken_up().is_none())
    }

    /// Whether they have an authenticator, or have been sent one with an invitation.
    pub fn has_authenticator(&self, now: Stamp) -> bool {
        let mut enrollments = self.enrollments.values();
        enrollments.any(|enrollment| enrollment.authenticator.value.is_some())
            || self.invitation_with_authenticator(now).is_some()
    }

    /// The running test of one of the account's passwords or, with `None`, of all others.
    pub fn test(&self, password: Option<TextId>) -> Option<&Test> {
        password.map_or(Some(&self.unknown_password), |id| self.tests.get(&id))
    }

    /// Every running test, with its password.
    pub fn all_tests(&self) -> impl Iterator<Item = (Option<TextId>, &Test)> {
        let known = self.tests.iter().map(|(&id, test)| (Some(id), test));
        known.chain([(None, &self.unknown_password)])
    }

    /// Whether nothing is left but dates.
    pub fn is_blank(&self) -> bool {
        self.enrollments.is_empty() && self.invitation.value.is_none() && !self.suspended.value
    }

    pub(crate) fn newest(&self) -> Stamp {
        let enrollments = self.enrollments.iter();
        let dates = enrollments.map(|(&at, enrollment)| at.max(enrollment.authenticator.at));
        dates
            .chain([self.suspended.at, self.codes.at, self.invitation.at])
            .fold(self.removed, Stamp::max)
    }

    pub(super) fn tidy(&mut self, removed: Stamp, dropped: &[TextId]) {
        let removed = removed.max(self.removed);
        self.suspended.cut(removed);
        self.codes.cut(removed);
        self.invitation.cut(removed);
        self.wrong_codes.cut(removed);
        self.refusals.cut(removed);
        self.tests.retain(|id, _| !dropped.contains(id));
        for test in self.tests.values_mut().chain([&mut self.unknown_password]) {
            test.apply(&Step::Unlock(removed));
        }

        let guard = self.guard().map(|(at, _)| at);
        let newest = self.enrollments.keys().last().copied();
        self.enrollments.retain(|&at, enrollment| {
            enrollment
                .password_samples
                .retain(|id, _| !dropped.contains(id));
            enrollment
                .shelves
                .passwords
                .retain(|id, _| !dropped.contains(id));
            at > removed && [guard, newest].contains(&Some(at))
        });
    }
}

impl Enrollment {
    /// Whether it can weigh a round.
    pub fn can_judge(&self) -> bool {
        self.finished && self.samples >= FIRST_VERDICT
    }

    /// Whether it has lost its samples. An import brings them back, and step-ups gather new ones.
    pub fn is_damaged(&self) -> bool {
        self.finished && !self.can_judge()
    }

    /// Brings the counts up to date with the shelves.
    pub(super) fn recount(&mut self) {
        let Shelves {
            code_word,
            passwords,
        } = &self.shelves;
        self.samples = code_word.count(None, Timing::Presses);
        self.samples_with_holds = code_word.count(None, Timing::Releases);
        let counts = passwords
            .iter()
            .map(|(&id, shelf)| (id, shelf.count(None, Timing::Presses)));
        self.password_samples = counts.collect();
        // Samples can arrive before the event that says how many are needed.
        self.finished |= self.needed > 0 && self.samples >= self.needed;
    }
}

impl Join for Person {
    fn join(&mut self, other: &Self) {
        self.removed.join(&other.removed);
        self.suspended.join(&other.suspended);
        self.codes.join(&other.codes);
        self.invitation.join(&other.invitation);
        self.enrollments.join(&other.enrollments);
        self.tests.join(&other.tests);
        self.unknown_password.join(&other.unknown_password);
        self.wrong_codes.join(&other.wrong_codes);
        self.refusals.join(&other.refusals);
    }
}

impl Join for Invitation {
    fn join(&mut self, other: &Self) {
        match self.code.hash().cmp(other.code.hash()) {
            std::cmp::Ordering::Less => self.clone_from(other),
            std::cmp::Ordering::Equal => self.code.join(&other.code),
            std::cmp::Ordering::Greater => {}
        }
    }
}

impl Join for Enrollment {
    fn join(&mut self, other: &Self) {
        self.code_word = self.code_word.take().or_else(|| other.code_word.clone());
        self.code_word_only.join(&other.code_word_only);
        self.needed.join(&other.needed);
        self.finished.join(&other.finished);
        self.authenticator.join(&other.authenticator);
        self.channels.extend(&other.channels);
        self.strength.join(&other.strength);
        self.samples.join(&other.samples);
        self.samples_with_holds.join(&other.samples_with_holds);
        self.password_samples.join(&other.password_samples);
        self.shelves.code_word.join(&other.shelves.code_word);
        self.shelves.passwords.join(&other.shelves.passwords);
        if self.shelves != Shelves::default() {
            self.recount();
        }
    }
}

impl Join for Shelf<Sealed> {
    fn join(&mut self, other: &Self) {
        self.extend(other.iter().cloned());
    }
}

impl Join for Authenticator {
    fn join(&mut self, other: &Self) {
        if other.seed > self.seed {
            self.seed.clone_from(&other.seed);
            self.verifier.clone_from(&other.verifier);
        }
        self.used.extend(&other.used);
        while self.used.len() > Self::KEPT {
            self.used.pop_first();
        }
    }
}
