//! `kd-enroll doctor`: checks this machine's set-up.

mod admins;
mod agent;
mod configuration;
mod disk;
mod factor;
mod files;
mod finding;
mod fleet;
mod grants;
mod limits;
mod machine;
mod module;
mod pam;
mod polkit;
mod selinux;
mod services;
mod sshd;
mod stack;
mod sudoers;
mod templates;
mod untimed;
mod users;
mod visitor;
mod ways_in;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use kd_core::config::Config;
use nix::unistd::geteuid;

pub use users::Users;
pub use ways_in::ways_that_will_stop;

use self::finding::{Finding, Severity};
use self::machine::Machine;
use self::sudoers::Sudoers;
use crate::context::Context;

/// Check this machine's set-up, and say how to fix what is wrong
///
/// It checks the module, each guarded service's PAM stack, other ways to root, sshd, limits on
/// failed logins, permissions, the configuration, the templates, and that an administrator has a
/// way back in. The exit status is 1 if there is an error or a warning; notes do not count.
/// With --store URL, it checks a fleet's database and hosts instead.
#[derive(clap::Args)]
pub struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Check only the configuration file
    #[arg(long)]
    config_only: bool,
    /// Check only that FILE loads as the PAM module
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "config_only"])]
    load: Option<PathBuf>,
}

/// Runs the subcommand.
pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    if let Some(file) = args.load {
        module::load(&file)?;
        return Ok(ExitCode::SUCCESS);
    }
    let findings = finding::merged(if args.config_only {
        configuration::check(&Config::load(context.config.as_deref(), None, &[]), &[])
    } else if context.url().is_some() {
        fleet::of_database(&*context.open_fleet()?)?
    } else {
        examine(&Machine::read(context))
    });
    let healthy = findings
        .iter()
        .all(|finding| finding.severity == Severity::Note);

    let mut out = io::stdout().lock();
    if args.json {
        writeln!(
            out,
            "{:#}",
            serde_json::json!({ "healthy": healthy, "findings": findings })
        )?;
    } else {
        findings
            .iter()
            .try_for_each(|finding| writeln!(out, "{finding}"))?;
        if healthy {
            writeln!(out, "No problems found.")?;
        }
    }
    Ok(if healthy {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn examine(machine: &Machine) -> Vec<Finding> {
    let is_named = machine
        .services
        .iter()
        .any(|service| service.our_line().is_some());
    if !is_named
        && !files::module_files(machine)
            .iter()
            .any(|file| file.exists())
    {
        let fix = "Run install.sh, or install the package.";
        let absent =
            Severity::Error.finding("not-installed", "pam_keystroke is not installed.", fix);
        return [vec![absent], configuration::check(&machine.config, &[])].concat();
    }
    let mut findings = [files::check(machine), services::check(machine)].concat();
    if !geteuid().is_root() {
        let problem = "Only root can check the templates, sshd and the ways to root.";
        findings.push(Severity::Warning.finding(
            "not-root",
            problem,
            "Run `sudo kd-enroll doctor`.",
        ));
        return findings;
    }

    findings.extend(disk::check(&machine.store));
    findings.extend(selinux::check(machine.store.folder()));
    let (users, sudoers) = (Users::read(), Sudoers::read());
    let survey = templates::survey(&machine.store, &users);
    findings.extend(survey.findings);
    findings.extend(polkit::check(machine));
    findings.extend(agent::check(machine));
    findings.extend(fleet::of_machine(&machine.store));
    findings.extend(sudoers::check(&sudoers, machine));
    let sshd = machine.sshd();
    findings.extend(
        sshd.as_ref()
            .and_then(|sshd| sshd::check(sshd, machine, survey.in_use)),
    );
    findings.extend(admins::check(
        &admins::find(machine, &users, &sudoers),
        &sudoers,
        sshd.and_then(Result::ok).as_ref(),
        survey.in_use,
    ));
    findings
}
