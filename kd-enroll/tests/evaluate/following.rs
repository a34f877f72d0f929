//! The studies of how a template follows its owner. docs/rhythms.md has their figures.

use serde_json::Value;

use crate::folder::Folder;

fn figure(rows: &Value, case: &str, key: &str) -> f64 {
    let mut rows = rows.as_array().unwrap().iter();
    let row = rows.find(|row| row["case"] == case).unwrap();
    row[key].as_f64().unwrap()
}

#[test]
fn a_synthetic_owner_gains_a_rhythm_by_step_ups_and_loses_it_by_disuse() {
    let folder = Folder::with(&["a", "b", "c"].map(|name| (name, name, "lighthouse keepers", 60)));
    let rows = folder.json("typing.csv --study new-rhythm");
    let of = |case, key| figure(&rows, &format!("authenticator: {case}"), key);
    assert_eq!(of("own rhythm only", "further_rhythm"), 0.0);
    assert_eq!(of("the new rhythm", "further_rhythm"), 1.0);
    assert!((2.0..=6.0).contains(&of("the new rhythm", "most_step_ups")));
    // Each owner's lender is no impostor.
    assert_eq!(of("the new rhythm", "impostors"), 3.0);
    assert_eq!(of("the old one again", "further_rhythm"), 1.0);
    assert_eq!(of("90 days later", "further_rhythm"), 0.0);

    let frozen = folder.json("typing.csv --study new-rhythm --frozen");
    let fallback = figure(&frozen, "authenticator: the new rhythm", "fallback");
    assert_eq!(fallback, 1.0);
}

#[test]
fn the_keyboard_study_needs_releases() {
    let folder = Folder::three_owners();
    let table = folder.text("typing.csv --study keyboard");
    assert!(table.contains("authenticator: shifted"), "{table}");
    let output = folder.run("typing.csv --study keyboard --timing press");
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && error.contains("needs a file with releases"));
}

#[test]
#[ignore = "needs the typing data"]
fn another_keyboard_costs_under_a_tenth_of_a_round() {
    let rows = Folder::with_real_data().json("data/field/bksd.csv --study keyboard");
    for factor in ["authenticator", "recovery codes"] {
        let [recorded, shifted] = ["as recorded", "shifted"].map(|case| {
            let case = format!("{factor}: {case}, less three step-ups");
            figure(&rows, &case, "rounds")
        });
        assert!(recorded < shifted && shifted < recorded + 0.1, "{rows:#}");
    }
}

#[test]
#[ignore = "needs the typing data"]
fn no_owner_is_lost_and_a_new_rhythm_widens_the_target_by_under_half() {
    let arguments = "data/field/bksd.csv --timing press --study fallbacks,new-rhythm";
    let rows = Folder::with_real_data().json(arguments);
    let of = |case, key| figure(&rows, case, key);
    assert!(of("recovery codes: as recorded", "worst_fallback") <= 0.1);
    assert!(of("authenticator: until the new one admits", "most_step_ups") <= 6.0);
    assert!(of("authenticator: the new rhythm", "fallback") < 0.2);
    assert!(of("recovery codes: the old one again", "fallback") < 0.05);
    let alone = of("authenticator: own rhythm only", "break_in");
    for case in [
        "authenticator: the new rhythm",
        "authenticator: the old one again",
    ] {
        assert!(of(case, "break_in") <= 1.5 * alone, "{rows:#}");
    }
}
