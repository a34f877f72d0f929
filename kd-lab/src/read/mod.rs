//! Reads typing data: the field format, or the file of Killourhy and Maxion (2009).

mod cmu;
mod field;
mod number;
pub mod sheet;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;

use super::data::Subject;
pub use field::key_named;
use sheet::Sheet;

/// The longest text PAM carries, and its Enter.
const MAX_KEYS: usize = 513;

/// The subjects in the file at `path`, sorted by name.
pub fn subjects(path: &Path) -> Result<Vec<Subject>> {
    file(path, subjects_in)
}

/// What `parse` makes of the CSV at `path`. Its errors name the file.
pub fn file<T>(path: &Path, parse: impl FnOnce(Sheet) -> Result<T>) -> Result<T> {
    let read = || {
        let file = File::open(path)?;
        parse(match path.extension() {
            Some(end) if end.eq_ignore_ascii_case("gz") => Sheet::open(MultiGzDecoder::new(file))?,
            _ => Sheet::open(file)?,
        })
    };
    read().with_context(|| path.display().to_string())
}

#[cfg(test)]
pub(super) fn parse(input: impl std::io::Read + 'static) -> Result<Vec<Subject>> {
    subjects_in(Sheet::open(input)?)
}

/// The subjects in `sheet`, whichever format it has.
pub fn subjects_in(sheet: Sheet) -> Result<Vec<Subject>> {
    let mut subjects = if cmu::recognises(&sheet) {
        cmu::read(sheet)?
    } else {
        field::read(sheet)?
    };
    ensure!(!subjects.is_empty(), "there are no rows below the header");
    check_unit(&subjects)?;
    subjects.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(subjects)
}

/// Times in the wrong unit would give error rates that mean nothing.
fn check_unit(subjects: &[Subject]) -> Result<()> {
    let samples = subjects.iter().flat_map(|subject| &subject.own).flatten();
    let intervals = samples.flat_map(|rhythm| &rhythm.intervals).flatten();
    let count = intervals.clone().count();
    ensure!(
        intervals
            .filter(|time| (0.005..10.0).contains(*time))
            .count()
            >= count / 2,
        "most keys are under 5 ms or over 10 s apart; the field format takes milliseconds, and \
         the CMU format seconds"
    );
    Ok(())
}

#[cfg(test)]
mod tests;
