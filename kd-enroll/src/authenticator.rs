//! `kd-enroll authenticator`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::record::State;
use kd_core::time::Stamp;
use kd_sitting::Desk;
use kd_sitting::own::Command;

use crate::agent::{self, Agent};
use crate::context::{Context, answer};
use crate::person::PersonArg;
use crate::screen::Local;
use crate::{acts, manage};

/// Set up an authenticator app, which stands in when the rhythm cannot decide
///
/// Asks for the code word, shows a QR code to scan, and asks for a code from the app. Only then is
/// the new authenticator saved, and any older one stops working. Without root, it first takes your
/// password and an authenticator or recovery code.
#[derive(clap::Args)]
pub struct Args {
    /// For whom [default: you, also under sudo]
    user: Option<String>,
    #[command(flatten)]
    person: PersonArg,
    /// Remove the authenticator instead
    #[arg(long)]
    remove: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (user, remove) = (args.user.as_deref(), args.remove);
    if let Some(agent) = Agent::of(context, user)? {
        let command = Command::Authenticator { remove };
        return agent.run(command, &args.person, &mut Local::default());
    }
    let store = context.open_store()?;
    let account = Account::resolve(&agent::named_or_caller(user)?)?;
    let record = manage::claim(&*store, &account)?;
    if record.state(Stamp::now()) == State::NotEnrolled {
        return Ok(manage::not_enrolled(&account.name));
    }
    let (person, config) = (args.person.among(&record)?, context.settings(None));
    manage::check_writable(&store, &account.name)?;
    let screen = &mut Local::new(&config);
    let mut desk = Desk::new(&*store, &config, &account, acts::actor(), screen);
    Ok(answer(match remove {
        true => desk.remove_authenticator(&record, person)?,
        false => desk.set_up_authenticator(&record, person, None)?,
    }))
}
