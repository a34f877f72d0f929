//! Terminal bytes to key events: plain bytes, the usual escape sequences, the kitty keyboard
//! protocol (<https://sw.kovidgoyal.net/kitty/keyboard-protocol/>) and Windows Terminal's records.
//!
//! A key gives the same [`Input`] in any encoding. Parser crates decode UTF-8, which would lose
//! a Latin-1 password, and do not wipe their buffers.

use zeroize::{DefaultIsZeroes, Zeroizing};

use crate::win32::{Record, Records};

const ESC: u8 = 0x1b;
const DEL: u8 = 0x7f;

/// Longer parameters are no key of ours, and are skipped.
const MAX_PARAMETERS: usize = 128;

/// A byte this many seconds after ESC is a key of its own.
const ESCAPE_WAIT: f64 = 0.1;

/// The kitty protocol numbers keys without a character in this private-use range.
const FUNCTIONAL: std::ops::RangeInclusive<u32> = 57344..=63743;
const KEYPAD_0: u32 = 57399;
/// What the keypad types, in the order of its codes. Enter is the carriage return.
const KEYPAD: &[u8] = b"0123456789./*-+\r=,";

const SHIFT: u32 = 1;
const CTRL: u32 = 4;
const CAPS_LOCK: u32 = 64;
const NUM_LOCK: u32 = 128;

/// What a key means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Input {
    /// A byte of text, or a control character as a plain terminal sends it.
    Byte(u8),
    /// The left arrow.
    Left,
    /// The right arrow.
    Right,
    /// Home.
    Home,
    /// End.
    #[default]
    End,
    /// Delete.
    Delete,
}

/// Names a physical key, so that its release finds its press. It gives the character away.
pub type KeyId = u32;

/// Something the terminal sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Event {
    /// A key went down or repeated. It has an id if its release will be reported.
    Press(Input, Option<KeyId>),
    /// A key came up.
    Release(KeyId),
    /// The reply that only a terminal with the kitty protocol gives.
    KittyFlags(u32),
    /// The reply that nearly every terminal gives (DA1).
    #[default]
    Attributes,
}

impl DefaultIsZeroes for Event {}

#[derive(Clone, Copy)]
enum State {
    Ground,
    /// After an ESC that arrived at this time.
    Escape(f64),
    /// After `ESC [`.
    Csi,
    /// After `ESC O`.
    Ss3,
    /// After `ESC [ [`, which starts F1 to F5 on the Linux console.
    ConsoleFunction,
}

/// Reads one byte at a time, in constant memory.
#[derive(Default)]
pub struct Parser {
    outer: Splitter,
    /// From the first of Windows Terminal's records on.
    records: Option<Records>,
    /// For text that comes inside those records.
    inner: Splitter,
}

impl Parser {
    /// The most events that one byte can complete.
    pub const MAX_EVENTS: usize = MAX_PARAMETERS;

    /// Takes a byte that arrived at `at` seconds, and passes the events it completes to `emit`.
    pub fn feed(&mut self, byte: u8, at: f64, emit: &mut impl FnMut(Event)) {
        let Some(record) = self.outer.feed(byte, at, emit) else {
            return;
        };
        if let Some(character) = self.records.get_or_insert_default().take(&record, emit) {
            let mut bytes = Zeroizing::new([0; 4]);
            for byte in character.encode_utf8(&mut *bytes).bytes() {
                self.inner.feed(byte, at, emit);
            }
        }
    }

    /// Whether the terminal has turned out to be in `win32-input-mode`.
    pub fn has_seen_win32(&self) -> bool {
        self.records.is_some()
    }
}

/// Tells escape sequences from text.
struct Splitter {
    state: State,
    parameters: Zeroizing<Vec<u8>>,
}

impl Default for Splitter {
    fn default() -> Self {
        Self {
            state: State::Ground,
            parameters: Zeroizing::new(Vec::with_capacity(MAX_PARAMETERS)),
        }
    }
}

impl Splitter {
    /// Emits the events that `byte` completes, or returns the record that it does.
    fn feed(&mut self, byte: u8, at: f64, emit: &mut impl FnMut(Event)) -> Option<Record> {
        let mut press = |input| emit(Event::Press(input, None));
        match (std::mem::replace(&mut self.state, State::Ground), byte) {
            (_, ESC) => self.state = State::Escape(at),
            // Enter and Ctrl-C must work in the middle of a broken sequence too.
            (State::Ground, _) | (_, ..0x20 | DEL..) => press(Input::Byte(byte)),
            // However late, because a slow link can cut a sequence anywhere.
            (State::Escape(_), b'[') => {
                self.parameters.clear();
                self.state = State::Csi;
            }
            (State::Escape(since), _) if at - since > ESCAPE_WAIT => press(Input::Byte(byte)),
            (State::Escape(_), b'O') => self.state = State::Ss3,
            (State::Escape(_) | State::ConsoleFunction, _) => {}
            // The keypad in application mode.
            (State::Ss3, b'M' | b'j'..=b'y') => press(Input::Byte(byte - 0x40)),
            (State::Ss3, _) => cursor_key(byte, 1).into_iter().for_each(press),
            (State::Csi, b'[') if self.parameters.is_empty() => self.state = State::ConsoleFunction,
            (State::Csi, ..0x40) => {
                if self.parameters.len() < MAX_PARAMETERS {
                    self.parameters.push(byte);
                }
                self.state = State::Csi;
            }
            (State::Csi, _) if self.parameters.len() == MAX_PARAMETERS => {}
            (State::Csi, b'_') => return Some(Sequence(&self.parameters).record()),
            (State::Csi, _) => Sequence(&self.parameters).finish(byte, emit),
        }
        None
    }
}

