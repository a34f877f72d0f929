//! Where the agent listens.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use kd_core::ledger::files::DEFAULT_PATH;
use listenfd::ListenFd;
use nix::sys::socket::getsockopt;
use nix::sys::socket::sockopt::PeerCredentials;

/// The socket of the default store. `kd-agent.socket` names it too.
pub const DEFAULT_SOCKET: &str = "/run/kd-agent.socket";

/// The socket of the store in `folder`. Only root can look inside a store, so it lies beside it.
pub fn path(folder: &Path) -> PathBuf {
    if folder == Path::new(DEFAULT_PATH) {
        return DEFAULT_SOCKET.into();
    }
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
    let mut path = folder.components().collect::<PathBuf>().into_os_string();
    path.push(".socket");
    path.into()
}

/// The socket that systemd has passed on, or else a new one at `path` that anyone can reach.
pub fn listen(path: &Path) -> Result<UnixListener> {
    let passed = ListenFd::from_env().take_unix_listener(0);
    match passed.context("cannot use the socket that systemd passed")? {
        Some(listener) => Ok(listener),
        None => bind(path, 0o666),
    }
}

/// The uid at the other end, as the kernel has it.
pub(crate) fn peer(stream: &UnixStream) -> io::Result<u32> {
    Ok(getsockopt(stream, PeerCredentials)?.uid())
}

/// A new socket at `path`, with this `mode`.
pub fn bind(path: &Path, mode: u32) -> Result<UnixListener> {
    replace(path, mode).with_context(|| format!("cannot listen on {path:?}"))
}

fn replace(path: &Path, mode: u32) -> Result<UnixListener> {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|it| it.file_type().is_socket());
    match UnixStream::connect(path) {
        Ok(_) => bail!("another kd-agent, or systemd for one, is listening there"),
        // An agent that was killed leaves its socket behind.
        Err(error) if is_socket && error.kind() == ErrorKind::ConnectionRefused => {
            fs::remove_file(path)?;
        }
        Err(_) => {}
    }
    let listener = UnixListener::bind(path)?;
    fs::set_permissions(path, Permissions::from_mode(mode))?;
    Ok(listener)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_folder_has_the_same_socket() {
        for (folder, socket) in [
            ("/var/lib/pam_keystroke", DEFAULT_SOCKET),
            ("/var/lib//pam_keystroke/", DEFAULT_SOCKET),
            ("/srv/store.d", "/srv/store.d.socket"),
            ("/srv/./store.d/", "/srv/store.d.socket"),
        ] {
            assert_eq!(path(Path::new(folder)), Path::new(socket));
        }
        let unit = include_str!("../../packaging/systemd/kd-agent.socket");
        assert!(unit.contains(&format!("\nListenStream={DEFAULT_SOCKET}\n")));
    }

    #[test]
    fn only_a_dead_socket_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.socket");
        fs::write(&path, "something else").unwrap();
        assert!(replace(&path, 0o666).is_err());
        fs::remove_file(&path).unwrap();

        drop(UnixListener::bind(&path).unwrap());
        let _listening = replace(&path, 0o666).unwrap();
        assert!(
            replace(&path, 0o666)
                .unwrap_err()
                .to_string()
                .contains("another")
        );
    }
}
