//! `kd-enroll deleted`, which `userdel` runs.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::decide::admin;
use kd_core::ledger::Ledger;
use kd_core::time::Stamp;

use crate::context::Context;

/// A uid that no account can have.
const NOBODYS: u32 = u32::MAX;

/// Free the uid of a deleted account, so that its next holder is not taken for that user renamed
///
/// The template stays, and refuses whoever is given the name again.
#[derive(clap::Args)]
pub struct Args {
    /// The name that the account had
    user: String,
}

pub fn run(Args { user }: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_files()?;
    let is_tied = store
        .outline(&user)?
        .is_some_and(|record| record.local.uid.value.is_some());
    // A directory may still have a user of this name.
    if is_tied && Account::resolve(&user)?.uid.is_none() {
        store.commit(&user, &mut |record| {
            admin::bind(record, Some(NOBODYS), record.local.swap.value, Stamp::now())
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
