//! What the agent and its clients say to each other: a length, and then a value in postcard.
//!
//! A client sends one [`Opening`], and after that only a [`Reply`] to each [`Order`] that asks.

use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use kd_core::console::{Answer, Channel, Question, Times};
use kd_core::sample::{Correction, Key};
use kd_core::secret::Secret;
use kd_sitting::own::Request;
use kd_sitting::{Offer, Shown};
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, send};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

/// Changes with the types below.
pub const VERSION: u8 = 1;

/// The longest message to the agent: the longest line, with two times for each key.
pub const MAX_REPLY: usize = 8 << 10;
/// The longest message from it.
pub const MAX_ORDER: usize = 64 << 10;

/// A longer pause says nothing more.
const LONGEST_TIME: f32 = 60.0;

/// A client's first message: [`VERSION`], and what it wants.
pub type Opening = (u8, Request);

/// A message from the agent.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// The end: yes, no or an error. It stays first, so that any version can read it.
    Done(Result<bool, String>),
    /// A notice and a prompt.
    Ask(Option<String>, Prompt),
    /// A message between prompts.
    Tell(String),
    /// Anything else to show.
    Show(Shown),
    /// A yes-or-no question.
    Offer(Offer),
}

/// A [`Question`] that owns its text.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are the questions of those names")]
pub enum Prompt {
    Password,
    CodeWord,
    Fix(Zeroizing<String>),
    Authenticator,
    RecoveryCode,
}

impl From<Question<'_>> for Prompt {
    fn from(question: Question<'_>) -> Self {
        match question {
            Question::Password => Self::Password,
            Question::CodeWord => Self::CodeWord,
            Question::Fix(text) => Self::Fix(String::from(text).into()),
            Question::Authenticator => Self::Authenticator,
            Question::RecoveryCode => Self::RecoveryCode,
        }
    }
}

impl Prompt {
    /// What to ask.
    pub fn question(&self) -> Question<'_> {
        match self {
            Self::Password => Question::Password,
            Self::CodeWord => Question::CodeWord,
            Self::Fix(text) => Question::Fix(text),
            Self::Authenticator => Question::Authenticator,
            Self::RecoveryCode => Question::RecoveryCode,
        }
    }
}

/// A message from a client. One that has no answer hangs up.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// To [`Order::Ask`].
    Line(Zeroizing<Vec<u8>>, Times, Channel),
    /// To [`Order::Offer`].
    Agrees(bool),
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self::Line(answer.text.to_vec().into(), answer.times, answer.channel)
    }
}

impl Reply {
    /// The answer to `question`, if a console could have given it. Its times then fit its text, and
    /// are finite and not negative.
    pub fn answer_to(self, question: Question<'_>) -> Option<Answer> {
        let Self::Line(text, mut times, channel) = self else {
            return None;
        };
        let is_time = |time: &mut f32| {
            let is_time = *time >= 0.0;
            *time = time.min(LONGEST_TIME);
            is_time
        };
        let is_sound = match (&mut times, matches!(question, Question::Fix(_))) {
            (Times::None, _) => true,
            (Times::Text(rhythm), false) => {
                let keys = Zeroizing::new(Key::of(&text)).len();
                rhythm.intervals.len() + 1 == keys
                    && [0, keys].contains(&rhythm.holds.len())
                    && rhythm.intervals.iter_mut().flatten().all(is_time)
                    && rhythm.holds.iter_mut().flatten().all(is_time)
            }
            (Times::Correction(Correction { strokes }), true) => {
                strokes.len() <= Correction::MAX_STROKES
                    && (strokes.iter_mut())
                        .all(|it| is_time(&mut it.interval) && it.hold.iter_mut().all(is_time))
            }
            _ => false,
        };
        is_sound.then_some(Answer {
            text: Secret::new(&text).ok()?,
            times,
            channel,
        })
    }
}

/// Sends `message`, unless the other end leaves it unread for as long as `patience`.
pub fn write(stream: &UnixStream, message: &impl Serialize, patience: Duration) -> io::Result<()> {
    // Sized once, so that no outgrown copy is left unwiped.
    let mut frame = Zeroizing::new(vec![0; 4 + MAX_ORDER]);
    let body = postcard::to_slice(message, &mut frame[4..]).map_err(io::Error::other)?;
    let length = body.len();
    frame[..4].copy_from_slice(&(length as u32).to_le_bytes());
    let (mut rest, deadline) = (&frame[..4 + length], Instant::now() + patience);
    while !rest.is_empty() {
        stream.set_write_timeout(Some(left_until(deadline)?))?;
        match send(stream.as_raw_fd(), rest, MsgFlags::MSG_NOSIGNAL) {
            Err(Errno::EINTR) => {}
            sent => rest = &rest[sent?..],
        }
    }
    Ok(())
}

/// The next message, which must be whole within `patience` and no longer than `limit`.
pub fn read<T: DeserializeOwned>(
    stream: &UnixStream,
    limit: usize,
    patience: Duration,
) -> io::Result<T> {
    let deadline = Instant::now() + patience;
    decode(&mut Hurried { stream, deadline }, limit)
}

/// The next message of `bytes`, which can be anything.
pub fn decode<T: DeserializeOwned>(bytes: &mut impl Read, limit: usize) -> io::Result<T> {
    let invalid = |why| io::Error::new(ErrorKind::InvalidData, why);
    let mut length = [0; 4];
    bytes.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > limit {
        return Err(invalid("the message is too long"));
    }
    let mut body = Zeroizing::new(vec![0; length]);
    bytes.read_exact(&mut body)?;
    match postcard::take_from_bytes(&body) {
        Ok((message, [])) => Ok(message),
        _ => Err(invalid("the message is malformed")),
    }
}

/// A stream with a deadline, which a byte now and then does not put off.
struct Hurried<'a> {
    stream: &'a UnixStream,
    deadline: Instant,
}

impl Read for Hurried<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.stream).set_read_timeout(Some(left_until(self.deadline)?))?;
        self.stream
            .read(buffer)
            .map_err(|error| match error.kind() {
                ErrorKind::WouldBlock => ErrorKind::TimedOut.into(),
                _ => error,
            })
    }
}

fn left_until(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.checked_duration_since(Instant::now());
    (left.filter(|left| !left.is_zero())).ok_or(ErrorKind::TimedOut.into())
}
