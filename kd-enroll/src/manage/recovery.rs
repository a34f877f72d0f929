//! `kd-enroll recovery`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::time::Stamp;
use serde_json::json;

use super::{lock_enrolled, not_enrolled};
use crate::context::Context;
use crate::show;

/// Print eight new recovery codes for a user; their old ones stop working
#[derive(clap::Args)]
pub struct Args {
    /// For whom
    user: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, user) = (context.open_store()?, Account::resolve(&args.user)?.name);
    let Some(mut locked) = lock_enrolled(&store, &user)? else {
        return Ok(not_enrolled(&user));
    };
    let codes = locked.template.header.issue_codes(Stamp::now())?;
    locked.save()?;
    if args.json {
        show::json(&json!({ "user": user, "recovery_codes": codes }))?;
    } else {
        show::recovery_codes(&codes);
    }
    Ok(ExitCode::SUCCESS)
}
