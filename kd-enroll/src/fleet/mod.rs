//! `kd-enroll fleet`.

mod database;
mod machine;
mod status;

use std::process::ExitCode;

use anyhow::Result;

pub use self::status::silence;
use crate::context::Context;

/// Share enrollments, counts and the feed between machines, through PostgreSQL
///
/// An administrator names the database with --store postgresql://…, here and in any other command.
/// What the URL leaves out comes from libpq's variables and files, such as PGHOST and ~/.pgpass.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(database::Init),
    AddHost(database::AddHost),
    RemoveHost(database::RemoveHost),
    Join(machine::Join),
    /// Take this machine out of its fleet, with all the templates that it has
    Leave,
    Status(status::Args),
    /// Fold each account's changes into one, and delete old events; run this daily
    Prune,
    Rename(database::Rename),
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match args.command {
        Command::Init(args) => database::init(args, context),
        Command::AddHost(args) => database::add_host(args, context),
        Command::RemoveHost(args) => database::remove_host(args, context),
        Command::Prune => database::prune(context),
        Command::Rename(args) => database::rename(args, context),
        Command::Join(args) => machine::join(args, context),
        Command::Leave => machine::leave(context),
        Command::Status(args) => status::run(args, context),
    }
}
