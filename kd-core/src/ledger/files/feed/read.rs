//! Reading the feed's files as one, in order of time, while logins add to them and rotate them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use data_encoding::HEXLOWER;

use super::{Feed, Series};
use crate::feed::{Cursor, Entry, Query, parse_time};
use crate::hash::tagged;
use crate::ledger::LedgerError;
use crate::ledger::files::Damage;
use crate::time::Stamp;
use crate::trusted;

/// No event's line is this long.
const MAX_LINE: u64 = 64 * 1024;

/// What a [`Cursor`] holds: how far each file has been read. A login that opened a file just before
/// its rotation adds to it just after, so one place in the newest file would not do.
type Places = BTreeMap<String, u64>;

struct Segment {
    path: PathBuf,
    /// Outlasts a rotation. The inode alone would not do, since the next file may be given it.
    identity: String,
    reader: BufReader<File>,
    /// The end of the last line that has been handed over or passed over.
    place: u64,
    /// The lines that were passed over as damaged, and may have been wanted.
    damaged: usize,
}

impl Segment {
    /// `None` while it has no whole line.
    fn new(path: PathBuf, file: File, since: Stamp, places: &Places) -> io::Result<Option<Self>> {
        let (about, mut line) = (file.metadata()?, Vec::new());
        let mut reader = BufReader::with_capacity(MAX_LINE as usize, file);
        if !read_line(&mut reader, &mut line)? {
            return Ok(None);
        }
        let identity = tagged("feed", &[&about.ino().to_le_bytes(), &line]);
        let identity = HEXLOWER.encode(&identity[..8]);
        let changed = about.modified()?.duration_since(UNIX_EPOCH);
        // The kernel's coarse clock dates a file a little behind its last line.
        let is_too_old = since.is_ahead_of(Stamp::default().plus(changed.unwrap_or_default()));
        let place = match is_too_old {
            true => about.len(),
            false => places.get(&identity).copied().unwrap_or(0),
        };
        reader.seek(SeekFrom::Start(place))?;
        Ok(Some(Self {
            path,
            identity,
            reader,
            place,
            damaged: 0,
        }))
    }
}

/// Whether there was a whole line. A part of one may still be being written.
fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    let length = reader.take(MAX_LINE).read_until(b'\n', line)?;
    Ok(line.ends_with(b"\n") || length as u64 == MAX_LINE)
}

/// A [`Query`], with the quick tests that spare most lines from being parsed.
struct Filter<'a> {
    query: &'a Query,
    /// The user's name as JSON.
    user: Option<String>,
}

/// What a line is to a [`Filter`].
#[allow(clippy::large_enum_variant, reason = "there is one at a time")]
enum Line {
    Wanted(Entry),
    TooOld,
    Unwanted,
    Damaged,
}

impl Filter<'_> {
    fn read(&self, line: &[u8]) -> Line {
        let Ok(line) = str::from_utf8(line) else {
            return Line::Damaged;
        };
        let time = line.strip_prefix(r#"{"time":""#);
        let time = time.and_then(|rest| parse_time(rest.split_once('"')?.0));
        let is_anothers = || self.user.as_ref().is_some_and(|user| !line.contains(user));
        match time {
            Some(time) if time < self.query.since => Line::TooOld,
            // One that was cut short may have lost its user.
            Some(_) if line.ends_with("}\n") && is_anothers() => Line::Unwanted,
            // Two logins may each end a line that was cut short.
            None if line.trim().is_empty() => Line::Unwanted,
            _ => match serde_json::from_str(line) {
                Ok(entry) if self.query.wants(&entry) => Line::Wanted(entry),
                Ok(_) => Line::Unwanted,
                Err(_) => Line::Damaged,
            },
        }
    }
}

/// The files of one series, oldest first.
struct Stream {
    segments: Vec<Segment>,
    current: usize,
    /// The next event. Its line is in `line`, and is not yet counted as read.
    next: Option<Entry>,
    line: Vec<u8>,
}

impl Stream {
    /// Counts the last line as read, and finds the next event.
    fn advance(&mut self, filter: &Filter<'_>) -> io::Result<()> {
        while let Some(segment) = self.segments.get_mut(self.current) {
            segment.place += self.line.len() as u64;
            if !read_line(&mut segment.reader, &mut self.line)? {
                self.line.clear();
                self.current += 1;
                continue;
            }
            match filter.read(&self.line) {
                Line::Wanted(entry) => {
                    self.next = Some(entry);
                    break;
                }
                // So is whatever came before it.
                Line::TooOld => segment.damaged = 0,
                Line::Unwanted => {}
                Line::Damaged => segment.damaged += 1,
            }
        }
        Ok(())
    }
}

impl Feed<'_> {
    pub fn read(
        &self,
        query: &Query,
        damage: &Damage,
        take: &mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> Result<Cursor, LedgerError> {
        self.merge(query, damage, take)
            .map_err(|cause| LedgerError::Read(self.folder.0.clone(), cause.into()))
    }

    fn merge(
        &self,
        query: &Query,
        damage: &Damage,
        take: &mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> io::Result<Cursor> {
        let places = serde_json::from_str(&query.after.0).unwrap_or_default();
        let user = query.user.as_ref().map(serde_json::to_string).transpose()?;
        let (filter, mut streams) = (Filter { query, user }, Vec::new());
        for series in self.series {
            let mut stream = self.open(series, query.since, &places)?;
            stream.advance(&filter)?;
            streams.push(stream);
        }
        loop {
            let times = streams
                .iter_mut()
                .filter_map(|stream| Some((stream.next.as_ref()?.time, stream)));
            let Some((_, stream)) = times.min_by_key(|(time, _)| *time) else {
                break;
            };
            let flow = stream.next.take().map(&mut *take);
            stream.advance(&filter)?;
            if flow == Some(ControlFlow::Break(())) {
                break;
            }
        }
        let mut places = Places::new();
        for segment in streams.into_iter().flat_map(|stream| stream.segments) {
            damage.note(segment.path, segment.damaged);
            places.insert(segment.identity, segment.place);
        }
        Ok(Cursor(serde_json::to_string(&places)?))
    }

    fn open(&self, series: Series, since: Stamp, places: &Places) -> io::Result<Stream> {
        let open = |name: &str| {
            let path = self.folder.0.join(name);
            match trusted::open(File::options().read(true), &path, u64::MAX) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
                file => Segment::new(path, file?, since, places),
            }
        };
        // This one first: if it is rotated meanwhile it is found twice, and not missed.
        let newest = open(series.name)?;
        let mut segments = Vec::new();
        for (_, name) in self.numbered(series)? {
            segments.extend(open(&name)?);
        }
        let is_new = |new: &Segment| segments.iter().all(|old| old.identity != new.identity);
        segments.extend(newest.filter(is_new));
        Ok(Stream {
            segments,
            current: 0,
            next: None,
            line: Vec::new(),
        })
    }
}
