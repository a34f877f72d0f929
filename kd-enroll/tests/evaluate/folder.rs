//! A place to run `kd-enroll evaluate` in.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use kd_core::sample::{Key, Timing};
use kd_core::synthetic::Typist;
use serde_json::Value;
use tempfile::TempDir;

pub const CMU: &str = "DSL-StrongPasswordData.csv";

/// A folder to run in, holding `typing.csv`.
pub struct Folder(TempDir);

impl Folder {
    /// Each entry is a subject, a synthetic typist, a text and a number of samples.
    pub fn with(attempts: &[(&str, &str, &str, usize)]) -> Self {
        let mut csv = String::from("subject,typist,rep,text,key,down_ms,up_ms\n");
        for &(subject, name, text, count) in attempts {
            let mut typist = Typist::new(name.bytes().map(u64::from).sum());
            for rep in 0..count {
                let rhythm = typist.type_text(&Key::of(text.as_bytes()), Timing::Releases);
                let mut down = 0.0;
                for (i, key) in text.chars().enumerate() {
                    let up = down + 1000.0 * rhythm.holds[i].unwrap();
                    writeln!(
                        csv,
                        "{subject},{name},{},password,{key},{down},{up}",
                        3 * rep
                    )
                    .unwrap();
                    down += 1000.0 * rhythm.intervals[i].unwrap();
                }
            }
        }
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.path("typing.csv"), csv).unwrap();
        folder
    }

    pub fn three_owners() -> Self {
        Self::with(&["a", "b", "=c\x1b"].map(|name| (name, name, "lighthouses", 24)))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn run(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kd-enroll"));
        command.arg("evaluate").args(arguments.split_whitespace());
        command.current_dir(self.0.path()).output().unwrap()
    }

    pub fn text(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap()
    }

    pub fn counts(&self, arguments: &str) -> [u64; 3] {
        let result = self.json(arguments);
        ["accounts", "genuine", "impostor"].map(|key| result[key].as_u64().unwrap())
    }

    /// A folder in which `data` leads to the real typing data.
    pub fn with_real_data() -> Self {
        let data = env::var_os("KD_DATA_DIR").unwrap_or_else(|| "../shared/data".into());
        let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(data);
        let folder = Self::with(&[]);
        std::os::unix::fs::symlink(data, folder.path("data")).unwrap();
        folder
    }

    pub fn eer_mean(&self, arguments: &str) -> f64 {
        self.json(arguments)["eer_mean"].as_f64().unwrap()
    }
}
