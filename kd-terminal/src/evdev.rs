//! Holds on the Linux console, from the kernel's input events
//! (<https://docs.kernel.org/input/input.html>).
//!
//! Input devices report every key, whichever console it is typed on. So characters come from the
//! terminal alone, and an event counts only if our console is the active one and a key arrives on
//! it straight afterwards.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use zeroize::{DefaultIsZeroes, Zeroizing};

use crate::keys::KeyId;
use crate::tty::Tty;

const TTY_MAJOR: u32 = 4;
const CONSOLES: std::ops::Range<u32> = 1..64;

const EV_SYN: u16 = 0;
const EV_KEY: u16 = 1;
const EV_REP: u16 = 0x14;
const SYN_DROPPED: u16 = 3;

/// Ctrl, Shift, Alt, Caps Lock and Meta, which go down around other keys and type nothing.
const MODIFIERS: [u16; 9] = [29, 42, 54, 56, 58, 97, 100, 125, 126];

/// A key reaches the terminal within this many seconds of its event. It usually takes 2 ms.
const PAIRING: f64 = 0.1;

/// More keys than there are fingers.
const MAX_HELD: usize = 16;

const EVENT_SIZE: usize = size_of::<libc::input_event>();

nix::ioctl_read!(terminal_device, b'T', 0x32, libc::c_uint);
nix::ioctl_read_bad!(console_state, 0x5603, [libc::c_ushort; 3]);
nix::ioctl_write_ptr!(set_clock, b'E', 0xa0, libc::c_int);

#[derive(Clone, Copy, Default)]
struct Held {
    code: u16,
    down: f64,
    up: Option<f64>,
    /// When its character reached the terminal.
    arrived: Option<f64>,
}

impl DefaultIsZeroes for Held {}

/// The keyboards of the console that is our terminal.
pub struct Evdev {
    console: u32,
    devices: Vec<File>,
    /// Paired keys that are still to be reported, then at most one that is not paired yet.
    held: Zeroizing<Vec<Held>>,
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
            held: Zeroizing::new(Vec::with_capacity(MAX_HELD)),
        })
    }

    pub fn devices(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.devices.iter().map(File::as_fd)
    }

    /// Takes in what the keyboards have reported.
    pub fn update(&mut self, tty: &Tty) {
        let mut buffer = Zeroizing::new([0; 64 * EVENT_SIZE]);
        let mut devices = std::mem::take(&mut self.devices);
        devices.retain_mut(|device| match device.read(&mut *buffer) {
            Ok(count) => {
                let events = buffer[..count].as_chunks().0;
                events.iter().for_each(|event| self.note(event));
                count > 0
            }
            // Any other error means that it was unplugged.
            Err(error) => error.kind() == ErrorKind::WouldBlock,
        });
        self.devices = devices;
        if active_console(tty) != Some(self.console) {
            self.held.clear();
        }
    }

    fn note(&mut self, event: &[u8; EVENT_SIZE]) {
        const WORD: usize = size_of::<usize>();
        const KIND: usize = offset_of!(libc::input_event, type_);
        let word = |at: usize| usize::from_ne_bytes(std::array::from_fn(|i| event[at + i]));
        let short = |at: usize| u16::from_ne_bytes([event[at], event[at + 1]]);
        let at = word(0) as f64 + word(WORD) as f64 / 1e6;
        let value = i32::from_ne_bytes(std::array::from_fn(|i| event[KIND + 4 + i]));
        match (short(KIND), short(KIND + 2), value) {
            (EV_SYN, SYN_DROPPED, _) => self.held.clear(),
            (EV_KEY, code, 1) if !MODIFIERS.contains(&code) => {
                // An earlier key that typed nothing here was a dead key, or not for us.
                self.held.retain(|key| key.arrived.is_some());
                if self.held.len() < MAX_HELD {
                    self.held.push(Held {
                        code,
                        down: at,
                        ..Held::default()
                    });
                }
            }
            (EV_KEY, code, 0) => {
                if let Some(key) = self.held.iter_mut().rfind(|key| key.code == code) {
                    key.up.get_or_insert(at);
                }
            }
            _ => {}
        }
    }

    /// The key behind a character that reached the terminal at `arrived`.
    pub fn pair(&mut self, arrived: f64) -> Option<KeyId> {
        let key = self.held.last_mut().filter(|key| key.arrived.is_none())?;
        (0.0..PAIRING).contains(&(arrived - key.down)).then(|| {
            key.arrived = Some(arrived);
            key.code.into()
        })
    }

    /// A paired key that has come up, and when. The time is shifted as its press was, so that the
    /// hold is the kernel's.
    pub fn released(&mut self) -> Option<(KeyId, f64)> {
        let done = |key: &Held| key.arrived.is_some() && key.up.is_some();
        let index = self.held.iter().position(done)?;
        let key = self.held.remove(index);
        Some((key.code.into(), key.arrived? + key.up? - key.down))
    }
}
