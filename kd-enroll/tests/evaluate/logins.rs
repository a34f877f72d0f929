//! `--protocol logins`, on synthetic typists.

use crate::folder::Folder;

const TEXT: &str = "lighthouses";

fn figures<const N: usize>(folder: &Folder, options: &str, keys: [&str; N]) -> [f64; N] {
    let result = folder.json(&format!("typing.csv --protocol logins {options}"));
    keys.map(|key| result[key].as_f64().unwrap())
}

#[test]
fn owners_spend_one_sample_a_round_and_each_other_typist_is_one_impostor() {
    let folder = Folder::with(&["a", "b", "c"].map(|name| (name, name, TEXT, 60)));
    let keys = ["logins", "rounds", "impostors", "fallback", "break_in"];
    let [logins, rounds, impostors, fallback, break_in] = figures(&folder, "", keys);
    // Each owner may leave a login of up to two rounds unfinished.
    assert!((114.0..=120.0).contains(&(logins * rounds).round()));
    assert_eq!([impostors, fallback, break_in], [6.0, 0.0, 0.0]);
}

#[test]
fn each_run_of_35_impostor_rows_is_one_impostor() {
    let folder = Folder::with(&[
        ("a", "a", TEXT, 24),
        ("a", "x", TEXT, 71),
        ("a", "y", TEXT, 2),
    ]);
    assert_eq!(figures(&folder, "", ["impostors"]), [4.0]);
}

#[test]
fn an_impostor_with_the_owners_habits_breaks_in() {
    // A synthetic typist's habits follow from the letters of their name, in any order. The
    // enrollment is short, so that the twin's later samples replay nothing that was learned.
    let folder = Folder::with(&[("ab", "ab", TEXT, 11), ("ab", "ba", TEXT, 70)]);
    let [break_in] = figures(&folder, "--enroll 10", ["break_in"]);
    assert!(break_in >= 0.5);
}

#[test]
fn scores_are_for_single_tries() {
    let output = Folder::three_owners().run("typing.csv --protocol logins --scores out.csv");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.contains("--protocol field"), "{message}");
}
