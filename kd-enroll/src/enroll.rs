//! `kd-enroll enroll`: building a template with the user at the keyboard.

use std::process::ExitCode;

use anyhow::Result;
use kd_sitting::enroll::Plan;
use kd_sitting::own::Command;
use kd_sitting::{Desk, pam};

use crate::agent::{self, Agent};
use crate::context::{Context, answer};
use crate::person::PersonArg;
use crate::screen::Local;
use crate::{acts, manage};

/// Enroll yourself or, as root, a user who is at the keyboard
///
/// Checks the password through PAM, has the user choose a code word and type both for a few rounds,
/// then has them prove that they can pass. Only then is anything saved. Last, it offers to set up an
/// authenticator. Without root, enrolling again also takes an authenticator or recovery code.
#[derive(clap::Args)]
pub struct Args {
    /// Who [default: you, also under sudo]
    user: Option<String>,
    #[command(flatten)]
    person: PersonArg,
    /// Type this many rounds, 10 to 100 [default: 6 to 10, until the template is good enough]
    #[arg(long, value_name = "N", value_parser = manage::samples())]
    samples: Option<usize>,
    /// Go by the code word alone, for someone who pastes their password
    #[arg(long)]
    code_word_only: bool,
    /// Go ahead even for root
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (user, samples, code_word_only) = (args.user.as_deref(), args.samples, args.code_word_only);
    if let Some(agent) = Agent::of(context, user)? {
        let command = Command::Enroll {
            samples,
            code_word_only,
        };
        return agent.run(command, &args.person, &mut Local::default());
    }
    let (store, config) = (context.open_store()?, context.settings(None));
    let account = manage::newcomer(
        context,
        &agent::named_or_caller(user)?,
        args.force,
        &args.person,
    )?;
    // Whatever would stop the saving should do so before any round is typed.
    store.mend(&account.name, None)?;
    let record = manage::claim(&*store, &account)?;
    manage::check_writable(&store, &account.name)?;
    let plan = Plan {
        person: args.person.joining(&record)?,
        samples,
        code_word_only,
    };

    let screen = &mut Local::new(&config);
    let mut desk = Desk::new(&*store, &config, &account, acts::actor(), screen);
    desk.announce_enrollment(&record, plan.person)?;
    manage::warn_of_lost_ways_in(context, Some(&account), false);
    let password = desk.checked_password(&record, &|dialogue, password| {
        pam::asking(dialogue, |further| {
            pam::accepts(&account.name, password, further)
        })
    })?;
    desk.enroll(&record, plan, &password, None).map(answer)
}
