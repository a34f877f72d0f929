//! The values of Prykhodko and Trukhov (2024), section 4.1, and the mathematics behind them.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

use super::mardia::{Mardia, looks_normal};
use super::*;
use crate::model::cmu;

fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance;
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(near),
        "{found:?} is not {expected:?}"
    );
}

/// The nine holds of subject s015.
fn s015() -> Vec<Vec<Option<f64>>> {
    let samples = &cmu::subjects()["s015"];
    let holds = samples.iter().map(|sample| &sample.holds[1..10]);
    holds
        .map(|holds| holds.iter().map(|x| x.map(f64::from)).collect())
        .collect()
}

fn unshrunk(times: &DMatrix<f64>) -> (Samples, Moments) {
    let (n, p) = times.shape();
    let samples = Samples::new(times.map(f64::ln), DVector::repeat(n, 1.0), 0.0);
    let moments = samples.most_likely(DVector::zeros(p)).unwrap();
    (samples, moments)
}

#[test]
fn critical_values() {
    let limits = Mardia::limits(400, 9);
    let found = [
        limits.skewness,
        limits.kurtosis,
        chi_squared_limit(9, ALPHA),
    ];
    assert_near(&found, &[215.53, 102.62, 23.59], 0.01);
}

#[test]
#[ignore = "needs the typing data"]
fn mardia_before_and_after_the_nine_lambdas() {
    let times = matrix(&s015());
    let before = Mardia::of(&times).unwrap();
    assert_near(
        &[before.skewness, before.kurtosis],
        &[391.544, 113.323],
        0.001,
    );

    let (samples, Moments { lambdas, .. }) = unshrunk(&times);
    let expected = [
        0.9939, 1.3607, 1.2203, 1.7522, 2.2966, 1.0448, 1.6467, 1.3512, 2.0599,
    ];
    assert_near(lambdas.as_slice(), &expected, 0.0002);

    let transform = |_, j, log| box_cox::transform(log, lambdas[j]);
    let after = Mardia::of(&samples.logs.map_with_location(transform)).unwrap();
    assert_near(
        &[after.skewness, after.kurtosis],
        &[212.071, 109.010],
        0.005,
    );
}

#[test]
#[ignore = "needs the typing data"]
fn the_ten_outliers_and_the_mean_of_the_rest() {
    let times = s015();
    let (rows, distances): (Vec<_>, Vec<_>) = outliers(&times).unwrap().into_iter().unzip();
    let numbered_from_one: Vec<_> = rows.iter().map(|row| row + 1).collect();
    assert_eq!(
        numbered_from_one,
        [295, 160, 308, 391, 215, 327, 45, 266, 299, 206]
    );
    let expected = [
        37.436, 36.955, 30.743, 28.833, 28.656, 26.963, 26.868, 25.777, 24.516, 23.972,
    ];
    assert_near(&distances, &expected, 0.005);

    let means = matrix(&times).remove_rows_at(&rows).row_mean();
    let expected = [
        0.07525, 0.07022, 0.07823, 0.06300, 0.06911, 0.08829, 0.08605, 0.07505, 0.07510,
    ];
    assert_near(means.as_slice(), &expected, 0.000006);
}

/// Three correlated normal features, well above zero.
fn normal_samples(count: usize) -> DMatrix<f64> {
    let rng = &mut Pcg64Mcg::seed_from_u64(1);
    let noise = DMatrix::from_fn(count, 4, |_, _| rng.sample::<f64, _>(StandardNormal));
    DMatrix::from_fn(count, 3, |i, j| {
        1.0 + 0.15 * (noise[(i, j)] + noise[(i, 3)])
    })
}

#[test]
fn box_cox_undoes_known_powers() {
    let normal = normal_samples(1500);
    let lambdas = [0.25, 1.0, 2.0];
    let skewed = normal.map_with_location(|_, j, x| x.powf(1.0 / lambdas[j]));
    assert!(looks_normal(&normal) && !looks_normal(&skewed));
    assert_near(unshrunk(&skewed).1.lambdas.as_slice(), &lambdas, 0.25);
}

#[test]
fn a_missing_feature_leaves_the_ellipsoid_of_the_others() {
    let table = format!("{PUBLISHED}\nbox_cox = false\nrefits = 0");
    let method = Parameters::read(table.parse().unwrap(), Method::read).unwrap();
    let logs = normal_samples(50).map(f64::ln);
    let (all, _) = method.fit_block(&logs).unwrap();
    let (two, _) = method.fit_block(&logs.remove_column(1)).unwrap();
    let partial = all.partial_distance(&[Some(0.3), None, Some(-0.2)]);
    let expected = two.distances(&DMatrix::from_row_slice(1, 2, &[0.3, -0.2]));
    assert_near(partial.as_slice(), expected.as_slice(), 1e-6);
}
