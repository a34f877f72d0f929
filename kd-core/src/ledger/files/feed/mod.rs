//! The feed of one machine: lines of JSON in a folder of the store, for log shippers to follow.
//!
//! Nothing here takes a lock, which the caller of a setuid program could keep by stopping it. A line
//! is one `write` to a file that is open for appending, and rotation is one `rename`.
//!
//! Each file has room set aside past its end, so that a full disk still takes some lines.

mod deposit;
mod read;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;

pub use self::deposit::Deposit;
use super::folder::Folder;
use super::is_disk_fault;
use crate::feed::Entry;
use crate::ledger::LedgerError;

/// The folder's name in the store.
pub const NAME: &str = "feed";

const MIB: u64 = 1 << 20;

/// A file that is being added to, and those that it was before.
#[derive(Clone, Copy)]
struct Series {
    name: &'static str,
    /// At this size the file gets a number, and a new one begins.
    rotate_at: u64,
    /// The oldest numbered files are deleted while together they are larger than this.
    keep: u64,
}

/// Room for over a million events.
const EVIDENCE: Series = Series {
    name: "events.jsonl",
    rotate_at: 16 * MIB,
    keep: 320 * MIB,
};

/// Whatever anyone can cause. So a stranger's flood pushes out only itself.
const STRANGERS: Series = Series {
    name: "strangers.jsonl",
    rotate_at: 2 * MIB,
    keep: 6 * MIB,
};

pub struct Feed<'a> {
    store: &'a Folder,
    folder: Folder,
    /// The evidence, and what anyone can cause.
    series: [Series; 2],
}

impl<'a> Feed<'a> {
    pub fn of(store: &'a Folder) -> Self {
        Self {
            store,
            folder: Folder(store.0.join(NAME)),
            series: [EVIDENCE, STRANGERS],
        }
    }

    pub fn append(&self, entries: &[Entry]) -> Result<(), LedgerError> {
        /// A batch goes in pieces, so that no file grows far past its size.
        const AT_ONCE: usize = 256;
        let alike = entries.chunk_by(|a, b| a.is_anyones() == b.is_anyones());
        alike
            .flat_map(|run| run.chunks(AT_ONCE))
            .try_for_each(|run| {
                let series = self.series[usize::from(run.iter().any(Entry::is_anyones))];
                self.write(series, run)
                    .map_err(|cause| LedgerError::Write(self.folder.0.join(series.name), cause))
            })
    }

    fn write(&self, series: Series, entries: &[Entry]) -> io::Result<()> {
        self.store.create()?;
        let mut file = self.folder.append(series.name)?;
        let size = file.metadata()?.len();
        let mut lines = Vec::new();
        // A line that a full disk cut short must spoil no other.
        if !ends_in_a_break(&file, size) {
            lines.push(b'\n');
        }
        for entry in entries {
            serde_json::to_writer(&mut lines, entry)?;
            lines.push(b'\n');
        }
        file.write_all(&lines)?;
        let size = size + lines.len() as u64;
        // On a full disk a new file would have no room at all.
        let is_full = set_aside(&file, size, series).is_err_and(|it| is_disk_fault(&it));
        match size >= series.rotate_at && !is_full {
            true => self.rotate(series),
            false => Ok(()),
        }
    }

    /// If two logins do this at once, the second only makes a short file.
    fn rotate(&self, series: Series) -> io::Result<()> {
        let path = |name: &str| self.folder.0.join(name);
        let size = |name: &str| fs::metadata(path(name)).map_or(0, |file| file.len());
        let last = self.numbered(series)?.pop().map_or(0, |(number, _)| number);
        if size(series.name) < series.rotate_at {
            return Ok(());
        }
        // With a part that is drawn, so that neither of the two replaces the other's.
        let drawn = u32::from_le_bytes(crate::random::bytes().map_err(io::Error::other)?);
        let name = format!("{}.{:06}-{drawn:08x}", series.name, last.saturating_add(1));
        match fs::rename(path(series.name), path(&name)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
            renamed => renamed?,
        }
        // Some log shippers stop following a name that is gone.
        let _ = set_aside(&self.folder.append(series.name)?, 0, series);
        let mut newer = 0;
        for (_, name) in self.numbered(series)?.iter().rev() {
            if newer >= series.keep {
                self.folder.delete(name)?;
            }
            newer += size(name);
        }
        Ok(())
    }

    /// The earlier files of `series` with their numbers, oldest first.
    fn numbered(&self, series: Series) -> io::Result<Vec<(u64, String)>> {
        let files = match fs::read_dir(&self.folder.0) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            files => files?,
        };
        let number = |name: &str| {
            let suffix = name.strip_prefix(series.name)?.strip_prefix('.')?;
            let (number, drawn) = suffix.split_once('-')?;
            u32::from_str_radix(drawn, 16).ok().and(number.parse().ok())
        };
        let mut numbered = Vec::new();
        for file in files {
            let name = file?.file_name().to_string_lossy().into_owned();
            numbered.extend(number(&name).map(|number| (number, name)));
        }
        numbered.sort();
        Ok(numbered)
    }
}

/// Gives `file` blocks after its `size` bytes, which no reader sees. Not every file system can.
#[cfg(target_os = "linux")]
fn set_aside(file: &File, size: u64, series: Series) -> io::Result<()> {
    use nix::fcntl::{FallocateFlags, fallocate};

    // About 1,000 events of the evidence.
    let room = series.rotate_at / 64;
    let unseen = FallocateFlags::FALLOC_FL_KEEP_SIZE;
    Ok(fallocate(file, unseen, size as _, room as _)?)
}

#[cfg(not(target_os = "linux"))]
fn set_aside(_: &File, _: u64, _: Series) -> io::Result<()> {
    Ok(())
}

fn ends_in_a_break(file: &File, size: u64) -> bool {
    let mut last = [0];
    size == 0 || file.read_exact_at(&mut last, size - 1).is_ok() && last == *b"\n"
}

#[cfg(test)]
mod tests;
