//! `kd-enroll test`: a login that changes nothing and explains itself.

use std::process::ExitCode;

use anyhow::{Result, bail};
use kd_core::account::Account;
use kd_core::dialogue::Dialogue;
use kd_core::template::Texts;
use serde_json::json;

use crate::context::{Context, NO, answer};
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
    let user = Account::resolve(&args.user)?.name;
    let Some(template) = store
        .read(&user)?
        .filter(|template| template.header.enrollment.value.is_some())
    else {
        return Ok(not_enrolled(&user));
    };
    if let Texts::Damaged(_) = template.texts {
        bail!("the timing of {user:?} is damaged; enroll or invite them again");
    }

    let mut terminal = sitting::terminal(&config)?;
    let trial = sitting::trial(
        &mut Dialogue::new(&mut terminal, config.require_releases, None),
        &template,
        &config,
    );
    drop(terminal);
    let (attempt, verdict) = match trial {
        Err(stop) if stop.is_fumble() && args.json => {
            return show::json(&json!({ "accepted": false, "reason": stop.to_string() }))
                .map(|()| NO.into());
        }
        Err(stop) if stop.is_fumble() => {
            println!("Refused. {stop}");
            return Ok(NO.into());
        }
        trial => trial?,
    };

    let accepted = sitting::passed(&attempt, verdict);
    let outcome = sitting::outcome(&attempt, verdict, &config);
    if args.json {
        let threshold = attempt.strictness(&config).threshold();
        let score = verdict.map(|verdict| verdict.score);
        show::json(
            &json!({ "accepted": accepted, "reason": outcome, "score": score, "threshold": threshold }),
        )?;
    } else {
        println!("\n{}\n{outcome}", drawing::draw(&attempt));
        if !attempt.known_password {
            println!(
                "If it has been changed, a login goes by the code word alone until it is learned."
            );
        }
    }
    Ok(answer(accepted))
}
