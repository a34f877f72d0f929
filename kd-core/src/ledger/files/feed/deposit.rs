//! Events that wait for their process to be killed, as sshd kills a login whose client has gone.
//!
//! Each is a file that its process keeps locked, and deletes when it ends by itself. Whoever next
//! uses the feed moves those that are not locked into it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Feed;
use crate::feed::Entry;
use crate::ledger::files::folder::Folder;
use crate::trusted;

/// A caller can stop a setuid program, and so keep its lock. Past this age, that is no help.
const STALE: Duration = Duration::from_secs(3600);

/// An event that goes to the feed unless this is dropped first.
pub struct Deposit {
    path: PathBuf,
    file: File,
}

impl Drop for Deposit {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Feed<'_> {
    /// Beside the feed's folder, where no log shipper looks.
    fn deposits(&self) -> Folder {
        Folder(self.store.0.join("calls"))
    }

    pub fn deposit(&self, entry: &Entry) -> io::Result<Deposit> {
        self.collect();
        let (folder, name) = (self.deposits(), entry.id.to_string());
        let mut deposit = Deposit {
            file: folder.append(&name)?,
            path: folder.0.join(name),
        };
        deposit.file.try_lock()?;
        deposit.file.write_all(&serde_json::to_vec(entry)?)?;
        Ok(deposit)
    }

    /// Moves the events of processes that have died into the feed. What fails is left out.
    pub fn collect(&self) {
        let files = fs::read_dir(self.deposits().0).into_iter().flatten();
        let claimed = files.filter_map(|file| claim(&file.ok()?.path()));
        let mut entries: Vec<_> = claimed.collect();
        entries.sort_by_key(|entry| entry.time);
        let _ = self.append(&entries);
    }
}

fn claim(path: &Path) -> Option<Entry> {
    let mut file = trusted::open(File::options().read(true), path, 1 << 16).ok()?;
    let about = file.metadata().ok()?;
    let is_stale = about
        .modified()
        .ok()?
        .elapsed()
        .is_ok_and(|age| age > STALE);
    // An empty one is about to be locked.
    if !is_stale && (about.len() == 0 || file.try_lock().is_err()) {
        return None;
    }
    // Only one can delete it: its own process, or one of those that have found it.
    fs::remove_file(path).ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    serde_json::from_slice(&bytes).ok()
}
