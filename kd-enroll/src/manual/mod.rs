//! `kd-enroll manual`: writes the man pages and shell completions, for the installer and packages.

mod markdown;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/kd-enroll"),
    (Shell::Fish, "fish/vendor_completions.d/kd-enroll.fish"),
    (Shell::Zsh, "zsh/site-functions/_kd-enroll"),
];

/// Write the man pages and shell completions
#[derive(clap::Args)]
pub struct Args {
    /// Where to write them, such as /usr/local/share
    share: PathBuf,
    /// The Markdown page that becomes pam_keystroke.toml(5)
    configuration: PathBuf,
}

/// Runs the subcommand.
pub fn run(
    Args {
        share,
        configuration,
    }: Args,
) -> Result<ExitCode> {
    let mut command = crate::Cli::command().disable_help_subcommand(true);
    command.build();

    for (shell, file) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "kd-enroll", &mut script);
        write(&share.join(file), &script)?;
    }
    write_pages(&command, &share.join("man/man8"))?;

    let text = fs::read_to_string(&configuration)
        .with_context(|| format!("cannot read {configuration:?}"))?;
    let page = markdown::to_man(
        "pam_keystroke.toml",
        "5",
        "configuration of pam_keystroke",
        &text,
    );
    write(
        &share.join("man/man5/pam_keystroke.toml.5"),
        page.as_bytes(),
    )?;
    Ok(ExitCode::SUCCESS)
}

/// Writes a page for `command` and one for each of its subcommands.
fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    let man = Man::new(command.clone())
        .section("8")
        .source("pam_keystroke");
    let mut page = Vec::new();
    man.render(&mut page)?;
    write(&folder.join(man.get_filename()), &page)?;
    let mut shown = command
        .get_subcommands()
        .filter(|subcommand| !subcommand.is_hide_set());
    shown.try_for_each(|subcommand| write_pages(subcommand, folder))
}

fn write(file: &Path, contents: &[u8]) -> Result<()> {
    let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(file, contents))
        .with_context(|| format!("cannot write {file:?}"))
}
