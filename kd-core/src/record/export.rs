//! Records on their way between machines: a version line, two lines per record, and a count.

use std::io::{self, BufRead, Write};

use super::format::{Version, read_line};
use super::{FormatError, Local, Record};

const EXPORT: &str = "pam_keystroke export ";

/// More blank lines in a row than any editor or mail adds.
const MAX_BLANK: usize = 1000;

/// Writes `records`, less what belongs to this machine.
pub fn write(out: &mut impl Write, records: impl Iterator<Item = Record>) -> io::Result<()> {
    writeln!(out, "{EXPORT}2")?;
    let mut count = 0;
    for mut record in records {
        record.local = Local::default();
        out.write_all(&record.lines()?)?;
        count += 1;
    }
    writeln!(out, "end {count}")
}

/// Reads one export, or several joined end to end, a record at a time. Any damage is an error.
pub struct Reader<R> {
    reader: R,
    /// Inside an export: its version, and the records so far.
    open: Option<(Version, usize)>,
    has_begun: bool,
}

impl<R: BufRead> Reader<R> {
    /// Starts at the first line of `reader`.
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            open: None,
            has_begun: false,
        }
    }

    /// The next line that is not blank. An export may have been through an editor, a mail or a
    /// Windows share.
    fn line(&mut self) -> Result<Option<Vec<u8>>, FormatError> {
        for _ in 0..=MAX_BLANK {
            let line = read_line(&mut self.reader)?;
            let text = line
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&line)
                .trim_ascii();
            if line.is_empty() || !text.is_empty() {
                return Ok((!line.is_empty()).then(|| text.to_vec()));
            }
        }
        Err(FormatError::Blank(MAX_BLANK))
    }

    /// The next record, or `None` after the last.
    pub fn record(&mut self) -> Result<Option<Record>, FormatError> {
        loop {
            let (line, (version, count)) = match (self.line()?, self.open) {
                (None, None) if self.has_begun => return Ok(None),
                (line, None) => {
                    let line = line.unwrap_or_default();
                    if line.starts_with(EXPORT.as_bytes()) && line.contains(&b'\r') {
                        return Err(FormatError::CarriageReturns);
                    }
                    let version = Version::announced(EXPORT, &line)?;
                    self.open = Some((version.ok_or(FormatError::NotAnExport)?, 0));
                    self.has_begun = true;
                    continue;
                }
                (line, Some(open)) => (line.ok_or(FormatError::CutShort)?, open),
            };
            if let Some(stated) = line.strip_prefix(b"end ") {
                self.open
                    .take_if(|_| stated == count.to_string().as_bytes())
                    .ok_or(FormatError::CutShort)?;
                continue;
            }
            self.open = Some((version, count + 1));
            let samples = self.line()?.ok_or(FormatError::CutShort)?;
            let (mut record, is_intact) = version.parse(&line, &samples)?;
            record.local = Local::default();
            return match is_intact {
                true => Ok(Some(record)),
                false => Err(FormatError::Timing(record.user)),
            };
        }
    }
}
