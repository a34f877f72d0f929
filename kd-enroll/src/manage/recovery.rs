//! `kd-enroll recovery`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::decide::admin;
use kd_core::feed::Kind;
use kd_core::ledger::Ledger;
use kd_core::record::Codes;
use kd_core::time::Stamp;
use serde_json::json;

use super::{enrolled, not_enrolled};
use crate::context::Context;
use crate::person::PersonArg;
use crate::{acts, show};

/// Print eight new recovery codes for a user; their old ones stop working
#[derive(clap::Args)]
pub struct Args {
    /// For whom
    user: String,
    #[command(flatten)]
    person: PersonArg,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, account) = (context.open_store()?, Account::resolve(&args.user)?);
    let user = &account.name;
    let Some(record) = enrolled(&store, &account)? else {
        return Ok(not_enrolled(user));
    };
    let person = args.person.among(&record)?;
    let (codes, texts) = Codes::issue()?;
    store.commit(user, &mut |record| {
        vec![admin::issue_codes(
            record,
            person,
            codes.clone(),
            Stamp::now(),
        )]
    })?;
    acts::record(&store, &[acts::did(Kind::Recovery, user).of(person)]);
    let mut printed = json!({ "user": user, "recovery_codes": texts });
    if !person.is_empty() {
        printed["person"] = json!(person);
    }
    match args.json {
        true => show::once(&printed)?,
        false => show::once(&show::recovery_codes(&texts))?,
    }
    Ok(ExitCode::SUCCESS)
}
