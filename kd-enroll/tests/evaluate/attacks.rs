//! The figures in docs/attacks.md may not get worse. One file and timing stand for all, since these
//! studies are slow.

use serde_json::Value;

use crate::folder::Folder;

/// The page's first column. The file has two texts, and enough break-ins for a ratio to mean something.
const CASE: &str = "data/field/bksd.csv --timing press";
const SPANS: [&str; 2] = ["break_in", "break_in_week"];

fn rows(folder: &Folder, file: &str, studies: &str) -> Vec<Value> {
    let rows = folder.json(&format!("{file} --study {studies}"));
    serde_json::from_value(rows).unwrap()
}

fn percent(row: &Value, key: &str) -> f64 {
    100.0 * row[key].as_f64().unwrap()
}

/// Holds each of `rows` that the page has to its figures there, and counts those.
fn held_to_the_page(rows: &[Value]) -> usize {
    let page = include_str!("../../../docs/attacks.md");
    let besieged = rows.iter().filter(|row| row["impostors"] != 0);
    let held = besieged.filter_map(|row| {
        let start = format!("| {} |", row["case"].as_str().unwrap());
        let line = page.lines().find_map(|line| line.strip_prefix(&start))?;
        let figures = line.split('|').next().unwrap().split('/');
        for (figure, span) in figures.zip(SPANS) {
            // The page rounds to a tenth.
            let most = figure.trim().parse::<f64>().unwrap() + 0.06;
            assert!(percent(row, span) < most, "{span} is over {figure}: {row}");
        }
        Some(())
    });
    held.count()
}

/// The first row is the protocol's own impostor.
fn assert_none_doubles(rows: &[Value]) {
    for (row, span) in rows.iter().flat_map(|row| SPANS.map(|span| (row, span))) {
        assert!(percent(row, span) <= 2.0 * percent(&rows[0], span), "{row}");
    }
}

#[test]
#[ignore = "needs the typing data"]
fn no_way_of_playing_the_rules_doubles_the_break_ins() {
    let rows = rows(
        &Folder::with_real_data(),
        CASE,
        "evasion,between-logins,one-text",
    );
    assert_none_doubles(&rows);
    assert_eq!(held_to_the_page(&rows), rows.len());
}

#[test]
#[ignore = "needs the typing data"]
fn a_plainer_channel_than_the_owners_does_not_double_them() {
    let rows = rows(&Folder::with_real_data(), "data/field/bksd.csv", "evasion");
    assert!(rows.iter().any(|row| row["case"] == "on a plain terminal"));
    assert_none_doubles(&rows);
}

#[test]
#[ignore = "needs the typing data"]
fn scripts_recordings_poisoning_and_withholding() {
    let rows = rows(
        &Folder::with_real_data(),
        CASE,
        "scripts,replays,poisoning,withholding",
    );
    assert_eq!(held_to_the_page(&rows), 16);
    let people = percent(&rows[0], "far");
    for row in &rows {
        match row["case"].as_str().unwrap() {
            "extreme timings" | "exact" => assert_eq!(row["far"], 0.0, "{row}"),
            "owners taken for a replay" => assert!(percent(row, "frr") < 0.3, "{row}"),
            case if case.starts_with("hiding") => assert!(percent(row, "far") <= people, "{row}"),
            _ => {}
        }
    }
}

/// A way that keeps out even the owner's double is not being played.
#[test]
fn every_way_admits_a_synthetic_double_of_the_owner_and_no_stranger() {
    // Names with the same letters are the same typist. The longer run has samples that the other
    // account has not seen, while the shorter one is all replays.
    let doubles = [
        ("ab", "ab", "lighthouses", 24),
        ("ba", "ba", "lighthouses", 60),
    ];
    for (folder, break_in) in [(Folder::with(&doubles), 0.5), (Folder::three_owners(), 0.0)] {
        let rows = rows(&folder, "typing.csv", "evasion,between-logins,one-text");
        assert_eq!(rows.len(), 12);
        for row in rows {
            assert_eq!(row["break_in_week"], break_in, "{row}");
        }
    }
}
