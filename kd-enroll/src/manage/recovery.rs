//! `kd-enroll recovery`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::decide::admin;
use kd_core::feed::Kind;
use kd_core::record::Codes;
use kd_core::time::Stamp;
use kd_sitting::own::Command;

use super::{enrolled, not_enrolled};
use crate::agent::{self, Agent};
use crate::context::Context;
use crate::person::PersonArg;
use crate::screen::Local;
use crate::{acts, show};

/// Print eight new recovery codes for a user; their old ones stop working
///
/// Without root, it takes your password and an authenticator or recovery code.
#[derive(clap::Args)]
pub struct Args {
    /// For whom [default: you, also under sudo]
    user: Option<String>,
    #[command(flatten)]
    person: PersonArg,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    if let Some(agent) = Agent::of(context, args.user.as_deref())? {
        let screen = &mut Local::default().with_json(args.json);
        return agent.run(Command::Recovery, &args.person, screen);
    }
    let store = context.open_store()?;
    let account = Account::resolve(&agent::named_or_caller(args.user.as_deref())?)?;
    let user = &account.name;
    let Some(record) = enrolled(&*store, &account)? else {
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
    acts::record(&*store, &[acts::did(Kind::Recovery, user).of(person)]);
    match args.json {
        true => show::once(&show::recovery_codes_json(user, person, &texts))?,
        false => show::once(&show::recovery_codes(&texts))?,
    }
    Ok(ExitCode::SUCCESS)
}
