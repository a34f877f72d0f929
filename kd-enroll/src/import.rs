//! `kd-enroll import`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Seek, Write};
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

/// How many users wait in memory, to be written together.
const BATCH: usize = 40;
/// Writing together waits for all that is unwritten on the disk, which a few are not worth.
const FEW: usize = 10;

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

fn each_record(mut export: impl BufRead, mut take: impl FnMut(Record)) -> Result<()> {
    ensure!(!export.fill_buf()?.is_empty(), "it is empty");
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
        ensure!(
            !io::stdin().is_terminal(),
            "it is a terminal; name an export, or pipe one in"
        );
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

/// The events that merge one record, unless it changes nothing.
fn merging(store: &Opened, theirs: Record, dry_run: bool) -> Result<Option<Vec<Event>>> {
    let user = theirs.user.clone();
    files::check_name(&user)?;
    let ours = match store.read(&user) {
        Err(LedgerError::Read(..) | LedgerError::Misplaced(..)) if dry_run => None,
        Err(error @ (LedgerError::Read(..) | LedgerError::Misplaced(..))) => {
            ensure!(store.mend(&user, Some(&theirs))?, error);
            // All of it is new here, and is still to be tied to a uid.
            None
        }
        ours => ours?,
    };
    let mut merged = ours.clone().unwrap_or_else(|| Record::new(&user));
    merged.merge(&theirs);
    if ours.as_ref() == Some(&merged) {
        return Ok(None);
    }
    let mut events = Account::binding(&ours.unwrap_or_default(), &merged)?;
    events.push(Event::Merged(theirs.into()));
    Ok(Some(events))
}

/// An import under way.
struct Import<'a> {
    store: &'a Opened,
    dry_run: bool,
    /// Each user's events that are still to be written.
    waiting: BTreeMap<String, Vec<Event>>,
    users: BTreeSet<String>,
    changed: BTreeSet<String>,
    failed: BTreeSet<String>,
}

impl Import<'_> {
    fn take(&mut self, record: Record) {
        let user = record.user.clone();
        // A user's second copy is merged into the result of their first.
        if self.waiting.len() == BATCH || self.waiting.contains_key(&user) {
            self.write();
        }
        self.users.insert(user.clone());
        match merging(self.store, record, self.dry_run) {
            Ok(None) => {}
            Ok(Some(_)) if self.dry_run => _ = self.changed.insert(user),
            Ok(Some(events)) => _ = self.waiting.insert(user, events),
            Err(error) => self.leave_out(user, error),
        }
    }

    /// Whoever cannot be written together with the rest is tried alone, which gives the cause.
    fn write(&mut self) {
        let waiting = std::mem::take(&mut self.waiting);
        let files = self.store.files().filter(|_| waiting.len() > FEW);
        let left_out = files.and_then(|files| files.commit_all(&waiting).ok());
        for (user, events) in waiting {
            let written = match &left_out {
                Some(left_out) if !left_out.contains(&user) => Ok(()),
                _ => self.store.commit(&user, &mut |_| events.clone()).map(drop),
            };
            match written {
                Ok(()) => _ = self.changed.insert(user),
                Err(error) => self.leave_out(user, error.into()),
            }
        }
    }

    fn leave_out(&mut self, user: String, error: anyhow::Error) {
        complain!("kd-enroll: left out {user:?}: {error:#}");
        self.failed.insert(user);
    }
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_store()?;
    ensure!(!store.is_confined(), NEEDS_ADMINISTRATOR);
    let check = |path: &PathBuf| {
        checked(path, &store).with_context(|| match path == Path::new("-") {
            true => "nothing was imported from standard input".into(),
            false => format!("nothing was imported from {path:?}"),
        })
    };
    let exports: Vec<_> = args.files.iter().map(check).collect::<Result<_>>()?;

    let mut import = Import {
        store: &store,
        dry_run: args.dry_run,
        waiting: BTreeMap::new(),
        users: BTreeSet::new(),
        changed: BTreeSet::new(),
        failed: BTreeSet::new(),
    };
    for export in exports {
        each_record(BufReader::new(export), |record| import.take(record))?;
    }
    import.write();
    let (users, changed, failed) = (import.users, import.changed, import.failed);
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
