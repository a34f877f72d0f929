//! Which of a text's samples are kept. The rule reads only their labels, so it is the same for
//! samples that are open and for sealed ones on their way between machines.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sample::Timing;
use crate::scoring::Memory;
use crate::time::Stamp;

/// The most rhythms that a person has.
pub const RHYTHMS: usize = 3;
/// A rhythm is dropped once its owner has gone on this long without it.
const UNUSED_FOR: Duration = Duration::from_secs(90 * 24 * 3600);
/// The most batches that are kept.
const BATCHES: usize = 8;

/// One way in which a person types, such as on one keyboard. The first has the default id, and
/// each later one the time at which it began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RhythmId(pub Stamp);

/// What an item on a shelf is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// A sample that is learned from.
    Learned(Timing),
    /// A sample that is kept only so that it cannot be replayed.
    Seen,
    /// Many learned samples under one seal. Batches may overlap.
    Batch {
        /// How many.
        samples: usize,
        /// Those of them that have holds.
        with_holds: usize,
    },
}

/// What can be known of an item without opening it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label {
    /// When it was typed.
    pub at: Stamp,
    /// Tells apart two items of the same moment.
    pub nonce: u32,
    /// The rhythm that it belongs to.
    pub rhythm: RhythmId,
    /// What it is.
    pub role: Role,
}

/// One text's samples, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Shelf<T>(Vec<(Label, T)>);

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// Keeps every item, however many.
impl<T> FromIterator<(Label, T)> for Shelf<T> {
    fn from_iter<I: IntoIterator<Item = (Label, T)>>(items: I) -> Self {
        let mut items: Vec<_> = items.into_iter().collect();
        items.sort_by_key(|&(label, _)| label);
        Self(items)
    }
}

impl<T> Shelf<T> {
    /// Every item, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &(Label, T)> {
        self.0.iter()
    }

    /// Adds the items that are new, then drops what is no longer kept.
    pub fn extend(&mut self, items: impl IntoIterator<Item = (Label, T)>) {
        self.0.extend(items);
        self.0.sort_by_key(|&(label, _)| label);
        self.0.dedup_by_key(|&mut (label, _)| label);

        let rhythms = self.rhythms();
        let mut newer = BTreeMap::<_, [usize; 3]>::new();
        self.0.reverse();
        self.0.retain(|(label, _)| {
            let [learned, seen, batches] = newer.entry(label.rhythm).or_default();
            let is_displaced = *learned >= Memory::WINDOW;
            let (count, most) = match label.role {
                Role::Learned(_) => (learned, Memory::WINDOW),
                Role::Seen => (seen, Memory::UNLEARNED),
                Role::Batch { .. } => (batches, BATCHES),
            };
            *count += 1;
            rhythms.contains(&label.rhythm) && !is_displaced && *count <= most
        });
        self.0.reverse();
    }

    /// The rhythms that are in use, the one used last first.
    pub fn rhythms(&self) -> Vec<RhythmId> {
        let (newest, mut rhythms) = (self.newest(), Vec::new());
        let labels = self.0.iter().rev().map(|(label, _)| label);
        for label in labels.take_while(|label| newest.since(label.at) < UNUSED_FOR) {
            if rhythms.len() < RHYTHMS && !rhythms.contains(&label.rhythm) {
                rhythms.push(label.rhythm);
            }
        }
        rhythms
    }

    /// The learned samples that show all that `timing` sees, in one `rhythm` or in all.
    pub fn count(&self, rhythm: Option<RhythmId>, timing: Timing) -> usize {
        let (mut single, mut batch) = (0, 0);
        let labels = self.0.iter().map(|(label, _)| label);
        for label in labels.filter(|label| rhythm.is_none_or(|rhythm| rhythm == label.rhythm)) {
            match (label.role, timing) {
                (Role::Learned(seen), _) => single += usize::from(seen >= timing),
                (Role::Seen, _) => {}
                (Role::Batch { samples, .. }, Timing::Presses) => batch = batch.max(samples),
                (Role::Batch { with_holds, .. }, _) => batch = batch.max(with_holds),
            }
        }
        single + batch.min(Memory::WINDOW.saturating_sub(single))
    }

    /// When the last item was typed.
    pub fn newest(&self) -> Stamp {
        self.0.last().map(|(label, _)| label.at).unwrap_or_default()
    }
}
