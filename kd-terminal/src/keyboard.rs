//! Timed key events from a raw terminal, with releases wherever they can be had.
//!
//! Nothing waits for the terminal to say whether it reports releases. The question goes out
//! before the prompt, and the reply is picked from among the keys whenever it comes.

use std::os::fd::AsFd;
use std::{env, io};

use kd_core::console::Channel;
use nix::sys::signal::Signal;
use zeroize::Zeroizing;

use crate::evdev::{self, Evdev};
use crate::keys::{Event, Input, Parser};
use crate::tty::{self, RawMode, Tty, now};
use crate::view::Screen;

/// Pushes all five kitty flags, asks which took effect, and turns on `win32-input-mode`.
///
/// Older versions of st, ConEmu and SwiftTerm take a sequence that ends in `u` for "restore the
/// cursor". So `ESC 7` first saves it where it is.
const GREETING: &[u8] = b"\x1b7\x1b[>31u\x1b[?u\x1b[?9001h\x1b8";
const POP_FLAGS: &[u8] = b"\x1b7\x1b[<u\x1b8";
const END_WIN32: &[u8] = b"\x1b[?9001l";
/// Nearly every terminal answers this.
const ASK_ATTRIBUTES: &[u8] = b"\x1b[c";
const REPORTS_RELEASES: u32 = 2;

/// Seconds after which a terminal that has never replied is taken not to.
const FIRST_REPLY_WAIT: f64 = 1.0;
/// Seconds to wait for a terminal that is known to reply.
const REPLY_WAIT: f64 = 3.0;

/// A flood is over after this many seconds of silence, and is given up on after `FLOOD_WAIT`.
const QUIET: f64 = 0.25;
const FLOOD_WAIT: f64 = 3.0;

/// An event and when it arrived, unless it was already waiting when the prompt appeared.
pub type Timed = (Event, Option<f64>);

/// Holds the terminal raw, and hands it back on drop.
pub struct Keyboard {
    raw: RawMode,
    evdev: Option<Evdev>,
    parser: Parser,
    /// Parsed and not yet taken, the next one last.
    events: Zeroizing<Vec<Event>>,
    /// Unread bytes that came together, and when.
    batch: (usize, Option<f64>),
    /// When the greeting went out, until its last reply has come.
    greeted: Option<f64>,
    /// Whether the greeting went out at all.
    has_greeted: bool,
    ansi: bool,
    kitty_flags: Option<u32>,
    /// Bytes read since the prompt appeared.
    pub bytes_read: usize,
    /// Whether unread input is left for the next reader. It may be half a password otherwise.
    pub keep_input: bool,
}

impl Keyboard {
    pub fn open(tty: Tty, local: bool) -> nix::Result<Self> {
        let raw = RawMode::enter(tty)?;
        let console = evdev::console_number(&raw.tty).is_some();
        let is_dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
        let has_greeted = !console && !is_dumb;
        if has_greeted {
            let greeting = [GREETING, ASK_ATTRIBUTES].concat();
            match raw.tty.size() {
                Some(_) => raw.tty.write(&greeting),
                None => raw.tty.write(&covered(&greeting)),
            }
        }
        Ok(Self {
            evdev: local.then(|| Evdev::open(&raw.tty)).flatten(),
            raw,
            parser: Parser::default(),
            events: Zeroizing::new(Vec::with_capacity(Parser::MAX_EVENTS)),
            batch: (0, None),
            greeted: has_greeted.then(now),
            has_greeted,
            ansi: console,
            kitty_flags: None,
            bytes_read: 0,
            keep_input: true,
        })
    }

    pub fn channel(&self) -> Channel {
        match self.evdev {
            Some(_) => Channel::Console,
            None if self.kitty_releases() => Channel::Kitty,
            None if self.parser.has_seen_win32() => Channel::Win32,
            None => Channel::Terminal,
        }
    }

    fn kitty_releases(&self) -> bool {
        (self.kitty_flags).is_some_and(|flags| flags & REPORTS_RELEASES != 0)
    }

    pub fn screen(&self) -> Screen {
        let (columns, rows) = self.raw.tty.size().unwrap_or((80, 24));
        Screen {
            columns,
            rows,
            ansi: self.ansi,
        }
    }

    pub fn signal_for(&self, input: Input) -> Option<Signal> {
        match input {
            Input::Byte(byte) => self.raw.signal_for(byte),
            _ => None,
        }
    }

    pub fn leave_gap(&mut self) {
        self.raw.leave_gap();
    }

