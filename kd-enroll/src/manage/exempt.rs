//! `kd-enroll exempt`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use kd_core::decide::admin;
use kd_core::time::{Period, Stamp};

use crate::context::Context;

/// Let a user in by password alone for a while; the exemption expires by itself
#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("change").required(true))]
pub struct Args {
    /// Who
    user: String,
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
        super::existing(&args.user)?,
        Stamp::now(),
    );
    let period = args.span.map(|span| Period::new(now, span));

    super::claim(&store, &account)?;
    super::commit_for(&store, &account, |record, now| {
        vec![admin::exempt(record, period, now)]
    })?;

    match period {
        Some(period) => say!("{:?} is exempt until {}.", account.name, period.until),
        None => say!("{:?} is not exempt.", account.name),
    }
    Ok(ExitCode::SUCCESS)
}
