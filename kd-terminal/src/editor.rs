//! The line being typed: what each key does to it, and which press made each character.

use kd_core::console::{Times, Unanswered};
use kd_core::sample::Edit;
use kd_core::secret::{MAX_LINE, Secret};
use zeroize::Zeroizing;

use crate::keys::{Input, KeyId, ctrl};
use crate::timeline::Timeline;

const BACKSPACE: u8 = 0x7f;

/// One answer in the making. Times are seconds on any one clock; `None` is an unknown time.
pub struct Editor {
    /// Neither buffer outgrows its first capacity, so neither leaves an unwiped copy.
    text: Zeroizing<Vec<u8>>,
    /// For each byte of `text`, the index of its press in `timeline`.
    presses: Zeroizing<Vec<usize>>,
    cursor: usize,
    timeline: Timeline,
    /// When the challenge was shown; `None` for a hidden text.
    shown: Option<f64>,
}

impl Editor {
    /// An empty line that is edited only at its end, like any password.
    pub fn hidden() -> Self {
        Self {
            text: Zeroizing::new(Vec::with_capacity(MAX_LINE)),
            presses: Zeroizing::new(Vec::with_capacity(MAX_LINE + 1)),
            cursor: 0,
            timeline: Timeline::new(),
            shown: None,
        }
    }

    /// A challenge that appeared at `shown`, with the cursor at its end.
    pub fn challenge(text: &str, shown: f64) -> Result<Self, Unanswered> {
        let mut editor = Self::hidden();
        editor.shown = Some(shown);
        text.bytes().try_for_each(|byte| editor.insert(byte, 0))?;
        Ok(editor)
    }

    /// The line as it stands.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The cursor's offset in [`Self::text`].
    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// Applies a key, and says what it did. After [`Edit::Enter`] only releases may follow.
    pub fn press(
        &mut self,
        input: Input,
        id: Option<KeyId>,
        at: Option<f64>,
    ) -> Result<Option<Edit>, Unanswered> {
        if let Input::Byte(byte @ 0x80..0xc0) = input
            && let Some(press) = self.unfinished_character()
        {
            self.insert(byte, press)?;
            return Ok(Some(Edit::Insert));
        }
        let edit = self.apply(input)?;
        self.timeline.press(edit, id, at)?;
        Ok(edit)
    }

    /// Notes that a key came up.
    pub fn release(&mut self, id: KeyId, at: Option<f64>) {
        self.timeline.release(id, at);
    }

    /// Whether a key that was pressed after `since` has yet to come up.
    pub fn is_held(&self, since: f64) -> bool {
        self.timeline.is_held(since)
    }

    /// The line and its times, once Enter has been pressed.
    pub fn finish(&self) -> Result<(Secret, Times), Unanswered> {
        let text = Secret::new(&self.text).map_err(|_| Unanswered::TooLong)?;
        if let Some(shown) = self.shown {
            return Ok((text, Times::Correction(self.timeline.correction(shown))));
        }
        let mut indices = Zeroizing::new(Vec::with_capacity(self.text.len() + 1));
        indices.extend(self.starts().filter_map(|start| self.presses.get(start)));
        indices.push(self.timeline.next().saturating_sub(1));
        Ok((text, Times::Text(self.timeline.rhythm(&indices))))
    }

    fn apply(&mut self, input: Input) -> Result<Option<Edit>, Unanswered> {
        let Input::Byte(byte) = input else {
            return Ok(self.shown.and_then(|_| self.navigate(input)));
        };
        let visible = self.shown.is_some();
        Ok(match byte {
            b'\r' | b'\n' => Some(Edit::Enter),
            BACKSPACE | 0x08 => self.erase(self.before()..self.cursor),
            _ if byte == ctrl(b'U') => self.erase(0..self.text.len()),
            _ if byte == ctrl(b'W') => self.erase(self.word_start()..self.cursor),
            _ if byte == ctrl(b'D') && self.text.is_empty() => return Err(Unanswered::Interrupted),
            // A plain terminal keeps these three out of a password too.
            _ if [ctrl(b'D'), ctrl(b'Q'), ctrl(b'S')].contains(&byte) && !visible => None,
            ..0x20 if visible && byte != b'\t' => match byte + b'@' {
                b'A' => self.navigate(Input::Home),
                b'E' => self.navigate(Input::End),
                b'B' => self.navigate(Input::Left),
                b'F' => self.navigate(Input::Right),
                b'D' => self.navigate(Input::Delete),
                b'K' => self.erase(self.cursor..self.text.len()),
                _ => None,
            },
            _ => {
                self.insert(byte, self.timeline.next())?;
                Some(Edit::Insert)
            }
        })
    }

    fn navigate(&mut self, input: Input) -> Option<Edit> {
        self.cursor = match input {
            Input::Left => self.before(),
            Input::Right => self.after(),
            Input::Home => 0,
            Input::End => self.text.len(),
            Input::Delete => return self.erase(self.cursor..self.after()),
            Input::Byte(_) => return None,
        };
        Some(Edit::Move)
    }

    fn insert(&mut self, byte: u8, press: usize) -> Result<(), Unanswered> {
        if self.text.len() == MAX_LINE {
            return Err(Unanswered::TooLong);
        }
        self.text.insert(self.cursor, byte);
        self.presses.insert(self.cursor, press);
        self.cursor += 1;
        Ok(())
    }

    fn erase(&mut self, range: std::ops::Range<usize>) -> Option<Edit> {
        self.cursor = range.start;
        self.text.drain(range.clone());
        self.presses.drain(range);
        Some(Edit::Erase)
    }

    /// Where each character starts. A byte that is not UTF-8 is a character of its own.
    fn starts(&self) -> impl Iterator<Item = usize> {
        let lengths = self.text.utf8_chunks().flat_map(|chunk| {
            let valid = chunk.valid().chars().map(char::len_utf8);
            valid.chain(chunk.invalid().iter().map(|_| 1))
        });
        lengths.scan(0, |next, length| {
            Some(std::mem::replace(next, *next + length))
        })
    }

    fn before(&self) -> usize {
        let earlier = self.starts().take_while(|&start| start < self.cursor);
        earlier.last().unwrap_or(0)
    }

    fn after(&self) -> usize {
        let later = self.starts().find(|&start| start > self.cursor);
        later.unwrap_or(self.text.len())
    }

    fn word_start(&self) -> usize {
        let typed = self.text[..self.cursor].trim_ascii_end();
        let space = typed.iter().rposition(u8::is_ascii_whitespace);
        space.map_or(0, |space| space + 1)
    }

    /// The latest press, if it began a UTF-8 character that still lacks bytes.
    fn unfinished_character(&self) -> Option<usize> {
        let tail = self.text[..self.cursor].utf8_chunks().last()?.invalid();
        let unfinished = std::str::from_utf8(tail).err()?.error_len().is_none();
        let press = *self.presses.get(self.cursor - 1)?;
        (unfinished && press + 1 == self.timeline.next()).then_some(press)
    }
}
