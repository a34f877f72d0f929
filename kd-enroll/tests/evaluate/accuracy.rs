//! The default model's figures in docs/accuracy.md may not get worse.

use serde_json::Value;

use crate::folder::{CMU, Folder};

/// The page's columns: each field file with releases, then with presses only.
const CASES: [&str; 6] = [
    "data/field/cmu.csv",
    "data/field/cmu.csv --timing press",
    "data/field/bksd.csv",
    "data/field/bksd.csv --timing press",
    "data/field/nislab.csv --enroll 5",
    "data/field/nislab.csv --enroll 5 --timing press",
];

fn percent(result: &Value, key: &str) -> f64 {
    100.0 * result[key].as_f64().unwrap()
}

/// The figures on the page's first table row that is labelled `label`.
fn documented(label: &str) -> Vec<f64> {
    let page = include_str!("../../../docs/accuracy.md");
    let start = format!("| {label} |");
    let row = page.lines().find_map(|line| line.strip_prefix(&start));
    let cells = row.unwrap().split(['|', '/']).map(str::trim);
    let figures = cells.filter(|cell| !cell.is_empty());
    figures.map(|cell| cell.parse().unwrap()).collect()
}

#[track_caller]
fn assert_no_worse(label: &str, measured: &[f64]) {
    let documented = documented(label);
    assert_eq!(documented.len(), measured.len(), "{label}");
    // The page rounds to a tenth.
    let holds = measured.iter().zip(&documented).all(|(m, d)| *m < d + 0.06);
    assert!(holds, "{label}: {measured:.2?}, not {documented:?}");
}

#[test]
#[ignore = "needs the typing data"]
fn the_cmu_protocol() {
    let folder = Folder::with_real_data();
    let rate = |timing| folder.eer_mean(&format!("data/{CMU} --protocol cmu --timing {timing}"));
    let rates = ["full", "press"].map(|timing| 100.0 * rate(timing));
    assert_no_worse("Mean EER, `likelihood`", &rates);
}

#[test]
#[ignore = "needs the typing data"]
fn single_tries_at_each_strictness() {
    let folder = Folder::with_real_data();
    for strictness in ["lenient", "balanced", "strict"] {
        let results = CASES.map(|case| folder.json(&format!("{case} --strictness {strictness}")));
        let rates = |key| results.each_ref().map(|result| percent(result, key));
        assert_no_worse(&format!("Owners refused, `{strictness}`"), &rates("frr"));
        assert_no_worse(
            &format!("Impostors accepted, `{strictness}`"),
            &rates("far"),
        );
        if strictness == "balanced" {
            assert_no_worse("Pooled EER, `likelihood`", &rates("eer_pooled"));
        }
    }
}

#[test]
#[ignore = "needs the typing data"]
fn whole_logins_and_attacks() {
    let folder = Folder::with_real_data();
    let studies = "--study tries,scripts,replays,poisoning,withholding";
    let results = CASES.map(|case| folder.json(&format!("{case} {studies}")));
    let rates = |case: &str, key| {
        results.each_ref().map(|rows| {
            let mut rows = rows.as_array().unwrap().iter();
            percent(rows.find(|row| row["case"] == case).unwrap(), key)
        })
    };
    let retries = "3 and 5 tries, evidence carried";
    let poisoned = "one impostor's attempt per login";
    for (label, case, key) in [
        ("Owner fails three tries in a row", retries, "frr"),
        ("Impostor gets in within five tries", retries, "far"),
        (
            "Others' median on this very text",
            "script: others' median on this text",
            "far",
        ),
        ("A recording with 3 ms of jitter", "3 ms of jitter", "far"),
        ("A recording with 10 ms of jitter", "10 ms of jitter", "far"),
        (
            "The same, if each try stood alone",
            "3 and 5 tries, each on its own",
            "far",
        ),
        ("Even intervals", "script: even intervals", "far"),
        (
            "General typing statistics",
            "script: general typing statistics",
            "far",
        ),
        (
            "A person who hides the interval least like the owner's",
            "hiding the 1 least like the owner",
            "far",
        ),
        ("Poisoning: impostors accepted", poisoned, "far"),
        ("Poisoning: owners refused", poisoned, "frr"),
    ] {
        assert_no_worse(label, &rates(case, key));
    }

    let people = rates("as recorded", "far");
    for (case, times_people) in [
        ("extreme timings", 0.0),
        ("exact", 0.0),
        ("script: even intervals", 1.0),
        ("script: general typing statistics", 1.0),
        ("hiding the 1 least like the owner", 1.0),
        ("hiding the 2 least like the owner", 1.0),
        ("hiding the 3 least like the owner", 1.0),
        (poisoned, 1.2),
    ] {
        let found = rates(case, "far");
        let holds = found
            .iter()
            .zip(people)
            .all(|(f, p)| *f <= times_people * p);
        assert!(holds, "{case}: {found:.2?}, and people {people:.2?}");
    }
}
