//! Whether users can reach `kd-agent`.

use std::os::unix::net::UnixStream;
use std::path::Path;

use kd_agent::socket;

use super::finding::{Finding, Severity};
use super::machine::Machine;

/// Only a note, since logins do not need it and a site may not want it.
pub fn check(machine: &Machine) -> Option<Finding> {
    let (store, socket) = (machine.store.folder(), socket::path(machine.store.folder()));
    UnixStream::connect(&socket).err()?;
    let fix = match socket == Path::new(socket::DEFAULT_SOCKET) {
        true if Path::new("/run/systemd/system").exists() => {
            "Run `systemctl enable --now kd-agent.socket`.".into()
        }
        true => "Have `kd-agent` started as root at boot.".into(),
        false => format!(
            "Have `kd-agent --store {}` started as root at boot.",
            store.display()
        ),
    };
    let problem = format!(
        "kd-agent is not listening on {}, so users need root to enroll or to get new codes.",
        socket.display()
    );
    Some(Severity::Note.finding("agent", problem, fix))
}
