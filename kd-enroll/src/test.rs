//! `kd-enroll test`: a login that changes nothing and explains itself.

use std::process::ExitCode;

use anyhow::{Result, bail};
use kd_core::account::Account;
use kd_core::dialogue::Dialogue;
use kd_core::ledger::Ledger;
use serde_json::json;

use crate::context::{Context, answer};
use crate::manage::not_enrolled;
use crate::{drawing, show, sitting};

/// Try a login against a user's template, and see it drawn key by key
///
/// Nothing is learned, counted or logged, and the password is never shown.
#[derive(clap::Args)]
pub struct Args {
    /// Whose template
    user: String,
    /// Use this PAM service's settings
    #[arg(long)]
    service: Option<String>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, config) = (
        context.open_store()?,
        context.settings(args.service.as_deref()),
    );
    let user = Account::resolve(&args.user)?.name_in(&store);
    let Some(record) = store
        .read(&user)?
        .filter(|record| record.enrollments().next().is_some())
    else {
        return Ok(not_enrolled(&user));
    };
    if record
        .enrollments()
        .all(|(_, enrollment)| enrollment.is_damaged())
    {
        bail!(
            "the timing of {user:?} is damaged; import it from another machine, or invite them again"
        );
    }

    let mut terminal = sitting::terminal(&config)?;
    let trial = sitting::trial(
        &mut Dialogue::new(&mut terminal, config.require_releases),
        &record,
        &config,
    );
    drop(terminal);
    let trial = trial?;

    let outcome = sitting::outcome(&trial);
    if args.json {
        let (score, threshold) = trial.tally.map(|tally| (tally.joint, tally.bar)).unzip();
        show::json(&json!({
            "accepted": trial.passed(), "reason": outcome, "rounds": trial.rounds, "score": score, "threshold": threshold,
        }))?;
    } else if trial.tally.is_none() {
        say!("{outcome}");
    } else {
        say!("\n{}\n{outcome}", drawing::draw(&trial));
        if !trial.known_password {
            say!(
                "If it has been changed, a login goes by the code word alone until it is learned."
            );
        }
    }
    Ok(answer(trial.passed()))
}
