//! `kd-enroll doctor`: checks this machine's set-up.

mod module;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::context::Context;

/// Check this machine's set-up, and say how to fix what is wrong
#[derive(clap::Args)]
pub struct Args {
    /// Check only that FILE loads as the PAM module
    #[arg(long, value_name = "FILE")]
    load: PathBuf,
}

/// Runs the subcommand.
pub fn run(args: Args, _: &Context) -> anyhow::Result<ExitCode> {
    module::load(&args.load)?;
    Ok(ExitCode::SUCCESS)
}
