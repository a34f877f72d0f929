//! The parts that records are made of. Copies of each can be joined in any order, any number of
//! times, with one result.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::running::Test;
use crate::scoring::Strength;
use crate::time::{Period, Stamp};

/// A value that can take in another copy of itself.
pub trait Join: Clone {
    /// Takes in whatever `other` has that this lacks.
    fn join(&mut self, other: &Self);
}

/// A value that is replaced whole. The later one wins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Latest<T> {
    /// Rises with each replacement, whatever the clock does.
    pub at: Stamp,
    /// The value.
    pub value: T,
}

impl<T> Latest<T> {
    /// What replaces this one.
    pub fn next(&self, value: T, now: Stamp) -> Self {
        Self {
            at: self.at.next(now),
            value,
        }
    }

    pub(super) fn is_unset(&self) -> bool {
        self.at == Stamp::default()
    }

    /// Forgets the value, unless it is from after `removed`.
    pub(super) fn cut(&mut self, removed: Stamp)
    where
        T: Default,
    {
        if self.at <= removed {
            *self = Self::default();
        }
    }
}

impl<T: Join> Join for Latest<T> {
    fn join(&mut self, other: &Self) {
        match self.at.cmp(&other.at) {
            Ordering::Less => self.clone_from(other),
            Ordering::Equal => self.value.join(&other.value),
            Ordering::Greater => {}
        }
    }
}

impl<T: Join> Join for Option<T> {
    fn join(&mut self, other: &Self) {
        match (self, other) {
            (Some(ours), Some(theirs)) => ours.join(theirs),
            (ours @ None, theirs) => ours.clone_from(theirs),
            (Some(_), None) => {}
        }
    }
}

impl<K: Ord + Clone, V: Join> Join for BTreeMap<K, V> {
    fn join(&mut self, other: &Self) {
        for (key, theirs) in other {
            self.entry(key.clone())
                .and_modify(|ours| ours.join(theirs))
                .or_insert_with(|| theirs.clone());
        }
    }
}

macro_rules! join_by_max {
    ($($kind:ty),*) => {$(
        impl Join for $kind {
            fn join(&mut self, other: &Self) {
                *self = (*self).max(*other);
            }
        }
    )*};
}
join_by_max!(bool, u32, usize, Stamp, Period, super::Version);

impl Join for Strength {
    fn join(&mut self, other: &Self) {
        if (other.presses, other.releases) > (self.presses, self.releases) {
            *self = *other;
        }
    }
}

impl Join for Test {
    fn join(&mut self, other: &Self) {
        self.merge(other);
    }
}

/// One thing that happened, on whichever machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    /// When.
    pub at: Stamp,
    /// Tells apart two marks of the same moment.
    pub nonce: u32,
}

/// The newest things of one kind, each of which stands until it is settled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Marks(Vec<(Mark, bool)>);

impl Marks {
    const KEPT: usize = 64;

    /// The marks that are not settled.
    pub fn standing(&self) -> impl Iterator<Item = Mark> {
        self.0
            .iter()
            .filter(|(_, settled)| !settled)
            .map(|&(mark, _)| mark)
    }

    /// Every mark, and whether it is settled.
    pub(super) fn all(&self) -> impl Iterator<Item = (Mark, bool)> {
        self.0.iter().copied()
    }

    /// How many of them are from the last `span`.
    pub fn within(&self, span: Duration, now: Stamp) -> usize {
        self.standing()
            .filter(|mark| now.since(mark.at) < span)
            .count()
    }

    /// A mark that is newer than all of these.
    pub fn next(&self, nonce: u32, now: Stamp) -> Mark {
        let newest = self.0.last().map(|(mark, _)| mark.at);
        Mark {
            at: newest.unwrap_or_default().next(now),
            nonce,
        }
    }

    pub(super) fn extend(&mut self, marks: impl IntoIterator<Item = (Mark, bool)>) {
        self.0.extend(marks);
        // Of two copies of a mark, the settled one comes first and is kept.
        self.0.sort_by_key(|&(mark, settled)| (mark, !settled));
        self.0.dedup_by_key(|&mut (mark, _)| mark);
        self.0.drain(..self.0.len().saturating_sub(Self::KEPT));
    }

    pub(super) fn cut(&mut self, removed: Stamp) {
        self.0.retain(|(mark, _)| mark.at > removed);
    }
}

impl Join for Marks {
    fn join(&mut self, other: &Self) {
        self.extend(other.0.iter().copied());
    }
}

/// Wrong guesses. The two kinds are apart, so that someone without the password cannot use up the
/// owner's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guesses {
    /// Those that came with the current password.
    pub known_password: Marks,
    /// Those that came with any other.
    pub unknown_password: Marks,
}

impl Guesses {
    /// Those that came with the current password, or with another.
    pub fn with(&self, known_password: bool) -> &Marks {
        match known_password {
            true => &self.known_password,
            false => &self.unknown_password,
        }
    }

    pub(super) fn with_mut(&mut self, known_password: bool) -> &mut Marks {
        match known_password {
            true => &mut self.known_password,
            false => &mut self.unknown_password,
        }
    }

    pub(super) fn cut(&mut self, removed: Stamp) {
        self.known_password.cut(removed);
        self.unknown_password.cut(removed);
    }
}

impl Join for Guesses {
    fn join(&mut self, other: &Self) {
        self.known_password.join(&other.known_password);
        self.unknown_password.join(&other.unknown_password);
    }
}
