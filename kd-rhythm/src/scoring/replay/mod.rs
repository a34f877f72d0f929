//! Recognises a recording of a remembered sample.
//!
//! How close is too close depends on the typist and the clock: a steady hand on a 20 ms clock
//! often repeats a time exactly. So each match counts by how rarely the other remembered samples
//! match there too, and the sum is a log likelihood ratio of "replayed" to "typed again".
//! `blurred` does the same for a recording that matches nowhere closely.

mod blurred;

use zeroize::Zeroizing;

use super::Memory;
use crate::population::Kind;
use crate::sample::Rhythm;
use blurred::{Afresh, Pair};

/// How far a replayed time may be off, in seconds: from a clean replay to one with 3 ms of jitter
/// on each event.
const TOLERANCES: [f32; 3] = [0.0015, 0.005, 0.009];
/// The share of a replay's times that stay within the tolerance. The rest are spoiled or altered.
const FAITHFUL: f32 = 0.93;
/// The samples that show how often a time matches by chance. Older ones would understate that for
/// an owner whose typing has drifted.
const RECENT: usize = 20;
/// The matches assumed beyond those seen, so that no time is thought unmatchable.
const PRIOR_MATCHES: f32 = 0.3;
/// What is paid for looking for several kinds of blur, in nats.
const BLUR_COST: f32 = 1.5;
/// What is paid for choosing the pace as well.
const STRETCH_COST: f32 = 3.0;
/// The evidence, in nats, that makes an attempt a replay.
pub(super) const CONCLUSIVE: f32 = 7.0;

/// Every sample of one text that may not be used again.
pub(super) struct Recordings {
    /// One row per sample, the newest learned first: the intervals, then the holds, with NaN for a
    /// time not seen.
    rows: Zeroizing<Vec<f32>>,
    keys: usize,
    /// One for each column.
    afresh: Zeroizing<Vec<Afresh>>,
}

fn row(rhythm: &Rhythm, keys: usize) -> impl Iterator<Item = f32> {
    let of = move |kind: Kind, count| {
        (0..count).map(move |position| kind.time(rhythm, position).unwrap_or(f32::NAN))
    };
    of(Kind::Interval, keys - 1).chain(of(Kind::Hold, keys))
}

/// The factor that brings `old` nearest to `new`, and the share of `new`'s squares that it leaves
/// unexplained. Both are NaN if no time was seen in both.
fn stretch(old: &[f32], new: &[f32]) -> (f32, f32) {
    let (mut olds, mut products, mut news) = (0.0, 0.0, 0.0);
    for (old, new) in old
        .iter()
        .zip(new)
        .filter(|(old, new)| !(*old * *new).is_nan())
    {
        olds += old * old;
        products += old * new;
        news += new * new;
    }
    (products / olds, 1.0 - products * products / (olds * news))
}

impl Recordings {
    pub fn new(memory: &Memory, keys: usize) -> Self {
        let keys = keys.max(1);
        let count = memory.samples.len() + memory.unlearned.len();
        let mut rows = Zeroizing::new(Vec::with_capacity(count * 2 * keys));
        for sample in memory.samples.iter().rev().chain(&memory.unlearned) {
            rows.extend(row(sample, keys));
        }
        let mut recordings = Self {
            rows,
            keys,
            afresh: Zeroizing::default(),
        };
        let afresh = (0..2 * keys - 1).map(|at| {
            let kind = if at + 1 < keys {
                Kind::Interval
            } else {
                Kind::Hold
            };
            Afresh::new(kind, recordings.recent(at))
        });
        recordings.afresh = Zeroizing::new(afresh.collect());
        recordings
    }

    /// The newest times that were seen in column `at`.
    fn recent(&self, at: usize) -> impl Iterator<Item = f32> {
        let times = self.rows().map(move |row| row[at]);
        times.filter(|time| !time.is_nan()).take(RECENT)
    }

    fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.rows.chunks_exact(2 * self.keys - 1)
    }

    /// The evidence that `rhythm` replays one of the samples, in nats. Never negative.
    pub fn evidence(&self, rhythm: &Rhythm) -> f32 {
        let mut new = Zeroizing::new(Vec::with_capacity(2 * self.keys));
        new.extend(row(rhythm, self.keys));
        let (intervals, holds) = (0..self.keys - 1, self.keys - 1..new.len());
        let differs = |old: &[f32], tolerance: f32| {
            let pairs = old.iter().zip(&new[intervals.clone()]);
            pairs
                .filter(|&(old, new)| (old - new).abs() > tolerance)
                .count()
        };
        if intervals.len() > 2 && self.rows().all(|old| differs(old, TOLERANCES[0]) == 0) {
            // Matches are not rare here, but only a machine repeats itself every time.
            return f32::INFINITY;
        }
        let (mut best, mut pairs) = (0.0_f32, Zeroizing::new(Vec::new()));
        let stretched = self.nearest_at_another_pace(&new);
        let stretched = stretched.iter().map(|old| (&old[..], STRETCH_COST));
        for (old, cost) in self.rows().map(|old| (old, 0.0)).chain(stretched) {
            let off = |tolerance| differs(old, tolerance);
            let far = off(blurred::REACH);
            if 3 * far > intervals.len() {
                continue;
            }
            if 3 * off(TOLERANCES[2]) <= intervals.len() {
                for tolerance in TOLERANCES {
                    let nats = |at: usize| self.nats(at, old[at], new[at], tolerance);
                    // Holds that were stripped or made up do not excuse the intervals.
                    let of_holds = holds.clone().map(nats).sum::<f32>().max(0.0);
                    best = best.max(intervals.clone().map(nats).sum::<f32>() + of_holds - cost);
                }
            }
            if 8 * far <= intervals.len() {
                self.pair_up(old, &new, &mut pairs);
                let (intervals, holds) = pairs.split_at(intervals.len());
                best = best.max(blurred::evidence(intervals, holds) - BLUR_COST - cost);
            }
        }
        // Any of the samples might have matched by chance.
        (best - (self.rows().len().max(1) as f32).ln()).max(0.0)
    }

    /// The sample that `new` is most like if it was played slower or quicker, at that pace.
    fn nearest_at_another_pace(&self, new: &[f32]) -> Option<Zeroizing<Vec<f32>>> {
        let count = self.keys - 1;
        let misfits = self.rows().map(|old| (stretch(&old[..count], new).1, old));
        let misfits = misfits.filter(|(misfit, _)| misfit.is_finite());
        let (_, old) = misfits.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut old = Zeroizing::new(old.to_vec());
        let (intervals, holds) = old.split_at_mut(count);
        for (old, new) in [(intervals, new), (holds, &new[count..])] {
            let (factor, _) = stretch(old, new);
            old.iter_mut().for_each(|time| *time *= factor);
        }
        Some(old)
    }

    /// Sets `pairs` for `old`. What depends on `new` alone is worked out only the first time.
    fn pair_up(&self, old: &[f32], new: &[f32], pairs: &mut Vec<Pair>) {
        if pairs.is_empty() {
            pairs.reserve_exact(new.len());
            for kind in [0..self.keys - 1, self.keys - 1..new.len()] {
                pairs.extend(blurred::pairs(&self.afresh[kind.clone()], &new[kind]));
            }
        }
        for (pair, (old, new)) in pairs.iter_mut().zip(old.iter().zip(new)) {
            pair.gap = new - old;
        }
    }

    /// What the time in column `at` says.
    fn nats(&self, at: usize, old: f32, new: f32, tolerance: f32) -> f32 {
        let gap = (old - new).abs();
        if gap.is_nan() {
            return 0.0;
        }
        let (mut seen, mut matches) = (0.0, 0.0);
        for other in self.recent(at) {
            seen += 1.0;
            matches += f32::from((other - new).abs() <= tolerance);
        }
        let chance = ((matches + PRIOR_MATCHES) / (seen + 1.0)).min(FAITHFUL);
        if gap <= tolerance {
            (FAITHFUL / chance).ln()
        } else {
            ((1.0 - FAITHFUL) / (1.0 - chance)).ln()
        }
    }
}
