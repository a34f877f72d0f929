//! Whoever runs a command, and the trace that their acts leave.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;
use std::{env, fs, io, process};

use nix::unistd::{Uid, User, getuid, ttyname};

use super::{Entry, Kind, bounded};
use crate::ledger::{Ledger, LedgerError};
use crate::time::Stamp;

/// Someone who runs a command.
#[derive(Clone, Debug)]
pub struct Actor {
    /// Their user name.
    pub name: String,
    /// The program that acts for them.
    pub program: &'static str,
    /// Their remote host, or else their terminal, or nothing.
    pub origin: String,
}

impl Actor {
    /// Whoever ran `program`, which is this process, looking through sudo, doas, pkexec and su.
    pub fn of_this_process(program: &'static str) -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        // The kernel's login uid outlasts su. It is -1 where nobody has logged in.
        let logged_in = || fs::read_to_string("/proc/self/loginuid").ok();
        let behind_root = || {
            let named = variable("SUDO_USER").or_else(|| variable("DOAS_USER"));
            // After `sudo -i`, a second sudo names only root.
            named.filter(|name| name != "root").or_else(|| {
                let uid = variable("PKEXEC_UID").or_else(logged_in)?.parse().ok();
                uid.filter(|&uid| uid != u32::MAX).map(name_of)
            })
        };
        let remote = variable("SSH_CONNECTION")
            .and_then(|connection| connection.split(' ').next().map(String::from));
        let terminal = || Some(ttyname(io::stdin()).ok()?.to_string_lossy().into_owned());
        Self {
            name: getuid()
                .is_root()
                .then(behind_root)
                .flatten()
                .unwrap_or_else(|| name_of(getuid().as_raw())),
            program,
            origin: remote.or_else(terminal).unwrap_or_default(),
        }
    }

    /// The user with `uid`, who has asked `program` to act for them.
    pub fn of_uid(uid: u32, program: &'static str) -> Self {
        Self {
            name: name_of(uid),
            program,
            origin: String::new(),
        }
    }

    /// The event that they have just run `command` on the account `user`. [`Entry::of`] names a
    /// person, and [`Entry::because`] a reason.
    pub fn did(&self, command: Kind, user: &str) -> Entry {
        Entry {
            actor: Some(bounded(&self.name)),
            ..Entry::new(command, user, Stamp::now()).through(self.program, &self.origin)
        }
    }

    /// Writes acts to syslog, and to the feed of `ledger`. Syslog has them even if that fails.
    pub fn record(ledger: &dyn Ledger, acts: &[Entry]) -> Result<(), LedgerError> {
        // As with syslog(3), a machine that has no syslog is no error.
        let _ = tell_syslog(acts);
        ledger.append(acts)
    }
}

/// As sudo writes it, `#1000` stands for a uid that has no name.
fn name_of(uid: u32) -> String {
    let user = User::from_uid(Uid::from_raw(uid)).ok().flatten();
    user.map_or(format!("#{uid}"), |user| user.name)
}

fn tell_syslog(acts: &[Entry]) -> io::Result<()> {
    /// `authpriv.notice`, which the module's verdicts have too.
    const PRIORITY: u8 = 10 << 3 | 5;
    let socket = UnixDatagram::unbound()?;
    socket.connect("/dev/log")?;
    socket.set_write_timeout(Some(Duration::from_secs(1)))?;
    acts.iter().try_for_each(|act| {
        let (program, pid, line) = (&act.service, process::id(), act.for_syslog());
        let line = format!("<{PRIORITY}>{program}[{pid}]: {line}");
        socket.send(line.as_bytes()).map(drop)
    })
}
