//! The copy of the last faultless file, which is kept in the store's folder.
//!
//! It is the file as it was, under one line of comment, so an administrator can copy it back.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use data_encoding::HEXLOWER;
use nix::sys::resource::{Resource, getrlimit, rlim_t};

use super::file::MAX_BYTES;
use crate::hash::tagged;
use crate::trusted;

const HEADING: &str = "# The last good configuration. Its groups had these ids: ";

/// The id of each group, by name.
pub type Gids = BTreeMap<String, u32>;

pub struct LastGood {
    pub gids: Gids,
    pub bytes: Vec<u8>,
}

/// The place for one file's copy. A store that is missing or unusable holds none.
pub struct Shelf<'a> {
    store: &'a Path,
    name: String,
}

impl<'a> Shelf<'a> {
    pub fn new(store: &'a Path, original: &Path) -> Self {
        let original = path::absolute(original).unwrap_or_else(|_| original.into());
        let tag = tagged("configuration", &[original.as_os_str().as_bytes()]);
        let name = format!("last-good-{}.toml", HEXLOWER.encode(&tag[..8]));
        Self { store, name }
    }

    pub fn path(&self) -> PathBuf {
        self.store.join(&self.name)
    }

    fn check_store(&self) -> io::Result<()> {
        trusted::check(&fs::symlink_metadata(self.store)?)
    }

    pub fn take_down(&self) -> Option<LastGood> {
        let mut copy = Vec::new();
        trusted::open(File::options().read(true), &self.path(), 3 * MAX_BYTES)
            .and_then(|mut file| file.read_to_end(&mut copy))
            .and_then(|_| self.check_store())
            .ok()?;
        let mut parts = copy.splitn(2, |&byte| byte == b'\n');
        Some(LastGood {
            gids: serde_json::from_slice(parts.next()?.strip_prefix(HEADING.as_bytes())?).ok()?,
            bytes: parts.next()?.into(),
        })
    }

    /// Where it cannot be written, as on a full disk, an older copy goes: the sound lines of a
    /// later faulty file are nearer to what is wanted.
    pub fn put(&self, good: &LastGood) {
        if self.check_store().is_ok() && self.write(good).is_err() {
            self.clear();
        }
    }

    fn write(&self, good: &LastGood) -> io::Result<()> {
        let gids = serde_json::to_vec(&good.gids)?;
        let copy = [HEADING.as_bytes(), &gids, b"\n", &good.bytes].concat();
        // The caller of a setuid program sets this limit, and passing it would kill the program.
        if getrlimit(Resource::RLIMIT_FSIZE)?.0 < copy.len() as rlim_t {
            return Ok(());
        }
        let draft = self
            .path()
            .with_extension(format!("{}.new", std::process::id()));
        let write = || {
            let mut options = File::options();
            let options = options.write(true).create(true).truncate(true).mode(0o600);
            let mut file = options.open(&draft)?;
            file.set_permissions(Permissions::from_mode(0o600))?;
            file.write_all(&copy)?;
            file.sync_all()?;
            fs::rename(&draft, self.path())
        };
        write().inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    pub fn clear(&self) {
        let _ = fs::remove_file(self.path());
    }
}
