//! `kd-enroll evaluate` as its users run it.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use flate2::write::GzEncoder;
use kd_core::model::Models;
use kd_core::sample::{Key, Timing};
use kd_core::synthetic::Typist;
use serde_json::Value;
use tempfile::TempDir;

const CMU: &str = "DSL-StrongPasswordData.csv";

/// A folder to run in, holding `typing.csv`.
struct Folder(TempDir);

impl Folder {
    /// Each entry is a subject, a synthetic typist, a text and a number of samples.
    fn with(attempts: &[(&str, &str, &str, usize)]) -> Self {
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

    fn three_owners() -> Self {
        Self::with(&["a", "b", "=c\x1b"].map(|name| (name, name, "lighthouses", 24)))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kd-enroll"));
        command.arg("evaluate").args(arguments.split_whitespace());
        command.current_dir(self.0.path()).output().unwrap()
    }

    fn text(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap()
    }

    fn counts(&self, arguments: &str) -> [u64; 3] {
        let result = self.json(arguments);
        ["accounts", "genuine", "impostor"].map(|key| result[key].as_u64().unwrap())
    }

    /// A folder in which `data` leads to the real typing data.
    fn with_real_data() -> Self {
        let data = env::var_os("KD_DATA_DIR").unwrap_or_else(|| "../shared/data".into());
        let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(data);
        let folder = Self::with(&[]);
        std::os::unix::fs::symlink(data, folder.path("data")).unwrap();
        folder
    }

    fn eer_mean(&self, arguments: &str) -> f64 {
        self.json(arguments)["eer_mean"].as_f64().unwrap()
    }
}

#[test]
fn impostors_are_the_others_who_type_the_same_text() {
    let folder = Folder::with(&[
        ("a", "a", "lighthouses", 24),
        ("b", "b", "lighthouses", 23),
        ("too-few", "too-few", "lighthouses", 20),
        ("alone", "alone", "greenhouses", 24),
    ]);
    assert_eq!(folder.counts("typing.csv"), [2, 7, 7]);
    assert_eq!(folder.counts("typing.csv --enroll 10"), [3, 37, 74]);
    assert_eq!(
        folder.counts("typing.csv --protocol cmu --enroll 20"),
        [2, 7, 20]
    );
    let warning = String::from_utf8(folder.run("typing.csv").stderr).unwrap();
    assert!(warning.contains("left out 2 of 4 accounts"), "{warning}");
}

#[test]
fn a_files_own_impostor_rows_replace_the_other_subjects() {
    let folder = Folder::with(&[
        ("a", "a", "lighthouses", 24),
        ("a", "x", "lighthouses", 2),
        ("a", "b", "lighthouses", 7),
        ("b", "b", "harbor", 22),
        ("b", "x", "harbor", 1),
        ("c", "c", "lighthouses", 24),
    ]);
    assert_eq!(folder.counts("typing.csv"), [2, 6, 10]);
}

#[test]
fn the_scores_file_agrees_with_the_rates_and_keeps_names_as_text() {
    let folder = Folder::three_owners();
    let result = folder.json("typing.csv --scores out.csv");
    let scores = fs::read_to_string(folder.path("out.csv")).unwrap();
    assert!(scores.starts_with("subject,genuine,score,accepted\n'=c\\u{1b},1,"));
    for (genuine, wrong, count, rate) in [
        (",1,", ",0", "genuine", "frr"),
        (",0,", ",1", "impostor", "far"),
    ] {
        let rows = scores.lines().filter(|row| row.contains(genuine));
        let errors = rows.clone().filter(|row| row.ends_with(wrong)).count();
        assert_eq!(result[count], rows.clone().count());
        assert_eq!(result[rate], errors as f64 / rows.count() as f64);
    }
}

#[test]
fn options_and_the_configuration_reach_the_scoring() {
    let folder = Folder::three_owners();
    let scores = |options: &str| {
        folder.text(&format!(
            "typing.csv --enroll 10 --scores out.csv {options}"
        ));
        fs::read(folder.path("out.csv")).unwrap()
    };
    let config = "model = 'svm'\nstrictness = 'strict'\n[models.svm]\nnu = 0.1\n";
    fs::write(folder.path("config.toml"), config).unwrap();
    assert_ne!(scores(""), scores("--frozen"));
    assert_ne!(scores(""), scores("--timing press"));
    assert_ne!(
        scores("--model svm --strictness strict"),
        scores("--config config.toml")
    );
    for (options, model, strictness) in [
        ("", "svm", "strict"),
        (
            "--model stouffer,svm --strictness lenient",
            "stouffer,svm",
            "lenient",
        ),
    ] {
        let result = folder.json(&format!("typing.csv --config config.toml {options}"));
        assert_eq!(
            [&result["model"], &result["strictness"]],
            [model, strictness]
        );
    }
}

#[test]
fn all_models_appear_in_the_table_and_the_plot() {
    let folder = Folder::three_owners();
    let table = folder.text("typing.csv --model all --frozen --plot plot.svg");
    let plot = fs::read_to_string(folder.path("plot.svg")).unwrap();
    for name in Models::all_names() {
        assert!(table.contains(&format!("\n{name} ")), "{table}");
        assert!(plot.contains(&format!("{name} (EER ")), "{name}");
    }
}

#[test]
fn a_compressed_file_gives_the_same_result() {
    let folder = Folder::three_owners();
    let file = fs::File::create(folder.path("typing.csv.gz")).unwrap();
    let plain = fs::read(folder.path("typing.csv")).unwrap();
    GzEncoder::new(file, Default::default())
        .write_all(&plain)
        .unwrap();
    assert_eq!(folder.json("typing.csv.gz"), folder.json("typing.csv"));
}

#[test]
fn bad_requests_name_their_cause_and_lose_nothing() {
    let folder = Folder::three_owners();
    fs::write(folder.path("bad.toml"), "[models.svm]\nnu = 7\n").unwrap();
    for (arguments, expected) in [
        ("absent.csv", "absent.csv"),
        ("typing.csv --model magic", "unknown model \"magic\""),
        (
            "typing.csv --model svm --config bad.toml",
            "nu must be from",
        ),
        ("typing.csv --enroll 24", "lower --enroll"),
        ("typing.csv --model all --scores out.csv", "needs one model"),
        ("typing.csv --scores ./typing.csv", "is the file being read"),
        ("typing.csv --plot typing.csv", "is the file being read"),
        (
            "typing.csv --protocol ellipsoid-paper",
            "needs the CMU file",
        ),
    ] {
        let output = folder.run(arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(expected), "{message}");
        assert_eq!(output.status.code(), Some(2));
    }
    assert_eq!(folder.counts("typing.csv"), [3, 12, 24]);
}

/// The expected rates come from an independent implementation of the protocol in NumPy.
#[test]
#[ignore = "needs the typing data"]
fn frozen_manhattan_on_the_field_files() {
    let folder = Folder::with_real_data();
    for (file, counts, full, press) in [
        ("cmu.csv", [51, 3060, 153_000], 0.1515, 0.2301),
        ("bksd.csv", [37, 1923, 69_228], 0.1499, 0.2229),
        ("nislab.csv --enroll 5", [110, 550, 59_950], 0.1012, 0.1599),
    ] {
        let command = format!("data/field/{file} --model manhattan --frozen");
        assert_eq!(folder.counts(&command), counts);
        for (timing, expected) in [("full", full), ("press", press)] {
            let found = folder.eer_mean(&format!("{command} --timing {timing}"));
            assert!(
                (found - expected).abs() <= 0.0005,
                "{file}, {timing}: {found}"
            );
        }
    }
}

/// The first is printed by Killourhy and Maxion (2009); the rest come from NumPy and scikit-learn.
#[test]
#[ignore = "needs the typing data"]
fn known_rates_on_the_cmu_protocol() {
    let folder = Folder::with_real_data();
    for (options, expected, tolerance) in [
        ("manhattan", 0.0962, 0.0001),
        ("manhattan --timing press", 0.1508, 0.0001),
        ("stouffer", 0.0930, 0.0001),
        ("sd-bound", 0.1547, 0.0001),
        ("gaussian", 0.1285, 0.0001),
        ("dissimilarity", 0.257, 0.001),
        ("svm", 0.102, 0.001),
    ] {
        let found = folder.eer_mean(&format!("data/{CMU} --protocol cmu --model {options}"));
        assert!((found - expected).abs() <= tolerance, "{options}: {found}");
    }
}

#[test]
#[ignore = "needs the typing data"]
fn error_bounds_on_the_cmu_protocol() {
    let folder = Folder::with_real_data();
    for (model, bound) in [
        ("ellipsoid", 0.075),
        ("network", 0.065),
        ("isolation-forest", 0.092),
        ("autoencoder", 0.100),
    ] {
        let found = folder.eer_mean(&format!("data/{CMU} --protocol cmu --model {model}"));
        assert!(found <= bound, "{model}: {found}");
    }
}

/// The ellipsoids' and the forest's accuracies were recomputed with SciPy and scikit-learn. The
/// other two are the paper's, which leaves out some of their settings.
#[test]
#[ignore = "needs the typing data"]
fn the_ellipsoid_papers_comparison() {
    let result = Folder::with_real_data().json(&format!("data/{CMU} --protocol ellipsoid-paper"));
    assert_eq!(result["outliers"], 10);
    let expected = [
        (0.946, 0.003),
        (0.983, 0.003),
        (0.9697, 0.02),
        (0.90, 0.015),
        (0.9630, 0.02),
    ];
    for (row, (expected, tolerance)) in expected.into_iter().enumerate() {
        let row = &result["models"][row];
        let accuracy = row["measured"]["accuracy"].as_f64().unwrap();
        assert!((accuracy - expected).abs() <= tolerance, "{row}");
    }
}
