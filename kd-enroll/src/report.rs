//! `kd-enroll report`: what the history says about refusals, before or after they are enforced.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::console::Channel;
use kd_core::store::Event;
use kd_core::time::Stamp;
use rayon::prelude::*;
use serde::Serialize;

use crate::context::Context;
use crate::show;

/// Count the logins that were, or in audit mode would have been, refused
///
/// One line per user, service and channel. Tries that were refused with a password the template
/// does not know are nearly all typos or strangers, and are counted apart.
#[derive(clap::Args)]
pub struct Args {
    /// Who [default: everyone]
    user: Option<String>,
    /// Only the recent past, such as 7d
    #[arg(long, value_name = "DURATION", value_parser = crate::manage::span)]
    since: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Line {
    user: String,
    service: String,
    channel: Channel,
    mode: &'static str,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Default, Serialize)]
struct Counts {
    logins: usize,
    refused: usize,
    reasons: BTreeMap<String, usize>,
    unknown_password: usize,
}

fn lines(user: &str, events: impl Iterator<Item = Event>) -> Vec<Line> {
    let mut groups = BTreeMap::<_, Counts>::new();
    for event in events {
        let counts = groups
            .entry((event.service, event.channel, event.audit))
            .or_default();
        if !event.accepted && event.known_password == Some(false) {
            counts.unknown_password += 1;
            continue;
        }
        counts.logins += 1;
        if !event.accepted {
            counts.refused += 1;
            *counts.reasons.entry(event.reason).or_default() += 1;
        }
    }
    let line = |((service, channel, audit), counts)| Line {
        user: user.into(),
        service,
        channel,
        mode: if audit { "audit" } else { "enforce" },
        counts,
    };
    groups.into_iter().map(line).collect()
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_store()?;
    let users = match &args.user {
        Some(user) => vec![Account::resolve(user)?.name],
        None => store.users_with_history()?,
    };
    let start = args
        .since
        .map_or(Stamp::default(), |since| Stamp::now().minus(since));
    let of = |user: &String| {
        Ok(lines(
            user,
            store
                .history(user)?
                .into_iter()
                .filter(|event| event.at >= start),
        ))
    };
    let lines: Vec<Line> = users
        .par_iter()
        .map(of)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();

    if args.json {
        show::json(&lines)?;
    } else if lines.is_empty() {
        println!("No logins are on record.");
    } else {
        let headings = [
            "USER", "SERVICE", "CHANNEL", "MODE", "LOGINS", "REFUSED", "", "WHY",
        ]
        .map(String::from);
        show::table([headings].into_iter().chain(lines.iter().map(row)));
        let total = |count: fn(&Counts) -> usize| {
            lines.iter().map(|line| count(&line.counts)).sum::<usize>()
        };
        let (logins, refused) = (
            total(|counts| counts.logins),
            total(|counts| counts.refused),
        );
        println!("\n{refused} of {logins} logins were refused, or in audit mode would have been.");
        println!(
            "Refused with an unknown password, and not counted above: {}.",
            total(|counts| counts.unknown_password)
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn row(
    Line {
        user,
        service,
        channel,
        mode,
        counts,
    }: &Line,
) -> [String; 8] {
    let percent = 100.0 * counts.refused as f64 / counts.logins.max(1) as f64;
    let reasons: Vec<_> = counts
        .reasons
        .iter()
        .map(|(reason, count)| format!("{reason} {count}"))
        .collect();
    [
        user.clone(),
        service.clone(),
        channel.name().into(),
        (*mode).into(),
        counts.logins.to_string(),
        format!("{} ({percent:.0}%)", counts.refused),
        show::bar(counts.refused, counts.logins),
        reasons.join(", "),
    ]
}
