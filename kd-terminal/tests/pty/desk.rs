//! A pretend terminal with a shell on it, from which the tests start `examples/probe.rs`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{Termios, tcgetattr};
use nix::unistd::{Pid, tcgetpgrp};
use serde_json::Value;
use tempfile::TempDir;

/// How long anything may take before it counts as a hang. Generous, for busy machines.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Knows escape sequences, but not the kitty protocol.
    Plain,
    Kitty,
    /// Never replies.
    Silent,
}

pub struct Desk {
    kind: Kind,
    master: Option<File>,
    slave: File,
    shell: Child,
    folder: TempDir,
    modes: Termios,
    pub screen: vt100::Parser,
    /// Everything written to the terminal.
    pub output: Vec<u8>,
    /// While this is set, replies wait in it, as on a slow link.
    pub delayed: Option<Vec<u8>>,
    /// How many sets of kitty flags are pushed.
    pub pushed: i32,
    pub is_in_win32_mode: bool,
}

impl Desk {
    /// Starts dash, which has job control but never repairs a terminal.
    pub fn new(kind: Kind) -> Self {
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_NOCTTY);
        let open = |path: &str| options.open(path).unwrap();
        let master = nix::pty::posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC);
        let master = master.unwrap();
        nix::pty::unlockpt(&master).unwrap();
        let name = nix::pty::ptsname_r(&master).unwrap();
        let master = File::from(std::os::fd::OwnedFd::from(master));
        fcntl(&master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).unwrap();

        let folder = TempDir::new().unwrap();
        let probe = env::current_exe()
            .unwrap()
            .with_file_name("../examples/probe");
        assert!(probe.exists(), "run `cargo build --examples` first");
        std::os::unix::fs::symlink(probe, folder.path().join("p")).unwrap();
        // A job started in the background may have inherited these as ignored.
        let shell = (Command::new("env").args(["--default-signal", "setsid", "--ctty"]))
            .args(["dash", "-i"])
            .envs([("PS1", "$?$ "), ("TERM", "xterm")])
            .current_dir(&folder)
            .stdin(open(&name))
            .stdout(open(&name))
            .stderr(open(&name))
            .spawn()
            .unwrap();
        let mut desk = Self {
            kind,
            modes: tcgetattr(&master).unwrap(),
            master: Some(master),
            slave: open(&name),
            shell,
            folder,
            screen: Self::blank_screen(),
            output: Vec::new(),
            delayed: None,
            pushed: 0,
            is_in_win32_mode: false,
        };
        desk.resize(80);
        desk.expect("0$ ");
        desk.send("ulimit -c 0; unset RUST_BACKTRACE; PS1='$?> '\n");
        desk.expect("0> ");
        desk
    }

    pub fn blank_screen() -> vt100::Parser {
        vt100::Parser::new(cells(24), cells(80), 0)
    }

    /// Runs the probe, and waits for its first prompt to end in `shown`.
    pub fn start(&mut self, steps: &str, shown: &str) {
        fs::write(
            self.folder.path().join("steps"),
            format!("exec ./p {steps} >out"),
        )
        .unwrap();
        self.send("sh steps\n");
        self.expect(shown);
    }

    pub fn asking(kind: Kind, steps: &str) -> Self {
        let mut desk = Self::new(kind);
        desk.start(steps, "Password: ");
        desk
    }

    /// Sends `bytes` at once.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let mut left = bytes.as_ref();
        self.until("the terminal to take input", |desk| {
            left = &left[desk.master.as_ref().unwrap().write(left).unwrap_or(0)..];
            left.is_empty()
        });
    }

    /// Sends each of `keys` once the one before has been read.
    pub fn press(&mut self, keys: &[&str]) {
        for key in keys {
            self.send(key);
            self.until("a key to be read", |desk| !is_readable(&desk.slave, 0));
            thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn resize(&mut self, columns: u16) {
        let mut stty = Command::new("stty");
        stty.args(["rows", "24", "cols", &columns.to_string()]);
        assert!(
            stty.stdin(self.slave.try_clone().unwrap())
                .status()
                .unwrap()
                .success()
        );
        self.screen.screen_mut().set_size(cells(24), cells(columns));
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.foreground(), signal).unwrap();
    }

    pub fn foreground(&self) -> Pid {
        tcgetpgrp(self.master.as_ref().unwrap()).unwrap()
    }

    pub fn hang_up(&mut self) {
        self.master = None;
    }

    /// Waits until the text before the cursor ends in `text`.
    #[track_caller]
    pub fn expect(&mut self, text: &str) {
        self.until(text, |desk| desk.before_cursor().ends_with(text));
    }

    fn before_cursor(&self) -> String {
        let screen = self.screen.screen();
        let (row, column) = screen.cursor_position();
        let line = screen.contents_between(row, 0, row, column);
        let width = unicode_width::UnicodeWidthStr::width(&line[..]);
        let padding = " ".repeat(usize::from(column).saturating_sub(width));
        screen.contents_between(0, 0, row, 0) + &line + &padding
    }

    pub fn shows(&self, text: &str) -> bool {
        self.screen.screen().contents().contains(text)
    }

    /// Waits for the shell, checks that the terminal is as it was with nothing typed left over, and
    /// gives the probe's answers.
    #[track_caller]
    pub fn back_at_shell(&mut self, status: i32) -> Vec<Value> {
        self.expect(&format!("{status}> "));
        assert_eq!(tcgetattr(&self.slave).unwrap(), self.modes);
        assert_eq!((self.pushed, self.is_in_win32_mode), (0, false));
        self.send("echo cl''ean\n");
        self.expect("\nclean\n0> ");
        assert!(!self.shows("not found"), "input reached the shell");
        self.answers()
    }

    pub fn answers(&self) -> Vec<Value> {
        let out = fs::read_to_string(self.folder.path().join("out")).unwrap_or_default();
        out.lines().flat_map(serde_json::from_str).collect()
    }

    /// Acts as the terminal until `done`.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut done: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !done(self) {
            let screen = self.screen.screen().contents();
            assert!(start.elapsed() < PATIENCE, "no {what:?} on:\n{screen}");
            self.pump();
        }
    }

    fn pump(&mut self) {
        let Some(mut master) = self.master.as_ref() else {
            return thread::sleep(Duration::from_millis(5));
        };
        is_readable(master, 2);
        let mut bytes = [0; 4096];
        let count = master.read(&mut bytes).unwrap_or(0);
        self.screen.process(&bytes[..count]);
        let mut replies = Vec::new();
        for &byte in &bytes[..count] {
            self.output.push(byte);
            let wrote = |text: &str| self.output.ends_with(text.as_bytes());
            self.is_in_win32_mode |= wrote("\x1b[?9001h");
            self.is_in_win32_mode &= !wrote("\x1b[?9001l");
            if self.kind == Kind::Kitty {
                self.pushed += i32::from(wrote("\x1b[>31u")) - i32::from(wrote("\x1b[<u"));
                if wrote("\x1b[?u") {
                    replies.extend(b"\x1b[?31u");
                }
            }
            if self.kind != Kind::Silent && wrote("\x1b[c") {
                replies.extend(b"\x1b[?62c");
            }
        }
        match &mut self.delayed {
            Some(delayed) => delayed.extend(replies),
            None => master.write_all(&replies).unwrap(),
        }
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.hang_up();
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}

fn is_readable(file: &File, milliseconds: u8) -> bool {
    poll(
        &mut [PollFd::new(file.as_fd(), PollFlags::POLLIN)],
        milliseconds,
    ) == Ok(1)
}

fn cells(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}
