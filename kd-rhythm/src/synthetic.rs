//! Synthetic typists, drawn from the population model. They serve tests, the demonstration and the
//! `network` model; no error rate comes from them.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

use crate::population::Kind;
use crate::sample::{Correction, Edit, Key, Rhythm, Stroke, Timing};

/// The shortest time a synthetic typist takes, in seconds.
const SHORTEST: f32 = 0.015;
/// The time taken to read a challenge, in seconds.
const READING: f32 = 0.8;

/// An imaginary person, with habits that last and noise that does not.
#[derive(Clone)]
pub struct Typist {
    seed: u64,
    noise: Pcg64Mcg,
    /// The size of their habits and of their noise, against the population's.
    individuality: f32,
    unsteadiness: f32,
}

fn normal(rng: &mut Pcg64Mcg) -> f32 {
    rng.sample::<f64, _>(StandardNormal) as f32
}

impl Typist {
    /// A steady typist with marked habits, so that tests can rely on telling them from others.
    /// The same seed gives the same person and the same samples.
    pub fn new(seed: u64) -> Self {
        Self {
            individuality: 1.4,
            unsteadiness: 0.5,
            ..Self::stranger(seed)
        }
    }

    /// An ordinary typist: what a model should expect of an impostor.
    pub fn stranger(seed: u64) -> Self {
        Self {
            seed,
            noise: Pcg64Mcg::seed_from_u64(!seed),
            individuality: 1.0,
            unsteadiness: 1.0,
        }
    }

    /// Types `keys` once more.
    pub fn type_text(&mut self, keys: &[Key], timing: Timing) -> Rhythm {
        Rhythm {
            intervals: self.times(Kind::Interval, keys),
            holds: match timing {
                Timing::Presses => Vec::new(),
                Timing::Releases => self.times(Kind::Hold, keys),
            },
        }
    }

    fn times(&mut self, kind: Kind, keys: &[Key]) -> Vec<Option<f32>> {
        let norms = kind.norms();
        let person = self.seed ^ ((kind as u64 + 1) << 56);
        let habit = |rng: &mut Pcg64Mcg| normal(rng).clamp(-2.0, 2.0);
        let pace = norms.between * habit(&mut Pcg64Mcg::seed_from_u64(person));
        // The pace is the same on every text, and the habits are not.
        let mut habits = Pcg64Mcg::seed_from_u64(person ^ ((keys.len() as u64 + 1) << 40));
        let usual = kind.usual(keys);
        let times = usual.iter().map(|usual| {
            let habit = self.individuality * norms.within * habit(&mut habits);
            let noise = self.unsteadiness * norms.repeat * normal(&mut self.noise);
            let scaled = usual + pace + habit + noise;
            Some(kind.seconds(scaled).max(SHORTEST))
        });
        times.collect()
    }

    /// Fixes a challenge: two steps left, two erasures, two characters and Enter.
    pub fn correct(&mut self, timing: Timing) -> Correction {
        use Edit::{Enter, Erase, Insert, Move};
        let edits = [Move, Move, Erase, Erase, Insert, Insert, Enter];
        let rhythm = self.type_text(&[Key::Unknown; 8], timing);
        let strokes = edits.into_iter().enumerate().map(|(i, edit)| Stroke {
            edit,
            interval: rhythm.intervals[i].unwrap_or_default() + if i == 0 { READING } else { 0.0 },
            hold: rhythm.holds.get(i).copied().flatten(),
        });
        Correction {
            strokes: strokes.collect(),
        }
    }
}
