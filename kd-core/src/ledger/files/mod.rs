//! The ledger of one machine: a folder with a file per user, read with suspicion.

#[cfg(target_os = "linux")]
mod bulk;
#[cfg(target_os = "linux")]
mod cache;
mod damage;
mod feed;
pub(crate) mod folder;
mod history;
pub(crate) mod names;
mod reserve;
mod uids;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use data_encoding::HEXLOWER;

pub use self::damage::Damage;
pub use self::feed::Deposit;
use self::feed::Feed;
use self::folder::{Draft, Folder};
use self::reserve::Reserve;
use super::{Committed, Ledger, LedgerError};
use crate::decide::admin;
use crate::feed::{Cursor, Entry, Query};
use crate::hash::{self, tagged};
use crate::record::{Event, FormatError, Record, SOLE, Who};
use crate::time::Stamp;

/// Where the templates are, unless `store=` or `--store` says otherwise.
pub const DEFAULT_PATH: &str = "/var/lib/pam_keystroke";

/// The file that tells a store from an empty mount point.
pub const MARKER: &str = "store";

/// Where logins write while the store's disk is full or read-only.
pub const SPILL: &str = "/run/pam_keystroke";

/// The folder in a store of all that has to do with a fleet.
pub const FLEET: &str = "fleet";

const TEMPLATE: &str = "template";
const DAMAGED: &str = "damaged";

/// A lock is held for one read and one write, so only a stopped process holds it this long.
const PATIENCE: Duration = Duration::from_secs(2);
/// How often a commit starts again after another has overtaken it.
const OVERTAKEN: usize = 10;

/// The templates of one machine.
pub struct Files {
    main: Folder,
    spill: Folder,
    is_for_logins: bool,
    damage: Damage,
}

/// A record as the store has it.
struct Found {
    record: Record,
    is_intact: bool,
}

type Parse = fn(&mut BufReader<File>) -> Result<(Record, bool), FormatError>;

fn file_name(user: &str, extension: &str) -> Result<String, LedgerError> {
    names::file_name(user, extension).ok_or(LedgerError::Name)
}

/// Fails unless a file can be named for `user`.
pub fn check_name(user: &str) -> Result<(), LedgerError> {
    file_name(user, TEMPLATE).map(drop)
}

