//! What every model must do, on synthetic typists.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::features::{Kind, Layout, Value};
use super::*;
use crate::sample::Typing;
use crate::scoring::{self, Memory, Strictness, Text};
use crate::synthetic::Typist;

const TEXT: &[u8] = b"velvet harbor lantern";
const TIMINGS: [Timing; 2] = [Timing::Presses, Timing::Releases];
const PLAIN: &str = "population = false";

pub(super) fn with(name: &str, parameters: &str) -> Result<Models, ModelError> {
    let table = format!("[{name}]\n{parameters}");
    Models::new(&[name], &table.parse().unwrap())
}

/// The published models, by name.
pub(super) fn published() -> impl Iterator<Item = &'static str> {
    Models::all_names().filter(|&name| name != "likelihood")
}

/// Every model in each of its forms, with a label.
fn every_model() -> impl Iterator<Item = (String, Models)> {
    let forms = published().flat_map(|name| [(name, PLAIN), (name, "population = true")]);
    let all = forms.chain([("likelihood", "")]);
    all.map(|(name, form)| (format!("{name} {form}"), with(name, form).unwrap()))
}

pub(super) fn fit(
    models: &Models,
    keys: &[Key],
    samples: &[Rhythm],
    timing: Timing,
) -> Box<dyn Fitted> {
    let samples = &samples.iter().collect::<Vec<_>>();
    models.0[0].1.fit(Training {
        keys,
        samples,
        timing,
    })
}

pub(super) fn typed(seed: u64, keys: &[Key], timing: Timing, count: usize) -> Vec<Rhythm> {
    let mut typist = Typist::new(seed);
    (0..count).map(|_| typist.type_text(keys, timing)).collect()
}

/// The share of pairs of an owner's and a stranger's sample in which the owner's is nearer.
fn separation(fitted: &dyn Fitted, own: &[Rhythm], keys: &[Key], timing: Timing) -> f64 {
    let strangers = (100..120).map(|seed| fitted.distance(&typed(seed, keys, timing, 1)[0]));
    let own: Vec<_> = own.iter().map(|sample| fitted.distance(sample)).collect();
    let nearer = |stranger| scale::mean(own.iter().map(|&own| f64::from(own < stranger)));
    scale::mean(strangers.map(nearer))
}

#[test]
fn ten_samples_tell_the_owner_from_strangers_despite_typos() {
    let keys = &Key::of(TEXT);
    for timing in TIMINGS {
        let mut samples = typed(1, keys, timing, 20);
        for (i, sample) in samples.iter_mut().enumerate().step_by(3) {
            sample.intervals[i..i + 2].fill(None);
        }
        for (name, models) in every_model() {
            let fitted = fit(&models, keys, &samples[..10], timing);
            let share = separation(&*fitted, &samples[10..], keys, timing);
            assert!(share > 0.95, "{name}, {timing:?}: {share}");
        }
    }
}

#[test]
fn holds_count_when_only_a_few_samples_have_them() {
    let (keys, timing) = (&Key::of(TEXT), Timing::Releases);
    let mut samples = typed(2, keys, timing, 70);
    samples[10..60].iter_mut().for_each(|s| s.holds.clear());
    for (name, models) in every_model() {
        let fitted = fit(&models, keys, &samples[..60], timing);
        assert!(
            separation(&*fitted, &samples[60..], keys, timing) > 0.95,
            "{name}"
        );
    }
}

#[test]
fn presses_ignore_holds_and_fits_repeat_exactly() {
    let keys = &Key::of(TEXT);
    let full = typed(3, keys, Timing::Releases, 11);
    let mut bare = full.clone();
    bare.iter_mut().for_each(|sample| sample.holds.clear());
    for (name, models) in every_model() {
        let [full, bare] =
            [&full, &bare].map(|s| fit(&models, keys, &s[..10], Timing::Presses).distance(&s[10]));
        assert_eq!(full, bare, "{name}");
    }
}

