//! The conversation of a program that reads its answers from standard input, such as `sudo -S`.
//!
//! A script may send the password and keep its end open. The program would wait for the code word
//! for ever, so every wait after the password is ours, and has an end.

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use kd_core::console::{Answer, Channel, Console, Question, Times, Unanswered};
use kd_core::record::looks_like_code;
use kd_terminal::{Options, Terminal};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::conversation::Conversation;

/// How long the code word may take. A person behind `ssh HOST sudo -S` has time to type it.
const SCRIPT_WAIT: Duration = Duration::from_secs(10);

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

    /// Shows the label where the program would, and has it read only once there is input.
    fn ask_pipe(&mut self, question: Question<'_>, wait: Duration) -> Result<Answer, Unanswered> {
        let _ = io::stderr().write_all(question.label().as_bytes());
        let (input, wait) = (io::stdin(), wait.try_into().unwrap_or(PollTimeout::MAX));
        match poll(&mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)], wait) {
            Ok(0) => Err(Unanswered::TimedOut),
            Ok(_) => self.conversation.exchange("", question),
            Err(_) => Err(Unanswered::Interrupted),
        }
    }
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
            return terminal.ask(notice, question).map(|answer| Answer {
                times: Times::None,
                channel: Channel::Untimed,
                ..answer
            });
        }
        notice.inspect(|notice| self.tell(notice));
        self.ask_pipe(question, options.timeout)
    }

    fn tell(&mut self, message: &str) {
        self.conversation.tell(message);
    }
}
