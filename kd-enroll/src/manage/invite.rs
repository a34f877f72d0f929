//! `kd-enroll invite`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use kd_core::authenticator::Seed;
use kd_core::decide::admin;
use kd_core::record::{Code, Codes, Invitation};
use kd_core::time::{Period, Stamp};
use serde_json::json;

use super::Newcomer;
use crate::context::Context;
use crate::{authenticator, show};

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
    /// Issue an authenticator too, as a QR code or an otpauth:// URI
    #[arg(long)]
    authenticator: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(
    Args {
        newcomer,
        span,
        authenticator,
        json,
    }: Args,
    context: &Context,
) -> Result<ExitCode> {
    let (store, account, now) = (context.open_store()?, newcomer.account()?, Stamp::now());
    if let Some(kept) = store.mend(&account.name, None)? {
        complain!("kd-enroll: the template could not be read, and is now {kept:?}");
    }
    let before = super::claim(&store, &account)?;
    let ((code, text, key), (codes, texts)) = (Code::issue()?, Codes::issue()?);
    let (terms, period) = (newcomer.terms(), Period::new(now, span));
    let seed = authenticator.then(Seed::new).transpose()?;
    let invitation = Invitation {
        code,
        period,
        samples: terms.samples,
        code_word_only: terms.code_word_only,
        authenticator: seed.as_ref().map(|seed| seed.seal(&key)).transpose()?,
    };
    super::commit_for(&store, &account, |record, now| {
        vec![
            admin::invite(record, terms.person, invitation.clone(), now),
            admin::issue_codes(record, terms.person, codes.clone(), now),
        ]
    })?;

    let (user, expires) = (&account.name, period.until.to_string());
    let label = authenticator::label(user);
    if authenticator {
        authenticator::warn_if_unasked(&context.settings(None));
    } else if authenticator::has_one(&before) {
        complain!(
            "kd-enroll: the new code word of {user:?} will need a new authenticator. Invite them again with \
             --authenticator, or run `kd-enroll authenticator` once they have chosen it"
        );
    }
    if json {
        let mut printed = json!({ "user": user, "invitation": text, "expires": expires, "recovery_codes": texts });
        if let Some(seed) = seed {
            printed["authenticator"] = json!(*seed.uri(&label));
        }
        show::once(&printed)?;
    } else {
        newcomer.warn_of_lost_ways_in(&account, context, authenticator);
        let app = seed.map(|seed| for_the_app(&seed, &label));
        show::once(&format!(
            "Invitation for {user:?}, open until {expires}:\n\n    {text}\n\n\
             At your next login, type it, a space and your password at the first prompt.\n\n{}{}",
            show::recovery_codes(&texts),
            app.unwrap_or_default()
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The seed as text that can be sent on, and on a terminal as a QR code too.
fn for_the_app(seed: &Seed, label: &str) -> String {
    let link = format!(
        "\n\nAdd this to an authenticator app:\n\n    {}\n\n",
        *seed.uri(label)
    );
    match io::stdout().is_terminal() {
        true => link + authenticator::card(seed, label, io::stdout()).trim_end(),
        false => format!(
            "{link}If the app asks for a key instead, it is {}.",
            *seed.key()
        ),
    }
}
