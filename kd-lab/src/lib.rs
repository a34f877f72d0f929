//! `kd-enroll evaluate`: measures the module's own scoring and learning on recorded typing.

mod alter;
mod data;
mod logins;
mod metrics;
mod paper;
mod plot;
mod protocol;
mod read;
pub mod refit;
mod report;
mod scores;
mod study;
mod template;
mod trial;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use clap::builder::RangedU64ValueParser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kd_core::config::Config;
use kd_rhythm::model::Models;
use kd_rhythm::scoring::{Memory, Strictness};
use serde_json::Value;

use data::Subject;
use metrics::Tally;
use plot::Drawing;
use protocol::{Plan, Protocol};
use scores::ScoreFile;
use study::Study;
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
    /// Draw the error trade-off and the scores
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Measure whole logins instead: retries, attacks and hard conditions
    #[arg(long, value_enum, value_name = "S[,S...]", value_delimiter = ',', conflicts_with_all = ["scores", "plot"])]
    study: Vec<Study>,
    /// Print JSON, with rates as fractions
    #[arg(long)]
    json: bool,
}

fn enrollment_size() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(2..=Memory::CAPACITY as u64)
}

/// Runs `kd-enroll evaluate`, with the settings in the file `config` if one is named.
pub fn run(args: Args, config: Option<&Path>) -> Result<ExitCode> {
    let output = if args.protocol == Protocol::EllipsoidPaper {
        rerun_paper(&args)?
    } else if args.study.contains(&Study::Correction) {
        ensure!(
            args.study.len() == 1,
            "the correction study reads a file of its own; run it alone"
        );
        let enroll = args.enroll.unwrap_or(protocol::FIELD_ENROLLMENT);
        study::correction::run(&args.file, enroll, args.timing == Seen::Full, args.json)?
    } else {
        evaluate(&args, config)?
    };
    io::stdout().write_all(output.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn rerun_paper(args: &Args) -> Result<String> {
    let outputs = args.scores.is_some() || args.plot.is_some() || !args.study.is_empty();
    let choices = !args.model.is_empty() || args.enroll.is_some() || args.strictness.is_some();
    ensure!(
        !outputs && !choices && args.timing == Seen::Full,
        "the ellipsoid-paper protocol fixes its own models and split, and takes only --json"
    );
    let comparison = paper::compare(&read::subjects(&args.file)?)?;
    Ok(if args.json {
        format!("{:#}\n", comparison.json())
    } else {
        comparison.table()
    })
}

fn evaluate(args: &Args, config: Option<&Path>) -> Result<String> {
    ensure!(
        args.protocol != Protocol::Logins || args.scores.is_none() && args.plot.is_none(),
        "--scores and --plot show single tries; use them with --protocol field"
    );
    let setups = setups(args, config)?;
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
    if !args.study.is_empty() {
        study::run(&args.study, &plan, &setups, args.json)
    } else if args.protocol == Protocol::Logins {
        compare_logins(args, &plan, &setups)
    } else {
        compare(args, &plan, &setups)
    }
}

/// What to measure: one setup, or one per model for `--model all`. The machine's own
/// configuration counts only if it is named, so that a command means the same everywhere.
fn setups(args: &Args, config: Option<&Path>) -> Result<Vec<Setup>> {
    let file = match config {
        Some(path) => fs::read(path).with_context(|| path.display().to_string())?,
        None => Vec::new(),
    };
    let setup = |arguments: &[&str]| {
        let config = Config::parse(&file, None, arguments);
        ensure!(config.problems.is_empty(), config.problems.join("; "));
        Ok(Setup {
            models: config.models,
            strictness: args.strictness.unwrap_or(config.strictness),
            learns: !args.frozen && args.protocol != Protocol::Cmu,
            lift: 0.0,
        })
    };
    let setup_of = |names: &str| setup(&[&format!("model={names}")]);
    match &args.model.join(",")[..] {
        "" => Ok(vec![setup(&[])?]),
        "all" => {
            ensure!(
                args.scores.is_none(),
                "--scores needs one model or fusion, not \"all\""
            );
            Models::all_names().map(setup_of).collect()
        }
        names => Ok(vec![setup_of(names)?]),
    }
}

/// Opens a file to write results to, unless that would destroy the data.
fn create(path: &Path, data: &Path) -> Result<File> {
    let identity = |path| fs::metadata(path).map(|file| (file.dev(), file.ino()));
    ensure!(
        identity(path).ok() != Some(identity(data)?),
        "{} is the file being read; write to another",
        path.display()
    );
    File::create(path).with_context(|| path.display().to_string())
}

/// A bar on standard error, drawn only if that is a terminal.
fn progress_bar(steps: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg:16} {wide_bar} {percent:>3}%, {eta} left")?;
    let bar = ProgressBar::new(steps as u64).with_style(style);
    Ok(bar.with_finish(ProgressFinish::AndClear))
}

/// Measures each setup, writes the files asked for, and returns what to print.
fn compare(args: &Args, plan: &Plan<'_>, setups: &[Setup]) -> Result<String> {
    let open = |path: &Option<PathBuf>| path.as_ref().map(|path| create(path, &args.file));
    let plot_file = open(&args.plot).transpose()?;
    let mut score_file = open(&args.scores)
        .map(|file| ScoreFile::new(file?))
        .transpose()?;
    let progress = progress_bar(setups.len() * plan.account_count())?;
    let (mut results, mut drawings) = (Vec::new(), Vec::new());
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
        let (summary, scores) = tally.finish();
        if plot_file.is_some() {
            let (name, threshold) = (report::model_name(setup), setup.strictness.threshold());
            drawings.push(Drawing::new(name, &summary, &scores, threshold));
        }
        results.push((setup, summary));
    }
    if let Some(mut file) = plot_file {
        file.write_all(plot::svg(&drawings)?.as_bytes())
            .context("writing the plot")?;
    }
    if !args.json {
        return Ok(report::table(plan, &results));
    }
    let each = results.iter();
    Ok(one_or_all(
        each.map(|(setup, s)| report::json(plan, setup, s)),
    ))
}

/// The same for the `logins` protocol.
fn compare_logins(args: &Args, plan: &Plan<'_>, setups: &[Setup]) -> Result<String> {
    let progress = progress_bar(setups.len() * plan.account_count())?;
    let mut results = Vec::new();
    for setup in setups {
        progress.set_message(report::model_name(setup));
        let totals = logins::total(plan, &progress, |account| logins::run(account, setup))?;
        results.push((setup, totals));
    }
    if !args.json {
        return Ok(report::logins_table(plan, &results));
    }
    let each = results.iter();
    Ok(one_or_all(each.map(|(setup, totals)| {
        report::logins_json(plan, setup, totals)
    })))
}

/// One JSON object on its own, or several as an array.
fn one_or_all(objects: impl Iterator<Item = Value>) -> String {
    let mut objects: Vec<_> = objects.collect();
    let json = match objects.len() {
        1 => objects.remove(0),
        _ => Value::Array(objects),
    };
    format!("{json:#}\n")
}
