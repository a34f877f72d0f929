//! A private folder in which files are locked and replaced whole.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, rlim_t};

use crate::template::MAX_BYTES;
use crate::trusted;

/// A lock is held for one read and one write, so only a stopped process holds it this long.
const PATIENCE: Duration = Duration::from_secs(20);

/// Fails unless any template would fit under this process's file size limit. A limit that let an
/// acceptance be written, but not the longer refusal, would make tries free.
pub fn check_size_limit() -> io::Result<()> {
    if getrlimit(Resource::RLIMIT_FSIZE)?.0 < MAX_BYTES as rlim_t {
        return Err(io::Error::new(
            ErrorKind::FileTooLarge,
            "the process's file size limit is too low",
        ));
    }
    Ok(())
}

pub struct Folder(pub PathBuf);

impl Folder {
    /// Makes the folder if it is missing, and checks it.
    pub fn create(&self) -> io::Result<()> {
        if !self.0.exists() {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&self.0)?;
            // The caller's umask may have taken bits away.
            fs::set_permissions(&self.0, Permissions::from_mode(0o700))?;
        }
        self.check()
    }

    fn check(&self) -> io::Result<()> {
        trusted::check(&fs::symlink_metadata(&self.0)?).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("its folder cannot be trusted: {error}"),
            )
        })
    }

    /// `None` only if there is no such file.
    pub fn open(&self, name: &str) -> io::Result<Option<File>> {
        match trusted::open(File::options().read(true), &self.0.join(name), MAX_BYTES) {
            // A link to a volume that is not mounted must not read as "nobody is enrolled".
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && (self.0.exists() || !self.0.is_symlink()) =>
            {
                Ok(None)
            }
            file => self.check().and(file).map(Some),
        }
    }

    /// Locks the file, or the folder while there is no such file, until the result is dropped.
    ///
    /// Locking the file itself needs no free space, and works on a read-only disk.
    pub fn lock(&self, name: &str) -> io::Result<File> {
        let deadline = Instant::now() + PATIENCE;
        let target = || self.open(name)?.map_or_else(|| File::open(&self.0), Ok);
        while Instant::now() < deadline {
            let file = target()?;
            match file.try_lock() {
                // The last holder may have put another file in this one's place.
                Ok(()) if target()?.metadata()?.ino() == file.metadata()?.ino() => return Ok(file),
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Err(io::Error::new(
            ErrorKind::TimedOut,
            "another process keeps it locked",
        ))
    }

    /// Replaces the file. Whenever the process dies, the old or the new one is there whole.
    ///
    /// The result keeps the new file locked, for whatever must follow before others see it.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<File> {
        check_size_limit()?;
        self.create()?;
        let draft = format!("{name}.new");
        self.delete(&draft)?;
        let write = || {
            let mut file = File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(self.0.join(&draft))?;
            file.lock()?;
            file.set_permissions(Permissions::from_mode(0o600))?;
            file.write_all(bytes)?;
            file.sync_all()?;
            fs::rename(self.0.join(&draft), self.0.join(name))?;
            Ok(file)
        };
        let file = write().inspect_err(|_: &io::Error| drop(self.delete(&draft)))?;
        File::open(&self.0)?.sync_all()?;
        Ok(file)
    }

    /// Deletes the file, if it is there.
    pub fn delete(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name)).or_else(|error| match error.kind() {
            ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        })
    }
}
