//! Space that is set aside, so that a full disk still counts.
//!
//! The file is written full of zeros while there is room. On a full disk each commit puts a line
//! with its changes, less any samples, over the first of the zeros. That takes no new block, and
//! frees none for whatever is filling the disk.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;

use super::folder::Folder;
use crate::record::Record;
use crate::trusted;

const NAME: &str = "reserve";
/// Room for about 200 rounds.
const BYTES: usize = 256 * 1024;

pub struct Reserve<'a>(pub &'a Folder);

/// The lines that were in the reserve at one moment.
#[derive(Default, PartialEq)]
pub struct Lines(Vec<u8>);

impl Lines {
    fn of(mut file: &File) -> io::Result<Self> {
        // Nearly always there are none, which the first byte shows.
        let mut bytes = vec![0];
        if file.read(&mut bytes)? > 0 && bytes != [0] {
            file.read_to_end(&mut bytes)?;
        }
        bytes.truncate(
            bytes
                .iter()
                .position(|&byte| byte == 0)
                .unwrap_or(bytes.len()),
        );
        Ok(Self(bytes))
    }

    /// The changes. One that a crash cut short was never answered.
    pub fn changes(&self) -> impl Iterator<Item = Record> {
        self.0
            .split(|&byte| byte == b'\n')
            .filter_map(Record::from_outline)
    }
}

impl Reserve<'_> {
    pub fn exists(&self) -> bool {
        self.0.0.join(NAME).exists()
    }

    pub fn create(&self) -> io::Result<()> {
        self.0.draft(NAME)?.publish(&vec![0; BYTES])
    }

    pub fn read(&self) -> io::Result<Lines> {
        let file = self.0.open(NAME)?;
        Ok(file
            .map(|file| Lines::of(&file))
            .transpose()?
            .unwrap_or_default())
    }

    pub fn add(&self, change: &Record) -> io::Result<()> {
        let (file, lines) = self.lock()?;
        let line = [&b"\n"[..], &change.outline()?].concat();
        if lines.0.len() + line.len() > BYTES {
            return Err(ErrorKind::StorageFull.into());
        }
        file.write_all_at(&line, lines.0.len() as u64)?;
        file.sync_data()
    }

    /// Empties it, unless more than `stored` has come in.
    pub fn clear(&self, stored: &Lines) -> io::Result<()> {
        let (file, lines) = self.lock()?;
        if lines == *stored {
            file.write_all_at(&vec![0; lines.0.len()], 0)?;
        }
        file.sync_data()
    }

    fn lock(&self) -> io::Result<(File, Lines)> {
        let file = trusted::open(
            File::options().read(true).write(true),
            &self.0.0.join(NAME),
            BYTES as u64,
        )?;
        for _ in 0..1000 {
            if file.try_lock().is_ok() {
                let lines = Lines::of(&file)?;
                return Ok((file, lines));
            }
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        Err(ErrorKind::TimedOut.into())
    }
}
