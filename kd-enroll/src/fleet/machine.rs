//! The fleet's commands for root on one of its machines.

use std::io::{self, BufRead, IsTerminal, Read};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use kd_core::feed::Kind;
use kd_core::ledger::{Ledger, Store};
use kd_fleet::host;

use crate::context::{Context, answer};
use crate::{acts, show};

/// Far longer than any URL.
const MAX_INPUT: u64 = 64 * 1024;

/// Put this machine in a fleet, with the credentials on standard input
///
/// Its templates go up, unless the fleet has that account already, and the fleet's come down. To
/// give a machine new credentials, join again.
#[derive(clap::Args)]
pub struct Join {
    /// The longest that a login waits for a database that has stopped answering
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = patience)]
    patience: Duration,
}

fn patience(text: &str) -> Result<Duration> {
    let (span, range) = (
        humantime::parse_duration(text).ok(),
        Duration::from_millis(100)..=Duration::from_secs(30),
    );
    (span.filter(|span| range.contains(span))).context("give a time from 100ms to 30s")
}

/// The first line that is not blank.
fn credentials() -> Result<String> {
    if io::stdin().is_terminal() {
        complain!("Paste the line that `kd-enroll fleet add-host` printed:");
    }
    for line in io::stdin().lock().take(MAX_INPUT).lines() {
        let line = line.context("cannot read the credentials from standard input")?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            return Ok(line.into());
        }
    }
    anyhow::bail!("standard input is empty; it should be what `kd-enroll fleet add-host` printed")
}

pub fn join(args: Join, context: &Context) -> Result<ExitCode> {
    let files = context.open_files()?;
    let joined = host::join(files.folder(), &credentials()?, args.patience)
        .context("this machine has not finished joining")?;
    // Under systemd, this starts the agent.
    let _ = UnixStream::connect(kd_agent::socket::path(files.folder()));
    let store = Store::new(files);
    let brought = joined.brought.iter().map(|it| acts::did(Kind::Import, it));
    let did: Vec<_> = brought.chain([acts::did(Kind::Join, "")]).collect();
    acts::record(&store, &did);

    say!(
        "Joined as {:?}: sent up {}, and fetched {}.",
        joined.host,
        show::count(joined.brought.len(), "template"),
        joined.fetched
    );
    if !joined.replaced.is_empty() {
        say!(
            "The fleet's record has replaced this machine's for {}. A code word, code or exemption that only this \
             machine had no longer works. The old files are in {:?}, and end in .superseded.",
            show::names(&joined.replaced),
            store.files().folder()
        );
    }
    if !joined.apart.is_empty() {
        say!("{}", super::status::apart(&joined.apart));
    }
    for fault in &joined.faults {
        complain!("kd-enroll: {fault}");
    }
    if let Some(why) = host::wait_for_agent(store.files()) {
        complain!("kd-enroll: for now, logins here are decided alone: {why}");
    }
    Ok(answer(joined.faults.is_empty()))
}

pub fn leave(context: &Context) -> Result<ExitCode> {
    let store = Store::new(context.open_files()?);
    ensure!(store.is_confined(), "this machine is in no fleet");
    acts::record(&store, &[acts::did(Kind::Leave, "")]);
    if let Some(why) = host::leave(store.files().folder())? {
        complain!("kd-enroll: the latest changes were neither sent nor fetched: {why}");
    }
    say!(
        "This machine has left its fleet, and keeps its templates. Now revoke it with `kd-enroll fleet remove-host`."
    );
    Ok(ExitCode::SUCCESS)
}
