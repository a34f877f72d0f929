//! The folder of templates: one file per user, read with suspicion and written under a lock.

mod folder;
mod history;
mod names;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;

pub use history::Event;

use self::folder::Folder;
use crate::hash::tagged;
use crate::random::NoRandomness;
use crate::template::{FormatError, Header, Template};
use crate::time::Stamp;

/// Where the templates are, unless `store=` or `--store` says otherwise.
pub const DEFAULT_PATH: &str = "/var/lib/pam_keystroke";

/// Where logins write while the store's disk is full or read-only.
const SPILL: &str = "/run/pam_keystroke";

const TEMPLATE: &str = "template";

/// Why the store could not be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// A file is unreadable, damaged or not to be trusted.
    #[error("cannot read {0:?}: {1}")]
    Read(PathBuf, FormatError),
    /// A file holds another user's template.
    #[error("{0:?} is the template of {1:?}")]
    Misplaced(PathBuf, String),
    /// A file could not be locked or written.
    #[error("cannot write {0:?}: {1}")]
    Write(PathBuf, io::Error),
    /// No file can have this name.
    #[error("the user name is empty or too long")]
    Name,
    /// A new template has no first challenge.
    #[error(transparent)]
    Random(#[from] NoRandomness),
}

impl StoreError {
    /// Whether the disk is full, read-only or failing, which no caller of a setuid program chose.
    pub fn is_disk_fault(&self) -> bool {
        use ErrorKind::{QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        matches!(self, Self::Write(_, cause)
            if matches!(cause.kind(), StorageFull | QuotaExceeded | ReadOnlyFilesystem)
                || cause.raw_os_error() == Some(nix::errno::Errno::EIO as i32))
    }
}

/// The templates of one machine.
pub struct Store {
    main: Folder,
    spill: Folder,
}

/// A template that nobody else can change until this is dropped.
pub struct Locked<'a> {
    /// The template; a new one, if the user had none.
    pub template: Template,
    store: &'a Store,
    _lock: File,
}

fn file_name(user: &str, extension: &str) -> Result<String, StoreError> {
    names::file_name(user, extension).ok_or(StoreError::Name)
}

impl Store {
    /// The store at `path`, or the default one. Nothing is touched until it is used.
    pub fn new(path: Option<&Path>) -> Self {
        // Without a trailing slash, which would follow a link and name another spill folder.
        let main: PathBuf = path
            .unwrap_or(Path::new(DEFAULT_PATH))
            .components()
            .collect();
        let spill = HEXLOWER.encode(&tagged("spill", &[main.as_os_str().as_bytes()])[..8]);
        Self {
            main: Folder(main),
            spill: Folder(Path::new(SPILL).join(spill)),
        }
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.main.0
    }

    /// The file that holds, or would hold, a user's template.
    pub fn template_path(&self, user: &str) -> Result<PathBuf, StoreError> {
        self.path(user, TEMPLATE)
    }

    fn path(&self, user: &str, extension: &str) -> Result<PathBuf, StoreError> {
        Ok(self.main.0.join(file_name(user, extension)?))
    }

    /// Everyone who has a file, in order. Removed users keep one.
    pub fn users(&self) -> Result<Vec<String>, StoreError> {
        self.list(&[TEMPLATE])
    }

    fn list(&self, extensions: &[&str]) -> Result<Vec<String>, StoreError> {
        let failed = |cause: io::Error| StoreError::Read(self.main.0.clone(), cause.into());
        let entries = match fs::read_dir(&self.main.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(failed)?,
        };
        let mut users = BTreeSet::new();
        for entry in entries {
            let file = entry.map_err(failed)?.file_name();
            users.extend(
                extensions
                    .iter()
                    .find_map(|extension| names::user_name(&file, extension)),
            );
        }
        Ok(users.into_iter().collect())
    }

