//! The damaged lines that readings of the feed have passed over. No reading fails for one, and
//! whoever shows what was read says what is missing from it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

/// How many there are in each file.
#[derive(Default)]
pub struct Damage(Mutex<BTreeMap<PathBuf, usize>>);

impl Damage {
    /// A file that is read twice is not counted twice.
    pub(super) fn note(&self, file: PathBuf, lines: usize) {
        if let (1.., Ok(mut files)) = (lines, self.0.lock()) {
            files.insert(file, lines);
        }
    }

    /// What has been found since this was last called.
    pub fn take(&self) -> BTreeMap<PathBuf, usize> {
        let files = self.0.lock();
        files.map_or(BTreeMap::new(), |mut files| std::mem::take(&mut files))
    }
}
