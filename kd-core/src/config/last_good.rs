//! The copy of the last faultless file, which is kept in the store's folder.
//!
//! It is the file as it was, under one line of comment, so an administrator can copy it back.

use std::collections::BTreeMap;
use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use data_encoding::HEXLOWER;

use crate::hash::tagged;
use crate::ledger::files::MARKER;
use crate::ledger::files::folder::Folder;

const HEADING: &str = "# The last good configuration. Its groups had these ids: ";

/// The id of each group, by name.
pub type Gids = BTreeMap<String, u32>;

pub struct LastGood {
    pub gids: Gids,
    pub bytes: Vec<u8>,
}

/// The place for one file's copy. A store that is missing or unusable holds none.
pub struct Shelf {
    store: Folder,
    name: String,
}

impl Shelf {
    pub fn new(store: &Path, original: &Path) -> Self {
        let original = path::absolute(original).unwrap_or_else(|_| original.into());
        let tag = tagged("configuration", &[original.as_os_str().as_bytes()]);
        Self {
            store: Folder(store.into()),
            name: format!("last-good-{}.toml", HEXLOWER.encode(&tag[..8])),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.store.0.join(&self.name)
    }

    pub fn take_down(&self) -> Option<LastGood> {
        let copy = self.store.read(&self.name).ok()??;
        let mut parts = copy.splitn(2, |&byte| byte == b'\n');
        Some(LastGood {
            gids: serde_json::from_slice(parts.next()?.strip_prefix(HEADING.as_bytes())?).ok()?,
            bytes: parts.next()?.into(),
        })
    }

    /// Writes nothing into an empty mount point, or a folder that was named by mistake.
    pub fn put(&self, good: &LastGood) {
        let write = || {
            let gids = serde_json::to_vec(&good.gids)?;
            let copy = [HEADING.as_bytes(), &gids, b"\n", &good.bytes].concat();
            self.store.draft(&self.name)?.publish(&copy)
        };
        let is_store = self.store.0.join(MARKER).is_file();
        if is_store
            && write().is_err_and(|error| matches!(error.kind(), StorageFull | QuotaExceeded))
        {
            // The sound lines of a later faulty file are nearer to what is wanted than an older copy.
            self.clear();
        }
    }

    pub fn clear(&self) {
        let _ = self.store.delete(&self.name);
    }
}
