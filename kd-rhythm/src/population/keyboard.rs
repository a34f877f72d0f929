//! What makes a key slow or quick for everyone, judged by its place on a US keyboard.
//!
//! The weights are a regression on 548,139 key pairs of 116 people's running text (Belman et al.
//! 2019, SU-AIS BB-MAS). `kd-enroll refit keyboard key-pairs.csv.gz` prints them.

use crate::sample::Key;

/// Unshifted and shifted, top row first, with the columns lined up by finger.
const ROWS: [[&str; 2]; 4] = [
    ["1234567890-=`", "!@#$%^&*()_+~"],
    ["qwertyuiop[]\\", "QWERTYUIOP{}|"],
    ["asdfghjkl;'", "ASDFGHJKL:\""],
    ["zxcvbnm,./", "ZXCVBNM<>?"],
];
/// The finger of each column, from the left little finger (0) to the right one (7).
const FINGERS: [usize; 10] = [0, 1, 2, 3, 3, 4, 4, 5, 6, 7];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    Digit,
    Symbol,
    Space,
    Enter,
}

/// A key as the hands meet it.
#[derive(Clone, Copy)]
pub struct Place {
    key: Key,
    class: Class,
    shifted: bool,
    /// `None` for the space bar and for characters of other layouts.
    row: Option<usize>,
    finger: Option<usize>,
}

impl Place {
    /// `None` for an unknown key.
    pub fn of(key: Key) -> Option<Self> {
        let (class, spot) = match key {
            Key::Unknown => return None,
            Key::Enter => (Class::Enter, Some((2, FINGERS.len(), false))),
            Key::Char(' ') => (Class::Space, None),
            Key::Char(c) if c.is_alphabetic() => (Class::Letter, find(c)),
            Key::Char(c) if c.is_numeric() => (Class::Digit, find(c)),
            Key::Char(c) => (Class::Symbol, find(c)),
        };
        let is_capital = matches!(key, Key::Char(c) if c.is_uppercase());
        Some(Self {
            key,
            class,
            shifted: spot.map_or(is_capital, |(_, _, shifted)| shifted),
            row: spot.map(|(row, _, _)| row),
            finger: spot.map(|(_, column, _)| FINGERS[column.min(FINGERS.len() - 1)]),
        })
    }

    fn is(self, letters: &str) -> bool {
        matches!(self.key, Key::Char(c) if letters.contains(c.to_ascii_lowercase()))
    }

    fn shares_hand(self, other: Self) -> bool {
        let fingers = self.finger.zip(other.finger);
        self.key != other.key && fingers.is_some_and(|(a, b)| a / 4 == b / 4)
    }

    fn rows_from(self, other: Self) -> usize {
        self.row.zip(other.row).map_or(0, |(a, b)| a.abs_diff(b))
    }
}

/// The row and column of a character, and whether it needs Shift.
fn find(character: char) -> Option<(usize, usize, bool)> {
    ROWS.iter().enumerate().find_map(|(row, [plain, shifted])| {
        let plain = plain.find(character).map(|column| (row, column, false));
        plain.or_else(|| Some((row, shifted.find(character)?, true)))
    })
}

/// A name, whether a move from one key to the next has this trait, and what it then adds to the
/// time on the log scale.
pub type Trait = (&'static str, fn(Place, Place) -> bool, f32);

/// What lengthens an interval.
#[rustfmt::skip]
pub const INTERVAL_TRAITS: &[Trait] = &[
    ("from a digit", |a, _| a.class == Class::Digit, 0.19),
    ("from a symbol", |a, _| a.class == Class::Symbol, -0.01),
    ("from a space", |a, _| a.class == Class::Space, 0.31),
    ("from Shift", |a, _| a.shifted, 0.30),
    ("to a digit", |_, b| b.class == Class::Digit, 0.70),
    ("to a symbol", |_, b| b.class == Class::Symbol, 0.48),
    ("to a space", |_, b| b.class == Class::Space, -0.06),
    ("to Enter", |_, b| b.class == Class::Enter, 0.75),
    ("to Shift", |_, b| b.shifted, 0.52),
    ("to a rare letter", |_, b| b.is("bfjkpqvwxz"), 0.15),
    ("Shift kept down", |a, b| a.shifted && b.shifted, -0.82),
    ("among digits", |a, b| a.class == Class::Digit && b.class == Class::Digit, -0.67),
    ("same key", |a, b| a.key == b.key, -0.23),
    ("same finger", |a, b| a.shares_hand(b) && a.finger == b.finger, -0.00),
    ("same hand", |a, b| a.shares_hand(b), -0.02),
    ("same hand, over a row", |a, b| a.shares_hand(b) && a.rows_from(b) > 1, 0.10),
    ("vowel and consonant", |a, b| a.class == b.class && a.is("aeiou") != b.is("aeiou"), -0.06),
];

/// What lengthens the hold of the second key.
#[rustfmt::skip]
pub const HOLD_TRAITS: &[Trait] = &[
    ("left little finger", |_, b| b.finger == Some(0), 0.14),
    ("left ring finger", |_, b| b.finger == Some(1), 0.09),
    ("left middle finger", |_, b| b.finger == Some(2), 0.04),
    ("right hand", |_, b| b.finger > Some(3), -0.02),
    ("not a letter", |_, b| matches!(b.class, Class::Digit | Class::Symbol), -0.00),
    ("Shift", |_, b| b.shifted, 0.08),
];

fn effort(traits: &[Trait], from: Key, to: Key) -> f32 {
    Place::of(from)
        .zip(Place::of(to))
        .map_or(0.0, |(from, to)| {
            let present = traits.iter().filter(|(_, applies, _)| applies(from, to));
            present.map(|(_, _, weight)| weight).sum()
        })
}

/// Whether a text is a number. A terminal does not say if that was typed on a numeric keypad, where
/// none of the traits hold.
pub(super) fn may_be_keypad(keys: &[Key]) -> bool {
    keys.iter()
        .all(|key| matches!(key, Key::Char('0'..='9') | Key::Enter))
}

pub(super) fn interval_effort(from: Key, to: Key) -> f32 {
    effort(INTERVAL_TRAITS, from, to)
}

pub(super) fn hold_effort(key: Key) -> f32 {
    effort(HOLD_TRAITS, key, key)
}
