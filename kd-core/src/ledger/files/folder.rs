//! A private folder in which files are locked and replaced whole.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use data_encoding::HEXLOWER;
use nix::sys::resource::{Resource, getrlimit, rlim_t};

use crate::record::MAX_BYTES;
use crate::{random, trusted};

const DRAFTS: &str = "drafts";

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
    /// `None` if one holder has kept it for all of `patience`.
    ///
    /// Locking the file itself needs no free space, and works on a read-only disk.
    pub fn lock(&self, name: &str, patience: Duration) -> io::Result<Option<File>> {
        let target = || self.open(name)?.map_or_else(|| File::open(&self.0), Ok);
        let (mut since, mut last) = (Instant::now(), None);
        while since.elapsed() < patience {
            let file = target()?;
            let found = file.metadata()?;
            match file.try_lock() {
                // The last holder may have put another file in this one's place.
                Ok(()) if target()?.metadata()?.ino() == found.ino() => return Ok(Some(file)),
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
            let version = Some((found.ino(), found.modified()?));
            if version != last {
                (since, last) = (Instant::now(), version);
            }
        }
        Ok(None)
    }

    /// Begins a replacement of the file, and calls off all others.
    ///
    /// Whatever is read after this is current if the draft can still be [published](Draft::publish).
    /// So nothing rests on a lock, which the caller of a setuid program could keep by stopping it.
    pub fn draft(&self, name: &str) -> io::Result<Draft> {
        check_size_limit()?;
        self.create()?;
        let drafts = Self(self.0.join(DRAFTS));
        drafts.create()?;
        let own = format!(
            "{name}.{}",
            HEXLOWER.encode(&random::bytes::<4>().map_err(io::Error::other)?)
        );
        let path = drafts.0.join(&own);
        let file = File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)?;
        let draft = Draft {
            file,
            path,
            target: self.0.join(name),
        };
        for other in fs::read_dir(&drafts.0)? {
            let other = other?.file_name().to_string_lossy().into_owned();
            if other != own && other.rsplit_once('.').is_some_and(|(of, _)| of == name) {
                drafts.delete(&other)?;
            }
        }
        Ok(draft)
    }

    /// Opens the file to add to, and makes it if it is missing.
    pub fn append(&self, name: &str) -> io::Result<File> {
        check_size_limit()?;
        self.create()?;
        let file = trusted::open(
            File::options()
                .read(true)
                .append(true)
                .create(true)
                .mode(0o600),
            &self.0.join(name),
            MAX_BYTES,
        )?;
        // The caller's umask may have taken bits away.
        file.set_permissions(Permissions::from_mode(0o600))?;
        Ok(file)
    }

    /// The whole file. `None` only if there is no such file.
    pub fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let read = self
            .open(name)?
            .map(|mut file| file.read_to_end(&mut bytes));
        Ok(read.transpose()?.map(|_| bytes))
    }

    /// Deletes the file, if it is there.
    pub fn delete(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name)).or_else(|error| match error.kind() {
            ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        })
    }
}

/// A file on its way to replacing another. It is deleted unless it is published.
pub struct Draft {
    file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Draft {
    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.set_permissions(Permissions::from_mode(0o600))?;
        self.file.write_all(bytes)
    }

    /// Only for a draft whose bytes are on the disk.
    pub(super) fn put_in_place(&self) -> io::Result<()> {
        fs::rename(&self.path, &self.target)
    }

    /// Puts `bytes` in place. Whenever the process dies, the old or the new file is there whole.
    /// It fails with [`ErrorKind::NotFound`] if a later draft has called this one off.
    ///
    /// The new file stays locked until this is dropped, for what must follow before others see it.
    pub fn publish(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.lock()?;
        self.write(bytes)?;
        self.file.sync_all()?;
        self.put_in_place()?;
        File::open(self.target.parent().unwrap_or(&self.target))?.sync_all()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
