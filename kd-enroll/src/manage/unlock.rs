//! `kd-enroll unlock`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::decide::admin;
use kd_core::ledger::Ledger;
use kd_core::record::Record;
use kd_core::time::Stamp;

use super::{is_enrolled, not_enrolled};
use crate::context::Context;

/// End a user's lockout, and forget their refusals
#[derive(clap::Args)]
pub struct Args {
    /// Who
    user: String,
    /// Also accept the account's present uid, for the same person renumbered
    #[arg(long)]
    adopt_uid: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, account) = (context.open_store()?, Account::resolve(&args.user)?);
    if !is_enrolled(&store, &account)? {
        return Ok(not_enrolled(&account.name));
    }
    let unlock = |record: &Record, now| admin::unlock(record, None, now);
    match args.adopt_uid {
        true => _ = super::commit_for(&store, &account, unlock)?,
        false => _ = store.commit(&account.name, &mut |record| unlock(record, Stamp::now()))?,
    }
    say!(
        "Unlocked {:?}. pam_faillock and directories keep counts of their own.",
        account.name
    );
    Ok(ExitCode::SUCCESS)
}
