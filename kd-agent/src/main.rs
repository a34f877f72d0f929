//! The `kd-agent` service.

use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use kd_agent::{Agent, password, socket};
use kd_core::ledger::fleet::Home;
use kd_core::ledger::{Files, Store};
use nix::unistd::geteuid;

/// Let users look after their own typing templates with kd-enroll, and link this machine to its fleet.
///
/// It runs in the foreground until it is stopped. Logins go on without it.
#[derive(Parser)]
#[command(name = "kd-agent", version)]
struct Cli {
    /// The configuration file [default: /etc/security/pam_keystroke.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder of templates [default: /var/lib/pam_keystroke]
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// How the agent runs itself, to check one password
    #[arg(long, value_name = "USER", hide = true)]
    check_password: Option<String>,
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
    if let Some(user) = &cli.check_password {
        return password::check(user);
    }
    ensure!(geteuid().is_root(), "only root can run the agent");
    ensure!(
        !cli.store
            .as_ref()
            .is_some_and(|it| it.to_string_lossy().contains("://")),
        "--store is a folder; to use a database, run `kd-enroll fleet join`"
    );
    return_large_allocations();
    let folder = Files::new(cli.store.as_deref()).folder().to_owned();
    let listener = socket::listen(&socket::path(&folder))?;
    // Self-service is still worth having where this fails, as it does on a read-only disk.
    match listen_for_logins(&folder) {
        Ok(logins) => kd_fleet::host::serve(&folder, logins, |it| eprintln!("kd-agent: {it}")),
        Err(error) if Home::of(&folder).member().is_some() => return Err(error),
        Err(error) => eprintln!("kd-agent: this store cannot join a fleet: {error:#}"),
    }
    let agent = Agent {
        config: cli.config,
        folder: folder.clone(),
        open_ledger: Box::new(move || Ok(Box::new(Store::new(Files::new(Some(&folder)))))),
    };
    agent.serve(&listener);
    Ok(())
}

/// The socket by which logins reach a fleet. Only root can enter its folder.
fn listen_for_logins(store: &Path) -> Result<UnixListener> {
    let home = Home::of(store);
    Files::new(Some(store)).create()?;
    home.create()?;
    socket::bind(&home.socket(), 0o600)
}

/// Once glibc has seen a hash's 19 MiB freed, it would keep as much for each thread.
fn return_large_allocations() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointers, and no other thread is running yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}
