//! The `kd-agent` service.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use kd_agent::socket;
use kd_core::ledger::Files;

/// Let users look after their own typing templates with kd-enroll.
///
/// It runs in the foreground until it is stopped. Logins do not need it.
#[derive(Parser)]
#[command(name = "kd-agent", version)]
struct Cli {
    /// The configuration file [default: /etc/security/pam_keystroke.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder of templates [default: /var/lib/pam_keystroke]
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("kd-agent: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(cli: Cli) -> Result<()> {
    let store = Files::new(cli.store.as_deref());
    let listener = socket::listen(&socket::path(store.folder()))?;
    listener.incoming().for_each(drop);
    Ok(())
}
