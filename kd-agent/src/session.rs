//! One client, as the screen of the command that it has asked for.

use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use kd_core::console::{Answer, Console, Question, Unanswered};
use kd_core::login::Level;
use kd_core::secret::Secret;
use kd_sitting::own::Gate;
use kd_sitting::pam::Further;
use kd_sitting::{Offer, Screen, Shown};

use crate::limits::Seat;
use crate::turns::{Turn, Turns};
use crate::wire::{self, MAX_REPLY, Order, Reply};
use crate::{password, server};

/// How long a message to or from a program may take.
pub(crate) const MESSAGE_WAIT: Duration = Duration::from_secs(5);
/// How long a prompt waits for a person: a little longer than `kd-enroll` does.
pub(crate) const ANSWER_WAIT: Duration = Duration::from_secs(11 * 60);
/// How long a command can take, and so how long what a user has shown stays good.
const LIFETIME: Duration = Duration::from_secs(3600);
/// Twice the answers of the longest enrollment.
const MAX_ANSWERS: usize = 640;
/// How long after the last answer a refusal comes.
const REFUSAL_DELAY: Duration = Duration::from_secs(2);

/// It has a turn only while it works, and never while it waits for the client.
pub(crate) struct Session<'a> {
    stream: &'a UnixStream,
    seat: &'a Seat<'a>,
    user: &'a str,
    turns: &'a Turns,
    turn: RefCell<Option<Turn<'a>>>,
    ends_at: Instant,
    answers: Cell<usize>,
    answered_at: Cell<Instant>,
}

impl<'a> Session<'a> {
    pub fn new(
        stream: &'a UnixStream,
        seat: &'a Seat<'a>,
        user: &'a str,
        turns: &'a Turns,
    ) -> Self {
        Self {
            stream,
            seat,
            user,
            turns,
            turn: Some(turns.take(seat.uid)).into(),
            ends_at: Instant::now() + LIFETIME,
            answers: Cell::new(0),
            answered_at: Instant::now().into(),
        }
    }

    /// Lets others work during `wait`.
    fn aside<T>(&self, wait: impl FnOnce() -> T) -> T {
        let had_turn = self.turn.take().is_some();
        let result = wait();
        self.turn
            .replace(had_turn.then(|| self.turns.take(self.seat.uid)));
        result
    }

    fn send(&self, order: &Order) -> io::Result<()> {
        self.aside(|| wire::write(self.stream, order, MESSAGE_WAIT))
    }

    fn exchange(&self, order: &Order) -> io::Result<Reply> {
        if self.answers.replace(self.answers.get() + 1) >= MAX_ANSWERS {
            return Err(io::Error::other("there have been too many answers"));
        }
        let left = self.ends_at.saturating_duration_since(Instant::now());
        let reply = self.aside(|| {
            wire::write(self.stream, order, MESSAGE_WAIT)?;
            wire::read(self.stream, MAX_REPLY, left.min(ANSWER_WAIT))
        });
        self.answered_at.set(Instant::now());
        reply
    }
}

impl Console for &Session<'_> {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        let reply = self.exchange(&Order::Ask(notice.map(String::from), question.into()));
        let reply = reply.map_err(|error| match error.kind() {
            ErrorKind::TimedOut => Unanswered::TimedOut,
            ErrorKind::InvalidData | ErrorKind::Other => Unanswered::Failed(error.to_string()),
            _ => Unanswered::Interrupted,
        })?;
        (reply.answer_to(question)).ok_or(Unanswered::Failed("the answer is malformed".into()))
    }

    fn tell(&mut self, message: &str) {
        let _ = self.send(&Order::Tell(message.into()));
    }
}

impl Screen for &Session<'_> {
    fn show(&mut self, shown: Shown) -> Result<()> {
        Ok(self.send(&Order::Show(shown))?)
    }

    fn agrees(&mut self, offer: Offer) -> Result<bool> {
        match self.exchange(&Order::Offer(offer))? {
            Reply::Agrees(yes) => Ok(yes),
            Reply::Line(..) => bail!("the answer is malformed"),
        }
    }
}

impl Gate for Session<'_> {
    fn charge(&self) -> Result<(), Duration> {
        self.seat.charge(Instant::now())
    }

    fn refund(&self) {
        self.seat.refund();
    }

    fn accepts(&self, password: &Secret, further: Further<'_>) -> Result<bool> {
        self.aside(|| password::accepts(self.user, password, further))
    }

    fn stall(&self) {
        self.aside(|| sleep(REFUSAL_DELAY.saturating_sub(self.answered_at.get().elapsed())));
    }

    fn log(&self, level: Level, message: &str) {
        server::log(level, message);
    }
}
