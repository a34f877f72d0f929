//! `kd-enroll test`: a login that explains itself.

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use kd_core::account::Account;
use kd_sitting::own::Command;
use kd_sitting::{Desk, trial};

use crate::acts;
use crate::agent::{self, Agent};
use crate::context::{Context, answer};
use crate::manage::not_enrolled;
use crate::person::PersonArg;
use crate::screen::Local;

/// Try a login against a template, and see it drawn key by key
///
/// For root, nothing is learned or counted. For anyone else the rounds count as at any login, and
/// are drawn only if they pass. The password is never shown.
#[derive(clap::Args)]
pub struct Args {
    /// Whose template [default: yours, also under sudo]
    user: Option<String>,
    #[command(flatten)]
    person: PersonArg,
    /// Use this PAM service's settings (root only)
    #[arg(long)]
    service: Option<String>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let user = args.user.as_deref();
    if let Some(agent) = Agent::of(context, user)? {
        ensure!(args.service.is_none(), "only root can use --service");
        let screen = &mut Local::default().with_json(args.json);
        return agent.run(Command::Test, &args.person, screen);
    }
    let store = context.open_store()?;
    let config = context.settings(args.service.as_deref());
    let mut account = Account::resolve(&agent::named_or_caller(user)?)?;
    account.name = account.name_in(&*store);
    let user = &account.name;
    let Some(mut record) = store.read(user)? else {
        return Ok(not_enrolled(user));
    };
    if args.person.given().is_some() && !record.is_blank() {
        let person = args.person.among(&record)?;
        record = trial::only(record, person);
    }
    if record.enrollments().next().is_none() {
        return Ok(not_enrolled(user));
    }
    if record.enrollments().all(|(_, it)| it.is_damaged()) {
        bail!(
            "the timing of {user:?} is damaged; import it from another machine, or invite them again"
        );
    }
    let screen = &mut Local::new(&config).with_json(args.json);
    (Desk::new(&*store, &config, &account, acts::actor(), screen).test(&record)).map(answer)
}
