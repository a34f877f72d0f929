//! The controlling terminal as a device: its modes, and reads and writes that never block for long.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;

use nix::sys::signal::Signal;
use nix::sys::termios::SpecialCharacterIndices::{VINTR, VMIN, VQUIT, VSUSP, VTIME};
use nix::sys::termios::{self, FlowArg, FlushArg, InputFlags, LocalFlags, SetArg, Termios};
use nix::time::{ClockId, clock_gettime};
use nix::unistd::{getpgrp, tcgetpgrp};

use crate::gap;

/// A terminal that takes no output for this many seconds is given up on.
const WRITE_WAIT: f64 = 2.0;

nix::ioctl_read_bad!(bytes_waiting, libc::FIONREAD, libc::c_int);
nix::ioctl_read_bad!(window_size, libc::TIOCGWINSZ, libc::winsize);

/// Why keys cannot be timed here.
#[derive(Debug, thiserror::Error)]
pub enum NoTerminal {
    /// There is no controlling terminal, or it is broken.
    #[error("no terminal: {0}")]
    Unavailable(#[from] io::Error),
    /// Another job has the terminal, and there is no job control to wait for it with.
    #[error("no terminal: running in the background")]
    Background,
}

impl From<nix::Error> for NoTerminal {
    fn from(error: nix::Error) -> Self {
        Self::Unavailable(error.into())
    }
}

/// Seconds on the monotonic clock.
pub fn now() -> f64 {
    let time = clock_gettime(ClockId::CLOCK_MONOTONIC).map(std::time::Duration::from);
    time.unwrap_or_default().as_secs_f64()
}

/// Whether this process has a terminal, and may read it now.
pub fn is_in_foreground() -> bool {
    Tty::open().is_ok_and(|tty| tty.is_foreground())
}

/// `/dev/tty`, opened without blocking.
pub struct Tty(File);

impl Tty {
    pub fn open() -> io::Result<Self> {
        let file = (File::options().read(true).write(true))
            .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
            .open("/dev/tty")?;
        // The copy is numbered 3 or above, so it never stands in for a closed standard stream.
        Ok(Self(file.try_clone()?))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self(self.0.try_clone()?))
    }

    pub fn is_foreground(&self) -> bool {
        tcgetpgrp(&self.0) == Ok(getpgrp())
    }

    /// A background job stops here until `fg`, as at any password prompt.
    pub fn claim(&self) -> Result<(), NoTerminal> {
        if !self.is_foreground() {
            // Changes nothing, but makes the kernel send SIGTTOU where job control is in use.
            let _ = termios::tcflow(&self.0, FlowArg::TCOON);
        }
        (self.is_foreground().then_some(())).ok_or(NoTerminal::Background)
    }

    /// Columns and rows, if they are known. A serial line has none.
    pub fn size(&self) -> Option<(usize, usize)> {
        let mut size = libc::winsize {
            ws_row: 0,
            ws_col: 0,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        // SAFETY: TIOCGWINSZ writes one winsize.
        unsafe { window_size(self.0.as_raw_fd(), &raw mut size) }.ok()?;
        (size.ws_col > 0 && size.ws_row > 0).then_some((size.ws_col.into(), size.ws_row.into()))
    }

    /// How many bytes can be read now.
    pub fn waiting(&self) -> usize {
        let mut count = 0;
        // SAFETY: FIONREAD writes one int.
        let _ = unsafe { bytes_waiting(self.0.as_raw_fd(), &raw mut count) };
        count.try_into().unwrap_or(0)
    }

    /// Reads what is there, which may be nothing. A hang-up is an error.
    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match (&self.0).read(buffer) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if is_transient(&error) => Ok(0),
            result => result,
        }
    }

    /// Writes as much as the terminal will take. Reading finds out if it is gone.
    pub fn write(&self, mut bytes: &[u8]) {
        let deadline = now() + WRITE_WAIT;
        while !bytes.is_empty() && now() < deadline {
            match (&self.0).write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if is_transient(&error) => wait(&[], 0.01),
                Err(_) => return,
            }
        }
    }

    pub fn discard_input(&self) {
        let _ = termios::tcflush(&self.0, FlushArg::TCIFLUSH);
    }
}

impl AsFd for Tty {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

/// Sleeps until one of `inputs` can be read, or for `seconds`.
#[cfg(not(target_vendor = "apple"))]
pub fn wait(inputs: &[BorrowedFd<'_>], seconds: f64) {
    use nix::poll::{PollFd, PollFlags, poll};

    let inputs = inputs.iter().map(|&fd| PollFd::new(fd, PollFlags::POLLIN));
    let milliseconds = (seconds * 1e3).ceil() as u16;
    let _ = poll(&mut inputs.collect::<Vec<_>>(), milliseconds);
}

/// Sleeps until one of `inputs` can be read, or for `seconds`. macOS cannot `poll` a device.
#[cfg(target_vendor = "apple")]
pub fn wait(inputs: &[BorrowedFd<'_>], seconds: f64) {
    use nix::sys::select::{FdSet, select};
    use nix::sys::time::{TimeVal, TimeValLike};

    let mut set = FdSet::new();
    inputs.iter().for_each(|&fd| set.insert(fd));
    let mut timeout = TimeVal::milliseconds((seconds.max(0.0) * 1e3).ceil() as i64);
    let _ = select(None, &mut set, None, None, &mut timeout);
}

/// Keys arrive one by one and unechoed until this is dropped.
///
/// Ctrl-C and its kind arrive as keys too. The kitty protocol sends them that way regardless, and
/// as signals they could reach another thread and kill the host with the terminal still raw.
pub struct RawMode {
    pub tty: Tty,
    previous: Termios,
    raw: LocalFlags,
}

impl RawMode {
    pub fn enter(tty: Tty) -> nix::Result<Self> {
        use LocalFlags as L;

        let found = termios::tcgetattr(&tty)?;
        let previous = gap::closed(&found).unwrap_or(found);
        let mut raw = previous.clone();
        raw.local_flags -= L::ECHO | L::ECHONL | L::ICANON | L::ISIG | L::IEXTEN;
        raw.input_flags -= InputFlags::ISTRIP;
        raw.control_chars[VMIN as usize] = 1;
        raw.control_chars[VTIME as usize] = 0;
        termios::tcsetattr(&tty, SetArg::TCSANOW, &raw)?;
        Ok(Self {
            tty,
            previous,
            raw: raw.local_flags,
        })
    }

    /// Leaves echo off on drop.
    pub fn leave_gap(&mut self) {
        self.previous = gap::opened(&self.previous);
    }

    /// The signal that the terminal would have sent for `byte`.
    pub fn signal_for(&self, byte: u8) -> Option<Signal> {
        let keys = [
            (VINTR, Signal::SIGINT),
            (VQUIT, Signal::SIGQUIT),
            (VSUSP, Signal::SIGTSTP),
        ];
        let bound = |key| self.previous.control_chars[key as usize] == byte;
        let (_, signal) = keys.into_iter().find(|&(key, _)| bound(key))?;
        (byte != libc::_POSIX_VDISABLE).then_some(signal)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // A shell that has taken the terminal back and set its own modes keeps them.
        let ours = termios::tcgetattr(&self.tty).is_ok_and(|modes| modes.local_flags == self.raw);
        if ours || self.tty.is_foreground() {
            let _ = termios::tcsetattr(&self.tty, SetArg::TCSANOW, &self.previous);
        }
    }
}
