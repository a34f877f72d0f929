//! `kd-enroll report`: what the history says about refusals, before or after they are enforced.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::console::Channel;
use kd_core::history::{Entry, Reason};
use kd_core::ledger::Ledger;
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
    /// Those whose typing was judged.
    logins: usize,
    /// Their rounds.
    rounds: usize,
    /// Those of them that another factor let in.
    fallbacks: usize,
    /// Those of them that were refused.
    refused: usize,
    /// Tries that ended before any typing could be judged, or that had none to judge.
    unjudged: usize,
    /// Why tries were refused, judged or not.
    reasons: BTreeMap<String, usize>,
    unknown_password: usize,
}

fn lines(user: &str, entries: impl Iterator<Item = Entry>) -> Vec<Line> {
    let mut groups = BTreeMap::<_, Counts>::new();
    for entry in entries {
        let rounds = entry.judged_rounds();
        let counts = groups
            .entry((entry.service, entry.channel, entry.audit))
            .or_default();
        if !entry.accepted && entry.known_password == Some(false) {
            counts.unknown_password += 1;
            continue;
        }
        if !entry.accepted {
            *counts.reasons.entry(entry.reason.to_string()).or_default() += 1;
        }
        if rounds == 0 {
            counts.unjudged += 1;
            continue;
        }
        counts.logins += 1;
        counts.rounds += rounds;
        counts.refused += usize::from(!entry.accepted);
        counts.fallbacks += usize::from(entry.accepted && entry.reason != Reason::Rhythm);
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
        Some(user) => vec![Account::resolve(user)?.name_in(&store)],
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
        say!("No logins are on record.");
    } else {
        let headings = [
            "USER",
            "SERVICE",
            "CHANNEL",
            "MODE",
            "LOGINS",
            "ROUNDS",
            "FALLBACKS",
            "REFUSED",
            "",
            "UNJUDGED",
            "WHY",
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
        say!(
            "\n{refused} of {logins} judged logins were refused, or in audit mode would have been."
        );
        say!(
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
) -> [String; 11] {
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
        format!("{:.2}", counts.rounds as f64 / counts.logins.max(1) as f64),
        counts.fallbacks.to_string(),
        format!("{} ({percent:.0}%)", counts.refused),
        show::bar(counts.refused, counts.logins),
        counts.unjudged.to_string(),
        reasons.join(", "),
    ]
}
