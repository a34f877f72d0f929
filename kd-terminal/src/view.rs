//! Drawing the challenge, and keeping control characters off the screen.
//!
//! One row is drawn with backspaces and spaces alone, which every terminal understands. Escape
//! sequences serve only to climb rows, on terminals that have shown they know them. The last
//! column stays empty, because terminals disagree about what follows a character there.

use std::io::Write;

use unicode_width::UnicodeWidthChar;
use zeroize::Zeroizing;

/// Room beside the label for characters typed before the wrong ones are erased.
const SLACK: usize = 3;

/// The most rows a challenge takes: 40 wide characters on 10 columns.
const MAX_ROWS: usize = 12;

/// What is known about the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Screen {
    /// Its width.
    pub columns: usize,
    /// Its height.
    pub rows: usize,
    /// Whether it understands escape sequences.
    pub ansi: bool,
}

/// `text` with a `?` for each character that could command a terminal. Line breaks stay.
pub fn printable(text: &str) -> String {
    let kept = text.chars().filter(|&c| c != '\r');
    kept.map(|c| if c == '\n' { c } else { harmless(c) })
        .collect()
}

fn harmless(c: char) -> char {
    match c {
        '\t' => ' ',
        // These reorder the text around them.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '?',
        _ if c.is_control() => '?',
        _ => c,
    }
}

fn glyphs(text: &[u8]) -> impl DoubleEndedIterator<Item = char> + use<> {
    let mut glyphs = Zeroizing::new(Vec::with_capacity(text.len()));
    for chunk in text.utf8_chunks() {
        glyphs.extend(chunk.valid().chars().map(harmless));
        glyphs.extend(chunk.invalid().iter().map(|_| '?'));
    }
    (0..glyphs.len()).map(move |index| glyphs[index])
}

fn width(glyph: char) -> usize {
    glyph.width().unwrap_or(0)
}

/// The challenge as it is on the screen. Each method returns the bytes to write.
pub struct View {
    label: String,
    screen: Screen,
    /// The column where the text starts: after the label, or 0 on the rows below it.
    indent: usize,
    /// The width of each row drawn.
    widths: Vec<usize>,
    /// The cursor's row and column, counted from the start of the text.
    cursor: (usize, usize),
}

impl View {
    /// Writes `label` at the start of a row, leaving room for `text` beside or below it.
    pub fn open(label: &str, text: &[u8], screen: Screen) -> (Self, Vec<u8>) {
        let last_row = label.rsplit('\n').next().unwrap_or_default();
        let indent: usize = last_row.chars().map(width).sum();
        let needed = indent + glyphs(text).map(width).sum::<usize>() + SLACK;
        let beside = needed < screen.columns;
        let view = Self {
            label: last_row.into(),
            screen,
            indent: if beside { indent } else { 0 },
            widths: vec![0],
            cursor: (0, 0),
        };
        (
            view,
            [label, if beside { "" } else { "\r\n" }].concat().into(),
        )
    }

    /// Whether the screen has changed since the last drawing.
    pub fn is_stale(&self, screen: Screen) -> bool {
        self.screen != screen
    }

    /// Replaces what is shown by `text`, with the cursor at byte `cursor`.
    pub fn draw(&mut self, text: &[u8], cursor: usize, screen: Screen) -> Zeroizing<Vec<u8>> {
        // Sized for the worst case, so that no outgrown copy is left unwiped.
        let drawn = self.widths.iter().sum::<usize>();
        let mut out = Zeroizing::new(Vec::with_capacity(4 * (text.len() + drawn) + 256));
        if self.screen.columns == screen.columns {
            self.clear(&mut out);
            self.screen = screen;
        } else {
            self.reopen(text, screen, &mut out);
        }
        let (before, after) = text.split_at(cursor.min(text.len()));
        let room = screen.columns.saturating_sub(self.indent + 1).max(4);
        let rows = match self.indent {
            0 if screen.ansi => screen.rows.clamp(1, MAX_ROWS),
            _ => 1,
        };

        // When not everything fits, the start gives way to a `<`. A wide character can waste the
        // last column of each row.
        let mut free = rows * (room - 1) - 1;
        let fits = |&glyph: &char| {
            free.checked_sub(width(glyph))
                .map(|left| free = left)
                .is_some()
        };
        let hidden = glyphs(before).rev().skip_while(fits).count();
        let marker = (hidden > 0).then_some('<');
        for glyph in marker.into_iter().chain(glyphs(before).skip(hidden)) {
            self.put(glyph, room, rows, &mut out);
        }
        let mut target = None;
        for glyph in glyphs(after) {
            if !self.put(glyph, room, rows, &mut out) {
                break;
            }
            target.get_or_insert((self.cursor.0, self.cursor.1 - width(glyph)));
        }
        self.go_back(target.unwrap_or(self.cursor), &mut out);
        out
    }

    /// Writes one character, on a new row if need be. False if there is no room left.
    fn put(&mut self, glyph: char, room: usize, rows: usize, out: &mut Vec<u8>) -> bool {
        if self.cursor.1 + width(glyph) > room {
            if self.widths.len() == rows {
                return false;
            }
            out.extend(b"\r\n");
            self.cursor = (self.widths.len(), 0);
            self.widths.push(0);
        }
        out.extend(glyph.encode_utf8(&mut [0; 4]).bytes());
        self.cursor.1 += width(glyph);
        self.widths[self.cursor.0] = self.cursor.1;
        true
    }

    fn go_back(&mut self, (row, column): (usize, usize), out: &mut Vec<u8>) {
        if row < self.cursor.0 {
            let _ = write!(out, "\x1b[{}A\x1b[{}G", self.cursor.0 - row, column + 1);
        } else {
            out.extend(std::iter::repeat_n(0x08, self.cursor.1 - column));
        }
        self.cursor = (row, column);
    }

    fn clear(&mut self, out: &mut Vec<u8>) {
        self.go_back((0, 0), out);
        match self.widths[..] {
            [only] => {
                out.extend(std::iter::repeat_n(b' ', only));
                out.extend(std::iter::repeat_n(0x08, only));
            }
            _ => out.extend(b"\x1b[J"),
        }
        self.widths = vec![0];
    }

    /// Erases the text after a resize and starts afresh. Most terminals have by then folded each
    /// row that no longer fits; on the others this erases a row or two above as well.
    fn reopen(&mut self, text: &[u8], screen: Screen, out: &mut Vec<u8>) {
        let columns = screen.columns.max(1);
        if screen.ansi {
            let above = self.widths.iter().take(self.cursor.0);
            let above: usize = above.map(|width| width.div_ceil(columns).max(1)).sum();
            let column = self.indent + self.cursor.1;
            // After the last character of a row, the cursor stays on that row.
            let at_end = self.widths[self.cursor.0] == self.cursor.1;
            let up = above + column.saturating_sub(at_end.into()) / columns;
            if up > 0 {
                let _ = write!(out, "\x1b[{up}A");
            }
            out.extend(b"\r\x1b[J");
        } else {
            let drawn = (self.indent + self.widths[0]).min(columns - 1);
            let _ = write!(out, "\r{:drawn$}\r", "");
        }
        if self.indent == 0 {
            (self.screen, self.widths, self.cursor) = (screen, vec![0], (0, 0));
        } else {
            let (view, label) = Self::open(&self.label, text, screen);
            *self = view;
            out.extend(label);
        }
    }
}
