//! The one interface the dialogue runs over. A terminal, a PAM conversation and a test script each
//! implement it.

use serde::{Deserialize, Serialize};

use crate::sample::{Correction, Rhythm};
use crate::secret::Secret;

/// Something to ask the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question<'a> {
    /// The password, hidden and timed.
    Password,
    /// The code word, hidden and timed.
    CodeWord,
    /// The challenge: this text is shown for editing, and erased after Enter.
    Fix(&'a str),
    /// The step-up, hidden. Its timing is not wanted.
    Authenticator,
    /// What self-service asks instead of someone who has no authenticator.
    RecoveryCode,
}

impl Question<'_> {
    /// The words before the cursor, unless the program has its own.
    pub fn label(self) -> &'static str {
        match self {
            Self::Password => "Password: ",
            Self::CodeWord => "Code word: ",
            Self::Fix(_) => "Fix the swapped letters: ",
            Self::Authenticator => "Authenticator code: ",
            Self::RecoveryCode => "Recovery code: ",
        }
    }
}

/// Where an answer's timing was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Channel {
    /// A terminal that gives presses only.
    Terminal,
    /// A terminal with the kitty keyboard protocol.
    Kitty,
    /// Windows Terminal, or another with its `win32-input-mode`.
    Win32,
    /// The active Linux console, with evdev.
    Console,
    /// `kd-askpass`.
    Askpass,
    /// Whole lines, with no timing.
    Untimed,
}

impl Channel {
    /// Its name in logs and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Terminal => "terminal",
            Self::Kitty => "kitty",
            Self::Win32 => "win32",
            Self::Console => "console",
            Self::Askpass => "askpass",
            Self::Untimed => "untimed",
        }
    }
}

/// The times that came with an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Times {
    /// The channel has none.
    None,
    /// A hidden text, laid out over [`Key::of`](crate::sample::Key::of) the text.
    Text(Rhythm),
    /// The editing of a challenge.
    Correction(Correction),
}

/// One line from the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The line as it stood at Enter.
    pub text: Secret,
    /// How it was typed.
    pub times: Times,
    /// Where it was typed.
    pub channel: Channel,
}

/// Why there is no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unanswered {
    /// Ctrl-C, Ctrl-D on an empty line, a signal or a hang-up.
    #[error("interrupted")]
    Interrupted,
    /// No Enter within the timeout.
    #[error("timed out waiting for an answer")]
    TimedOut,
    /// More input than any answer could be.
    #[error("the answer is too long")]
    TooLong,
    /// The channel is broken. The cause holds no typed text.
    #[error("{0}")]
    Failed(String),
}

/// A way to talk to the user.
pub trait Console {
    /// Shows `notice`, if any, on lines of its own, then asks `question` and waits for Enter.
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered>;

    /// Shows `message` on lines of its own. A failure to do so changes nothing.
    fn tell(&mut self, message: &str);

    /// Says that if the next answer is a typed password, the code word is sure to be asked after it.
    fn foretell_code_word(&mut self) {}
}
