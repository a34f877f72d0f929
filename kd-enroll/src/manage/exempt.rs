//! `kd-enroll exempt`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use kd_core::decide::admin;
use kd_core::feed::{Entry, Kind};
use kd_core::history::Reason;
use kd_core::time::{Period, Stamp};

use crate::acts;
use crate::context::Context;
use crate::person::PersonArg;

/// Let a user in by password alone for a while; the exemption expires by itself
#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("person", |arg| arg.hide(true)))]
#[command(group = clap::ArgGroup::new("change").required(true))]
pub struct Args {
    /// Who
    user: String,
    #[command(flatten)]
    person: PersonArg,
    /// How long, such as 14d or 8h
    #[arg(long = "for", value_name = "DURATION", value_parser = super::span, group = "change")]
    span: Option<Duration>,
    /// End the exemption now
    #[arg(long, group = "change")]
    end: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, account, now) = (
        context.open_store()?,
        super::existing(context, &args.user)?,
        Stamp::now(),
    );
    let period = args.span.map(|span| Period::new(now, span));

    ensure!(
        args.person.given().is_none(),
        "an exemption lets in whoever has the password, so it cannot be for one person. Give them an authenticator or \
         recovery codes instead"
    );

    super::claim(&*store, &account)?;
    let record = super::commit_for(&*store, &account, |record, now| {
        vec![admin::exempt(record, period, now)]
    })?;
    let user = &account.name;
    let act = Entry {
        until: period.map(|period| period.until),
        ..acts::did(Kind::Exempt, user).because(args.end.then_some(Reason::Ended))
    };
    acts::record(&*store, &[act]);

    match period {
        Some(_) if record.suspended.value => {
            say!("{user:?} is exempt, but stays suspended until `kd-enroll suspend --end`.");
        }
        Some(Period { until, .. }) => {
            say!("{user:?} is exempt until {until}: the password alone logs them in.");
        }
        None => say!("{user:?} is not exempt."),
    }
    Ok(ExitCode::SUCCESS)
}
