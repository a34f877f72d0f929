//! Holds back the signals that would end or stop the host while the terminal is raw.
//!
//! A module may not install handlers, so signals are blocked, watched while they are pending, and
//! delivered as usual once the terminal has been restored.

use std::mem::MaybeUninit;

use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SigSet, SigmaskHow};

const ENDING: [Signal; 5] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGALRM];

/// SIGCONT tells of a stop that could not be held back, during which a shell had the terminal.
const PAUSING: [Signal; 2] = [SIGTSTP, SIGCONT];

/// What a waiting signal asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pending {
    /// Give up.
    End,
    /// Hand the terminal back, let the signal through, and ask again.
    Pause,
}

/// Restores this thread's signal mask on drop.
pub struct HeldSignals {
    previous: SigSet,
    watched: SigSet,
}

impl HeldSignals {
    pub fn hold() -> nix::Result<Self> {
        let previous = SigSet::thread_get_mask()?;
        // sudo blocks SIGINT and SIGQUIT, and still expects them to end the prompt. A pause that
        // the host blocks could never be let through.
        let pausing = PAUSING.into_iter().filter(|&s| !previous.contains(s));
        let watched: SigSet = (ENDING.into_iter().chain(pausing))
            .filter(|&signal| !is_ignored(signal))
            .collect();
        // With these two blocked, losing the foreground fails a read instead of stopping us.
        (watched | SIGTTIN | SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        Ok(Self { previous, watched })
    }

    pub fn pending(&self) -> Option<Pending> {
        let mut set = *SigSet::empty().as_ref();
        // SAFETY: `set` is an initialised signal set, which sigpending overwrites with another.
        let set = unsafe {
            libc::sigpending(&raw mut set);
            SigSet::from_sigset_t_unchecked(set)
        };
        let waiting = |&signal: &Signal| self.watched.contains(signal) && set.contains(signal);
        if ENDING.iter().any(waiting) {
            Some(Pending::End)
        } else {
            PAUSING.iter().any(waiting).then_some(Pending::Pause)
        }
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        let _ = self.previous.thread_set_mask();
    }
}

fn is_ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with a null new action sigaction only fills `action`, for which zeroes are valid.
    let action = unsafe {
        libc::sigaction(signal as i32, std::ptr::null(), action.as_mut_ptr());
        action.assume_init()
    };
    action.sa_sigaction == libc::SIG_IGN
}
