//! The features of Pryimak et al. (2021), which the published models share. With presses `P` and
//! releases `R`, all in seconds:
//!
//! | Kind | Formula |
//! |---|---|
//! | hold | `R[i] − P[i]` |
//! | interval (down-down) | `P[i+1] − P[i]` |
//! | up-down | `P[i+1] − R[i]` |
//! | up-up | `R[i+1] − R[i]` |
//! | total | `R[last] − P[0]`, or `P[last] − P[0]` without releases |

use std::borrow::Cow;

use serde::Deserialize;

use super::Training;
use crate::sample::{Rhythm, Timing};

/// No spread is taken to be under a millisecond, so that a constant feature divides safely.
pub const MIN_SPREAD: f64 = 0.001;

/// A kind of feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Hold,
    Interval,
    UpDown,
    UpUp,
    Total,
}

impl Kind {
    /// Linearly independent, as a covariance needs.
    pub const INDEPENDENT: &[Self] = &[Self::Hold, Self::Interval];
    /// The columns of Killourhy and Maxion (2009).
    pub const BENCHMARK: &[Self] = &[Self::Hold, Self::Interval, Self::UpDown];

    /// Appends the features of this kind. `holds` has one more time than `intervals`.
    fn extract(self, intervals: &[Time], holds: &[Time], timing: Timing, row: &mut Row) {
        let seconds = |time: &Time| f64::from(time.unwrap_or(f32::NAN));
        let (intervals, holds) = (intervals.iter().map(seconds), holds.iter().map(seconds));
        let up_downs = intervals.clone().zip(holds.clone());
        let up_downs = up_downs.map(|(interval, hold)| interval - hold);
        match self {
            Self::Hold => row.extend(holds.map(Value)),
            Self::Interval => row.extend(intervals.map(Value)),
            Self::UpDown => row.extend(up_downs.map(Value)),
            Self::UpUp => row.extend(
                up_downs
                    .zip(holds.skip(1))
                    .map(|(gap, hold)| Value(gap + hold)),
            ),
            Self::Total => {
                let last_hold = holds.rev().take(usize::from(timing == Timing::Releases));
                row.push(Value(intervals.chain(last_hold).sum()));
            }
        }
    }

    fn count(self, keys: usize) -> usize {
        match self {
            Self::Hold => keys,
            Self::Total => 1,
            _ => keys - 1,
        }
    }
}

type Time = Option<f32>;

/// One feature of one sample, which may not have been seen. NaN stands for that: unlike an
/// `Option`, it passes through arithmetic, so that whole rows are worked on without a branch.
#[derive(Clone, Copy)]
pub struct Value(f64);

impl Value {
    pub fn get(self) -> Option<f64> {
        self.is_seen().then_some(self.0)
    }

    pub fn is_seen(&self) -> bool {
        !self.0.is_nan()
    }

    /// `(self − centre) × factor`.
    pub fn scaled(self, centre: f64, factor: f64) -> Self {
        Self((self.0 - centre) * factor)
    }
}

impl From<Option<f64>> for Value {
    fn from(value: Option<f64>) -> Self {
        Self(value.unwrap_or(f64::NAN))
    }
}

/// One sample's features.
pub type Row = Vec<Value>;

/// The features that a model has learned for one text, kind by kind.
pub struct Layout {
    kinds: Vec<Kind>,
    keys: usize,
    timing: Timing,
    /// The places, ascending, of the features of those kinds that no training sample shows.
    unseen: Vec<usize>,
}

/// `times` at the given length, whatever length it came with.
#[inline(always)]
fn resized(times: &[Time], length: usize) -> Cow<'_, [Time]> {
    match times.get(..length) {
        Some(times) => times.into(),
        None => [times, &vec![None; length - times.len()]].concat().into(),
    }
}

impl Layout {
    /// The features of the `wanted` kinds that the training samples show. If they show none, as
    /// when holds are wanted from a plain terminal, intervals take their place.
    pub fn new(training: Training<'_>, wanted: &[Kind]) -> Self {
        let Training { keys, timing, .. } = training;
        let is_visible = |kind: &Kind| {
            timing == Timing::Releases || matches!(kind, Kind::Interval | Kind::Total)
        };
        let mut kinds: Vec<_> = wanted.iter().copied().filter(is_visible).collect();
        kinds.sort();
        kinds.dedup();
        let mut layout = Self {
            kinds,
            keys: keys.len().max(1),
            timing,
            unseen: Vec::new(),
        };
        let mut unseen: Vec<_> = (0..layout.width()).collect();
        for sample in training.samples {
            if !unseen.is_empty() {
                let row = layout.row(sample);
                unseen.retain(|&place| !row[place].is_seen());
            }
        }
        if unseen.len() == layout.width() && wanted != [Kind::Interval] {
            return Self::new(training, &[Kind::Interval]);
        }
        layout.unseen = unseen;
        layout
    }

    /// The number of features, seen or not.
    fn width(&self) -> usize {
        self.kinds.iter().map(|kind| kind.count(self.keys)).sum()
    }

    fn without_unseen<T>(&self, mut features: Vec<T>) -> Vec<T> {
        for &place in self.unseen.iter().rev() {
            features.remove(place);
        }
        features
    }

    pub fn row(&self, sample: &Rhythm) -> Row {
        let intervals = resized(&sample.intervals, self.keys - 1);
        let holds = resized(&sample.holds, self.keys);
        let mut row = Vec::with_capacity(self.width());
        for kind in &self.kinds {
            kind.extract(&intervals, &holds, self.timing, &mut row);
        }
        self.without_unseen(row)
    }

    /// The kind of each feature.
    pub fn kinds(&self) -> Vec<Kind> {
        let each = |&kind: &Kind| std::iter::repeat_n(kind, kind.count(self.keys));
        self.without_unseen(self.kinds.iter().flat_map(each).collect())
    }
}
