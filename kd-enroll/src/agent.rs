//! Handing a command to `kd-agent`, for someone who cannot use the store.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};
use kd_agent::{client, socket};
use kd_core::account::Account;
use kd_core::ledger::Files;
use kd_sitting::Screen;
use kd_sitting::own::{Command, Request};
use nix::unistd::{User, geteuid, getuid};

use crate::context::{Context, answer};
use crate::person::PersonArg;

/// The agent of a store that is not the caller's to read.
pub struct Agent(PathBuf);

impl Agent {
    /// `None` if the caller uses the store itself. An error if `user` is someone else.
    pub fn of(context: &Context, user: Option<&str>) -> Result<Option<Self>> {
        let store = Files::new(context.folder());
        let socket = socket::path(store.folder());
        let is_anothers = match fs::metadata(store.folder()) {
            Ok(folder) => folder.uid() != geteuid().as_raw(),
            Err(error) => error.kind() == ErrorKind::PermissionDenied || socket.exists(),
        };
        if geteuid().is_root()
            || context.url().is_some()
            || context.folder().is_some() && !is_anothers
        {
            return Ok(None);
        }
        if let Some(user) = user {
            ensure!(
                Account::resolve(user)?.name == caller()?,
                "only root can do this for another user; run it with sudo"
            );
        }
        Ok(Some(Self(socket)))
    }

    /// Has it run `command` on `screen`.
    pub fn run(
        &self,
        command: Command,
        person: &PersonArg,
        screen: &mut dyn Screen,
    ) -> Result<ExitCode> {
        let person = person.given().map(String::from);
        client::ask(&self.0, &Request { command, person }, screen).map(answer)
    }
}

/// The `user` who is named, or else whoever ran this.
pub fn named_or_caller(user: Option<&str>) -> Result<String> {
    user.map_or_else(caller, |user| Ok(user.into()))
}

/// Who ran this, looking through sudo and doas.
fn caller() -> Result<String> {
    let mut names = ["SUDO_USER", "DOAS_USER"].into_iter().flat_map(env::var);
    match names.find(|name| !name.is_empty() && getuid().is_root()) {
        Some(name) => Ok(name),
        None => Ok(User::from_uid(getuid())?
            .context("your uid has no name; give a user")?
            .name),
    }
}
