//! A template as bytes: a version line, the header, and the texts.
//!
//! The last two are each a checksum, a space and JSON. They are checked apart, so that the header's
//! recovery codes outlive damage to the timing, and so that a listing need not read the timing.

use std::io::{self, BufRead, Read};

use data_encoding::HEXLOWER;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Header, SealedTexts, Template, Texts};
use crate::hash::tagged;

/// Above the largest template there can be: 200 samples of a 512-byte password.
pub const MAX_BYTES: u64 = 4 << 20;

const TEMPLATE: &str = "pam_keystroke template ";
const VERSION: &str = "1";

/// Why bytes are not a template.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// They could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The first line is wrong.
    #[error("it does not start as a template does")]
    NotATemplate,
    /// A later release wrote it.
    #[error("it has format {0:?}, and this release reads format {VERSION}")]
    Version(String),
    /// The header fails its check.
    #[error("its header is damaged")]
    Header,
    /// The texts fail theirs.
    #[error("the timing of {0:?} is damaged")]
    Timing(String),
    /// An export's first line is wrong.
    #[error("it is not an export of kd-enroll")]
    NotAnExport,
    /// An export's last line is missing or wrong.
    #[error("the export is cut short")]
    CutShort,
}

fn checksum(json: &[u8]) -> String {
    HEXLOWER.encode(&tagged("checksum", &[json])[..16])
}

fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(value)?;
    Ok([checksum(&json).as_bytes(), b" ", &json, b"\n"].concat())
}

fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (sum, json) = line.split_at_checked(32)?;
    let json = json.strip_prefix(b" ")?;
    (checksum(json).as_bytes() == sum).then(|| serde_json::from_slice(json).ok())?
}

fn read_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.take(MAX_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}

/// Whether `line` is `kind` and a version; an error if that version is not ours.
fn announces(kind: &str, line: &[u8]) -> Result<bool, FormatError> {
    match line.strip_prefix(kind.as_bytes()) {
        Some(version) if version != VERSION.as_bytes() => Err(FormatError::Version(
            String::from_utf8_lossy(version).chars().take(16).collect(),
        )),
        version => Ok(version.is_some()),
    }
}

/// The texts in `line`, if it is intact and belongs to `header`.
fn texts(header: &Header, line: &[u8]) -> Option<Texts> {
    match (
        decode::<Option<SealedTexts>>(line)?,
        &header.enrollment.value,
    ) {
        (Some(texts), Some(_)) => Some(Texts::Sealed(texts)),
        (None, None) => Some(Texts::Absent),
        _ => None,
    }
}

impl Header {
    /// Reads a template up to the end of its header.
    pub fn read(reader: &mut impl BufRead) -> Result<Self, FormatError> {
        if !announces(
            TEMPLATE,
            read_line(reader)?.strip_suffix(b"\n").unwrap_or_default(),
        )? {
            return Err(FormatError::NotATemplate);
        }
        read_line(reader)?
            .strip_suffix(b"\n")
            .and_then(decode)
            .ok_or(FormatError::Header)
    }
}

impl Template {
    /// Reads a template. Damage after the header gives [`Texts::Damaged`], not an error.
    pub fn read(reader: &mut impl BufRead) -> Result<Self, FormatError> {
        let header = Header::read(reader)?;
        let mut rest = Vec::new();
        reader.take(MAX_BYTES).read_to_end(&mut rest)?;
        let texts = rest
            .strip_suffix(b"\n")
            .and_then(|line| texts(&header, line));
        Ok(Self {
            header,
            texts: texts.unwrap_or(Texts::Damaged(rest)),
        })
    }

    /// The bytes that [`Template::read`] reads.
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        Ok([
            format!("{TEMPLATE}{VERSION}\n").into_bytes(),
            self.lines(&self.header)?,
        ]
        .concat())
    }

    fn lines(&self, header: &Header) -> io::Result<Vec<u8>> {
        let texts = match &self.texts {
            Texts::Absent => encode(&())?,
            Texts::Sealed(texts) => encode(texts)?,
            Texts::Damaged(bytes) => bytes.clone(),
        };
        Ok([encode(header)?, texts].concat())
    }
}

/// Templates on their way between machines: a version line, two lines per template, and a count.
pub mod bundle {
    use super::*;
    use crate::template::Local;

    const EXPORT: &str = "pam_keystroke export ";