#[test]
fn the_shortest_and_longest_texts_work_from_two_samples() {
    for length in [1, 512] {
        let keys = &Key::of(&vec![b'a'; length]);
        for timing in TIMINGS {
            let samples = typed(4, keys, timing, 2);
            let mut paused = samples[0].clone();
            let every_other = paused.intervals.iter_mut().step_by(2);
            every_other.for_each(|time| *time = Some(2.0));
            for (name, models) in every_model() {
                let fitted = fit(&models, keys, &samples, timing);
                let [own, paused] = [&samples[0], &paused].map(|sample| fitted.distance(sample));
                assert!(
                    own < paused,
                    "{name}, {length}, {timing:?}: {own}, {paused}"
                );
            }
        }
    }
}

#[test]
fn constant_or_paused_enrollments_admit_no_stranger_and_no_pause() {
    let keys = Key::of(TEXT);
    for timing in TIMINGS {
        let varied = typed(5, &keys, timing, 11);
        let constant = vec![varied[0].clone(); 10];
        let mut paused = varied[10].clone();
        paused.intervals[4] = Some(60.0);
        let with_pause = [&varied[..9], &[paused.clone()]].concat();
        paused.intervals[4] = Some(59.0);
        let stranger = typed(105, &keys, timing, 1).remove(0);
        for (enrollment, attempt) in [
            (&constant[..], &stranger),
            (&constant[..], &paused),
            (&varied[..10], &paused),
            (&with_pause[..], &paused),
        ] {
            let memory = &mut Memory::default();
            enrollment.iter().for_each(|s| memory.enroll(s, None));
            let typing = &Typing {
                keys: keys.clone(),
                rhythm: attempt.clone(),
            };
            for (name, models) in every_model() {
                let evidence = scoring::weigh(&models, &[Text { memory, typing }]);
                let verdict = evidence.verdict(Strictness::Lenient);
                assert!(verdict.refusal.is_some(), "{name}, {timing:?}: {verdict:?}");
                assert!(verdict.score.is_finite(), "{name}, {timing:?}");
            }
        }
    }
}

#[test]
fn a_papers_bound_applies_only_when_asked_for_and_parts_owner_from_strangers() {
    let (keys, timing) = (&Key::of(TEXT), Timing::Releases);
    let samples = typed(6, keys, timing, 120);
    for (name, parameter) in [
        ("ellipsoid", "alpha = 0.005"),
        ("stouffer", "bound = 8"),
        ("sd-bound", "bound = 6"),
        ("network", "min_output = 0.5"),
        ("gaussian", "min_score = 0.55"),
        ("dissimilarity", "deviations = 3"),
        ("svm", "own_boundary = true\nnu = 0.05\ngamma = 0.002"),
        ("isolation-forest", "contamination = 0.01"),
        ("autoencoder", "contamination = 0.01"),
    ] {
        let fitted = |table| fit(&with(name, table).unwrap(), keys, &samples[..100], timing);
        assert_eq!(fitted("").bound(), None, "{name}");
        let fitted = fitted(parameter);
        let inside = |sample: &Rhythm| fitted.distance(sample) <= fitted.bound().unwrap();
        let owners = samples[100..].iter().filter(|s| inside(s)).count();
        let strangers = (100..120).filter(|&seed| inside(&typed(seed, keys, timing, 1)[0]));
        assert!(owners >= 12 && strangers.count() <= 2, "{name}: {owners}");
    }
}

