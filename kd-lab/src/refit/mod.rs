//! `kd-enroll refit`: fits the constants that ship in the source.

mod bars;
mod disguise;
mod keyboard;
mod lessons;
mod likelihood;
mod stages;
mod strength;
mod variants;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

/// Fit the default model's constants to recorded typing, and print them
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// The bars in kd-rhythm/src/running/rule.rs, and the weights in scoring/strength.rs
    Bars(bars::Args),
    /// The weights in kd-rhythm/src/population/keyboard.rs
    Keyboard {
        /// CSV with the columns subject,previous,key,interval_ms,hold_ms
        file: PathBuf,
    },
    /// kd-rhythm/src/model/likelihood/constants.toml
    Likelihood {
        /// Files that `evaluate` reads
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// Steps of the optimiser
        #[arg(long, default_value_t = 7)]
        steps: usize,
    },
}

/// Runs `kd-enroll refit`.
pub fn run(args: Args) -> Result<ExitCode> {
    let constants = match args.what {
        What::Bars(args) => bars::fit(&args)?,
        What::Keyboard { file } => keyboard::fit(&file)?,
        What::Likelihood { files, steps } => likelihood::fit(&files, steps)?,
    };
    print!("{constants}");
    Ok(ExitCode::SUCCESS)
}
