//! `kd-enroll report`: what the feed says about refusals, before or after they are enforced.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::console::Channel;
use kd_core::feed::{Entry, Query};
use kd_core::history::Reason;
use kd_core::ledger::{Ledger, each_verdict};
use serde::Serialize;

use crate::context::Context;
use crate::person::PersonArg;
use crate::{manage, show};

/// Count the logins that were, or in audit mode would have been, refused
///
/// One line per user, service and channel. Tries that were refused with a password the template
/// does not know are nearly all typos or strangers, and are counted apart.
#[derive(clap::Args)]
#[command(mut_arg("person", |arg| arg.requires("user")))]
pub struct Args {
    /// Who [default: everyone]
    user: Option<String>,
    #[command(flatten)]
    person: PersonArg,
    /// Only the recent past, such as 7d
    #[arg(long, value_name = "DURATION", value_parser = manage::span)]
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

/// The counts so far, by user, and then by service, channel and whether it was an audit.
#[derive(Default)]
struct Tallies(BTreeMap<String, BTreeMap<(String, Channel, bool), Counts>>);

impl Tallies {
    fn count(&mut self, entry: Entry) {
        let (Some(channel), Some(reason), true) = (entry.channel, entry.reason, entry.is_verdict())
        else {
            return;
        };
        let (accepted, rounds) = (entry.is_accepted(), entry.rounds.unwrap_or(0));
        let groups = self.0.entry(entry.user).or_default();
        let counts = groups
            .entry((entry.service, channel, entry.audit))
            .or_default();
        if !accepted && entry.known_password == Some(false) {
            counts.unknown_password += 1;
            return;
        }
        if !accepted {
            *counts.reasons.entry(reason.to_string()).or_default() += 1;
        }
        if rounds == 0 {
            counts.unjudged += 1;
            return;
        }
        counts.logins += 1;
        counts.rounds += rounds;
        counts.refused += usize::from(!accepted);
        counts.fallbacks += usize::from(accepted && reason != Reason::Rhythm);
    }

    /// A renamed account takes its counts along.
    fn follow(&mut self, former: &str, user: &str) {
        let moved = self.0.remove(former).unwrap_or_default();
        let groups = self.0.entry(user.into()).or_default();
        for (group, counts) in moved {
            groups.entry(group).or_default().add(counts);
        }
    }

    fn lines(self) -> Vec<Line> {
        let mut lines = Vec::new();
        for (user, groups) in self.0 {
            lines.extend(
                groups
                    .into_iter()
                    .map(|((service, channel, audit), counts)| Line {
                        user: user.clone(),
                        service,
                        channel,
                        mode: if audit { "audit" } else { "enforce" },
                        counts,
                    }),
            );
        }
        lines
    }
}

impl Counts {
    fn add(&mut self, other: Self) {
        self.logins += other.logins;
        self.rounds += other.rounds;
        self.fallbacks += other.fallbacks;
        self.refused += other.refused;
        self.unjudged += other.unjudged;
        self.unknown_password += other.unknown_password;
        for (reason, count) in other.reasons {
            *self.reasons.entry(reason).or_default() += count;
        }
    }
}

fn tally(ledger: &dyn Ledger, account: Option<&Account>, args: &Args) -> Result<Vec<Line>> {
    let since = manage::start_of(args.since);
    let mut tallies = Tallies::default();
    if let Some(account) = account {
        let user = account.name_in(ledger);
        each_verdict(ledger, &user, since, &mut |entry| {
            if args.person.covers(&entry) {
                let user = user.clone();
                tallies.count(Entry { user, ..entry });
            }
        })?;
        return Ok(tallies.lines());
    }
    let query = Query {
        since,
        ..Query::default()
    };
    ledger.earlier_verdicts(&query, &mut |entry| tallies.count(entry))?;
    ledger.events(&query, &mut |entry| {
        match &entry.former {
            Some(former) => tallies.follow(former, &entry.user),
            None => tallies.count(entry),
        }
        ControlFlow::Continue(())
    })?;
    Ok(tallies.lines())
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_store()?;
    let account = args.user.as_deref().map(Account::resolve).transpose()?;
    let lines = tally(&*store, account.as_ref(), &args)?;
    if lines.is_empty() {
        manage::doubt_names(&store, account.as_ref());
    }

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
            "Tries with a wrong password, which are typos or strangers, are not counted above: {}.",
            total(|counts| counts.unknown_password)
        );
    }
    store.tell_of_damage();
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
