//! Matches the kernel's key events with the characters that they cause on the terminal.

use std::mem::offset_of;

use zeroize::{DefaultIsZeroes, Zeroizing};

use crate::keys::KeyId;

const EV_SYN: u16 = 0;
const EV_KEY: u16 = 1;
const SYN_DROPPED: u16 = 3;

/// Ctrl, Shift, Alt, Caps Lock and Meta, which go down around other keys and type nothing.
const MODIFIERS: [u16; 9] = [29, 42, 54, 56, 58, 97, 100, 125, 126];

/// A key reaches the terminal within this many seconds of its event. It usually takes 2 ms.
const PAIRING: f64 = 0.1;

/// More keys than there are fingers.
const MAX_HELD: usize = 16;

pub const EVENT_SIZE: usize = size_of::<libc::input_event>();

#[derive(Clone, Copy, Default)]
struct Held {
    code: u16,
    down: f64,
    up: Option<f64>,
    /// When its character reached the terminal.
    arrived: Option<f64>,
}

impl DefaultIsZeroes for Held {}

pub struct Pairing {
    /// Paired keys that are still to be reported, then at most one that is not paired yet.
    held: Zeroizing<Vec<Held>>,
}

impl Pairing {
    pub fn new() -> Self {
        Self {
            held: Zeroizing::new(Vec::with_capacity(MAX_HELD)),
        }
    }

    /// Takes one `struct input_event`.
    pub fn note(&mut self, event: &[u8; EVENT_SIZE]) {
        const WORD: usize = size_of::<usize>();
        const KIND: usize = offset_of!(libc::input_event, type_);
        let word = |at: usize| usize::from_ne_bytes(std::array::from_fn(|i| event[at + i]));
        let short = |at: usize| u16::from_ne_bytes([event[at], event[at + 1]]);
        let at = word(0) as f64 + word(WORD) as f64 / 1e6;
        let value = i32::from_ne_bytes(std::array::from_fn(|i| event[KIND + 4 + i]));
        match (short(KIND), short(KIND + 2), value) {
            (EV_SYN, SYN_DROPPED, _) => self.held.clear(),
            (EV_KEY, code, 1) if !MODIFIERS.contains(&code) => {
                // An earlier key that typed nothing here was a dead key, or not for us.
                self.held.retain(|key| key.arrived.is_some());
                if self.held.len() < MAX_HELD {
                    self.held.push(Held {
                        code,
                        down: at,
                        ..Held::default()
                    });
                }
            }
            (EV_KEY, code, 0) => {
                if let Some(key) = self.held.iter_mut().rfind(|key| key.code == code) {
                    key.up.get_or_insert(at);
                }
            }
            _ => {}
        }
    }

    /// The key behind a character that reached the terminal at `arrived`.
    pub fn pair(&mut self, arrived: f64) -> Option<KeyId> {
        let key = self.held.last_mut().filter(|key| key.arrived.is_none())?;
        (0.0..PAIRING).contains(&(arrived - key.down)).then(|| {
            key.arrived = Some(arrived);
            key.code.into()
        })
    }

    /// A paired key that has come up, and when. The time is shifted as its press was, so that the
    /// hold is the kernel's.
    pub fn released(&mut self) -> Option<(KeyId, f64)> {
        let done = |key: &Held| key.arrived.is_some() && key.up.is_some();
        let index = self.held.iter().position(done)?;
        let key = self.held.remove(index);
        Some((key.code.into(), key.arrived? + key.up? - key.down))
    }
}
