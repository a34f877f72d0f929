//! Options, outputs and errors, on synthetic typists.

use std::fs;
use std::io::Write as _;

use flate2::write::GzEncoder;
use kd_core::model::Models;

use crate::folder::Folder;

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
