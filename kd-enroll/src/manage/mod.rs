//! The subcommands that change templates without any typing.

pub mod deleted;
pub mod exempt;
pub mod invite;
pub mod recovery;
pub mod remove;
pub mod suspend;
pub mod unlock;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::builder::RangedU64ValueParser;
use kd_core::account::Account;
use kd_core::decide::admin;
use kd_core::enrollment::MIN_SAMPLES;
use kd_core::ledger::fleet::NEEDS_ADMINISTRATOR;
use kd_core::ledger::{Files, Ledger, LedgerError};
use kd_core::random;
use kd_core::record::{Event, Record, State};
use kd_core::scoring::Memory;
use kd_core::time::{DAY, Stamp};

use crate::context::{Context, NO};
use crate::doctor::ways_that_will_stop;
use crate::person::PersonArg;
use crate::store::Opened;

/// Reads `--samples`.
pub fn samples() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(MIN_SAMPLES as u64..=Memory::WINDOW as u64)
}

/// The account called `user`, if `person` may be enrolled on it.
pub fn newcomer(context: &Context, user: &str, force: bool, person: &PersonArg) -> Result<Account> {
    let account = existing(context, user)?;
    ensure!(
        force || account.uid != Some(0) || person.given().is_some(),
        "people share root, and only one of them could then use its password. Enroll each with --person NAME, or \
         add --force if you alone use it"
    );
    Ok(account)
}

/// Lists, on standard error, what will stop working for an account or, with `None`, for any.
pub fn warn_of_lost_ways_in(context: &Context, account: Option<&Account>, has_authenticator: bool) {
    let anyone = Account::unknown("");
    let ways = ways_that_will_stop(context, account.unwrap_or(&anyone), has_authenticator);
    if !ways.is_empty() {
        let who = account.map_or("someone".into(), |it| format!("{:?}", it.name));
        complain!(
            "Once {who} has enrolled and the mode is \"enforce\", these will need a recovery code:"
        );
        complain!("  - {}\n", ways.join("\n  - "));
    }
}

/// The account called `user`, which must exist. A fleet's may exist only on other machines.
fn existing(context: &Context, user: &str) -> Result<Account> {
    let account = Account::resolve(user)?;
    if account.uid.is_none() {
        ensure!(context.url().is_some(), "there is no user {user:?}");
        doubt_name(&account);
    }
    Ok(account)
}

fn doubt_name(account: &Account) {
    if account.uid.is_none() {
        let user = &account.name;
        complain!("kd-enroll: this machine has no user {user:?}, so check the spelling");
    }
}

/// For a command that has found nothing, which must not pass for good news if a name was mistyped.
pub fn doubt_names(store: &Opened, account: Option<&Account>) {
    match store.files().map(Files::check_that_it_is_one) {
        Some(Err(error)) => complain!("kd-enroll: {error}"),
        _ => account.into_iter().for_each(doubt_name),
    }
}

/// Has the account's record follow a rename, and fails if it is another uid's.
pub fn claim(store: &dyn Ledger, account: &Account) -> Result<Record> {
    follow(store, account)?;
    let record = store
        .read(&account.name)?
        .unwrap_or_else(|| Record::new(&account.name));
    check_uid(&record, account)?;
    Ok(record)
}

fn check_uid(record: &Record, account: &Account) -> Result<()> {
    // A suspension outlasts a removal, and is of the name.
    let is_empty = record.present().next().is_none() && record.exemption.value.is_none();
    ensure!(
        is_empty || !record.is_for_another(account.uid),
        "the template of {:?} was made for another uid. If this is the same person, run `kd-enroll unlock \
         --adopt-uid` for them first; if not, `kd-enroll remove`",
        account.name
    );
    Ok(())
}

/// Has the account's record follow a rename, and gives it without its samples.
fn outline(store: &dyn Ledger, account: &Account) -> Result<Record> {
    follow(store, account)?;
    let found = store.outline(&account.name)?;
    Ok(found.unwrap_or_else(|| Record::new(&account.name)))
}

/// The records of `accounts` without their samples, in one reading. That of a renamed account may
/// still have its former name.
pub fn outlines<'a>(
    store: &dyn Ledger,
    accounts: impl Iterator<Item = &'a Account> + Clone,
) -> Result<Vec<Result<Record, LedgerError>>> {
    let names: Vec<_> = accounts.clone().map(|it| it.name.clone()).collect();
    let mut found = Vec::new();
    store.outlines(&names, &mut |_, outline| found.push(outline))?;
    let is_held = |account: &Account| account.uid.is_some_and(|uid| store.holder(uid).is_some());
    let settle = |(account, found): (&Account, Result<Option<Record>, _>)| {
        let found = match found? {
            own if own.as_ref().is_none_or(Record::is_blank) && is_held(account) => {
                store.outline(&account.name_in(store))?
            }
            own => own,
        };
        Ok(found.unwrap_or_else(|| Record::new(&account.name)))
    };
    Ok(accounts.zip(found).map(settle).collect())
}

/// Fails now, before anything is typed, if the record of `user` could not be saved.
pub fn check_writable(store: &Opened, user: &str) -> Result<()> {
    ensure!(!store.is_confined(), NEEDS_ADMINISTRATOR);
    store.commit(user, &mut |_| Vec::new())?;
    store.files().map_or(Ok(()), |files| {
        nix::unistd::access(files.folder(), nix::unistd::AccessFlags::W_OK)
            .with_context(|| format!("cannot write to {:?}", files.folder()))
    })
}

fn follow(store: &dyn Ledger, account: &Account) -> Result<()> {
    account
        .follow(store)
        .map(drop)
        .map_err(|(_, error)| error.into())
}

/// Commits `events`, and ties the record to the account's uid.
pub fn commit_for(
    store: &dyn Ledger,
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

/// As [`outline`], if the account is enrolled or invited.
fn enrolled(store: &dyn Ledger, account: &Account) -> Result<Option<Record>> {
    let record = outline(store, account)?;
    Ok((record.state(Stamp::now()) != State::NotEnrolled).then_some(record))
}

/// The time at which `--since` begins.
pub fn start_of(since: Option<Duration>) -> Stamp {
    since.map_or(Stamp::default(), |since| Stamp::now().minus(since))
}

/// Reads a duration such as `14d`.
pub fn span(text: &str) -> Result<Duration> {
    let span = humantime::parse_duration(text).ok();
    let span = span.context("give a number and its unit, such as 30m, 8h or 14d")?;
    ensure!(
        !span.is_zero() && span <= 366 * DAY,
        "it must be more than zero and at most a year"
    );
    Ok(span)
}
