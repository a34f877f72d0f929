//! `kd-enroll invite`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use kd_core::template::{Code, Invitation};
use kd_core::time::{Period, Stamp};
use serde_json::json;

use super::Newcomer;
use crate::context::Context;
use crate::show;

/// Let a user enroll by logging in, or replace their template that way
///
/// Prints a one-time invitation code and new recovery codes. The user gives the invitation as they
/// would a recovery code, and chooses a code word. Their next logins build the template, and the
/// rhythm is checked as soon as it is ready.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    newcomer: Newcomer,
    /// How long the invitation is open
    #[arg(long = "for", value_name = "DURATION", default_value = "7d", value_parser = super::span)]
    span: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(
    Args {
        newcomer,
        span,
        json,
    }: Args,
    context: &Context,
) -> Result<ExitCode> {
    let (store, account, now) = (context.open_store()?, newcomer.account()?, Stamp::now());
    let (code, text) = Code::issue()?;
    let period = Period::new(now, span);
    let invitation = Invitation {
        code,
        period,
        samples: newcomer.samples,
        code_word_only: newcomer.code_word_only,
    };

    let mut locked = store.lock(&account.name)?;
    locked.template.claim(account.uid, now);
    locked
        .template
        .header
        .invitation
        .replace(Some(invitation), now);
    let codes = locked.template.header.issue_codes(now)?;
    locked.save()?;

    if json {
        let expires = period.until.to_string();
        show::json(
            &json!({ "user": account.name, "invitation": text, "expires": expires, "recovery_codes": codes }),
        )?;
    } else {
        newcomer.warn_of_lost_ways_in(&account, context);
        println!(
            "Invitation for {:?}, open until {}:\n\n    {text}\n",
            account.name, period.until
        );
        println!("At your next login, type it, a space and your password at the first prompt.\n");
        show::recovery_codes(&codes);
    }
    Ok(ExitCode::SUCCESS)
}
