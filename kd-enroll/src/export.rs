//! `kd-enroll export`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use kd_core::account::Account;
use kd_core::feed::Kind;
use kd_core::ledger::Files;
use kd_core::record::export;
use tempfile::NamedTempFile;

use crate::acts;
use crate::context::{Context, answer};
use crate::manage::not_enrolled;

/// Write templates out, for `import` on another machine
///
/// An export holds password hashes: guard it as you do /etc/shadow. Whatever is damaged is named and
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
        // An empty export must mean that nobody is enrolled.
        store.files().map(Files::check_that_it_is_one).transpose()?;
        store.users()?
    } else {
        Vec::new()
    };
    for user in &args.users {
        let user = Account::resolve(user)?.name_in(&*store);
        if let Ok(None) = store.outline(&user) {
            return Ok(not_enrolled(&user));
        }
        users.push(user);
    }

    let mut complete = true;
    let records = users.iter().filter_map(|user| {
        let record = store.read(user);
        match &record {
            Err(error) => complain!("kd-enroll: left out {user:?}: {error}"),
            // Its spent and revoked codes must still reach the other machines.
            Ok(Some(record))
                if record
                    .enrollments()
                    .any(|(_, enrollment)| enrollment.is_damaged()) =>
            {
                complain!("kd-enroll: left out the timing of {user:?}, which is damaged");
            }
            Ok(_) => return record.ok().flatten(),
        }
        complete = false;
        record.ok().flatten()
    });
    let write = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        export::write(&mut out, records)?;
        out.flush()
    };
    match args.output.filter(|path| path != Path::new("-")) {
        Some(path) => replace(&path, write).with_context(|| format!("cannot write {path:?}"))?,
        None => write(&mut io::stdout().lock()).context("cannot write to standard output")?,
    }
    // It holds password hashes, so who took one is worth knowing.
    let whose = if args.users.is_empty() {
        &[String::new()][..]
    } else {
        &users
    };
    let did = whose.iter().map(|user| acts::did(Kind::Export, user));
    acts::record(&*store, &did.collect::<Vec<_>>());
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
