//! The CMU benchmark file, for tests of published values.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use crate::sample::Rhythm;

/// Each subject's 400 samples.
pub fn subjects() -> BTreeMap<String, Vec<Rhythm>> {
    let folder = env::var_os("KD_DATA_DIR").unwrap_or_else(|| "../shared/data".into());
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let path = workspace.join(folder).join("DSL-StrongPasswordData.csv");
    let mut subjects: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in fs::read_to_string(path).unwrap().lines().skip(1) {
        let cells: Vec<_> = line.split(',').collect();
        // Each key has three columns: its hold, its interval and its up-down.
        let times = |first: usize| cells[first..].iter().step_by(3).map(|x| x.parse().ok());
        subjects.entry(cells[0].into()).or_default().push(Rhythm {
            holds: times(3).collect(),
            intervals: times(4).collect(),
        });
    }
    subjects
}
