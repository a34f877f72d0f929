//! Two prompts of one job, as in `sudo a | sudo b`, take turns at the terminal.
//!
//! Only the foreground job reads a terminal, so the lock is per job: the byte of `/dev/tty` whose
//! offset is the process group. Anyone can lock that device, so a holder is waited for only if it
//! is in the same group. The kernel drops the lock when its holder ends or closes any
//! descriptor of the device.

use nix::fcntl::{FcntlArg, fcntl};
use nix::unistd::{Pid, getpgid, getpgrp};

use crate::tty::{self, Tty, now};

/// Seconds between tries.
const RETRY: f64 = 0.05;
/// Seconds after which the holder is taken to be stuck.
const LONGEST_WAIT: f64 = 600.0;

/// This process's turn, until it is dropped.
pub struct Turn {
    _closes: Tty,
}

impl Turn {
    /// Waits until no other process of this job is at a prompt.
    pub fn wait(tty: Tty) -> Self {
        let deadline = now() + LONGEST_WAIT;
        while is_taken(&tty) && now() < deadline {
            tty::wait(&[], RETRY);
        }
        Self { _closes: tty }
    }

    /// `None` if another process of this job is at a prompt.
    pub fn if_free(tty: Tty) -> Option<Self> {
        (!is_taken(&tty)).then_some(Self { _closes: tty })
    }
}

/// Takes the lock if it can. Says whether it must be waited for.
fn is_taken(tty: &Tty) -> bool {
    let job = getpgrp();
    let mut lock = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: job.as_raw() as _,
        l_len: 1,
        l_pid: 0,
    };
    if fcntl(tty, FcntlArg::F_SETLK(&lock)).is_ok()
        || fcntl(tty, FcntlArg::F_GETLK(&mut lock)).is_err()
    {
        return false;
    }
    let was_just_freed = lock.l_type == libc::F_UNLCK as libc::c_short;
    was_just_freed || lock.l_pid > 0 && getpgid(Some(Pid::from_raw(lock.l_pid))) == Ok(job)
}
