//! Recorded typing, whatever file it came from.

use kd_rhythm::sample::{Key, Rhythm};

/// One attempt: a rhythm for each text of the account, the password first.
pub type Sample = Box<[Rhythm]>;

/// One account, with everything that was typed at it.
#[derive(Clone)]
pub struct Subject {
    pub name: String,
    /// The keys of each text, the password first.
    pub texts: Vec<Vec<Key>>,
    /// The owner's samples, in time order.
    pub own: Vec<Sample>,
    /// Other typists' samples: typist by typist, each in time order.
    pub impostors: Vec<Sample>,
    /// For each of those, a number that stands for its typist.
    pub typists: Vec<usize>,
}

impl Subject {
    /// Whether the samples of `other` could be attempts at this account.
    pub fn shares_texts(&self, other: &Self) -> bool {
        let same_key = |(a, b): (&Key, &Key)| a == b || [a, b].contains(&&Key::Unknown);
        let same_text =
            |(a, b): (&Vec<Key>, &Vec<Key>)| a.len() == b.len() && a.iter().zip(b).all(same_key);
        self.texts.len() == other.texts.len() && self.texts.iter().zip(&other.texts).all(same_text)
    }

    /// Leaves only what a plain terminal sees.
    pub fn forget_releases(&mut self) {
        for rhythm in self.own.iter_mut().chain(&mut self.impostors).flatten() {
            rhythm.holds = Vec::new();
        }
    }
}
