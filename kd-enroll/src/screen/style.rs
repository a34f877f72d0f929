//! Text fitted to where it goes: wrapped at words, and coloured if that is wanted.

use std::env;
use std::io::IsTerminal;
use std::os::fd::AsFd;

use crossterm::style::{Color, Stylize};
use kd_terminal::view::printable;
use terminal_size::terminal_size_of;
use textwrap::{Options, WordSplitter};

/// Longer lines are hard to read.
const MEASURE: usize = 80;

/// What a stream can show.
#[derive(Clone, Copy, Default)]
pub struct Style {
    /// `None` for a file or a pipe, whose lines are left whole.
    pub columns: Option<usize>,
    /// Whether the cursor can be moved.
    pub has_cursor: bool,
    pub has_colour: bool,
    /// Whether the locale has block characters.
    pub has_blocks: bool,
}

impl Style {
    /// As `stream` is now.
    pub fn of(stream: impl AsFd + IsTerminal) -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let is_terminal = stream.is_terminal();
        let has_cursor = is_terminal && variable("TERM").is_some_and(|name| name != "dumb");
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .find_map(variable);
        let columns = terminal_size_of(stream).map_or(MEASURE, |(width, _)| width.0.into());
        Self {
            columns: is_terminal.then_some(columns),
            has_cursor,
            has_colour: has_cursor && variable("NO_COLOR").is_none(),
            has_blocks: locale
                .is_some_and(|it| it.to_lowercase().replace('-', "").contains("utf8")),
        }
    }

    /// The longest line to write. Terminals disagree about what follows the last column.
    pub fn width(self) -> usize {
        self.columns.unwrap_or(MEASURE).clamp(10, MEASURE) - 1
    }

    /// `text` with no control characters, and no word broken at the edge.
    pub fn wrap(self, text: &str) -> String {
        let options = Options::new(self.width())
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        match self.columns {
            Some(_) => textwrap::fill(&printable(text), options),
            None => printable(text),
        }
    }

    /// `text` in `colour`.
    pub fn paint(self, text: &str, colour: Color) -> String {
        match self.has_colour {
            true => text.with(colour).to_string(),
            false => text.into(),
        }
    }
}

/// For what is as it should be, what is not yet, and what is wrong.
pub const GOOD: Color = Color::DarkGreen;
pub const DOUBTFUL: Color = Color::DarkYellow;
pub const BAD: Color = Color::DarkRed;
