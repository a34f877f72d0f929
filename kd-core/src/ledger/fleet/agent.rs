//! The way from a login to `kd-agent`, which alone talks to the database. A connection carries one
//! call in JSON, and its answer.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::errno::Errno;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::log::{Log, Reply, Request};
use super::member::Home;
use crate::ledger::LedgerError;

/// Far above the log of any account that is pruned now and then.
const MAX_BYTES: u64 = 256 << 20;

/// How often a call is made while the agent takes it and then hangs up.
const HANG_UPS: usize = 5;

/// What the agent is asked.
#[derive(Serialize, Deserialize)]
pub enum Call {
    /// See [`Log::exchange`]. The agent answers with an [`Answer`].
    Exchange(Request),
    /// See [`Log::forward`]. It has no answer.
    Forward,
}

/// What the agent answers.
#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// The database's reply.
    Reply(Reply),
    /// [`LedgerError::Offline`].
    Offline(String),
    /// [`LedgerError::Refused`].
    Refused(String),
}

impl From<Result<Reply, LedgerError>> for Answer {
    fn from(result: Result<Reply, LedgerError>) -> Self {
        match result {
            Ok(reply) => Self::Reply(reply),
            Err(LedgerError::Refused(why)) => Self::Refused(why),
            Err(LedgerError::Offline(why)) => Self::Offline(why),
            Err(error) => Self::Offline(error.to_string()),
        }
    }
}

/// Sends the one message that goes this way.
pub fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(&serde_json::to_vec(message)?)?;
    stream.shutdown(Shutdown::Write)
}

/// Starts the caller's wait for its [`Answer`] again. JSON may begin with any number of spaces.
pub fn reassure(mut stream: &UnixStream) {
    // A caller that has gone is found out by the answer.
    let _ = stream.write_all(b" ");
}

/// Reads the one message that comes this way.
pub fn receive<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    let mut bytes = Vec::new();
    stream.take(MAX_BYTES).read_to_end(&mut bytes)?;
    serde_json::from_slice(&bytes).map_err(|_| ErrorKind::UnexpectedEof.into())
}

/// The agent of one store.
pub struct Agent {
    /// Where its socket is.
    pub home: Home,
    /// As [`Member::patience`](super::Member::patience).
    pub patience: Duration,
}

impl Agent {
    fn call(&self, call: &Call) -> io::Result<UnixStream> {
        if self.home.is_stalled() {
            return Err(io::Error::other("it has stopped answering"));
        }
        let stream = UnixStream::connect(self.home.socket())?;
        // The agent gives up on the database before this.
        let limit = Some(self.patience.mul_f32(0.9));
        stream.set_write_timeout(limit)?;
        stream.set_read_timeout(limit)?;
        send(&stream, call).map(|()| stream)
    }

    /// The agent hangs up on a caller who has been stopped for long, which is no outage.
    fn ask(&self, call: &Call) -> io::Result<Answer> {
        use ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        let ask = || receive(&self.call(call)?);
        let is_hang_up =
            |it: &io::Error| matches!(it.kind(), BrokenPipe | ConnectionReset | UnexpectedEof);
        let mut tries = std::iter::repeat_with(ask).take(HANG_UPS);
        let answer = tries.find(|answer| !answer.as_ref().is_err_and(is_hang_up));
        answer.unwrap_or_else(|| Err(io::Error::other("it keeps hanging up")))
    }
}

impl Log for Agent {
    fn exchange(&self, request: Request) -> Result<Reply, LedgerError> {
        match self.ask(&Call::Exchange(request)) {
            Ok(Answer::Reply(reply)) => Ok(reply),
            Ok(Answer::Offline(why)) => Err(LedgerError::Offline(why)),
            Ok(Answer::Refused(why)) => Err(LedgerError::Refused(why)),
            // The caller of a setuid program can bring these about, and must not choose to go offline.
            Err(cause)
                if cause.kind() == ErrorKind::OutOfMemory
                    || cause.raw_os_error() == Some(Errno::EMFILE as i32) =>
            {
                Err(LedgerError::Fleet(format!("cannot ask kd-agent: {cause}")))
            }
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {
                self.home.set_stalled(true);
                Err(LedgerError::Offline("kd-agent does not answer".into()))
            }
            Err(cause) => Err(LedgerError::Offline(format!(
                "no answer from kd-agent, so see that it is running: {cause}"
            ))),
        }
    }

    fn forward(&self) {
        // The agent also looks by itself.
        let _ = self.call(&Call::Forward);
    }
}
