//! `kd-enroll hash`.

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;

use anyhow::Result;
use kd_core::config::Config;
use kd_core::hash::{Derived, TextHash, Workspace};
use kd_core::secret::{MAX_LINE, Secret};
use serde_json::json;
use zeroize::Zeroizing;

use crate::context::answer;
use crate::{screen, show};

/// Make or verify a genetic hash, and show its five statistical tests
///
/// The text is asked for at the terminal, or read from standard input less one line ending. It is
/// never an argument, which others could see.
#[derive(clap::Args)]
pub struct Args {
    /// Check the text against this hash, in single quotes, instead of making one
    #[arg(long, value_name = "HASH")]
    verify: Option<TextHash>,
    /// Show the tests of the search's winner, and how its fitness rose
    #[arg(long)]
    tests: bool,
    /// Print JSON, with the tests
    #[arg(long)]
    json: bool,
}

fn read_text() -> Result<Secret> {
    if io::stdin().is_terminal() {
        let mut terminal = screen::terminal(Config::default().timeout)?;
        return Ok(terminal.read_line("Text to hash: ", false)?);
    }
    let mut bytes = Zeroizing::new(Vec::with_capacity(2 * MAX_LINE));
    io::stdin()
        .take(MAX_LINE as u64 + 3)
        .read_to_end(&mut bytes)?;
    Ok(Secret::new(
        bytes
            .strip_suffix(b"\r\n")
            .or(bytes.strip_suffix(b"\n"))
            .unwrap_or(&bytes),
    )?)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let text = read_text()?;
    let Derived {
        hash, evolution, ..
    } = args.verify.as_ref().map_or_else(
        || TextHash::create(&text),
        |stored| stored.derive(&text, &mut Workspace::default()),
    )?;
    let matches = args.verify.map(|stored| stored == hash);
    let tests = evolution.statistics.table();

    if args.json {
        let tests = tests.map(|(test, value, limit)| json!({ "test": test, "value": value, "limit": limit, "passed": value <= limit }));
        show::json(
            &json!({ "hash": hash, "matches": matches, "tests": tests, "fitness": evolution.fitness }),
        )?;
        return Ok(answer(matches != Some(false)));
    }
    match matches {
        None => say!("{hash}"),
        Some(true) => say!("The text matches."),
        Some(false) => say!("The text does not match."),
    }
    if args.tests {
        let rows = tests.map(|(test, value, limit)| {
            [
                test.into(),
                value.to_string(),
                limit.to_string(),
                if value <= limit { "pass" } else { "FAIL" }.into(),
            ]
        });
        say!();
        show::table(
            [["TEST", "VALUE", "LIMIT", ""].map(String::from)]
                .into_iter()
                .chain(rows),
        );
        if let [first, .., last] = evolution.fitness[..] {
            say!(
                "\nBest fitness: {first} at first, {last} after {} generations.",
                evolution.fitness.len() - 1
            );
        }
    }
    Ok(answer(matches != Some(false)))
}
