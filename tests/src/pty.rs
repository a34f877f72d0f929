//! A terminal for a test to sit at.

use std::fs::{File, OpenOptions};
use std::io::{self, PipeWriter, Read, Write};
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use kd_core::dialogue::ONCE_MORE;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{Termios, tcgetattr};

use crate::attempt::PASSWORD;
use crate::ioctl::{number, set_size, unlock};
use crate::sandbox::{Outcome, shell_as};
use crate::{Attempt, PATIENCE, Sandbox, wait_for};

/// The question that every terminal answers (primary device attributes), and a VT220's answer.
const IDENTIFY: (&[u8], &[u8]) = (b"\x1b[c", b"\x1b[?62c");

/// The end of [`Pty::shell`]'s prompt, which is `[STATUS]$ `.
pub const SHELL_PROMPT: &str = "]$ ";

/// The program on it gets a hang-up on drop.
pub struct Pty {
    master: File,
    slave: PathBuf,
    child: Option<Child>,
    screen: Arc<(Mutex<Screen>, Condvar)>,
    /// How much of the output earlier expectations have used up.
    seen: usize,
    watcher: Option<(PipeWriter, JoinHandle<()>)>,
    /// What to type if the login that was just answered asks for more.
    pub(crate) further_rounds: Vec<Attempt>,
}

#[derive(Default)]
struct Screen {
    output: Vec<u8>,
    closed: bool,
    answers: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Pty {
    /// Runs a shell script as `user` on a new 80 by 24 terminal that reports presses only.
    pub fn spawn(sandbox: &Sandbox, user: &str, script: &str) -> Self {
        let master = open(&sandbox.path("/dev/pts/ptmx"));
        let mut index = 0;
        // SAFETY: each request gets a pty master and a pointer to the integer it expects.
        unsafe {
            unlock(master.as_raw_fd(), &0).unwrap();
            number(master.as_raw_fd(), &raw mut index).unwrap();
        }
        let screen = Arc::<(Mutex<Screen>, Condvar)>::default();
        let mut pty = Self {
            master,
            slave: sandbox.path(&format!("/dev/pts/{index}")),
            child: None,
            screen: Arc::clone(&screen),
            seen: 0,
            watcher: None,
            further_rounds: Vec::new(),
        };
        pty.resize(80, 24);
        pty.answer(IDENTIFY.0, IDENTIFY.1);

        const START: &str = r#"chown "$0" "$(tty)"; exec "$@""#;
        let mut command = sandbox.command("setsid");
        command.args(["--ctty", "--wait", "sh", "-c", START, user]);
        command.args(shell_as(user, script)).env("TERM", "xterm");
        command.stdin(pty.slave()).stdout(pty.slave());
        pty.child = Some(command.stderr(pty.slave()).spawn().unwrap());

        let (stop, stopper) = io::pipe().unwrap();
        let master = pty.master.try_clone().unwrap();
        let watcher = thread::spawn(move || watch(master, &stop, &screen));
        pty.watcher = Some((stopper, watcher));
        pty
    }

    /// A shell with job control, at its prompt. It is dash, which never repairs a terminal that a
    /// program leaves in disorder.
    pub fn shell(sandbox: &Sandbox, user: &str) -> Self {
        let mut pty = Self::spawn(sandbox, user, "PS1='[$?]$ ' exec dash -i");
        pty.prompt();
        pty
    }

    /// From now on, sends `answer` whenever the program prints `question`. An empty one is silence.
    pub fn answer(&self, question: &[u8], answer: &[u8]) {
        let answers = &mut self.screen.0.lock().unwrap().answers;
        answers.retain(|(known, _)| known != question);
        answers.push((question.into(), answer.into()));
    }

    /// Sends `bytes` at once, as a paste would.
    pub fn send(&self, bytes: impl AsRef<[u8]>) {
        (&self.master).write_all(bytes.as_ref()).unwrap();
    }

    /// Sends `line` and Enter at once.
    pub fn send_line(&self, line: impl AsRef<[u8]>) {
        self.send([line.as_ref(), b"\r"].concat());
    }

    /// Waits for `text`, and gives what came between the last expected text and it.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        self.expect_any(&[text]).1
    }

    /// Waits for the first of `texts` to appear, and gives its index and what came before it.
    #[track_caller]
    pub fn expect_any(&mut self, texts: &[&str]) -> (usize, String) {
        let (index, at) = self.locate(texts);
        let output = self.output();
        let before = String::from_utf8_lossy(&output[self.seen..at.start]).into_owned();
        self.seen = at.end;
        (index, before)
    }

    /// Waits for the first of `texts` to appear and gives its index, but leaves it to be expected.
    #[track_caller]
    pub fn peek(&mut self, texts: &[&str]) -> usize {
        self.locate(texts).0
    }

    #[track_caller]
    fn locate(&mut self, texts: &[&str]) -> (usize, Range<usize>) {
        self.type_further_rounds(texts);
        let found = self.first_of(texts);
        found.unwrap_or_else(|| panic!("the terminal never showed any of {texts:?}"))
    }

    /// Types further rounds for as long as one is asked for before any of `texts` appears.
    #[track_caller]
    fn type_further_rounds(&mut self, texts: &[&str]) {
        let awaited = [texts, &[ONCE_MORE]].concat();
        for round in std::mem::take(&mut self.further_rounds) {
            match self.first_of(&awaited) {
                Some((index, _)) if index == texts.len() => self.type_round(&round),
                _ => return,
            }
        }
    }

