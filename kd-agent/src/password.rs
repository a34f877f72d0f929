//! Checking a password in a process of its own. PAM's modules need not be safe beside threads, and
//! what they load or leak goes with the process.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result};
use kd_core::secret::Secret;
use kd_sitting::pam::{self, Further};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::session::ANSWER_WAIT;
use crate::wire::{self, MAX_ORDER, MAX_REPLY};

/// Enough for a directory that is slow, or for a push to a phone.
const PATIENCE: Duration = Duration::from_secs(120);

/// From the checking process, which gets a line at first and after each prompt.
#[derive(Serialize, Deserialize)]
enum Step {
    Prompt(String),
    Done(Result<bool, String>),
}

/// As [`pam::accepts`], by running this program with `--check-password`.
pub(crate) fn accepts(user: &str, password: &Secret, further: Further<'_>) -> Result<bool> {
    let (ours, theirs) = UnixStream::pair()?;
    // By this name it is the same program even after an upgrade.
    let mut child = Command::new("/proc/self/exe")
        .arg0("kd-agent")
        .arg(format!("--check-password={user}"))
        .stdin(OwnedFd::from(theirs))
        .spawn()
        .context("cannot start the password check")?;
    let mut line = Some(password.clone());
    let mut relay = || loop {
        wire::write(&ours, &line.as_deref(), PATIENCE)?;
        match wire::read(&ours, MAX_ORDER, PATIENCE)? {
            Step::Prompt(prompt) => line = further(&prompt),
            Step::Done(result) => return io::Result::Ok(result),
        }
    };
    let result = relay();
    let _ = child.kill();
    let _ = child.wait();
    (result.context("the password check did not finish")?).map_err(anyhow::Error::msg)
}

/// The checking process.
pub fn check(user: &str) -> Result<()> {
    let parent = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let next_line = || {
        let line: Option<Zeroizing<Vec<u8>>> = wire::read(&parent, MAX_REPLY, ANSWER_WAIT).ok()?;
        Secret::new(&line?).ok()
    };
    let password = next_line().context("--check-password is for the agent's own use")?;
    let result = pam::accepts(user, &password, &mut |prompt| {
        wire::write(&parent, &Step::Prompt(prompt.into()), PATIENCE).ok()?;
        next_line()
    });
    let done = Step::Done(result.map_err(|error| format!("{error:#}")));
    Ok(wire::write(&parent, &done, PATIENCE)?)
}
