//! `kd-enroll evaluate`: measures the module's own scoring and learning on recorded typing.

mod data;
mod metrics;
mod protocol;
mod read;
mod report;
mod scores;
mod template;
mod trial;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kd_core::model::Models;
use kd_core::scoring::{Memory, Strictness};
use serde_json::Value;

use crate::context::Context;
use data::Subject;
use metrics::Tally;
use protocol::{Plan, Protocol};
use scores::ScoreFile;
use trial::Setup;

/// What the module would see of the typing.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Seen {
    /// Presses, and releases where the file has them
    Full,
    /// Presses only, as on a plain terminal
    Press,
}

/// Measure error rates on recorded typing
#[derive(clap::Args)]
pub struct Args {
    /// CSV in the field format or the CMU benchmark's, optionally .gz
    file: PathBuf,
    /// How to split the samples into enrollments, logins and impostors
    #[arg(long, value_enum, default_value = "field")]
    protocol: Protocol,
    /// A model, several to fuse, or "all" to compare every one
    #[arg(long, value_name = "M[,M...]", value_delimiter = ',')]
    model: Vec<String>,
    /// Which key events to use
    #[arg(long, value_enum, default_value = "full")]
    timing: Seen,
    /// Samples to enroll on [default: 20, or 200 with --protocol cmu]
    #[arg(long, value_name = "N", value_parser = enrollment_size())]
    enroll: Option<usize>,
    /// lenient, balanced or strict [default: balanced]
    #[arg(long, value_name = "S")]
    strictness: Option<Strictness>,
    /// Never learn from logins
    #[arg(long)]
    frozen: bool,
    /// Write subject,genuine,score,accepted for each attempt
    #[arg(long, value_name = "OUT")]
    scores: Option<PathBuf>,
    /// Print JSON, with rates as fractions
    #[arg(long)]
    json: bool,
}

fn enrollment_size() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(2..=Memory::CAPACITY as u64)
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let setups = setups(&args, context)?;
    let mut subjects = read::subjects(&args.file)?;
    if args.timing == Seen::Press {
        subjects.iter_mut().for_each(Subject::forget_releases);
    }
    let plan = Plan::new(&subjects, args.protocol, args.enroll)?;
    if plan.account_count() < subjects.len() {
        eprintln!(
            "kd-enroll: left out {} of {} accounts, which have no impostors or at most {} samples",
            subjects.len() - plan.account_count(),
            subjects.len(),
            plan.enroll
        );
    }
    let output = compare(&args, &plan, &setups)?;
    io::stdout().write_all(output.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// What to measure: one setup, or one per model for `--model all`.
fn setups(args: &Args, context: &Context) -> Result<Vec<Setup>> {
    let parameters: toml::Table = match &context.config {
        Some(path) => std::fs::read_to_string(path)?.parse::<toml::Table>()?["models"]
            .clone()
            .try_into()?,
        None => Default::default(),
    };
    let choices = if args.model.is_empty() {
        vec![Models::default()]
    } else if args.model == ["all"] {
        let each = Models::all_names().map(|name| Models::new(&[name], &parameters));
        each.collect::<Result<_, _>>()?
    } else {
        vec![Models::new(&args.model, &parameters)?]
    };
    ensure!(
        choices.len() == 1 || args.scores.is_none(),
        "--scores needs one model or fusion, not \"all\""
    );
    let setups = choices.into_iter().map(|models| Setup {
        models,
        strictness: args.strictness.unwrap_or_default(),
        learns: !args.frozen && args.protocol == Protocol::Field,
    });
    Ok(setups.collect())
}

/// A bar on standard error, drawn only if that is a terminal.
fn progress_bar(steps: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg:16} {wide_bar} {percent:>3}%, {eta} left")?;
    let bar = ProgressBar::new(steps as u64).with_style(style);
    Ok(bar.with_finish(ProgressFinish::AndClear))
}

/// Measures each setup, writes the files asked for, and returns what to print.
fn compare(args: &Args, plan: &Plan<'_>, setups: &[Setup]) -> Result<String> {
    let mut score_file = args.scores.as_deref().map(ScoreFile::create).transpose()?;
    let progress = progress_bar(setups.len() * plan.account_count())?;
    let mut results = Vec::new();
    for setup in setups {
        progress.set_message(report::model_name(setup));
        let mut tally = Tally::default();
        trial::each_account(
            plan,
            &progress,
            |account| trial::single_tries(account, setup),
            |subject, verdicts| {
                tally.add(&verdicts);
                let file = score_file.as_mut();
                file.map_or(Ok(()), |file| file.write(subject, &verdicts))
            },
        )?;
        let (summary, _) = tally.finish();
        results.push((setup, summary));
    }
    if !args.json {
        return Ok(report::table(plan, &results));
    }
    let each = results.iter();
    let mut objects: Vec<_> = each
        .map(|(setup, s)| report::json(plan, setup, s))
        .collect();
    let json = match objects.len() {
        1 => objects.remove(0),
        _ => Value::Array(objects),
    };
    Ok(format!("{json:#}\n"))
}
