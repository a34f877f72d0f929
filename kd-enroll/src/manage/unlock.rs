//! `kd-enroll unlock`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::time::Stamp;

use super::{lock_enrolled, not_enrolled};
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
    let Some(mut locked) = lock_enrolled(&store, &account.name)? else {
        return Ok(not_enrolled(&account.name));
    };
    let header = &mut locked.template.header;
    header.lockout.clear(Stamp::now());
    if args.adopt_uid {
        header.local.uid = account.uid;
    }
    locked.save()?;
    println!(
        "Unlocked {:?}. pam_faillock and directories keep counts of their own.",
        account.name
    );
    Ok(ExitCode::SUCCESS)
}
