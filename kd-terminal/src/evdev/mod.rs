//! Holds on the Linux console, from the kernel's input events
//! (<https://docs.kernel.org/input/input.html>).
//!
//! Input devices report every key, whichever console it is typed on. So characters come from the
//! terminal alone, and an event counts only if our console is the active one and a key arrives on
//! it straight afterwards.

pub mod pairing;

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use zeroize::Zeroizing;

use self::pairing::{EVENT_SIZE, Pairing};
use crate::keys::KeyId;
use crate::tty::Tty;

const TTY_MAJOR: u32 = 4;
const CONSOLES: std::ops::Range<u32> = 1..64;

const EV_REP: u16 = 0x14;

nix::ioctl_read!(terminal_device, b'T', 0x32, libc::c_uint);
nix::ioctl_read_bad!(console_state, 0x5603, [libc::c_ushort; 3]);
nix::ioctl_write_ptr!(set_clock, b'E', 0xa0, libc::c_int);

/// The keyboards of the console that is our terminal.
pub struct Evdev {
    console: u32,
    devices: Vec<File>,
    keys: Pairing,
}

/// The number of the virtual console that `tty` is, if it is one.
pub fn console_number(tty: &Tty) -> Option<u32> {
    let mut device = 0;
    // SAFETY: TIOCGDEV writes one unsigned int.
    unsafe { terminal_device(tty.as_fd().as_raw_fd(), &raw mut device) }.ok()?;
    let (major, minor) = (libc::major(device.into()), libc::minor(device.into()));
    (major == TTY_MAJOR && CONSOLES.contains(&minor)).then_some(minor)
}

fn active_console(tty: &Tty) -> Option<u32> {
    let mut state = [0; 3];
    // SAFETY: VT_GETSTATE writes one vt_stat, which is three shorts with the active console first.
    unsafe { console_state(tty.as_fd().as_raw_fd(), &raw mut state) }.ok()?;
    Some(state[0].into())
}

/// Only keyboards repeat. Other devices are left unopened, since closing each takes milliseconds.
fn open_keyboard(entry: &fs::DirEntry) -> Option<File> {
    let name = entry.file_name();
    let kinds = fs::read_to_string(entry.path().join("device/capabilities/ev")).ok()?;
    let kinds = u64::from_str_radix(kinds.trim(), 16).ok()?;
    if !name.to_str()?.starts_with("event") || kinds >> EV_REP & 1 == 0 {
        return None;
    }
    let device = (File::options().read(true).custom_flags(libc::O_NONBLOCK))
        .open(Path::new("/dev/input").join(name))
        .ok()?;
    // SAFETY: EVIOCSCLOCKID reads one int.
    unsafe { set_clock(device.as_raw_fd(), &libc::CLOCK_MONOTONIC) }.ok()?;
    Some(device)
}

impl Evdev {
    /// `None` if `tty` is no console, or we may read no keyboard.
    pub fn open(tty: &Tty) -> Option<Self> {
        let console = console_number(tty)?;
        let entries = fs::read_dir("/sys/class/input").ok()?.flatten();
        let devices: Vec<_> = entries.filter_map(|entry| open_keyboard(&entry)).collect();
        (!devices.is_empty()).then(|| Self {
            console,
            devices,
            keys: Pairing::new(),
        })
    }

    pub fn devices(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.devices.iter().map(File::as_fd)
    }

    /// Takes in what the keyboards have reported.
    pub fn update(&mut self, tty: &Tty) {
        let mut buffer = Zeroizing::new([0; 64 * EVENT_SIZE]);
        self.devices
            .retain_mut(|device| match device.read(&mut *buffer) {
                Ok(count) => {
                    let events = buffer[..count].as_chunks().0;
                    events.iter().for_each(|event| self.keys.note(event));
                    count > 0
                }
                // Any other error means that it was unplugged.
                Err(error) => error.kind() == ErrorKind::WouldBlock,
            });
        if active_console(tty) != Some(self.console) {
            self.keys = Pairing::new();
        }
    }

    pub fn pair(&mut self, arrived: f64) -> Option<KeyId> {
        self.keys.pair(arrived)
    }

    pub fn released(&mut self) -> Option<(KeyId, f64)> {
        self.keys.released()
    }
}
