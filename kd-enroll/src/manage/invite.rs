//! `kd-enroll invite`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use kd_core::decide::admin;
use kd_core::record::{Code, Codes, Invitation};
use kd_core::time::{Period, Stamp};
use serde_json::json;

use super::Newcomer;
use crate::context::Context;
use crate::show;

/// Let a user enroll by logging in, or replace their template that way
///
/// Prints a one-time invitation code and new recovery codes. The user gives the invitation as they
/// would a recovery code, chooses a code word, and types the rounds that build the template. An
/// older template guards until the new one is ready.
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
    if let Some(kept) = store.mend(&account.name)? {
        complain!("kd-enroll: the template could not be read, and is now {kept:?}");
    }
    super::claim(&store, &account)?;
    let ((code, text, _), (codes, texts)) = (Code::issue()?, Codes::issue()?);
    let (terms, period) = (newcomer.terms(), Period::new(now, span));
    let invitation = Invitation {
        code,
        period,
        samples: terms.samples,
        code_word_only: terms.code_word_only,
        authenticator: None,
    };
    super::commit_for(&store, &account, |record, now| {
        vec![
            admin::invite(record, terms.person, invitation.clone(), now),
            admin::issue_codes(record, terms.person, codes.clone(), now),
        ]
    })?;

    let (user, expires) = (&account.name, period.until.to_string());
    if json {
        show::once(
            &json!({ "user": user, "invitation": text, "expires": expires, "recovery_codes": texts }),
        )?;
    } else {
        newcomer.warn_of_lost_ways_in(&account, context);
        show::once(&format!(
            "Invitation for {user:?}, open until {expires}:\n\n    {text}\n\n\
             At your next login, type it, a space and your password at the first prompt.\n\n{}",
            show::recovery_codes(&texts)
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
