//! Reading the configuration file, and how far it can be believed.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::fcntl::OFlag;

use super::DEFAULT_PATH;
use super::document::Document;
use crate::trusted;

const MAX_BYTES: u64 = 256 * 1024;

/// What is at the file's path.
pub enum Contents {
    /// There is no file at the default path, and there need be none.
    Absent,
    /// What only root can have written.
    Trusted(Vec<u8>),
    /// Why the file cannot be used, and whatever could be read of it.
    Untrusted(String, Vec<u8>),
}

impl Contents {
    pub fn read(path: Option<&Path>) -> Self {
        let file = path.unwrap_or(Path::new(DEFAULT_PATH));
        match trusted::open(File::options().read(true), file, MAX_BYTES).and_then(bytes_of) {
            Ok(bytes) => Self::Trusted(bytes),
            Err(error) if path.is_none() && error.kind() == io::ErrorKind::NotFound => Self::Absent,
            Err(error) => Self::Untrusted(
                format!("cannot use {file:?}: {error}"),
                read_anyway(file).unwrap_or_default(),
            ),
        }
    }

    pub fn trusted(&self) -> Option<&[u8]> {
        match self {
            Self::Trusted(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn document(&self) -> Document {
        match self {
            Self::Absent => Document::default(),
            Self::Trusted(bytes) => Document::parse(bytes),
            Self::Untrusted(cause, bytes) => Document::parse(bytes).distrusted(cause),
        }
    }
}

fn bytes_of(file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Follows a link, but only to a regular file: opening a device can have effects of its own.
fn read_anyway(file: &Path) -> Option<Vec<u8>> {
    let flags = OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    let open = || {
        File::options()
            .read(true)
            .custom_flags(flags.bits())
            .open(file)
    };
    file.is_file().then(open)?.and_then(bytes_of).ok()
}
