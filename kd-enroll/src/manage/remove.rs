//! `kd-enroll remove`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::store::StoreError;
use kd_core::time::Stamp;

use super::not_enrolled;
use crate::context::Context;

/// Forget a user's template, codes and history, so that their password is enough again
#[derive(clap::Args)]
pub struct Args {
    /// Who; their account may be gone already
    user: String,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_store()?;
    let user = Account::resolve(&args.user)?.name;
    match store.header(&user) {
        Ok(header) if header.as_ref().is_none_or(|header| header.is_blank()) => {
            return Ok(not_enrolled(&user));
        }
        Ok(_) => {}
        Err(error @ (StoreError::Read(..) | StoreError::Misplaced(..))) => {
            println!("{error}; it is now {:?}.", store.set_aside(&user)?);
        }
        Err(error) => return Err(error.into()),
    }
    let mut locked = store.lock(&user)?;
    locked.template.remove(Stamp::now());
    locked.save()?;
    store.forget_history(&user)?;
    println!("Removed {user:?}.");
    Ok(ExitCode::SUCCESS)
}