    /// Writes `templates`, less what belongs to this machine.
    pub fn write(
        out: &mut impl io::Write,
        templates: impl Iterator<Item = Template>,
    ) -> io::Result<()> {
        writeln!(out, "{EXPORT}{VERSION}")?;
        let mut count = 0;
        for template in templates {
            out.write_all(&template.lines(&Header {
                local: Local::default(),
                ..template.header.clone()
            })?)?;
            count += 1;
        }
        writeln!(out, "end {count}")
    }

    /// Reads one export, or several joined end to end. Any damage is an error.
    pub fn read(reader: &mut impl BufRead) -> Result<Vec<Template>, FormatError> {
        // An export may have been through an editor, a mail or a Windows share.
        let mut next = || loop {
            let line = read_line(reader)?;
            let text = line
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&line)
                .trim_ascii();
            if line.is_empty() || !text.is_empty() {
                return io::Result::Ok((!line.is_empty()).then(|| text.to_vec()));
            }
        };

        let mut templates = Vec::new();
        let mut opening = Some(next()?.ok_or(FormatError::NotAnExport)?);
        while let Some(line) = opening {
            if !announces(EXPORT, &line)? {
                return Err(FormatError::NotAnExport);
            }
            for count in 0.. {
                let line = next()?.ok_or(FormatError::CutShort)?;
                match line.strip_prefix(b"end ") {
                    Some(stated) if stated == count.to_string().as_bytes() => break,
                    Some(_) => return Err(FormatError::CutShort),
                    None => {}
                }
                let second = next()?.ok_or(FormatError::CutShort)?;
                let header: Header = decode(&line).ok_or(FormatError::Header)?;
                let texts = texts(&header, &second)
                    .ok_or_else(|| FormatError::Timing(header.user.clone()))?;
                templates.push(Template { header, texts });
            }
            opening = next()?;
        }
        Ok(templates)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::template::{Enrollment, OpenText};
    use crate::time::Stamp;

    fn enrolled() -> Template {
        let (mut template, now) = (Template::new("owner").unwrap(), Stamp::now());
        let text = OpenText::new(b"velvet harbor").unwrap();
        template
            .enroll(Enrollment::default(), &text, &text, now)
            .unwrap();
        template.header.issue_codes(now).unwrap();
        template
    }

    fn exported(templates: &[Template]) -> String {
        let mut bytes = Vec::new();
        bundle::write(&mut bytes, templates.iter().cloned()).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn damaged_timing_keeps_the_header_and_is_written_back_as_found() {
        let template = enrolled();
        let mut bytes = template.to_bytes().unwrap();
        assert_eq!(Template::read(&mut &bytes[..]).unwrap(), template);
        bytes.truncate(bytes.len() - 10);
        let damaged = Template::read(&mut &bytes[..]).unwrap();
        assert!(matches!(damaged.texts, Texts::Damaged(_)));
        assert_eq!(
            (&damaged.header, damaged.to_bytes().unwrap()),
            (&template.header, bytes)
        );
    }

    #[test]
    fn a_later_format_is_named() {
        let error = Template::read(&mut &b"pam_keystroke template 2\n"[..]).unwrap_err();
        assert!(error.to_string().contains("format \"2\""), "{error}");
    }

    #[test]
    fn exports_can_be_joined_and_survive_an_editor() {
        let template = enrolled();
        let one = exported(std::slice::from_ref(&template));
        let joined = format!(
            "\u{feff}{}\n{}{}",
            one.replace('\n', "\r\n"),
            exported(&[]),
            one.trim_end()
        );
        let read = bundle::read(&mut joined.as_bytes()).unwrap();
        assert_eq!(
            read.iter().map(|copy| &copy.texts).collect::<Vec<_>>(),
            [&template.texts; 2]
        );
        assert_eq!(read[0].header.local, Default::default());
    }

    #[test]
    fn an_export_cut_anywhere_or_missing_a_user_is_an_error() {
        let whole = exported(&[Template::new("one").unwrap(), Template::new("two").unwrap()]);
        for length in 0..whole.len() - 1 {
            assert!(
                bundle::read(&mut &whole.as_bytes()[..length]).is_err(),
                "{length}"
            );
        }
        let mut lines: Vec<_> = whole.lines().collect();
        lines.drain(1..3);
        assert!(matches!(
            bundle::read(&mut lines.join("\n").as_bytes()),
            Err(FormatError::CutShort)
        ));
    }
}
