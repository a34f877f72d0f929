//! `kd-enroll import`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use kd_core::account::Account;
use kd_core::feed::Kind;
use kd_core::ledger::fleet::NEEDS_ADMINISTRATOR;
use kd_core::ledger::{LedgerError, files};
use kd_core::record::{Event, Record, export};
use serde_json::json;

use crate::context::{Context, answer};
use crate::store::Opened;
use crate::{acts, show};

/// The most that one import reads: several times an export of 100,000 users.
const MAX_GIB: u64 = 32;

/// Merge exports into this machine's templates
///
/// Samples, refusals and spent codes from both sides are kept, and an old export undoes nothing. A
/// template that is damaged here is mended. Unless every export is intact, nothing is written.
/// Importing twice is harmless. If a user cannot be merged, the rest are, and the exit status is 1.
#[derive(clap::Args)]
pub struct Args {
    /// The exports; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Copies whatever is read through it.
struct Tee<R, W>(R, W);

impl<R: Read, W: Write> Read for Tee<R, W> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(bytes)?;
        self.1.write_all(&bytes[..count])?;
        Ok(count)
    }
}

fn each_record(export: impl BufRead, mut take: impl FnMut(Record)) -> Result<()> {
    let mut reader = export::Reader::new(export);
    while let Some(record) = reader.record()? {
        take(record);
    }
    Ok(())
}

/// Checks the export at `path` to its end, and gives it back to be read again. One that comes
/// through a pipe waits in a file without a name, so that memory does not grow with it.
fn checked(path: &Path, store: &Opened) -> Result<File> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin().lock())
    } else {
        let mut file = File::open(path)?;
        if file.metadata()?.is_file() {
            each_record(BufReader::new(&file), drop)?;
            file.rewind()?;
            return Ok(file);
        }
        Box::new(file)
    };
    let beside = store
        .files()
        .and_then(|it| tempfile::tempfile_in(it.folder()).ok());
    let mut copy = beside.map_or_else(tempfile::tempfile, Ok)?;
    let mut tee = Tee(source.take(MAX_GIB << 30), BufWriter::new(&copy));
    let read = each_record(BufReader::new(&mut tee), drop);
    ensure!(tee.0.limit() > 0, "it is larger than {MAX_GIB} GiB");
    read?;
    tee.1.flush()?;
    drop(tee);
    copy.rewind()?;
    Ok(copy)
}

/// Merges one record, and says whether that changed anything.
fn merge(store: &Opened, theirs: Record, dry_run: bool) -> Result<bool> {
    let user = theirs.user.clone();
    files::check_name(&user)?;
    let ours = match store.read(&user) {
        Err(LedgerError::Read(..) | LedgerError::Misplaced(..)) if dry_run => return Ok(true),
        Err(error @ (LedgerError::Read(..) | LedgerError::Misplaced(..))) => {
            let kept = store.mend(&user, Some(&theirs))?.ok_or(error)?;
            complain!("kd-enroll: mended {user:?}, whose damaged template is now {kept:?}");
            // All of it is new here, and is still to be tied to a uid.
            None
        }
        ours => ours?,
    };
    let mut merged = ours.clone().unwrap_or_else(|| Record::new(&user));
    merged.merge(&theirs);
    if dry_run || ours.as_ref() == Some(&merged) {
        return Ok(ours != Some(merged));
    }
    let mut events = Account::binding(&ours.unwrap_or_default(), &merged)?;
    events.push(Event::Merged(theirs.into()));
    store.commit(&user, &mut |_| events.clone())?;
    Ok(true)
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_store()?;
    ensure!(!store.is_confined(), NEEDS_ADMINISTRATOR);
    let check = |path: &PathBuf| {
        checked(path, &store).with_context(|| format!("nothing was imported from {path:?}"))
    };
    let exports: Vec<_> = args.files.iter().map(check).collect::<Result<_>>()?;

    let [mut users, mut changed, mut failed] = <[BTreeSet<String>; 3]>::default();
    for export in exports {
        each_record(BufReader::new(export), |record| {
            let user = record.user.clone();
            users.insert(user.clone());
            match merge(&store, record, args.dry_run) {
                Ok(false) => {}
                Ok(true) => _ = changed.insert(user),
                Err(error) => {
                    complain!("kd-enroll: left out {user:?}: {error:#}");
                    failed.insert(user);
                }
            }
        })?;
    }
    if !args.dry_run {
        let did = changed.iter().map(|user| acts::did(Kind::Import, user));
        acts::record(&*store, &did.collect::<Vec<_>>());
    }
    ensure!(users.is_empty() || failed != users, "nothing was imported");

    if args.json {
        show::json(&json!({
            "changed": !changed.is_empty(), "users": users.len(), "changed_users": changed, "failed_users": failed,
        }))?;
    } else if changed.is_empty() {
        say!("Nothing changed.");
    } else {
        let verb = if args.dry_run {
            "Would change"
        } else {
            "Changed"
        };
        let names = show::names(&Vec::from_iter(&changed));
        say!(
            "{verb} {} of {} templates: {names}.",
            changed.len(),
            users.len()
        );
    }
    Ok(answer(failed.is_empty()))
}
