//! The options that every subcommand takes.

use std::path::PathBuf;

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
