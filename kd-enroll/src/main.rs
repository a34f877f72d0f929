//! The `kd-enroll` command.

mod context;
mod doctor;
mod evaluate;
mod manual;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::context::Context;

/// Enroll users with pam_keystroke, look after their templates, and measure its accuracy.
///
/// Exit status: 0 for yes or done, 1 for no (refused, not enrolled, findings), 2 for an error.
#[derive(Parser)]
#[command(name = "kd-enroll", version)]
struct Cli {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Doctor(doctor::Args),
    Evaluate(evaluate::Args),
    #[command(hide = true)]
    Manual(manual::Args),
}

fn main() -> ExitCode {
    let Cli { context, command } = Cli::parse();
    let Some(command) = command else {
        return ExitCode::from(2);
    };
    let result: anyhow::Result<ExitCode> = match command {
        Command::Doctor(args) => doctor::run(args, &context),
        Command::Evaluate(args) => evaluate::run(args, &context),
        Command::Manual(args) => manual::run(args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("kd-enroll: {error:#}");
        ExitCode::from(2)
    })
}
