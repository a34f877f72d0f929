//! What the population term adds, on synthetic typists.

use crate::model::tests::{fit, published, typed, with};
use crate::model::{Models, Scale};
use crate::population::Kind;
use crate::sample::{Key, Rhythm, Timing};

const TEXT: &[u8] = b"velvet harbor";

fn weighed(name: &str) -> Models {
    with(name, "population = true").unwrap()
}

/// `sample` with the interval at each position multiplied by `factor`.
fn stretched(sample: &Rhythm, factor: impl Fn(usize) -> f32) -> Rhythm {
    let mut sample = sample.clone();
    for (position, time) in sample.intervals.iter_mut().enumerate() {
        *time = time.map(|time| time * factor(position));
    }
    sample
}

#[test]
fn every_model_but_the_baseline_gives_a_ratio_unless_its_plain_form_is_asked_for() {
    let scale = |name, table| with(name, table).unwrap().0[0].1.scale();
    for name in published() {
        assert_eq!(
            scale(name, "") == Scale::Nats,
            name != "manhattan",
            "{name}"
        );
        assert_eq!(scale(name, "population = true"), Scale::Nats, "{name}");
        assert_eq!(scale(name, "population = false"), Scale::Relative, "{name}");
    }
    assert_eq!(scale("stouffer", "bound = 8"), Scale::Relative);
    assert_eq!(scale("svm", "own_boundary = true"), Scale::Relative);
    assert_eq!(scale("svm", "own_boundary = false"), Scale::Nats);
}

#[test]
fn matching_an_unusual_owner_is_worth_more_than_matching_an_average_one() {
    let keys = &Key::of(TEXT);
    let (own, general) = (
        typed(1, keys, Timing::Presses, 21),
        Kind::Interval.usual(keys),
    );
    // The same noise, around the population's own times.
    let to_average = |position: usize| {
        let total: f32 = own.iter().filter_map(|own| own.intervals[position]).sum();
        Kind::Interval.seconds(general[position]) * own.len() as f32 / total
    };
    let average: Vec<_> = own.iter().map(|own| stretched(own, to_average)).collect();
    for name in ["ellipsoid", "stouffer", "sd-bound", "network"] {
        let [unusual, average] = [&own, &average].map(|samples| {
            -fit(&weighed(name), keys, &samples[..20], Timing::Presses).distance(&samples[20])
        });
        assert!(unusual > average + 0.3, "{name}: {unusual}, {average}");
    }
}

#[test]
fn nonsense_never_favours_the_owner() {
    let keys = &Key::of(TEXT);
    let own = typed(2, keys, Timing::Presses, 21);
    for name in published() {
        let fitted = fit(&weighed(name), keys, &own[..20], Timing::Presses);
        assert!(fitted.distance(&own[20]) < 0.0, "{name}");
        for factor in [3.0_f32, 10.0, 1000.0] {
            let zigzag = stretched(&own[20], |position| {
                factor.powi(1 - 2 * (position as i32 % 2))
            });
            let slow = stretched(&own[20], |_| factor);
            for wild in [zigzag, slow] {
                let against = fitted.distance(&wild);
                assert!(against > 0.0, "{name}, {factor}: {against}");
            }
        }
    }
}

#[test]
fn times_that_the_model_does_not_look_at_earn_nothing() {
    let keys = &Key::of(TEXT);
    let own = typed(3, keys, Timing::Releases, 21);
    let models = with("stouffer", r#"features = ["hold"]"#).unwrap();
    let fitted = fit(&models, keys, &own[..20], Timing::Releases);
    let slow = stretched(&own[20], |_| 2.0);
    assert_eq!(fitted.distance(&slow), fitted.distance(&own[20]));
}
