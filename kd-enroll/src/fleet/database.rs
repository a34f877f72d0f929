//! The fleet's commands for an administrator of the database.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use kd_core::account::Account;
use kd_core::feed::{Entry, Kind};
use kd_core::ledger::Ledger;
use kd_core::time::DAY;
use kd_fleet::admin::host_name;

use crate::context::{Context, answer};
use crate::manage::not_enrolled;
use crate::store::Fleet;
use crate::{acts, show};

/// Create the schema, or bring it up to date; doing it again is harmless
#[derive(clap::Args)]
pub struct Init {
    /// The database, as postgresql://ROLE@HOST/DATABASE [default: that of --store]
    url: Option<String>,
    /// How long the feed keeps an event [at first: 400d]
    #[arg(long, value_name = "DURATION", value_parser = retention)]
    keep_events: Option<Duration>,
}

/// Make a machine's own role, and print its credentials for `fleet join`
#[derive(clap::Args)]
pub struct AddHost {
    /// The machine's name in the feed
    #[arg(value_parser = host_name)]
    name: String,
    /// The only accounts whose records it may read; it refuses any other that is enrolled
    #[arg(long, value_name = "USER", value_delimiter = ',', num_args = 1..)]
    users: Option<Vec<String>>,
}

/// Revoke a machine's credentials, and end its connections
#[derive(clap::Args)]
pub struct RemoveHost {
    /// The name that `add-host` was given
    name: String,
}

/// Move a record to an account's new name
#[derive(clap::Args)]
pub struct Rename {
    /// The name that it had
    old: String,
    /// The name that it has now
    new: String,
}

fn retention(text: &str) -> Result<Duration> {
    let span = humantime::parse_duration(text).ok();
    span.filter(|span| (DAY..=100 * 366 * DAY).contains(span))
        .context("give a time from a day to a century, such as 90d or 2y")
}

pub fn init(args: Init, context: &Context) -> Result<ExitCode> {
    let fleet = match &args.url {
        Some(url) => Fleet::open(url)?,
        None => context.open_fleet()?,
    };
    let migrations = fleet.init()?;
    if let Some(span) = args.keep_events {
        fleet.keep_events_for(span)?;
    }
    match migrations {
        0 => say!("The fleet's schema was up to date already."),
        _ => say!(
            "The fleet's schema is ready. Next, run `kd-enroll fleet add-host` for each machine."
        ),
    }
    Ok(ExitCode::SUCCESS)
}

fn record(fleet: &Fleet, act: Kind, host: &str) {
    let act = Entry {
        host: host.into(),
        ..acts::did(act, "")
    };
    acts::record(&**fleet, &[act]);
}

pub fn add_host(args: AddHost, context: &Context) -> Result<ExitCode> {
    let fleet = context.open_fleet()?;
    let canonical = |user: &String| Ok(Account::resolve(user.trim())?.name);
    let users =
        (args.users.as_ref()).map(|it| it.iter().map(canonical).collect::<Result<Vec<_>>>());
    let url = fleet.add_host(&args.name, users.transpose()?.as_deref())?;
    record(&fleet, Kind::AddHost, &args.name);
    crate::output::write(format_args!("{url}\n")).context(
        "the host was added, but its credentials cannot be written; remove it and add it again",
    )?;
    Ok(ExitCode::SUCCESS)
}

pub fn remove_host(args: RemoveHost, context: &Context) -> Result<ExitCode> {
    let (fleet, name) = (context.open_fleet()?, &args.name);
    let was_there = fleet.remove_host(name)?;
    if was_there {
        record(&fleet, Kind::RemoveHost, name);
        say!("Removed {name:?}. It keeps the templates that it has, and now decides alone.");
    } else {
        complain!("kd-enroll: the fleet has no host {name:?}");
    }
    Ok(answer(was_there))
}

pub fn prune(context: &Context) -> Result<ExitCode> {
    let pruned = context.open_fleet()?.prune()?;
    for fault in &pruned.faults {
        complain!("kd-enroll: {fault}");
    }
    say!(
        "Folded the changes of {}, and deleted {}.",
        show::count(pruned.accounts, "account"),
        show::count(pruned.events as usize, "old event")
    );
    Ok(answer(pruned.faults.is_empty()))
}

pub fn rename(Rename { old, new }: Rename, context: &Context) -> Result<ExitCode> {
    let fleet = context.open_fleet()?;
    let has = |user| Ok::<_, anyhow::Error>(fleet.outline(user)?.is_some_and(|it| !it.is_blank()));
    if !has(&old)? {
        return Ok(not_enrolled(&old));
    }
    ensure!(
        !has(&new)?,
        "{new:?} has a record already; remove that first"
    );
    fleet.rename(&old, &new)?;
    let act = Entry {
        former: Some(old.clone()),
        ..acts::did(Kind::Rename, &new)
    };
    acts::record(&*fleet, &[act]);
    say!("The record of {old:?} is now that of {new:?}.");
    Ok(ExitCode::SUCCESS)
}
