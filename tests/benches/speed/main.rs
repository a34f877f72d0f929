//! Times every path that a user waits for, beside one `pam_unix` check in the same run.
//! `./bench.sh` runs it, and `docs/speed.md` explains the tables.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod channels;
mod commands;
mod fleet;
mod logins;
mod lookalike;
mod probe;
mod sitting;

use std::env;

use kd_core::ledger::files::DEFAULT_PATH;
use kd_core::sample::Timing;
use kd_tests::{Attempt, OWNER, PLAIN, Sandbox, people};

/// Keys that need no modifier, so that the kitty protocol is simple to imitate.
const PASSWORD: &[u8] = b"quartz7lynx";
const CODE_WORD: &[u8] = b"a velvet harbor at dusk";

type Section = (&'static str, fn(&Sandbox));

const SECTIONS: [Section; 9] = [
    ("bounds", logins::bounds),
    ("models", logins::models),
    ("channels", channels::run),
    ("shared", logins::shared),
    ("lookalike", lookalike::run),
    ("enrollment", commands::enrollment),
    ("commands", commands::run),
    ("events", commands::events),
    ("fleet", fleet::run),
];

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    if let [first, service, user] = &arguments[..]
        && first == probe::ARGUMENT
    {
        return probe::main(service, user);
    }
    // `cargo test --all-targets` runs this too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }
    let wanted: Vec<_> = arguments
        .iter()
        .filter(|argument| *argument != "--bench")
        .collect();
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("No section {unknown:?}. There are: {}.", names.join(", "));
        std::process::exit(2);
    }
    Sandbox::inside(kd_tests::fleet::sandbox, |sandbox| {
        prepare(sandbox);
        for (name, section) in SECTIONS {
            if wanted.is_empty() || wanted.iter().any(|wanted| *wanted == name) {
                section(sandbox);
            }
        }
    });
}

fn prepare(sandbox: &Sandbox) {
    sandbox.add_user(OWNER, PASSWORD);
    sandbox.add_user(PLAIN, PASSWORD);
    sandbox.sh(r"grep '^owner:\$y\$' /etc/shadow");
    sandbox.sh(&format!(
        "mkdir -pm 700 /disk/store {DEFAULT_PATH}; mount --bind /disk/store {DEFAULT_PATH}"
    ));
    probe::write_stacks(sandbox);

    let describe =
        "grep -m 1 'model name' /proc/cpuinfo | cut -d: -f2; nproc; findmnt -no FSTYPE /disk";
    let machine = sandbox.sh(describe);
    let machine: Vec<_> = machine.lines().map(str::trim).collect();
    println!(
        "CPU, cores and the store's file system: {}.",
        machine.join(", ")
    );
    println!(
        "A figure with × is a multiple of one pam_unix check (yescrypt), timed in turn with it."
    );
}

/// A synthetic typist's attempts at the benchmark's texts. The owner is number 1.
fn typist(number: u64, timing: Timing) -> impl Iterator<Item = Attempt> {
    people::typist(number, PASSWORD, CODE_WORD).map(move |attempt| attempt.seen_with(timing))
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Starts a table, in Markdown.
fn table(title: &str, columns: &[&str]) {
    println!(
        "\n## {title}\n\n| {} |\n|{}",
        columns.join(" | "),
        "---|".repeat(columns.len())
    );
}

/// `figure` with `unit`, marked if it is over `bound`.
fn against(figure: f64, bound: f64, unit: &str) -> String {
    let digits = if bound < 0.1 {
        3
    } else if bound < 10.0 {
        2
    } else {
        0
    };
    let mark = if figure > bound {
        format!(" **over {bound}**")
    } else {
        String::new()
    };
    format!("{figure:.digits$}{unit}{mark}")
}
