//! The published models against figures from elsewhere.

use std::fs;

use crate::folder::{CMU, Folder};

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

/// The mean EER of a model's plain form on the CMU protocol. `options` start with its name.
fn plain_eer(folder: &Folder, options: &str) -> f64 {
    let name = options.split(' ').next().unwrap();
    let settings = format!("models.{name}.population = false");
    fs::write(folder.path("plain.toml"), settings).unwrap();
    folder.eer_mean(&format!(
        "data/{CMU} --protocol cmu --config plain.toml --model {options}"
    ))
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
        let found = plain_eer(&folder, options);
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
        let found = plain_eer(&folder, model);
        assert!(found <= bound, "{model}: {found}");
    }
}

/// Each pair is the plain form's pooled EER, with releases and without.
#[test]
#[ignore = "needs the typing data"]
fn the_population_term_cuts_a_third_of_the_error() {
    let folder = Folder::with_real_data();
    for (model, full, press) in [
        ("ellipsoid", 0.122, 0.204),
        ("stouffer", 0.148, 0.225),
        ("sd-bound", 0.223, 0.282),
        ("network", 0.104, 0.174),
    ] {
        for (timing, plain) in [("full", full), ("press", press)] {
            let result = folder.json(&format!(
                "data/field/cmu.csv --model {model} --timing {timing}"
            ));
            let found = result["eer_pooled"].as_f64().unwrap();
            assert!(found <= plain * 2.0 / 3.0, "{model}, {timing}: {found}");
        }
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
