//! The conversation of a program that reads its answers from standard input, such as `sudo -S`.
//!
//! A script may send the password and keep its end open. The program would wait for the code word
//! for ever, so every wait after the password is ours, and has an end.

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use kd_core::console::{Answer, Console, Question, Unanswered};
use kd_core::record::looks_like_code;
use kd_terminal::{Options, Terminal};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use zeroize::Zeroizing;

use crate::conversation::{Conversation, untimed};

/// How long the code word may take. A person behind `ssh HOST sudo -S` has time to type it.
const SCRIPT_WAIT: Duration = Duration::from_secs(10);

/// As much as sudo reads for one answer.
const MAX_LINE: usize = 1023;

pub struct StandardInput<'a, 'h> {
    conversation: Conversation<'a, 'h>,
    options: Options,
    /// Whether the first line was a code. Then what follows may need thought.
    has_code: bool,
}

impl<'a, 'h> StandardInput<'a, 'h> {
    pub fn new(conversation: Conversation<'a, 'h>, options: Options) -> Self {
        Self {
            conversation,
            options,
            has_code: false,
        }
    }
}

/// Shows the label where the program would, and reads a line. The program's own read would not end
/// while half a line stands in an open pipe.
fn ask_pipe(question: Question<'_>, wait: Duration) -> Result<Answer, Unanswered> {
    let _ = io::stderr().write_all(question.label().as_bytes());
    let line = read_line(Instant::now() + wait);
    let _ = io::stderr().write_all(b"\n");
    untimed(&line?)
}

/// One byte at a time, since what follows the line is for the program's command.
fn read_line(deadline: Instant) -> Result<Zeroizing<Vec<u8>>, Unanswered> {
    let (input, mut byte) = (io::stdin(), Zeroizing::new([0]));
    let mut line = Zeroizing::new(Vec::with_capacity(MAX_LINE));
    while line.len() < MAX_LINE {
        let left = deadline.saturating_duration_since(Instant::now());
        let left = left.try_into().unwrap_or(PollTimeout::MAX);
        let count = match poll(&mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)], left) {
            Ok(0) => return Err(Unanswered::TimedOut),
            ready => ready.and_then(|_| nix::unistd::read(&input, &mut *byte)),
        };
        match (count, byte[0]) {
            (Ok(1), b'\n') => return Ok(line),
            (Ok(1), b'\r') => {}
            (Ok(1), byte) => line.push(byte),
            (Ok(_), _) if !line.is_empty() => return Ok(line),
            _ => return Err(Unanswered::Interrupted),
        }
    }
    Err(Unanswered::TooLong)
}

impl Console for StandardInput<'_, '_> {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        if question == Question::Password {
            let answer = self.conversation.ask(notice, question)?;
            self.has_code = looks_like_code(&answer.text);
            return Ok(answer);
        }
        let mut options = self.options;
        if question == Question::CodeWord && !self.has_code {
            options.timeout = options.timeout.min(SCRIPT_WAIT);
        }
        // Waiting on a terminal in its usual mode would echo the answer.
        if let Some(Ok(mut terminal)) = io::stdin().is_terminal().then(|| Terminal::open(options)) {
            return untimed(&terminal.ask(notice, question)?.text);
        }
        notice.inspect(|notice| self.tell(notice));
        ask_pipe(question, options.timeout)
    }

    fn tell(&mut self, message: &str) {
        self.conversation.tell(message);
    }
}
