//! The options that every subcommand takes.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::{fs, process::ExitCode};

use anyhow::{Result, bail};
use kd_core::config::Config;
use kd_core::ledger::Files;

/// The exit status for "no": refused, not enrolled, or something found.
pub const NO: u8 = 1;

/// Success for yes, and [`NO`] for no.
pub fn answer(yes: bool) -> ExitCode {
    if yes { ExitCode::SUCCESS } else { NO.into() }
}

/// Where the configuration and the templates are.
#[derive(clap::Args)]
#[command(next_help_heading = "Locations")]
pub struct Context {
    /// The configuration file [default: /etc/security/pam_keystroke.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The folder of templates [default: /var/lib/pam_keystroke]
    #[arg(long, global = true, value_name = "DIR")]
    pub store: Option<PathBuf>,
}

impl Context {
    /// The settings as the module reads them. Its problems go to standard error.
    pub fn settings(&self, service: Option<&str>) -> Config {
        let store = Files::new(self.store.as_deref());
        reported(Config::in_force(
            self.config.as_deref(),
            store.folder(),
            service,
            &[],
        ))
    }

    /// As [`Context::settings`], for a command that leaves the store alone.
    pub fn named_settings(&self) -> Config {
        reported(Config::load(self.config.as_deref(), None, &[]))
    }

    /// The store, if this user may look into it.
    pub fn open_store(&self) -> Result<Files> {
        let store = Files::new(self.store.as_deref());
        let denied = fs::read_dir(store.folder())
            .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        if denied || self.store.is_none() && !nix::unistd::geteuid().is_root() {
            bail!(
                "only root can use the templates in {:?}; run this with sudo",
                store.folder()
            );
        }
        Ok(store)
    }
}

fn reported(config: Config) -> Config {
    for problem in &config.problems {
        complain!(
            "kd-enroll: configuration: {}",
            kd_terminal::view::printable(problem)
        );
    }
    config
}
