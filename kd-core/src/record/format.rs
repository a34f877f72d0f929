//! A record as bytes: a version line, the outline, and the samples.
//!
//! The last two are each a checksum, a space and JSON. They are checked apart, so that the codes
//! outlive damage to the samples, and so that a listing need not read the samples.

use std::io::{self, BufRead, Read};

use data_encoding::HEXLOWER;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Record, Shelves, first_format};
use crate::hash::tagged;

/// Above the largest record there can be: 50 people with three full rhythms each.
pub const MAX_BYTES: u64 = 32 << 20;

const TEMPLATE: &str = "pam_keystroke template ";

/// The formats that are read. The last is the one that is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Version {
    One,
    Two,
}

/// Why bytes are not a record.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// They could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The first line is wrong.
    #[error("it does not start as a template does")]
    NotATemplate,
    /// A later release wrote it.
    #[error("it has format {0:?}, and this release reads formats 1 and 2")]
    Version(String),
    /// The outline fails its check.
    #[error("its header is damaged")]
    Header,
    /// The samples fail theirs.
    #[error("the timing of {0:?} is damaged")]
    Timing(String),
    /// An export's first line is wrong.
    #[error("it is not an export of kd-enroll")]
    NotAnExport,
    /// Its line feeds have been turned into carriage returns.
    #[error(
        "its lines end in a bare carriage return. Mend that with `tr '\\r' '\\n'`, or copy it as a binary file"
    )]
    CarriageReturns,
    /// An export's last line is missing or wrong.
    #[error("the export is cut short")]
    CutShort,
    /// An export goes on without saying anything.
    #[error("it has more than {0} blank lines in a row")]
    Blank(usize),
}

fn checksum(json: &[u8]) -> String {
    HEXLOWER.encode(&tagged("checksum", &[json])[..16])
}

fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(value)?;
    Ok([checksum(&json).as_bytes(), b" ", &json, b"\n"].concat())
}

pub(super) fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (sum, json) = line.split_at_checked(32)?;
    let json = json.strip_prefix(b" ")?;
    (checksum(json).as_bytes() == sum).then(|| serde_json::from_slice(json).ok())?
}

pub(super) fn read_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.take(MAX_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}

impl Version {
    /// The version, if `line` is `kind` and a version.
    pub(super) fn announced(kind: &str, line: &[u8]) -> Result<Option<Self>, FormatError> {
        match line.strip_prefix(kind.as_bytes()) {
            Some(b"1") => Ok(Some(Self::One)),
            Some(b"2") => Ok(Some(Self::Two)),
            Some(later)
                if (1..4).contains(&later.len()) && later.iter().all(u8::is_ascii_digit) =>
            {
                Err(FormatError::Version(String::from_utf8_lossy(later).into()))
            }
            _ => Ok(None),
        }
    }

    /// The record in two lines, and whether its samples are intact. If not, it has none.
    pub(super) fn parse(
        self,
        outline: &[u8],
        samples: &[u8],
    ) -> Result<(Record, bool), FormatError> {
        let parsed = match self {
            Self::One => first_format::parse(outline, samples),
            Self::Two => decode(outline).map(|mut record: Record| {
                let is_intact = decode(samples).is_some_and(|shelves| record.stock(shelves));
                (record, is_intact)
            }),
        };
        let (mut record, is_intact) = parsed.ok_or(FormatError::Header)?;
        for person in record.people.values_mut() {
            person
                .enrollments
                .values_mut()
                .for_each(super::Enrollment::recount);
        }
        Ok((record, is_intact))
    }
}

/// The version, and the line after it.
fn read_head(reader: &mut impl BufRead) -> Result<(Version, Vec<u8>), FormatError> {
    let first = read_line(reader)?;
    let version = Version::announced(TEMPLATE, first.strip_suffix(b"\n").unwrap_or_default())?;
    let version = version.ok_or(FormatError::NotATemplate)?;
    let mut outline = read_line(reader)?;
    outline
        .pop_if(|byte| *byte == b'\n')
        .ok_or(FormatError::Header)?;
    Ok((version, outline))
}

impl Record {
    /// Reads a record, and says whether its samples are intact. If not, it has none.
    pub fn read(reader: &mut impl BufRead) -> Result<(Self, bool), FormatError> {
        let (version, outline) = read_head(reader)?;
        let mut rest = Vec::new();
        reader.take(MAX_BYTES).read_to_end(&mut rest)?;
        version.parse(&outline, rest.strip_suffix(b"\n").unwrap_or_default())
    }

    /// Reads a record without its samples.
    pub fn read_outline(reader: &mut impl BufRead) -> Result<Self, FormatError> {
        match read_head(reader)? {
            (Version::Two, outline) => Self::from_outline(&outline).ok_or(FormatError::Header),
            // Its hashes are among its samples.
            (Version::One, outline) => Ok(Version::One
                .parse(&outline, read_line(reader)?.trim_ascii_end())?
                .0),
        }
    }

    /// The bytes that [`Record::read`] reads.
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let bytes = [format!("{TEMPLATE}2\n").into_bytes(), self.lines()?].concat();
        match bytes.len() as u64 <= MAX_BYTES {
            true => Ok(bytes),
            false => Err(io::Error::other(format!(
                "the template would be larger than {} MiB",
                MAX_BYTES >> 20
            ))),
        }
    }

    /// The line that holds all but the samples.
    pub(crate) fn outline(&self) -> io::Result<Vec<u8>> {
        encode(self)
    }

    /// Reads that line, less its line break.
    pub(crate) fn from_outline(line: &[u8]) -> Option<Self> {
        decode(line)
    }

    pub(super) fn lines(&self) -> io::Result<Vec<u8>> {
        Ok([self.outline()?, encode(&self.shelves())?].concat())
    }

    fn shelves(&self) -> Vec<&Shelves> {
        self.enrollments()
            .map(|(_, enrollment)| &enrollment.shelves)
            .collect()
    }

    /// Gives each enrollment its shelves. False if they are not this record's.
    fn stock(&mut self, shelves: Vec<Shelves>) -> bool {
        let fits = shelves.len() == self.enrollments().count();
        let enrollments = self
            .people
            .values_mut()
            .flat_map(|person| person.enrollments.values_mut());
        for (enrollment, shelves) in enrollments.zip(shelves).filter(|_| fits) {
            enrollment.shelves = shelves;
        }
        fits
    }
}

/// Serialises a record together with its samples.
pub(super) mod whole {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Record;

    pub fn serialize<S: Serializer>(record: &Record, out: S) -> Result<S::Ok, S::Error> {
        (record, record.shelves()).serialize(out)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Box<Record>, D::Error> {
        let (mut record, shelves): (Box<Record>, _) = Deserialize::deserialize(from)?;
        match record.stock(shelves) {
            true => Ok(record),
            false => Err(D::Error::custom("the samples are not this record's")),
        }
    }
}
