//! The key records of Windows Terminal's `win32-input-mode`, which is private mode 9001:
//! `CSI key ; scan code ; UTF-16 unit ; down ; modifiers ; count _`
//! (microsoft/terminal, `_makeWin32Output` in `terminalInput.cpp`).

use zeroize::Zeroize;

use crate::keys::{Event, Input, KeyId, press_character};

// Virtual-key codes.
const NO_KEY: u32 = 0;
const BACKSPACE: u32 = 0x08;
const ENTER: u32 = 0x0d;
const ALT: u32 = 0x12;
const ESCAPE: u32 = 0x1b;
const MOVES: [(u32, Input); 5] = [
    (0x23, Input::End),
    (0x24, Input::Home),
    (0x25, Input::Left),
    (0x27, Input::Right),
    (0x2e, Input::Delete),
];

const EITHER_ALT: u32 = 0b0011;
const EITHER_CTRL: u32 = 0b1100;

/// One key going down or coming up.
pub struct Record {
    pub key: u32,
    pub unit: u32,
    pub is_down: bool,
    pub modifiers: u32,
}

/// What earlier records mean for the next.
#[derive(Default)]
pub struct Records {
    /// The key that went down last, until it comes up.
    held: Option<u32>,
    /// The first half of a character that takes two units.
    high_surrogate: Option<u16>,
}

impl Drop for Records {
    fn drop(&mut self) {
        self.held.zeroize();
        self.high_surrogate.zeroize();
    }
}

impl Records {
    /// Emits what a key did. A character that no key made is returned instead: it was pasted, or is
    /// part of an escape sequence, since some versions send even their own replies this way.
    pub fn take(&mut self, record: &Record, emit: &mut impl FnMut(Event)) -> Option<char> {
        let id: KeyId = record.key << 8 | u32::from(b'_');
        if !record.is_down {
            self.held.take_if(|held| *held == record.key);
            emit(Event::Release(id));
            // Alt with digits on the keypad types its character as it comes up.
            return (record.key == ALT).then(|| self.character(record.unit))?;
        }
        let character = self.character(record.unit);
        if record.key == NO_KEY {
            return character;
        }
        let repeats = self.held.replace(record.key) == Some(record.key);
        let mut id = (!repeats).then_some(id);
        let mut press = |input| emit(Event::Press(input, id.take()));
        // AltGr is Alt with Ctrl.
        let is_shortcut = record.modifiers & EITHER_ALT != 0 && record.modifiers & EITHER_CTRL == 0;
        match (record.key, character) {
            // A held Enter must not answer the next prompt.
            (ENTER, _) if repeats => {}
            (ESCAPE, _) | (_, Some('\x1b')) => {}
            (BACKSPACE, _) => press(Input::Byte(0x7f)),
            (_, Some(character)) if !is_shortcut => press_character(character, &mut press),
            (key, _) => (MOVES.iter().filter(|(it, _)| *it == key)).for_each(|&(_, to)| press(to)),
        }
        None
    }

    fn character(&mut self, unit: u32) -> Option<char> {
        let unit = u16::try_from(unit).ok().filter(|&unit| unit != 0)?;
        if (0xd800..0xdc00).contains(&unit) {
            self.high_surrogate = Some(unit);
            return None;
        }
        let units = self.high_surrogate.take().into_iter().chain([unit]);
        char::decode_utf16(units).last()?.ok()
    }
}