#[test]
fn faulty_parameters_are_named() {
    for name in Models::all_names() {
        let error = with(name, "colour = 1").err().unwrap().to_string();
        assert!(error.contains(name) && error.contains("colour"), "{error}");
    }
    for (name, parameter, expected) in [
        (
            "isolation-forest",
            "trees = 1000000",
            "trees must be from 1 to 1000",
        ),
        ("autoencoder", "epochs = -1", "epochs: "),
        ("ellipsoid", "clip = nan", "clip must be from 1 to inf"),
        ("stouffer", "bound = 'six'", "bound: "),
        (
            "stouffer",
            "bound = 8\npopulation = true",
            "bound is a bound on the plain distance",
        ),
        ("manhattan", "features = []", "features must not be empty"),
        ("dissimilarity", "weight = 'w'", "weight: unknown variant"),
    ] {
        let error = with(name, parameter).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_five_features_of_three_keys() {
    // Presses at 0, 0.25 and 0.75; releases at 0.5, 0.375 and 1.
    let sample = Rhythm {
        intervals: vec![Some(0.25), Some(0.5)],
        holds: vec![Some(0.5), Some(0.125), Some(0.25)],
    };
    let row = |kind, timing| -> Vec<_> {
        let training = Training {
            keys: &[Key::Unknown; 3],
            samples: &[&sample],
            timing,
        };
        let row = Layout::new(training, &[kind]).row(&sample);
        row.into_iter().filter_map(Value::get).collect()
    };
    assert_eq!(row(Kind::Hold, Timing::Releases), [0.5, 0.125, 0.25]);
    assert_eq!(row(Kind::Interval, Timing::Releases), [0.25, 0.5]);
    assert_eq!(row(Kind::UpDown, Timing::Releases), [-0.25, 0.375]);
    assert_eq!(row(Kind::UpUp, Timing::Releases), [-0.125, 0.625]);
    assert_eq!(row(Kind::Total, Timing::Releases), [1.0]);
    assert_eq!(row(Kind::Total, Timing::Presses), [0.75]);
    assert_eq!(row(Kind::Hold, Timing::Presses), [0.25, 0.5]);
}

/// The source of both models prints 6 and 8, without saying which standard deviation it takes.
#[test]
#[ignore = "needs the typing data"]
fn the_best_whole_bounds_from_ten_random_samples() {
    let subjects: Vec<_> = cmu::subjects().into_values().collect();
    for (name, expected) in [("sd-bound", 5), ("stouffer", 7)] {
        let (models, rng) = (with(name, PLAIN).unwrap(), &mut Pcg64Mcg::seed_from_u64(1));
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for (owner, samples) in subjects.iter().enumerate() {
            let mut samples = samples.clone();
            samples.shuffle(rng);
            let fitted = fit(
                &models,
                &[Key::Unknown; 11],
                &samples[..10],
                Timing::Releases,
            );
            own.extend(samples[10..].iter().map(|sample| fitted.distance(sample)));
            let impostors = subjects[..owner].iter().chain(&subjects[owner + 1..]);
            others.extend(impostors.flatten().step_by(10).map(|s| fitted.distance(s)));
        }
        let imbalance = |&bound: &i32| {
            let accepted =
                |all: &[f64]| scale::mean(all.iter().map(|&d| (d < bound.into()).into()));
            (1e6 * (accepted(&own) + accepted(&others) - 1.0).abs()) as u32
        };
        assert_eq!((0..=10).min_by_key(imbalance), Some(expected), "{name}");
    }
}

/// Samples of a four-key text, with any time at all or none.
fn wild_rhythm() -> impl Strategy<Value = Rhythm> {
    let time = || proptest::option::of(prop_oneof![Just(0.0), -0.1..1.0_f32, -1e5..1e5_f32]);
    let times = move |count| proptest::collection::vec(time(), count);
    let holds = prop_oneof![times(4), times(0)];
    (times(3), holds).prop_map(|(intervals, holds)| Rhythm { intervals, holds })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn distances_are_finite(samples in proptest::collection::vec(wild_rhythm(), 3..12)) {
        let published = ("published".into(), with("ellipsoid", ellipsoid::PUBLISHED).unwrap());
        for (name, models) in every_model().chain([published]) {
            for timing in TIMINGS {
                let fitted = fit(&models, &Key::of(b"abc"), &samples[1..], timing);
                let distance = fitted.distance(&samples[0]);
                prop_assert!(distance.is_finite(), "{name}: {distance}");
            }
        }
    }
}