    /// Call just before a prompt. Whatever was typed ahead of it has no time.
    pub fn begin(&mut self) {
        self.batch = (self.raw.tty.waiting(), None);
        self.bytes_read = 0;
        self.keep_input = false;
    }

    /// Whether everything that has arrived has been taken.
    pub fn is_idle(&self) -> bool {
        self.batch.0 == 0 && self.events.is_empty()
    }

    /// Returns an event to be the next one taken.
    pub fn put_back(&mut self, event: Event) {
        self.events.push(event);
    }

    /// The next press or release. `None` after at most `seconds` without one, and often sooner.
    pub fn next(&mut self, seconds: f64) -> io::Result<Option<Timed>> {
        if let Some((id, at)) = self.evdev.as_mut().and_then(Evdev::released) {
            return Ok(Some((Event::Release(id), Some(at))));
        }
        if self.is_idle() {
            self.wait(seconds);
        }
        while self.events.is_empty() && self.batch.0 > 0 {
            self.read_byte()?;
        }
        let at = self.batch.1;
        match self.events.pop() {
            Some(Event::KittyFlags(flags)) => self.kitty_flags = Some(flags),
            Some(Event::Attributes) => (self.greeted, self.ansi) = (None, true),
            Some(Event::Press(input, id)) => {
                let paired = self.evdev.as_mut().zip(at).and_then(|(e, at)| e.pair(at));
                let id = paired.or(id.filter(|_| self.channel() != Channel::Terminal));
                return Ok(Some((Event::Press(input, id), at)));
            }
            Some(release) => return Ok(Some((release, at))),
            None => {}
        }
        Ok(None)
    }

    fn wait(&mut self, seconds: f64) {
        let mut inputs = vec![self.raw.tty.as_fd()];
        inputs.extend(self.evdev.iter().flat_map(Evdev::devices));
        tty::wait(&inputs, seconds);
        // With nothing waiting, trying one byte tells silence from a hang-up.
        self.batch = (self.raw.tty.waiting().max(1), Some(now()));
        if let Some(evdev) = &mut self.evdev {
            evdev.update(&self.raw.tty);
        }
    }

    /// One byte at a time, so that what follows the last Enter stays for the next reader.
    fn read_byte(&mut self) -> io::Result<()> {
        let mut byte = Zeroizing::new([0]);
        if self.raw.tty.read(&mut *byte)? == 0 {
            self.batch.0 = 0;
            return Ok(());
        }
        self.batch.0 -= 1;
        self.bytes_read += 1;
        let at = self.batch.1.unwrap_or_else(now);
        (self.parser).feed(byte[0], at, &mut |event| self.events.insert(0, event));
        Ok(())
    }

    /// Throws input away until it stops, so that the rest of a huge paste is not run by the shell.
    pub fn swallow_flood(&mut self) {
        let mut buffer = Zeroizing::new([0; 4096]);
        let deadline = now() + FLOOD_WAIT;
        let mut last = now();
        while now() < deadline.min(last + QUIET) {
            tty::wait(&[self.raw.tty.as_fd()], QUIET);
            match self.raw.tty.read(&mut *buffer) {
                Ok(0) => {}
                Ok(_) => last = now(),
                Err(_) => return,
            }
        }
    }

    /// Throws keys away until the reply that is due has come, so that the shell gets neither.
    fn await_reply(&mut self, seconds: f64) {
        while let Some(left) = self.greeted.map(|asked| asked + seconds - now()) {
            if left <= 0.0 || !self.raw.tty.is_foreground() || self.next(left).is_err() {
                return;
            }
        }
    }
}

/// `sequences`, and spaces over them in case the terminal is so plain that it prints them.
fn covered(sequences: &[u8]) -> Vec<u8> {
    [sequences, b"\r", &vec![b' '; sequences.len()], b"\r"].concat()
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.await_reply(FIRST_REPLY_WAIT);
        let farewell = [POP_FLAGS, END_WIN32].concat();
        if self.kitty_flags.is_some() || self.parser.has_seen_win32() {
            self.raw.tty.write(&farewell);
            if self.raw.tty.is_foreground() {
                // Releases may be on their way until the terminal has seen that.
                self.raw.tty.write(ASK_ATTRIBUTES);
                self.greeted = Some(now());
                self.await_reply(REPLY_WAIT);
            }
        } else if self.greeted.is_some() {
            // It may only be slow.
            self.raw.tty.write(&covered(&farewell));
        } else if self.has_greeted {
            self.raw.tty.write(END_WIN32);
        }
        if (!self.keep_input || std::thread::panicking()) && self.raw.tty.is_foreground() {
            self.raw.tty.discard_input();
        }
    }
}