/// The parameters of `CSI code:shifted:base ; modifiers:action ; text u` and its relatives.
struct Sequence<'a>(&'a [u8]);

impl Sequence<'_> {
    fn finish(&self, last: u8, emit: &mut impl FnMut(Event)) {
        match (self.0, last) {
            ([b'?', flags @ ..], b'u') => emit(Event::KittyFlags(number(flags).unwrap_or(0))),
            ([b'?', ..], b'c') => emit(Event::Attributes),
            ([b'<'..=b'?', ..], _) => {}
            _ => self.key(last, emit),
        }
    }

    fn record(&self) -> Record {
        let field = |index| self.get(index, 0).unwrap_or(0);
        Record {
            key: field(0),
            unit: field(2),
            is_down: field(3) != 0,
            modifiers: field(4),
        }
    }

    fn field(&self, index: usize) -> impl Iterator<Item = Option<u32>> {
        let field = self.0.split(|&byte| byte == b';').nth(index);
        (field.unwrap_or_default().split(|&byte| byte == b':')).map(number)
    }

    fn get(&self, field: usize, part: usize) -> Option<u32> {
        self.field(field).nth(part).flatten()
    }

    fn key(&self, last: u8, emit: &mut impl FnMut(Event)) {
        let code = self.get(0, 0).unwrap_or(1);
        let key = code << 8 | u32::from(last);
        let mut id = match self.get(1, 1) {
            Some(3) => return emit(Event::Release(key)),
            // Auto-repeat. A held Enter must not answer the next prompt.
            Some(2) if last == b'u' && plain_byte(code) == Some(b'\r') => return,
            Some(2) => None,
            // Code 0 is text from an input method, which no key will release.
            _ => (code != 0).then_some(key),
        };
        let mut press = |input| emit(Event::Press(input, id.take()));
        if let Some(input) = cursor_key(last, code) {
            return press(input);
        }
        if last != b'u' {
            return;
        }
        let text = self.field(2).flatten().filter_map(char::from_u32);
        let mut text = text.filter(|typed| !typed.is_control()).peekable();
        let implied = text.peek().is_none().then(|| self.implied(code)).flatten();
        for typed in text.chain(implied) {
            press_character(typed, &mut press);
        }
    }

    /// What a plain terminal would have sent for a key that came without text.
    fn implied(&self, code: u32) -> Option<char> {
        let modifiers = self.get(1, 0).unwrap_or(1).saturating_sub(1);
        if let Some(byte) = plain_byte(code) {
            return Some(byte.into());
        }
        if FUNCTIONAL.contains(&code) {
            return None;
        }
        let key = char::from_u32(code).filter(|key| !key.is_control())?;
        match modifiers & !(SHIFT | CAPS_LOCK | NUM_LOCK) {
            0 => {
                let shift = modifiers & SHIFT != 0;
                let caps = modifiers & CAPS_LOCK != 0 && key.is_lowercase();
                let shifted = self.get(0, 1).and_then(char::from_u32);
                if shift == caps {
                    Some(key)
                } else {
                    shifted.or_else(|| key.to_uppercase().next())
                }
            }
            CTRL => {
                // On a non-Latin layout Ctrl goes with the key's place on a US keyboard.
                let latin = if key.is_ascii() {
                    code
                } else {
                    self.get(0, 2)?
                };
                let latin = u8::try_from(latin).ok()?;
                matches!(latin, b' ' | b'@' | b'\\'..=b'_' | b'a'..=b'z')
                    .then(|| char::from(latin & 0x1f))
            }
            _ => None,
        }
    }
}

pub(crate) fn press_character(character: char, press: &mut impl FnMut(Input)) {
    let mut bytes = Zeroizing::new([0; 4]);
    (character.encode_utf8(&mut *bytes).bytes()).for_each(|byte| press(Input::Byte(byte)));
}

fn number(digits: &[u8]) -> Option<u32> {
    std::str::from_utf8(digits).ok()?.parse().ok()
}

/// Tab, Enter, Backspace and the keypad, which mean the same under any modifier.
fn plain_byte(code: u32) -> Option<u8> {
    match code {
        9 | 13 | 127 => u8::try_from(code).ok(),
        _ => KEYPAD.get(code.checked_sub(KEYPAD_0)? as usize).copied(),
    }
}

/// The codes after `u` are the keypad without Num Lock.
fn cursor_key(last: u8, code: u32) -> Option<Input> {
    match (last, code) {
        (b'D', _) | (b'u', 57417) => Some(Input::Left),
        (b'C', _) | (b'u', 57418) => Some(Input::Right),
        (b'H', _) | (b'~', 1 | 7) | (b'u', 57423) => Some(Input::Home),
        (b'F', _) | (b'~', 4 | 8) | (b'u', 57424) => Some(Input::End),
        (b'~', 3) | (b'u', 57426) => Some(Input::Delete),
        _ => None,
    }
}

/// The byte that Ctrl and `letter` send.
pub const fn ctrl(letter: u8) -> u8 {
    letter & 0x1f
}
