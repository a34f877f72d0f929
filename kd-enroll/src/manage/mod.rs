//! The subcommands that change one user's template without any typing.

pub mod deleted;
pub mod exempt;
pub mod invite;
pub mod recovery;
pub mod remove;
pub mod unlock;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::builder::RangedU64ValueParser;
use kd_core::account::Account;
use kd_core::decide::admin;
use kd_core::enrollment::{MIN_SAMPLES, Terms};
use kd_core::ledger::{Files, Ledger};
use kd_core::random;
use kd_core::record::{Event, Record, SOLE, State};
use kd_core::scoring::Memory;
use kd_core::time::{DAY, Stamp};

use crate::context::{Context, NO};

/// Someone about to be enrolled or invited.
#[derive(clap::Args)]
pub struct Newcomer {
    /// Their user name
    user: String,
    /// How many rounds build the template (10 to 100)
    #[arg(long, value_name = "N", default_value_t = MIN_SAMPLES)]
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
    /// What their enrollment is to be like.
    pub fn terms(&self) -> Terms<'_> {
        Terms {
            person: SOLE,
            samples: self.samples,
            code_word_only: self.code_word_only,
        }
    }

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
    pub fn warn_of_lost_ways_in(
        &self,
        account: &Account,
        context: &Context,
        has_authenticator: bool,
    ) {
        let ways = crate::doctor::ways_that_will_stop(context, account, has_authenticator);
        if !ways.is_empty() {
            complain!(
                "Once {:?} is enrolled, these will need a recovery code:",
                account.name
            );
            complain!("  - {}\n", ways.join("\n  - "));
        }
    }
}

/// The account called `user`, which must exist.
fn existing(user: &str) -> Result<Account> {
    let account = Account::resolve(user)?;
    ensure!(account.uid.is_some(), "there is no user {user:?}");
    Ok(account)
}

/// Has the account's record follow a rename, and fails if it is another uid's.
pub fn claim(store: &Files, account: &Account) -> Result<Record> {
    follow(store, account)?;
    let record = store
        .read(&account.name)?
        .unwrap_or_else(|| Record::new(&account.name));
    ensure!(
        record.is_blank() || !record.is_for_another(account.uid),
        "the template of {:?} was made for another uid. If this is the same person, run `kd-enroll unlock \
         --adopt-uid` for them first; if not, `kd-enroll remove`",
        account.name
    );
    Ok(record)
}

/// Fails now, before anything is typed, if the record of `user` could not be saved.
pub fn check_writable(store: &Files, user: &str) -> Result<()> {
    store.commit(user, &mut |_| Vec::new())?;
    nix::unistd::access(store.folder(), nix::unistd::AccessFlags::W_OK)
        .with_context(|| format!("cannot write to {:?}", store.folder()))
}

fn follow(store: &Files, account: &Account) -> Result<()> {
    account
        .follow(store)
        .map(drop)
        .map_err(|(_, error)| error.into())
}

/// Commits `events`, and ties the record to the account's uid.
pub fn commit_for(
    store: &Files,
    account: &Account,
    events: impl Fn(&Record, Stamp) -> Vec<Event>,
) -> Result<Record> {
    let (now, random) = (Stamp::now(), u32::from_le_bytes(random::bytes()?));
    let bound = &mut |record: &Record| {
        [
            admin::bind(record, account.uid, random, now),
            events(record, now),
        ]
        .concat()
    };
    Ok(store.commit(&account.name, bound)?.record)
}

/// Says so, and gives the exit status for it.
pub fn not_enrolled(user: &str) -> ExitCode {
    complain!("kd-enroll: {user:?} is not enrolled");
    NO.into()
}

/// Whether the account is enrolled or invited.
fn is_enrolled(store: &Files, account: &Account) -> Result<bool> {
    follow(store, account)?;
    Ok(store
        .outline(&account.name)?
        .is_some_and(|record| record.state(Stamp::now()) != State::NotEnrolled))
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
