//! The `kd-enroll` command.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use]
mod output;

mod acts;
mod agent;
mod authenticator;
mod context;
mod demo;
mod doctor;
mod enroll;
mod events;
mod export;
mod fleet;
mod group;
mod hash;
mod import;
mod manage;
mod manual;
mod person;
mod report;
mod screen;
mod show;
mod status;
mod store;
mod test;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use kd_terminal::view::printable;
use nix::sys::signal::{SigHandler, Signal, signal};

use crate::context::Context;
use crate::manage::{deleted, exempt, invite, recovery, remove, suspend, unlock};

/// Enroll users with pam_keystroke, look after their templates, and measure its accuracy.
///
/// Exit status: 0 for yes or done, 1 for no (refused, not enrolled, findings), 2 for an error.
#[derive(Parser)]
#[command(name = "kd-enroll", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    Try(demo::Args),
    Enroll(enroll::Args),
    Invite(invite::Args),
    Authenticator(authenticator::Args),
    Test(test::Args),
    Status(status::Args),
    Report(report::Args),
    Events(events::Args),
    Unlock(unlock::Args),
    Recovery(recovery::Args),
    Exempt(exempt::Args),
    Suspend(suspend::Args),
    Remove(remove::Args),
    Export(export::Args),
    Import(import::Args),
    Fleet(fleet::Args),
    Doctor(doctor::Args),
    Evaluate(kd_lab::Args),
    #[command(hide = true)]
    Manual(manual::Args),
    #[command(hide = true)]
    Refit(kd_lab::refit::Args),
    Hash(hash::Args),
    #[command(hide = true)]
    Deleted(deleted::Args),
}

fn main() -> ExitCode {
    // Rust ignores SIGPIPE, which would make `kd-enroll status | head` panic.
    // SAFETY: the default action involves no handler.
    let _ = unsafe { signal(Signal::SIGPIPE, SigHandler::SigDfl) };

    let Cli { command, context } = Cli::parse();
    let result = match command {
        Command::Try(args) => demo::run(args, &context),
        Command::Enroll(args) => enroll::run(args, &context),
        Command::Invite(args) => invite::run(args, &context),
        Command::Authenticator(args) => authenticator::run(args, &context),
        Command::Test(args) => test::run(args, &context),
        Command::Status(args) => status::run(args, &context),
        Command::Report(args) => report::run(args, &context),
        Command::Events(args) => events::run(args, &context),
        Command::Unlock(args) => unlock::run(args, &context),
        Command::Recovery(args) => recovery::run(args, &context),
        Command::Exempt(args) => exempt::run(args, &context),
        Command::Suspend(args) => suspend::run(args, &context),
        Command::Remove(args) => remove::run(args, &context),
        Command::Deleted(args) => deleted::run(args, &context),
        Command::Export(args) => export::run(args, &context),
        Command::Import(args) => import::run(args, &context),
        Command::Fleet(args) => fleet::run(args, &context),
        Command::Doctor(args) => doctor::run(args, &context),
        Command::Refit(args) => kd_lab::refit::run(args),
        Command::Evaluate(args) => kd_lab::run(args, context.config.as_deref()),
        Command::Manual(args) => manual::run(args),
        Command::Hash(args) => hash::run(args),
    };
    result.unwrap_or_else(|error| {
        complain!("kd-enroll: {}", printable(&format!("{error:#}")));
        ExitCode::from(2)
    })
}
