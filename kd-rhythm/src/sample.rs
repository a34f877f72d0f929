//! What typing leaves behind. All times are in seconds.

use serde::{Deserialize, Serialize};
use zeroize::{Zeroize, ZeroizeOnDrop};

/// One position of a text: a character, however many physical keys made it, or the closing Enter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Key {
    /// A character.
    Char(char),
    /// The Enter that ends the text.
    Enter,
    /// A byte that is not UTF-8, or a key that a data set does not name.
    #[default]
    Unknown,
}

impl zeroize::DefaultIsZeroes for Key {}

impl Key {
    /// The keys of `text`, then Enter. Every channel gives a text these same positions.
    pub fn of(text: &[u8]) -> Vec<Self> {
        // Sized once, so that no outgrown copy is left unwiped.
        let mut keys = Vec::with_capacity(text.len() + 1);
        for chunk in text.utf8_chunks() {
            keys.extend(chunk.valid().chars().map(Self::Char));
            keys.extend(chunk.invalid().iter().map(|_| Self::Unknown));
        }
        keys.push(Self::Enter);
        keys
    }
}

/// What a channel can see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Timing {
    /// Key presses, and so intervals.
    #[default]
    Presses,
    /// Key releases as well, and so holds.
    Releases,
}

/// The times of one text typed once. `None` is a time that was not seen, as around a typo.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Zeroize, ZeroizeOnDrop)]
pub struct Rhythm {
    /// From the press of key `i` to the press of key `i + 1`: one fewer than there are keys.
    pub intervals: Vec<Option<f32>>,
    /// From the press of key `i` to its release: one per key, or empty where the channel has no
    /// releases.
    pub holds: Vec<Option<f32>>,
}

impl Rhythm {
    /// What can be judged of this: releases only if it shows most of its holds.
    pub fn timing(&self) -> Timing {
        if 2 * self.holds.iter().flatten().count() > self.intervals.len() {
            Timing::Releases
        } else {
            Timing::Presses
        }
    }
}

/// A text's keys with their times.
#[derive(Clone, Debug, PartialEq, Zeroize, ZeroizeOnDrop)]
pub struct Typing {
    /// The keys, which spell the text and are never stored.
    pub keys: Vec<Key>,
    /// Their times.
    pub rhythm: Rhythm,
}

/// What a key did during a correction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edit {
    /// Typed a character.
    Insert,
    /// Backspace, Delete, Ctrl-U or Ctrl-W.
    Erase,
    /// An arrow, Home, End, Ctrl-A or Ctrl-E.
    Move,
    /// Ended the line.
    Enter,
}

/// One key of a correction. A key that auto-repeats gives one stroke per repeat.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Zeroize)]
pub struct Stroke {
    /// What it did.
    #[zeroize(skip)]
    pub edit: Edit,
    /// From the previous press; for the first stroke, from the challenge being shown.
    pub interval: f32,
    /// `None` without releases, and for an auto-repeat.
    pub hold: Option<f32>,
}

/// How a challenge was fixed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Zeroize)]
pub struct Correction {
    /// The first [`Correction::MAX_STROKES`] keys, in order.
    pub strokes: Vec<Stroke>,
}

impl Correction {
    /// Later strokes are not recorded, which bounds replies and templates.
    pub const MAX_STROKES: usize = 24;
}