/// Whether the disk is full, read-only or failing, which no caller of a setuid program chose.
fn is_disk_fault(cause: &io::Error) -> bool {
    use ErrorKind::{QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(
        cause.kind(),
        StorageFull | QuotaExceeded | ReadOnlyFilesystem
    ) || cause.raw_os_error() == Some(nix::errno::Errno::EIO as i32)
}

impl Files {
    /// The store at `path`, or the default one. Nothing is touched until it is used.
    pub fn new(path: Option<&Path>) -> Self {
        // Without a trailing slash, which would follow a link and name another spill folder.
        let main: PathBuf = path
            .unwrap_or(Path::new(DEFAULT_PATH))
            .components()
            .collect();
        let spill = HEXLOWER.encode(&tagged("spill", &[main.as_os_str().as_bytes()])[..8]);
        Self {
            main: Folder(main),
            spill: Folder(Path::new(SPILL).join(spill)),
            is_for_logins: false,
            damage: Damage::default(),
        }
    }

    /// The same store, but a commit that the disk refuses goes to the reserve and to `/run`.
    #[must_use]
    pub fn for_logins(self) -> Self {
        Self {
            is_for_logins: true,
            ..self
        }
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.main.0
    }

    /// The lines that its readings of the feed have passed over.
    pub fn damage(&self) -> &Damage {
        &self.damage
    }

    /// Makes its folder, if that is missing.
    pub fn create(&self) -> Result<(), LedgerError> {
        (self.main.create()).map_err(|cause| LedgerError::Write(self.main.0.clone(), cause))
    }

    /// The file that holds, or would hold, a user's template.
    pub fn template_path(&self, user: &str) -> Result<PathBuf, LedgerError> {
        self.path(user, TEMPLATE)
    }

    /// Fails if the folder is missing, or holds other things and nothing of a store.
    pub fn check_that_it_is_one(&self) -> Result<(), LedgerError> {
        let failed = |cause: io::Error| LedgerError::Read(self.main.0.clone(), cause.into());
        let mut files = fs::read_dir(&self.main.0).map_err(failed)?;
        // A login by an exempt group is in the feed before anyone is enrolled.
        let is_empty = files.all(|file| {
            file.is_ok_and(|file| {
                [feed::NAME, FLEET]
                    .map(Some)
                    .contains(&file.file_name().to_str())
            })
        });
        match is_empty || self.main.0.join(MARKER).is_file() || !self.users()?.is_empty() {
            true => Ok(()),
            false => Err(failed(io::Error::other("it is not a store of templates"))),
        }
    }

    /// The users with changes that wait in the reserve or in `/run` for the disk to be mended.
    pub fn waiting(&self) -> Vec<String> {
        let reserved = Reserve(&self.main).read().unwrap_or_default();
        let spilled = self.list(&self.spill, &[TEMPLATE]).unwrap_or_default();
        let users: BTreeSet<_> = reserved
            .changes()
            .map(|change| change.user)
            .chain(spilled)
            .collect();
        users.into_iter().collect()
    }

    /// If a user's template is damaged past reading, keeps it under another name, which is
    /// returned. Another machine's `copy` takes its place. Without one, or if the damaged file still
    /// shows an enrollment that the copy lacks, the user is refused until they have a real one.
    pub fn mend(&self, user: &str, copy: Option<&Record>) -> Result<Option<PathBuf>, LedgerError> {
        match self.find_in(&self.main, user, Record::read) {
            Err(
                LedgerError::Misplaced(..)
                | LedgerError::Read(_, FormatError::Header | FormatError::NotATemplate),
            ) => {}
            found => return found.map(|_| None),
        }
        let (name, kept) = (file_name(user, TEMPLATE)?, self.keep_as(user, DAMAGED)?);
        let shows_hash = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(hash::PREFIX);
        let was_enrolled = self
            .main
            .read(&name)
            .map_or(true, |bytes| bytes.is_some_and(shows_hash));
        let mut record = copy.cloned().unwrap_or_else(|| Record::new(user));
        let who = Who {
            person: record
                .present()
                .next()
                .map_or(SOLE, |(name, _)| name)
                .into(),
            enrollment: Stamp::default().next(Stamp::default()),
        };
        if copy.is_none() || was_enrolled {
            // Older than any real enrollment, and without a code word or samples.
            record.apply(&[Event::Began {
                who,
                code_word: None,
                code_word_only: false,
                needed: 0,
                finished: true,
            }]);
        }
        let replaced = self
            .main
            .draft(&name)
            .and_then(|mut draft| draft.publish(&record.to_bytes()?));
        replaced.map_err(|cause| LedgerError::Write(self.main.0.join(name), cause))?;
        Ok(Some(kept))
    }

    /// Moves aside whatever has the name of a user's template, and returns its new name.
    pub fn set_aside(&self, user: &str) -> Result<PathBuf, LedgerError> {
        let (from, to) = (self.template_path(user)?, self.path(user, DAMAGED)?);
        fs::rename(&from, &to).map_err(|cause| LedgerError::Write(from, cause))?;
        Ok(to)
    }

    fn keep_as(&self, user: &str, extension: &str) -> Result<PathBuf, LedgerError> {
        let (from, to) = (self.template_path(user)?, self.path(user, extension)?);
        self.delete(&self.main, user, extension)?;
        fs::hard_link(from, &to).map_err(|cause| LedgerError::Write(to.clone(), cause))?;
        Ok(to)
    }

    fn path(&self, user: &str, extension: &str) -> Result<PathBuf, LedgerError> {
        Ok(self.main.0.join(file_name(user, extension)?))
    }

    fn delete(&self, folder: &Folder, user: &str, extension: &str) -> Result<(), LedgerError> {
        let name = file_name(user, extension)?;
        folder
            .delete(&name)
            .map_err(|cause| LedgerError::Write(folder.0.join(name), cause))
    }

    fn list(&self, folder: &Folder, extensions: &[&str]) -> Result<Vec<String>, LedgerError> {
        let failed = |cause: io::Error| LedgerError::Read(folder.0.clone(), cause.into());
        let entries = match fs::read_dir(&folder.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(failed)?,
        };
        let mut users = BTreeSet::new();
        for entry in entries {
            let file = entry.map_err(failed)?.file_name();
            users.extend(
                extensions
                    .iter()
                    .find_map(|extension| names::user_name(&file, extension)),
            );
        }
        Ok(users.into_iter().collect())
    }

    fn find_in(
        &self,
        folder: &Folder,
        user: &str,
        parse: Parse,
    ) -> Result<Option<Found>, LedgerError> {
        let Ok(name) = file_name(user, TEMPLATE) else {
            return Ok(None);
        };
        let file = folder.open(&name).map_err(FormatError::from);
        match file.and_then(|file| {
            file.map(|file| parse(&mut BufReader::new(file)))
                .transpose()
        }) {
            Err(cause) => Err(LedgerError::Read(folder.0.join(name), cause)),
            Ok(Some((record, _))) if record.user != user => {
                Err(LedgerError::Misplaced(folder.0.join(name), record.user))
            }
            Ok(found) => Ok(found.map(|(record, is_intact)| Found { record, is_intact })),
        }
    }

    /// A user's file, with whatever waits elsewhere for it.
    fn find(&self, user: &str, parse: Parse) -> Result<Option<Found>, LedgerError> {
        // What waits is read first, since it is dropped as soon as the file has it.
        let reserved = Reserve(&self.main).read();
        // Only root can spill, and only root can look at what was spilled.
        let spilled = nix::unistd::geteuid()
            .is_root()
            .then(|| self.find_in(&self.spill, user, parse));
        let Some(mut found) = self.find_in(&self.main, user, parse)? else {
            return Ok(None);
        };
        let reserved =
            reserved.map_err(|cause| LedgerError::Read(self.main.0.clone(), cause.into()))?;
        let spilled = spilled.transpose()?.flatten().map(|spilled| spilled.record);
        for waiting in reserved
            .changes()
            .filter(|change| change.user == user)
            .chain(spilled)
        {
            found.record.merge(&waiting);
        }
        Ok(Some(found))
    }

    /// One try at a commit. `None` if another has overtaken it. With no events, it writes only if
    /// it is to `flush` what waits.
    fn try_commit(
        &self,
        user: &str,
        decide: &mut dyn FnMut(&Record) -> Vec<Event>,
        flush: bool,
    ) -> Result<Option<Committed>, LedgerError> {
        let name = file_name(user, TEMPLATE)?;
        let failed = |cause| LedgerError::Write(self.main.0.join(&name), cause);
        let lock = self
            .main
            .create()
            .and_then(|()| self.main.lock(&name, PATIENCE))
            .map_err(failed)?;
        let draft = self.main.draft(&name);
        let found = self.find(user, Record::read)?;
        let Found {
            mut record,
            is_intact,
        } = found.unwrap_or_else(|| Found {
            record: Record::new(user),
            is_intact: true,
        });
        let events = decide(&record);
        if events.is_empty() && !flush {
            return Ok(Some(Committed {
                record,
                fault: None,
            }));
        }
        record.apply(&events);
        if !is_intact {
            // Its samples are about to be left behind.
            let _ = self.keep_as(user, DAMAGED);
        }
        let fault = match draft.and_then(|draft| self.store(draft, &record)) {
            Ok(()) => None,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            // Without a draft, only the lock keeps two commits apart.
            Err(cause) if self.is_for_logins && lock.is_some() && is_disk_fault(&cause) => {
                match self.keep_elsewhere(&name, &record, &events) {
                    true => Some(failed(cause)),
                    false => return Err(failed(cause)),
                }
            }
            Err(cause) => return Err(failed(cause)),
        };
        Ok(Some(Committed { record, fault }))
    }

    fn store(&self, mut draft: Draft, record: &Record) -> io::Result<()> {
        if let Some(uid) = record.local.uid.value {
            self.note_holders(&[(uid, record.user.clone())])?;
        }
        draft.publish(&record.to_bytes()?)?;
        // If this fails, it is only merged again.
        let _ = self.delete(&self.spill, &record.user, TEMPLATE);
        Ok(())
    }

    /// The reserve outlasts a restart, and `/run` has room for samples. Either will do.
    fn keep_elsewhere(&self, name: &str, record: &Record, events: &[Event]) -> bool {
        let mut change = Record::new(&record.user);
        let is_kept = |event: &&Event| !matches!(event, Event::Learned { .. });
        change.apply(&events.iter().filter(is_kept).cloned().collect::<Vec<_>>());
        let reserved = Reserve(&self.main).add(&change);
        let spilled = self
            .spill
            .draft(name)
            .and_then(|mut draft| draft.publish(&record.to_bytes()?));
        reserved.or(spilled).is_ok()
    }

    /// After a write that worked: sets space aside, and brings back all that waits. A failure
    /// leaves that to the next.
    fn recover(&self) -> Option<()> {
        let reserve = Reserve(&self.main);
        if !reserve.exists() {
            self.main
                .draft(MARKER)
                .ok()?
                .publish(b"pam_keystroke store\n")
                .ok()?;
            reserve.create().ok()?;
        }
        let (lines, waiting) = (reserve.read().ok()?, self.waiting());
        for user in &waiting {
            if self.template_path(user).ok()?.exists() {
                self.try_commit(user, &mut |_| Vec::new(), true)
                    .ok()?
                    .filter(|done| done.fault.is_none())?;
            } else {
                self.delete(&self.spill, user, TEMPLATE).ok()?;
            }
        }
        (waiting.is_empty() || reserve.clear(&lines).is_ok()).then_some(())
    }
}

impl Ledger for Files {
    fn read(&self, user: &str) -> Result<Option<Record>, LedgerError> {
        Ok(self.find(user, Record::read)?.map(|found| found.record))
    }

    fn outline(&self, user: &str) -> Result<Option<Record>, LedgerError> {
        let found = self.find(user, |reader| Ok((Record::read_outline(reader)?, true)))?;
        Ok(found.map(|found| found.record))
    }

    fn commit(
        &self,
        user: &str,
        decide: &mut dyn FnMut(&Record) -> Vec<Event>,
    ) -> Result<Committed, LedgerError> {
        for _ in 0..OVERTAKEN {
            let mut has_written = false;
            let decide = &mut |record: &Record| {
                let events = decide(record);
                has_written = !events.is_empty();
                events
            };
            if let Some(committed) = self.try_commit(user, decide, false)? {
                if has_written && committed.fault.is_none() {
                    self.recover();
                }
                return Ok(committed);
            }
        }
        let cause = io::Error::new(ErrorKind::TimedOut, "other processes keep changing it");
        Err(LedgerError::Write(self.template_path(user)?, cause))
    }

    fn users(&self) -> Result<Vec<String>, LedgerError> {
        self.list(&self.main, &[TEMPLATE])
    }

    fn holder(&self, uid: u32) -> Option<String> {
        self.find_holder(uid)
    }

    fn rename(&self, from: &str, to: &str) -> Result<(), LedgerError> {
        // A parallel login may have done it.
        let Some(old) = self.read(from)? else {
            return Ok(());
        };
        let moved = self.commit(to, &mut |record| admin::rename(record, &old, Stamp::now()));
        // Until the store itself has the new file, the old one is all that would outlast a restart.
        moved?.fault.map_or(Ok(()), Err)?;
        self.move_history(from, to)?;
        self.delete(&self.main, from, TEMPLATE)
    }

    fn append(&self, entries: &[Entry]) -> Result<(), LedgerError> {
        Feed::of(&self.main).append(entries)
    }

    fn events(
        &self,
        query: &Query,
        take: &mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> Result<Cursor, LedgerError> {
        let feed = Feed::of(&self.main);
        feed.collect();
        feed.read(query, &self.damage, take)
    }

    fn deposit(&self, entry: &Entry) -> Option<Deposit> {
        Feed::of(&self.main).deposit(entry).ok()
    }

    fn earlier_verdicts(
        &self,
        query: &Query,
        take: &mut dyn FnMut(Entry),
    ) -> Result<(), LedgerError> {
        self.read_histories(query, take)
    }
}

#[cfg(test)]
mod tests;
