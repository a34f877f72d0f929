//! `kd-enroll export`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use kd_core::account::Account;
use kd_core::template::{Texts, bundle};
use tempfile::NamedTempFile;

use crate::context::{Context, answer};
use crate::manage::not_enrolled;

/// Write templates out, for `import` on another machine
///
/// An export holds password hashes: guard it as you do /etc/shadow. A damaged template is named and
/// left out, and the exit status is then 1.
#[derive(clap::Args)]
pub struct Args {
    /// Whose [default: everyone's, and every removal]
    users: Vec<String>,
    /// Write to this file, readable only by its owner [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_store()?;
    let mut users = if args.users.is_empty() {
        store.users()?
    } else {
        Vec::new()
    };
    for user in &args.users {
        let user = Account::resolve(user)?.name;
        if let Ok(None) = store.header(&user) {
            return Ok(not_enrolled(&user));
        }
        users.push(user);
    }

    let mut complete = true;
    let templates = users.iter().filter_map(|user| {
        let fault = match store.read(user) {
            Ok(Some(template)) if matches!(template.texts, Texts::Damaged(_)) => {
                "its timing is damaged".into()
            }
            Ok(template) => return template,
            Err(error) => error.to_string(),
        };
        eprintln!("kd-enroll: left out {user:?}: {fault}");
        complete = false;
        None
    });
    let write = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        bundle::write(&mut out, templates)?;
        out.flush()
    };
    match args.output.filter(|path| path != Path::new("-")) {
        Some(path) => replace(&path, write).with_context(|| format!("cannot write {path:?}"))?,
        None => write(&mut io::stdout().lock())?,
    }
    Ok(answer(complete))
}

/// Puts a private file at `path` only once it is whole, so that a failure keeps the last export.
fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if path.starts_with("/dev") && !path.starts_with("/dev/shm") || path.exists() && !path.is_file()
    {
        return write(&mut File::options().write(true).open(path)?);
    }
    let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    write(&mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
