//! Makes another text of a recorded one. The files hold many people but few texts, and constants
//! fitted to those alone would take their quirks for laws.
//!
//! A disguise is a stretch of one text, with each key made slower or quicker for everyone alike,
//! sometimes with the keys unknown, and sometimes on a coarse clock.

use std::ops::Range;

use kd_rhythm::population::Kind;
use kd_rhythm::sample::{Key, Rhythm};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use crate::alter;
use crate::data::Sample;

/// How many keys are kept, if the text has that many.
const KEYS: Range<usize> = 7..17;
/// How far the pace of the intervals and of the holds moves either way, on the log scale.
const PACES: [f32; 2] = [0.35, 0.22];
/// The same, at most, for one key against the others.
const PATTERNS: [f32; 2] = [0.6, 0.09];
const CHANCE_UNKNOWN: f64 = 0.3;
const CHANCE_COARSE: f64 = 0.2;
/// The tick of OpenSSH's clock, in seconds.
const TICK: f32 = 0.02;

/// One text's disguise.
pub struct Disguise {
    text: usize,
    stretch: Range<usize>,
    pub keys: Vec<Key>,
    /// What each interval, and each hold, is multiplied by.
    factors: [Vec<f32>; 2],
    is_coarse: bool,
}

impl Disguise {
    /// For one of `texts`.
    pub fn draw(texts: &[Vec<Key>], rng: &mut Pcg64Mcg) -> Self {
        let text = rng.random_range(..texts.len());
        let length = rng.random_range(KEYS).min(texts[text].len());
        let start = rng.random_range(..=texts[text].len() - length);
        let stretch = start..start + length;
        let mut keys = texts[text][stretch.clone()].to_vec();
        if rng.random_bool(CHANCE_UNKNOWN) {
            keys.fill(Key::Unknown);
        }
        let marked: f32 = rng.random();
        let factors = [0, 1].map(|kind| {
            let mut within = |reach: f32| reach * rng.random_range(-1.0..1.0_f32);
            let pace = within(PACES[kind]);
            let factors = (0..length).map(|_| (pace + within(marked * PATTERNS[kind])).exp());
            factors.collect()
        });
        Self {
            text,
            stretch,
            keys,
            factors,
            is_coarse: rng.random_bool(CHANCE_COARSE),
        }
    }

    /// `sample`, had it been of the disguised text.
    pub fn apply(&self, sample: &Sample, rng: &mut Pcg64Mcg) -> Sample {
        let (whole, Range { start, end }) = (&sample[self.text], self.stretch.clone());
        let stretch = Rhythm {
            intervals: whole.intervals[start..end - 1].to_vec(),
            holds: whole.holds.get(start..end).unwrap_or_default().to_vec(),
        };
        let rhythm = alter::retimed(&stretch, |kind, position, time| {
            time * self.factors[usize::from(kind == Kind::Hold)][position]
        });
        if self.is_coarse {
            [alter::on_clock(&rhythm, TICK, rng)].into()
        } else {
            [rhythm].into()
        }
    }
}