    /// A user's template. `None` means that there is no such file, and nothing else does.
    pub fn read(&self, user: &str) -> Result<Option<Template>, StoreError> {
        self.newest(user, Template::read, |template| &template.header)
    }

    /// As [`Store::read`], without reading or checking the timing.
    pub fn header(&self, user: &str) -> Result<Option<Header>, StoreError> {
        self.newest(user, Header::read, |header| header)
    }

    fn newest<T>(
        &self,
        user: &str,
        parse: fn(&mut BufReader<File>) -> Result<T, FormatError>,
        header: fn(&T) -> &Header,
    ) -> Result<Option<T>, StoreError> {
        let Ok(name) = file_name(user, TEMPLATE) else {
            return Ok(None);
        };
        let read = |folder: &Folder| {
            let file = folder.open(&name).map_err(FormatError::from);
            match file.and_then(|file| {
                file.map(|file| parse(&mut BufReader::new(file)))
                    .transpose()
            }) {
                Err(cause) => Err(StoreError::Read(folder.0.join(&name), cause)),
                Ok(Some(found)) if header(&found).user != user => Err(StoreError::Misplaced(
                    folder.0.join(&name),
                    header(&found).user.clone(),
                )),
                Ok(found) => Ok(found),
            }
        };
        let Some(main) = read(&self.main)? else {
            return Ok(None);
        };
        // Only root can spill, and only root can look at what was spilled.
        let spilled = if nix::unistd::geteuid().is_root() {
            read(&self.spill)?
        } else {
            None
        };
        Ok(Some(
            spilled
                .filter(|spilled| header(spilled).local.serial > header(&main).local.serial)
                .unwrap_or(main),
        ))
    }

    /// Locks a user's template and reads it afresh.
    pub fn lock(&self, user: &str) -> Result<Locked<'_>, StoreError> {
        let name = file_name(user, TEMPLATE)?;
        let lock = self.main.create().and_then(|()| self.main.lock(&name));
        let _lock = lock.map_err(|cause| StoreError::Write(self.main.0.join(name), cause))?;
        let template = self.read(user)?.map_or_else(|| Template::new(user), Ok)?;
        Ok(Locked {
            template,
            store: self,
            _lock,
        })
    }

    /// Renames a template that cannot be read, so that the user can start again and nothing is lost.
    pub fn set_aside(&self, user: &str) -> Result<PathBuf, StoreError> {
        let (from, to) = (self.template_path(user)?, self.path(user, "damaged")?);
        fs::rename(&from, &to).map_err(|cause| StoreError::Write(from, cause))?;
        Ok(to)
    }
}

impl Locked<'_> {
    /// Writes the template to the store.
    pub fn save(mut self) -> Result<(), StoreError> {
        self.save_to_store()
    }

    /// Writes the template to the store or, if its disk is at fault, to `/run`. In that case the
    /// fault is returned, to be logged.
    pub fn save_or_spill(mut self) -> Result<Option<StoreError>, StoreError> {
        match self.save_to_store() {
            Err(fault) if fault.is_disk_fault() => {
                self.write(&self.store.spill).map(|_| Some(fault))
            }
            saved => saved.map(|()| None),
        }
    }

    fn save_to_store(&mut self) -> Result<(), StoreError> {
        let (name, _lock) = self.write(&self.store.main)?;
        // If this fails, the serial numbers still say which copy is current.
        let _ = self.store.spill.delete(&name);
        Ok(())
    }

    fn write(&mut self, folder: &Folder) -> Result<(String, File), StoreError> {
        let header = &mut self.template.header;
        header.local.serial = header.local.serial.next(Stamp::now());
        let name = file_name(&header.user, TEMPLATE)?;
        match self
            .template
            .to_bytes()
            .and_then(|bytes| folder.replace(&name, &bytes))
        {
            Ok(lock) => Ok((name, lock)),
            Err(cause) => Err(StoreError::Write(folder.0.join(name), cause)),
        }
    }
}

#[cfg(test)]
mod tests;
