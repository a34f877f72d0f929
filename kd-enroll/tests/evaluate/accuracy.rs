//! The default model's figures in docs/accuracy.md may not get worse.

use serde_json::Value;

use crate::folder::{CMU, Folder};

/// The page's columns. Each cell has the file with releases, then with presses only.
const FILES: [&str; 5] = [
    "cmu.csv",
    "keyrecs.csv",
    "bksd.csv",
    "bksd-phrases.csv",
    "nislab.csv --enroll 5",
];
/// The largest file takes as long as the others together, so only `balanced` is tested on it.
const LARGEST: &str = FILES[1];

/// The figures on the first table row that is labelled `label` after the page's `heading`.
fn documented(heading: &str, label: &str) -> Vec<&'static str> {
    let page = include_str!("../../../docs/accuracy.md");
    let (_, section) = page.split_once(&format!("# {heading}\n")).unwrap();
    let start = format!("| {label} |");
    let row = section.lines().find_map(|line| line.strip_prefix(&start));
    let cells = row.unwrap().split(['|', '/']).map(str::trim);
    cells.filter(|cell| !cell.is_empty()).collect()
}

/// Compares `key` in each result with the page, allowing for the page's rounding.
#[track_caller]
fn assert_no_worse(heading: &str, label: &str, key: &str, results: &[Option<Value>]) {
    let documented = documented(heading, label);
    assert_eq!(documented.len(), results.len(), "{label}");
    for (figure, result) in documented.into_iter().zip(results) {
        let Some(result) = result else { continue };
        let unit = if key == "rounds" { 1.0 } else { 100.0 };
        let side = if key == "first_round" { -1.0 } else { 1.0 };
        let excess = unit * result[key].as_f64().unwrap() - figure.parse::<f64>().unwrap();
        let decimals = figure.split_once('.').map_or(0, |(_, digits)| digits.len());
        let rounding = 0.6 / 10_f64.powi(decimals as i32);
        assert!(
            side * excess < rounding,
            "{label}: not {figure} in {result}"
        );
    }
}

/// The result for each figure of a row, in the files that are `wanted`.
fn results(options: &str, wanted: impl Fn(&str) -> bool) -> Vec<Option<Value>> {
    let folder = Folder::with_real_data();
    let cases = FILES
        .iter()
        .flat_map(|file| ["full", "press"].map(|timing| (file, timing)));
    let run = |file, timing| folder.json(&format!("data/field/{file} --timing {timing} {options}"));
    let each = cases.map(|(file, timing)| wanted(file).then(|| run(file, timing)));
    each.collect()
}

fn whole_logins(strictness: &str) {
    let options = format!("--protocol logins --strictness {strictness}");
    let results = results(&options, |file| strictness == "balanced" || file != LARGEST);
    for key in ["break_in", "first_round", "rounds", "fallback"] {
        let label = format!("`{key}`, {strictness}");
        assert_no_worse("With the shipped constants", &label, key, &results);
    }
}

#[test]
#[ignore = "needs the typing data"]
fn whole_logins_at_lenient() {
    whole_logins("lenient");
}

#[test]
#[ignore = "needs the typing data"]
fn whole_logins_at_balanced() {
    whole_logins("balanced");
}

#[test]
#[ignore = "needs the typing data"]
fn whole_logins_at_strict() {
    whole_logins("strict");
}

#[test]
#[ignore = "needs the typing data"]
fn single_tries() {
    let results = results("", |file| file != LARGEST);
    assert_no_worse(
        "Single tries",
        "Pooled EER, shipped",
        "eer_pooled",
        &results,
    );
}

#[test]
#[ignore = "needs the typing data"]
fn the_cmu_protocol() {
    let folder = Folder::with_real_data();
    let run = |timing| Some(folder.json(&format!("data/{CMU} --protocol cmu --timing {timing}")));
    let results = ["full", "press"].map(run);
    assert_no_worse(
        "Single tries",
        "Mean EER, `likelihood`",
        "eer_mean",
        &results,
    );
}

#[test]
#[ignore = "needs the typing data"]
fn the_strength_estimate_is_within_a_factor_of_three() {
    let folder = Folder::with_real_data();
    let rows = folder.json("data/field/cmu.csv --timing press --study strength");
    for when in ["new", "in use"] {
        let case = format!("{when}, estimated 3 to 10%");
        let mut rows = rows.as_array().unwrap().iter();
        let row = rows.find(|row| row["case"] == case).unwrap();
        // Within that factor of both ends of the band.
        let found = row["break_in"].as_f64().unwrap();
        assert!((0.1 / 3.0..0.03 * 3.0).contains(&found), "{row}");
    }
}

#[test]
#[ignore = "needs the typing data"]
fn the_strength_estimate_holds_for_young_and_settled_templates() {
    /// In percent: what may be found for a band, which is within a factor of two of it.
    const BANDS: [(&str, f64, f64); 5] = [
        ("under 0.3%", 0.0, 0.6),
        ("0.3 to 1%", 0.15, 2.0),
        ("1 to 3%", 0.5, 6.0),
        ("3 to 10%", 1.5, 20.0),
        ("over 10%", 5.0, 100.0),
    ];
    let folder = Folder::with_real_data();
    for file in [FILES[0], FILES[2], FILES[3]] {
        for samples in [5, 20] {
            let options = format!("--timing press --enroll {samples} --study strength");
            let rows = folder.json(&format!("data/field/{file} {options}"));
            // Fewer impostors cannot show a rate of a few in 1,000.
            let rows = rows.as_array().unwrap().iter();
            let rows: Vec<_> = rows
                .filter(|it| it["impostors"].as_u64() > Some(800))
                .collect();
            assert!(!rows.is_empty(), "{file} {options}");
            for row in rows {
                let case = row["case"].as_str().unwrap();
                let (_, least, most) = BANDS.iter().find(|it| case.ends_with(it.0)).unwrap();
                let found = 100.0 * row["break_in"].as_f64().unwrap();
                assert!((*least..*most).contains(&found), "{file} {options}: {row}");
            }
        }
    }
}
