//! The subcommands that change one user's template without any typing.

pub mod exempt;
pub mod invite;
pub mod recovery;
pub mod remove;
pub mod unlock;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use kd_core::account::Account;
use kd_core::scoring::Memory;
use kd_core::store::{Locked, Store};
use kd_core::template::{MIN_SAMPLES, State};
use kd_core::time::{DAY, Stamp};

use crate::context::{Context, NO};

/// Someone about to be enrolled or invited.
#[derive(clap::Args)]
pub struct Newcomer {
    /// Their user name
    user: String,
    /// How many samples build the template (10 to 100)
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(MIN_SAMPLES as u64..=Memory::WINDOW as u64))]
    pub samples: usize,
    /// Go by the code word alone, for someone who pastes their password
    #[arg(long)]
    pub code_word_only: bool,
    /// Go ahead even for root
    #[arg(long)]
    force: bool,
}

impl Newcomer {
    /// Their account, if it may be enrolled.
    pub fn account(&self) -> Result<Account> {
        let account = existing(&self.user)?;
        ensure!(
            self.force || account.uid != Some(0),
            "people share root, and only one of them could then use its password; add --force to go ahead"
        );
        Ok(account)
    }

    /// Lists, on standard error, what will stop working for them.
    pub fn warn_of_lost_ways_in(&self, account: &Account, context: &Context) {
        let ways = crate::doctor::ways_that_will_stop(context, account);
        if !ways.is_empty() {
            eprintln!(
                "Once {:?} is enrolled, these will need a recovery code:",
                account.name
            );
            eprintln!("  - {}\n", ways.join("\n  - "));
        }
    }
}

/// The account called `user`, which must exist.
fn existing(user: &str) -> Result<Account> {
    let account = Account::resolve(user)?;
    ensure!(account.uid.is_some(), "there is no user {user:?}");
    Ok(account)
}

/// Says so, and gives the exit status for it.
pub fn not_enrolled(user: &str) -> ExitCode {
    eprintln!("kd-enroll: {user:?} is not enrolled");
    NO.into()
}

/// The user's template under its lock, if they are enrolled or invited.
fn lock_enrolled<'a>(store: &'a Store, user: &str) -> Result<Option<Locked<'a>>> {
    if store.header(user)?.is_none() {
        return Ok(None);
    }
    Ok(Some(store.lock(user)?)
        .filter(|locked| locked.template.header.state(Stamp::now()) != State::NotEnrolled))
}

/// Reads a duration such as `14d`.
pub fn span(text: &str) -> Result<Duration> {
    let span = humantime::parse_duration(text)?;
    ensure!(
        !span.is_zero() && span <= 366 * DAY,
        "it must be more than zero and at most a year"
    );
    Ok(span)
}
