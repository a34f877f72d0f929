//! Synthetic typists, drawn from the population model. They serve tests, the demonstration and
//! calibration; no accuracy figure comes from them.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

use crate::population::{HOLD, INTERVAL, Kind};
use crate::sample::{Correction, Edit, Key, Rhythm, Stroke, Timing};

/// An imaginary person, with habits that last and noise that does not.
#[derive(Clone)]
pub struct Typist {
    seed: u64,
    noise: Pcg64Mcg,
    unsteadiness: f64,
}

fn normal(rng: &mut Pcg64Mcg) -> f64 {
    rng.sample(StandardNormal)
}

impl Typist {
    /// A practised, steady typist. The same seed gives the same person and the same samples.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            noise: Pcg64Mcg::seed_from_u64(!seed),
            unsteadiness: 0.6,
        }
    }

    /// Anyone at all, steady or not: what a model should expect of an impostor.
    pub fn stranger(seed: u64) -> Self {
        Self {
            unsteadiness: 1.3,
            ..Self::new(seed)
        }
    }

    /// Types `keys` once more.
    pub fn type_text(&mut self, keys: &[Key], timing: Timing) -> Rhythm {
        Rhythm {
            intervals: self.times(INTERVAL, 1, keys.len().saturating_sub(1)),
            holds: match timing {
                Timing::Presses => Vec::new(),
                Timing::Releases => self.times(HOLD, 2, keys.len()),
            },
        }
    }

    fn times(&mut self, kind: Kind, stream: u64, count: usize) -> Vec<Option<f32>> {
        let mut habits = Pcg64Mcg::seed_from_u64(self.seed ^ (stream << 56));
        let pace = kind.typical.ln() + kind.between * normal(&mut habits).clamp(-2.0, 2.0);
        (0..count)
            .map(|_| {
                let habit = 0.9 * kind.within * normal(&mut habits).clamp(-2.0, 2.0);
                let noise = self.unsteadiness * kind.repeat * normal(&mut self.noise);
                Some(kind.seconds(pace + habit + noise))
            })
            .collect()
    }

    /// Fixes a challenge: two steps left, two erasures, two characters and Enter.
    pub fn correct(&mut self, timing: Timing) -> Correction {
        use Edit::{Enter, Erase, Insert, Move};
        let edits = [Move, Move, Erase, Erase, Insert, Insert, Enter];
        let rhythm = self.type_text(&[Key::Unknown; 8], timing);
        let strokes = edits.into_iter().enumerate().map(|(i, edit)| Stroke {
            edit,
            // The first stroke includes reading the challenge.
            interval: rhythm.intervals[i].unwrap_or_default() + if i == 0 { 0.8 } else { 0.0 },
            hold: rhythm.holds.get(i).copied().flatten(),
        });
        Correction {
            strokes: strokes.collect(),
        }
    }
}
