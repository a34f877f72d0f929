//! `kd-enroll remove`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::decide::admin;
use kd_core::feed::Kind;
use kd_core::ledger::{Ledger, LedgerError};
use kd_core::time::Stamp;

use super::not_enrolled;
use crate::acts;
use crate::context::Context;

/// Forget a user's template, codes and history, so that their password is enough again
#[derive(clap::Args)]
pub struct Args {
    /// Who; their account may be gone already
    user: String,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_store()?;
    let user = Account::resolve(&args.user)?.name_in(&store);
    match store.outline(&user) {
        Ok(record) if record.as_ref().is_none_or(|record| record.is_blank()) => {
            return Ok(not_enrolled(&user));
        }
        Ok(_) => {}
        Err(error @ (LedgerError::Read(..) | LedgerError::Misplaced(..))) => {
            say!("{error}; it is now {:?}.", store.set_aside(&user)?);
        }
        Err(error) => return Err(error.into()),
    }
    store.commit(&user, &mut |record| {
        vec![admin::remove(record, None, Stamp::now())]
    })?;
    acts::record(&store, &[acts::did(Kind::Remove, &user)]);
    say!("Removed {user:?}.");
    Ok(ExitCode::SUCCESS)
}
