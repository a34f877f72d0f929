//! Keeps echo off between two prompts that different processes ask, as ssh's helpers are.
//!
//! The first leaves the terminal in marked modes, from which the second works out the usual ones.
//! In case no second comes, a third process [watches](watch) the gap.

use nix::sys::termios::{self, LocalFlags, SetArg, Termios};

use crate::signals::HeldSignals;
use crate::tty::{self, Tty, now};
use crate::turn::Turn;

/// It is for printing terminals, and does nothing while echo is off.
const MARK: LocalFlags = LocalFlags::ECHOPRT;

/// Seconds: a slow link's round trip and the server's hashing.
const LONGEST: f64 = 3.0;
/// Seconds between looks at the terminal.
const TICK: f64 = 0.005;

/// The `usual` modes as they are during a gap.
pub(crate) fn opened(usual: &Termios) -> Termios {
    let mut modes = usual.clone();
    if modes.local_flags & (LocalFlags::ECHO | MARK) == LocalFlags::ECHO {
        modes.local_flags ^= LocalFlags::ECHO | MARK;
    }
    modes
}

/// The usual modes, if `modes` are those of a gap.
pub(crate) fn closed(modes: &Termios) -> Option<Termios> {
    let mut usual = modes.clone();
    usual.local_flags ^= LocalFlags::ECHO | MARK;
    (modes.local_flags & (LocalFlags::ECHO | MARK) == MARK).then_some(usual)
}

/// Returns when the next prompt has taken the terminal over. If none does soon, or the job ends
/// first, it turns echo on again.
pub fn watch() -> std::io::Result<()> {
    let (tty, signals) = (Tty::open()?, HeldSignals::hold()?);
    // The prompt before the gap may still be handing the terminal back.
    drop(Turn::wait(tty.try_clone()?));
    let usual = || closed(&termios::tcgetattr(&tty).ok()?);
    let deadline = now() + LONGEST;
    while usual().is_some()
        && now() < deadline
        && tty.is_foreground()
        && signals.pending().is_none()
    {
        tty::wait(&[], TICK);
    }
    if let (Some(_turn), Some(usual)) = (Turn::if_free(tty.try_clone()?), usual()) {
        termios::tcsetattr(&tty, SetArg::TCSANOW, &usual)?;
    }
    Ok(())
}
