//! Numbers with a decimal point or a decimal comma, never mistaken for grouped thousands.

use std::cell::{Cell, OnceCell};

use anyhow::{Result, bail, ensure};

/// Above any clock's milliseconds, and still exact as a float.
const LARGEST: f64 = 1e15;
const ADVICE: &str = "save the file without thousands separators";

/// The numbers of one file, which must agree on their decimal mark.
pub struct Numbers {
    separator: u8,
    /// The first number that had a mark: the mark, the number's text and its line.
    first: OnceCell<(char, String, u64)>,
    /// Whether some number could only be read with that mark as a decimal one.
    proven: Cell<bool>,
}

impl Numbers {
    pub fn new(separator: u8) -> Self {
        Self {
            separator,
            first: OnceCell::new(),
            proven: Cell::new(false),
        }
    }

    pub fn parse(&self, text: &str, line: u64) -> Result<f64> {
        let parsed = text.parse::<f64>().or_else(|_| respelled(text).parse());
        let Ok(number) = parsed else {
            bail!("{:?} is not a plain number", shortened(text));
        };
        ensure!(number.abs() < LARGEST, "{number:e} is out of range");
        if let Some((whole, fraction)) = text.rsplit_once(['.', ',']) {
            let mark = char::from(text.as_bytes()[whole.len()]);
            let (usual, first, first_line) = self.first.get_or_init(|| (mark, text.into(), line));
            ensure!(
                mark == *usual,
                "{text:?} and {first:?} on line {first_line} differ in their decimal mark; {ADVICE}"
            );
            let could_be_grouped = fraction.len() == 3 && (1.0..1000.0).contains(&number.abs());
            if !could_be_grouped || (mark == '.' && self.separator != b';') {
                self.proven.set(true);
            }
        }
        Ok(number)
    }

    /// Fails if every mark in the file could as well have grouped thousands.
    pub fn check_unambiguous(&self) -> Result<()> {
        match self.first.get() {
            Some((_, text, line)) if !self.proven.get() => {
                bail!("line {line}: {text:?} could have decimals or thousands; {ADVICE}")
            }
            _ => Ok(()),
        }
    }
}

/// `text` with a decimal point, and without thousands separators that can be nothing else.
fn respelled(text: &str) -> String {
    let (whole, fraction) = text.rsplit_once(['.', ',']).unwrap_or((text, ""));
    let groups: Vec<_> = whole
        .split(['.', ',', '\'', ' ', '\u{a0}', '\u{202f}'])
        .collect();
    // In 1,234,567 the last mark is no decimal one.
    let mark = text[whole.len()..].chars().next();
    let is_grouped = groups[1..].iter().all(|group| group.len() == 3)
        && !mark.is_some_and(|mark| whole.contains(mark));
    let whole = if is_grouped { &groups.concat() } else { whole };
    format!("{whole}.{fraction}").replace('−', "-")
}

fn shortened(text: &str) -> &str {
    let end = text.char_indices().nth(40);
    &text[..end.map_or(text.len(), |(index, _)| index)]
}