    /// The index and the place of the first of `texts` to appear.
    fn first_of(&self, texts: &[&str]) -> Option<(usize, Range<usize>)> {
        let mut found = None;
        self.wait_until(PATIENCE, |screen| {
            let unseen = &screen.output[self.seen..];
            let places = texts.iter().enumerate();
            let places = places.filter_map(|(i, text)| Some((place(unseen, text)?, i)));
            found = places.min_by_key(|(at, _)| at.start);
            found.is_some()
        });
        found.map(|(at, index)| (index, self.seen + at.start..self.seen + at.end))
    }

    fn wait_until(&self, limit: Duration, mut ready: impl FnMut(&Screen) -> bool) {
        let (screen, changed) = &*self.screen;
        let waiting = |screen: &mut Screen| !ready(screen) && !screen.closed;
        drop(changed.wait_timeout_while(screen.lock().unwrap(), limit, waiting));
    }

    /// Waits for the shell's prompt, and gives the last command's exit code and output.
    #[track_caller]
    pub fn prompt(&mut self) -> Outcome {
        let before = self.expect(SHELL_PROMPT);
        let (text, code) = before.rsplit_once('[').unwrap();
        let (text, code) = (text.into(), code.parse().unwrap());
        Outcome { code, text }
    }

    /// Waits for the program to end, and gives its exit code and the output not yet expected.
    #[track_caller]
    pub fn finish(&mut self) -> Outcome {
        self.type_further_rounds(&[]);
        let child = self.child.as_mut().unwrap();
        let status = wait_for("the program to end", || child.try_wait().unwrap());
        // The terminal closes at once unless the program has left a daemon on it.
        self.wait_until(Duration::from_secs(3), |_| false);
        let text = String::from_utf8_lossy(&self.output()[self.seen..]).into_owned();
        let code = status.code().unwrap_or(-1);
        Outcome { code, text }
    }

    /// Everything the program has printed.
    pub fn output(&self) -> Vec<u8> {
        self.screen.0.lock().unwrap().output.clone()
    }

    /// Whether the program has ever printed `text`.
    pub fn has_shown(&self, text: impl AsRef<[u8]>) -> bool {
        find(&self.output(), text.as_ref()).is_some()
    }

    /// The terminal's settings.
    pub fn termios(&self) -> Termios {
        tcgetattr(&self.master).unwrap()
    }

    /// Changes the window's size, which signals the program.
    pub fn resize(&self, columns: u16, rows: u16) {
        let size = libc::winsize {
            ws_row: rows,
            ws_col: columns,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        // SAFETY: the request gets a terminal and a pointer to a `winsize`.
        unsafe { set_size(self.master.as_raw_fd(), &raw const size) }.unwrap();
    }

    /// The terminal's name in the sandbox, such as `pts/0`.
    pub fn name(&self) -> String {
        format!("pts/{}", self.slave.file_name().unwrap().display())
    }

    /// A handle to type on from another thread. The terminal stays up while it is open.
    pub fn keyboard(&self) -> File {
        self.master.try_clone().unwrap()
    }

    /// The program's end of the terminal.
    pub(crate) fn slave(&self) -> File {
        open(&self.slave)
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if thread::panicking() {
            let output = self.output();
            let tail = &output[output.len().saturating_sub(20_000)..];
            println!("---- {} ----", self.name());
            for line in tail.split(|&byte| byte == b'\n') {
                let start = &line[..line.len().min(120)];
                println!("{}", start.trim_ascii_end().escape_ascii());
            }
        }
        if let Some((stopper, watcher)) = self.watcher.take() {
            drop(stopper);
            let _ = watcher.join();
        }
        if let Some(mut child) = self.child.take() {
            thread::spawn(move || child.wait());
        }
    }
}

/// Copies the program's output to `screen` and answers its questions, until `stop` closes.
fn watch(mut master: File, stop: &impl AsFd, screen: &(Mutex<Screen>, Condvar)) {
    let mut buffer = [0; 4096];
    loop {
        let mut sources =
            [stop.as_fd(), master.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        if poll(&mut sources, PollTimeout::NONE).is_err() {
            continue;
        }
        if sources[0].any() == Some(true) {
            return;
        }
        // Reading fails once nobody has the other end open.
        let length = master.read(&mut buffer).unwrap_or(0);
        let mut state = screen.0.lock().unwrap();
        let mut replies = Vec::new();
        for &byte in &buffer[..length] {
            state.output.push(byte);
            for (question, answer) in &state.answers {
                if state.output.ends_with(question) {
                    replies.extend_from_slice(answer);
                }
            }
        }
        state.closed = length == 0;
        drop(state);
        let _ = master.write_all(&replies);
        screen.1.notify_all();
        if length == 0 {
            return;
        }
    }
}

fn open(path: &Path) -> File {
    let mut options = OpenOptions::new();
    options.read(true).write(true).custom_flags(libc::O_NOCTTY);
    options.open(path).unwrap()
}

/// Where `text` first shows. [`PASSWORD`] also stands for sudo's way of asking.
fn place(output: &[u8], text: &str) -> Option<Range<usize>> {
    let literal = find(output, text.as_bytes()).map(|at| at..at + text.len());
    let sudos = (text == PASSWORD).then(|| {
        let at = find(output, b"[sudo] password for ")?;
        Some(at..at + find(&output[at..], b": ")? + 2)
    });
    (literal.into_iter().chain(sudos.flatten())).min_by_key(|at| at.start)
}

/// Where `needle` first occurs in `haystack`.
pub fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    haystack
        .windows(needle.len())
        .position(|part| part == needle)
}
