//! The options that every subcommand takes.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, process::ExitCode};

use anyhow::{Context as _, Result, bail, ensure};
use kd_core::config::Config;
use kd_core::ledger::{Files, Store};

use crate::store::{Fleet, Opened};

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
    /// The folder of templates, or a fleet's postgresql:// URL [default: /var/lib/pam_keystroke]
    #[arg(long, global = true, value_name = "DIR|URL")]
    store: Option<PathBuf>,
}

impl Context {
    /// The database that `--store` names. Any URL counts, so that none is ever shown as a folder.
    pub fn url(&self) -> Option<&str> {
        let named = self.store.as_deref()?.to_str();
        named.filter(|named| named.contains("://"))
    }

    /// The folder that `--store` names.
    pub fn folder(&self) -> Option<&Path> {
        self.store.as_deref().filter(|_| self.url().is_none())
    }

    /// The settings as the module reads them. Its problems go to standard error.
    pub fn settings(&self, service: Option<&str>) -> Config {
        let store = Files::new(self.folder());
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

    /// The records, wherever they are.
    pub fn open_store(&self) -> Result<Opened> {
        Ok(match self.url() {
            Some(url) => Opened::Fleet(Fleet::open(url)?),
            None => Opened::Machine(Store::new(self.open_files()?)),
        })
    }

    /// The fleet's database, for a command that needs one.
    pub fn open_fleet(&self) -> Result<Fleet> {
        let url = self.url();
        Fleet::open(
            url.context("name the fleet's database, as --store postgresql://ROLE@HOST/DATABASE")?,
        )
    }

    /// A machine's folder, if this user may look into it.
    pub fn open_files(&self) -> Result<Files> {
        ensure!(
            self.url().is_none(),
            "this command is about the machine that it runs on, so --store cannot be a URL"
        );
        let store = Files::new(self.folder());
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
