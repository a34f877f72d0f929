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

use serde::Deserialize;

use super::Training;
use crate::sample::{Rhythm, Timing};

/// No spread is taken to be under a millisecond, so that a constant feature divides safely.
pub const MIN_SPREAD: f64 = 0.001;
/// Times are cut off at this many seconds, so that their squares and sums stay finite.
const LONGEST: f64 = 3600.0;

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

    fn count(self, keys: usize) -> usize {
        match self {
            Self::Hold => keys,
            Self::Total => 1,
            _ => keys.saturating_sub(1),
        }
    }

    fn value(self, i: usize, rhythm: &Rhythm, timing: Timing) -> Option<f64> {
        let time = |times: &[Option<f32>], i: usize| {
            let time = f64::from((*times.get(i)?)?);
            time.is_finite().then(|| time.clamp(-LONGEST, LONGEST))
        };
        let interval = |i| time(&rhythm.intervals, i);
        let hold = |i| time(&rhythm.holds, i).filter(|_| timing == Timing::Releases);
        match self {
            Self::Hold => hold(i),
            Self::Interval => interval(i),
            Self::UpDown => Some(interval(i)? - hold(i)?),
            Self::UpUp => Some(interval(i)? - hold(i)? + hold(i + 1)?),
            Self::Total => {
                let last = rhythm.intervals.len();
                let presses: f64 = (0..last).map(interval).sum::<Option<_>>()?;
                match timing {
                    Timing::Presses => Some(presses),
                    Timing::Releases => Some(presses + hold(last)?),
                }
            }
        }
    }
}

/// One sample's features; `None` where a time was not seen.
pub type Row = Vec<Option<f64>>;

/// The features that a model has learned for one text, kind by kind.
pub struct Layout {
    columns: Vec<(Kind, usize)>,
    timing: Timing,
}

impl Layout {
    /// The features of the `wanted` kinds that the training samples show. If they show none, as
    /// when holds are wanted from a plain terminal, intervals take their place.
    pub fn new(training: Training<'_>, wanted: &[Kind]) -> Self {
        let timing = training.timing;
        let shown = |kinds: &[Kind]| {
            let places =
                |&kind: &Kind| (0..kind.count(training.keys.len())).map(move |i| (kind, i));
            let mut columns: Vec<_> = kinds.iter().flat_map(places).collect();
            columns.sort();
            columns.dedup();
            columns.retain(|&(kind, i)| {
                let mut samples = training.samples.iter();
                samples.any(|sample| kind.value(i, sample, timing).is_some())
            });
            columns
        };
        let mut columns = shown(wanted);
        if columns.is_empty() {
            columns = shown(&[Kind::Interval]);
        }
        Self { columns, timing }
    }

    pub fn row(&self, sample: &Rhythm) -> Row {
        let columns = self.columns.iter();
        columns
            .map(|&(kind, i)| kind.value(i, sample, self.timing))
            .collect()
    }

    /// The kind of each feature.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.columns.iter().map(|&(kind, _)| kind)
    }
}
