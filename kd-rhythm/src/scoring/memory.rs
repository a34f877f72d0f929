//! What a template remembers of one text.

use zeroize::{Zeroize, ZeroizeOnDrop};

use crate::sample::{Correction, Rhythm, Timing};

/// One text's raw samples, oldest first. It holds no keys and suits every model.
#[derive(Clone, Debug, Default, PartialEq, Zeroize, ZeroizeOnDrop)]
pub struct Memory {
    pub(super) samples: Vec<Rhythm>,
    /// Accepted but not learned from; kept only so that they cannot be replayed.
    pub(super) unlearned: Vec<Rhythm>,
    pub(super) corrections: Vec<Correction>,
}

impl Memory {
    /// The most samples an enrollment can hold.
    pub const CAPACITY: usize = 200;
    /// The samples kept once logins are learned from.
    pub const WINDOW: usize = 100;
    /// The most accepted samples kept without being learned from.
    pub const UNLEARNED: usize = 20;
    /// The most corrections kept.
    pub const CORRECTIONS: usize = 30;

    /// The number of samples learned.
    pub fn len(&self) -> usize {
        self.samples.len()
    }

    /// Whether nothing has been learned.
    pub fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    /// The number of samples that show everything `timing` sees.
    pub fn count(&self, timing: Timing) -> usize {
        self.samples
            .iter()
            .filter(|&sample| super::timing([sample]) >= timing)
            .count()
    }

    /// How unused the owner is to a channel that sees only `timing`, from 0 to 1.
    pub fn unused_to(&self, timing: Timing) -> f32 {
        /// Of this many newest samples,
        const LATELY: usize = 20;
        /// this share makes a channel a usual one.
        const USUAL: f32 = 0.2;
        let lately = &self.samples[self.len().saturating_sub(LATELY)..];
        let as_plain = lately.iter().filter(|&it| super::timing([it]) <= timing);
        (1.0 - as_plain.count() as f32 / (USUAL * lately.len() as f32)).max(0.0)
    }

    /// Learns a sample that is known to be the owner's.
    pub fn enroll(&mut self, rhythm: &Rhythm, correction: Option<&Correction>) {
        self.samples.push(super::guards::cleaned(rhythm));
        keep_last(&mut self.samples, Self::CAPACITY);
        self.corrections.extend(correction.cloned());
        keep_last(&mut self.corrections, Self::CORRECTIONS);
    }

    /// Whether there are samples enough to judge by everything that `timing` sees.
    pub fn knows(&self, timing: Timing) -> bool {
        super::profile::knows(self, timing)
    }

    /// Keeps a sample that is not learned from, so that it is never accepted again.
    pub fn note(&mut self, rhythm: &Rhythm) {
        self.unlearned.push(rhythm.clone());
    }
}

fn keep_last<T>(items: &mut Vec<T>, count: usize) {
    items.drain(..items.len().saturating_sub(count));
}
