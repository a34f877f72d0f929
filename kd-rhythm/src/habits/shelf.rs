//! Which of a text's samples are kept. The rule reads only their labels, so it is the same for
//! samples that are open and for sealed ones on their way between machines.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::FIRST_VERDICT;
use crate::sample::Timing;
use crate::scoring::Memory;
use crate::time::Stamp;

/// The most rhythms that judge a person's typing.
pub const RHYTHMS: usize = 3;
/// A rhythm is dropped once its owner has gone on this long without it.
pub const UNUSED_FOR: Duration = Duration::from_secs(90 * 24 * 3600);
/// "Gone on" means that one other rhythm has learned this many samples since. So neither a long
/// absence nor a clock that jumps ahead takes a rhythm away.
pub const GONE_ON: usize = 10;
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

/// How much a rhythm has been used.
#[derive(Default)]
struct Use {
    rhythm: RhythmId,
    /// Its learned samples.
    learned: usize,
    /// Those of the last [`UNUSED_FOR`].
    lately: usize,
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

    /// The items that `other` lacks.
    #[must_use]
    pub fn less(&self, other: Option<&Self>) -> Self
    where
        T: Clone,
    {
        let has = |label: &Label| {
            other.is_some_and(|other| other.0.binary_search_by_key(label, |it| it.0).is_ok())
        };
        Self(self.0.iter().filter(|it| !has(&it.0)).cloned().collect())
    }

    /// Adds the items that are new, then drops what is no longer kept.
    pub fn extend(&mut self, items: impl IntoIterator<Item = (Label, T)>) {
        self.0.extend(items);
        self.0.sort_by_key(|&(label, _)| label);
        self.0.dedup_by_key(|&mut (label, _)| label);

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
            !is_displaced && *count <= most
        });
        self.0.reverse();

        let rhythms = self.rhythms();
        self.0.retain(|(label, _)| rhythms.contains(&label.rhythm));
    }

    /// The rhythms that are kept, the one used last first: at most [`RHYTHMS`] that can judge, and
    /// one more in all, so that one that has only begun pushes out none of those.
    pub fn rhythms(&self) -> Vec<RhythmId> {
        let mut uses = self.uses();
        // Whatever comes after it, the one that is used most stays.
        let most_used = (0..uses.len()).min_by_key(|&place| Reverse(uses[place].lately));
        let mut by_claim: Vec<_> = uses.iter().enumerate().collect();
        by_claim.sort_by_key(|&(place, _)| Some(place) != most_used);
        let (whole, begun): (Vec<_>, Vec<_>) = (by_claim.into_iter())
            .map(|(_, used)| used.rhythm)
            .partition(|&rhythm| self.count(Some(rhythm), Timing::Presses) >= FIRST_VERDICT);
        let kept: Vec<_> = (whole.into_iter().take(RHYTHMS).chain(begun))
            .take(RHYTHMS + 1)
            .collect();
        uses.retain(|used| kept.contains(&used.rhythm));
        uses.iter().map(|used| used.rhythm).collect()
    }

    /// Each rhythm that has not lapsed, the one used last first.
    fn uses(&self) -> Vec<Use> {
        let (newest, mut uses) = (self.newest(), Vec::<Use>::new());
        for (label, _) in self.0.iter().rev() {
            let is_recent = newest.since(label.at) < UNUSED_FOR;
            let learned = usize::from(matches!(label.role, Role::Learned(_)));
            let has_gone_on = uses.iter().any(|used| used.learned >= GONE_ON);
            let place = uses.iter().position(|used| used.rhythm == label.rhythm);
            let place = place.unwrap_or(uses.len());
            if place == uses.len() && (is_recent || !has_gone_on) {
                uses.push(Use {
                    rhythm: label.rhythm,
                    ..Use::default()
                });
            }
            if let Some(used) = uses.get_mut(place) {
                used.learned += learned;
                used.lately += match label.role {
                    _ if !is_recent => 0,
                    Role::Batch { samples, .. } => samples,
                    Role::Learned(_) | Role::Seen => learned,
                };
            }
        }
        uses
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
