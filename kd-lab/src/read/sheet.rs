//! CSV as spreadsheets and editors save it: rows under a header, with errors that name the line.

use std::io::{self, Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};
use encoding_rs_io::DecodeReaderBytes;

use super::number::Numbers;

/// The header must lie within this many bytes of the start.
const HEAD_BYTES: u64 = 1 << 16;
/// Bounds the memory that an unclosed quote, or a file of another kind, can take.
const MAX_ROW_BYTES: u64 = 1 << 20;
const SEPARATORS: &[u8] = b",;\t|";

/// A table whose header has been read.
pub struct Sheet {
    reader: Reader<io::Take<Box<dyn Read>>>,
    record: ByteRecord,
    header: Vec<String>,
    header_line: u64,
    numbers: Numbers,
}

fn reader<R: Read>(input: R, separator: u8, line_end: u8) -> Reader<R> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .terminator(Terminator::Any(line_end))
        .from_reader(input)
}

/// Both formats have a `subject` column, which tells the header from a title.
fn is_header(record: &ByteRecord) -> bool {
    let is_subject = |name: &[u8]| name.trim_ascii().eq_ignore_ascii_case(b"subject");
    record.len() > 1 && record.iter().any(is_subject)
}

impl Sheet {
    /// Finds the separator and skips whatever stands above the header.
    pub fn open(input: impl Read + 'static) -> Result<Self> {
        let mut input = DecodeReaderBytes::new(input);
        let mut head = Vec::new();
        input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        ensure!(!head.is_empty(), "the file is empty");
        // The \r of a \r\n stays in the last cell, and is trimmed with its spaces.
        let line_end = if head.contains(&b'\n') { b'\n' } else { b'\r' };
        let fits = |&&separator: &&u8| {
            let records = reader(&head[..], separator, line_end).into_byte_records();
            records.flatten().any(|record| is_header(&record))
        };
        let &separator = SEPARATORS.iter().find(fits).context(
            "line 1: no header with a \"subject\" column here or below; expected CSV with the \
             columns subject,typist,rep,text,key,down_ms,up_ms",
        )?;
        let whole = Cursor::new(head).chain(input);
        let whole: Box<dyn Read> = Box::new(whole.chain(Cursor::new([line_end])));
        let mut sheet = Self {
            reader: reader(whole.take(0), separator, line_end),
            record: ByteRecord::new(),
            header: Vec::new(),
            header_line: 0,
            numbers: Numbers::new(separator),
        };
        while sheet.advance()? && !is_header(&sheet.record) {}
        let names = sheet.record.iter().map(String::from_utf8_lossy);
        sheet.header = names.map(|name| name.trim().to_owned()).collect();
        sheet.header_line = sheet.line();
        Ok(sheet)
    }

    fn advance(&mut self) -> Result<bool> {
        let line = self.line() + 1;
        self.reader.get_mut().set_limit(MAX_ROW_BYTES);
        let more = self.reader.read_byte_record(&mut self.record);
        ensure!(
            self.reader.get_ref().limit() > 0,
            "line {line}: the row is longer than 1 MiB; is a quote left open?"
        );
        more.with_context(|| format!("line {line}"))
    }

    /// The line on which the last row ended. The reader counts only \n, hence the second count.
    fn line(&self) -> u64 {
        let position = self.reader.position();
        (position.line() - 1).max(position.record())
    }

    /// The names of the columns.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The column called `name`, whatever its case, spaces and underscores.
    pub fn column(&self, name: &str) -> Result<usize> {
        let plain = |name: &str| name.replace([' ', '_'], "").to_lowercase();
        let wanted = plain(name);
        let matches = |&i: &usize| plain(&self.header[i]) == wanted;
        let mut found = (0..self.header.len()).filter(matches);
        let (first, line) = (found.next(), self.header_line);
        ensure!(
            found.next().is_none(),
            "line {line}: two columns are called {name:?}"
        );
        first.with_context(|| format!("line {line}: the header has no column {name:?}"))
    }

    /// Hands over each row that is not blank, and adds its line to any error.
    pub fn for_each_row(mut self, mut take: impl FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        while self.advance()? {
            let filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
            if !self.record.iter().any(filled) || self.repeats_header() {
                continue;
            }
            let (line, width) = (self.line(), self.header.len());
            ensure!(
                !self.record.iter().skip(width).any(filled),
                "line {line}: more cells than the header's {width}; a cell that holds the \
                 separator needs quotes"
            );
            take(&Row { sheet: &self, line }).with_context(|| format!("line {line}"))?;
        }
        self.numbers.check_unambiguous()
    }

    /// Files joined end to end keep their headers.
    fn repeats_header(&self) -> bool {
        let names = self.header.iter().map(String::as_bytes);
        self.record.iter().map(<[u8]>::trim_ascii).eq(names)
    }
}

/// One row of a [`Sheet`].
pub struct Row<'a> {
    sheet: &'a Sheet,
    pub line: u64,
}

impl<'a> Row<'a> {
    /// A cell without the spaces around it. Cells missing from the end of the row are empty.
    pub fn text(&self, column: usize) -> Result<&'a str> {
        let cell = self.sheet.record.get(column).unwrap_or_default();
        let Ok(text) = str::from_utf8(cell) else {
            let name = &self.sheet.header[column];
            bail!("{name:?} is not UTF-8; save the file as CSV UTF-8");
        };
        Ok(text.trim())
    }

    /// A cell that must not be empty.
    pub fn name(&self, column: usize) -> Result<&'a str> {
        let text = self.text(column)?;
        ensure!(!text.is_empty(), "{:?} is empty", self.sheet.header[column]);
        Ok(text)
    }

    /// A cell that holds a number.
    pub fn number(&self, column: usize) -> Result<f64> {
        let number = self.sheet.numbers.parse(self.name(column)?, self.line);
        number.with_context(|| format!("{:?}", self.sheet.header[column]))
    }

    /// A cell that holds a number or nothing.
    pub fn optional_number(&self, column: usize) -> Result<Option<f64>> {
        let filled = !self.text(column)?.is_empty();
        filled.then(|| self.number(column)).transpose()
    }

    /// A cell that holds a whole number.
    pub fn whole_number(&self, column: usize) -> Result<i64> {
        let (number, name) = (self.number(column)?, &self.sheet.header[column]);
        ensure!(number.fract() == 0.0, "{name:?}: {number} is not whole");
        Ok(number as i64)
    }
}
