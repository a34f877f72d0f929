//! The passwords that the stack has accepted for an account.
//!
//! The stack can succeed although the text that we saw was wrong: another module may have asked
//! again, or a one-time code may have been part of it. So a new text never replaces an older one
//! until it has proved itself.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Join;
use crate::hash::{TextHash, TextId};
use crate::time::Stamp;

/// A password has proved itself after this many logins, with no older one in between.
pub const PROOFS: usize = 10;
/// A password is dropped once this many newer ones have been accepted as often.
const RIVALS: usize = 3;

/// The current password, and those that may still be the real one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Passwords(BTreeMap<TextId, Password>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Password {
    hash: TextHash,
    /// The last [`PROOFS`] times that it was accepted.
    accepted: BTreeSet<Stamp>,
}

impl Password {
    fn last(&self) -> Stamp {
        self.accepted.last().copied().unwrap_or_default()
    }
}

impl Join for Password {
    fn join(&mut self, other: &Self) {
        self.accepted.extend(&other.accepted);
        while self.accepted.len() > PROOFS {
            self.accepted.pop_first();
        }
    }
}

impl Join for Passwords {
    fn join(&mut self, other: &Self) {
        self.0.join(&other.0);
    }
}

impl Passwords {
    /// `hash`, accepted `times` times from `at` on.
    pub fn accepted(hash: &TextHash, times: usize, at: Stamp) -> Self {
        let stamps = std::iter::successors(Some(at), |at| Some(at.next(*at)));
        let password = Password {
            hash: hash.clone(),
            accepted: stamps.take(times.clamp(1, PROOFS)).collect(),
        };
        Self([(hash.id(), password)].into())
    }

    /// Their hashes, the one accepted last first.
    pub fn hashes(&self) -> Vec<&TextHash> {
        let mut passwords: Vec<_> = self.0.values().collect();
        passwords.sort_by_key(|password| password.last());
        passwords
            .iter()
            .rev()
            .map(|password| &password.hash)
            .collect()
    }

    /// The one accepted last.
    pub fn current(&self) -> Option<TextId> {
        let last = self.0.iter().max_by_key(|(_, password)| password.last());
        last.map(|(&id, _)| id)
    }

    /// Whether `id` is one of them.
    pub fn has(&self, id: TextId) -> bool {
        self.0.contains_key(&id)
    }

    /// Whether each is under its own hash's id, as logins leave them.
    pub(super) fn is_sound(&self) -> bool {
        self.0.iter().all(|(&id, it)| id == it.hash.id())
    }

    pub(super) fn newest(&self) -> Stamp {
        self.0
            .values()
            .map(Password::last)
            .max()
            .unwrap_or_default()
    }

    /// Drops those that have been removed or outlived, and names them.
    pub(super) fn tidy(&mut self, removed: Stamp) -> Vec<TextId> {
        let is_outlived = |old: &Password| {
            let newer = || self.0.values().filter(|new| new.last() > old.last());
            let has_proved = |new: &Password| {
                new.accepted.iter().filter(|&&at| at > old.last()).count() >= PROOFS
            };
            newer().any(has_proved)
                || newer()
                    .filter(|new| new.accepted.len() >= old.accepted.len())
                    .count()
                    >= RIVALS
        };
        let dropped = self
            .0
            .iter()
            .filter(|(_, old)| old.last() <= removed || is_outlived(old));
        let dropped: Vec<_> = dropped.map(|(&id, _)| id).collect();
        self.0.retain(|id, _| !dropped.contains(id));
        dropped
    }
}
