//! Opening files that decide who gets in.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::unistd::geteuid;

fn distrust(cause: String) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, cause)
}

/// Checks that nobody but root, or this process's own user, can have written the file or folder.
pub fn check(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_symlink() {
        Err(distrust("it is a symbolic link".into()))
    } else if ![0, geteuid().as_raw()].contains(&metadata.uid()) {
        Err(distrust(format!(
            "it is owned by uid {}, not by root",
            metadata.uid()
        )))
    } else if metadata.mode() & 0o022 != 0 {
        Err(distrust(format!(
            "others can write to it (mode {:04o})",
            metadata.mode() & 0o7777
        )))
    } else {
        Ok(())
    }
}

/// Opens a regular file of at most `limit` bytes, without following a link, and [`check`]s it.
pub fn open(options: &mut OpenOptions, path: &Path, limit: u64) -> io::Result<File> {
    // Without O_NONBLOCK, a named pipe in the file's place would hang the login.
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    let file = options
        .custom_flags(flags.bits())
        .open(path)
        .map_err(|error| {
            let link = error.raw_os_error() == Some(Errno::ELOOP as i32);
            if link {
                distrust("it is a symbolic link".into())
            } else {
                error
            }
        })?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(distrust("it is not a regular file".into()));
    }
    check(&metadata)?;
    if metadata.len() > limit {
        return Err(distrust(format!("it is larger than {} KiB", limit / 1024)));
    }
    Ok(file)
}
