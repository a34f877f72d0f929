use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::sample::Correction;
use crate::synthetic::Typist;
use Timing::{Presses, Releases};

const TEXT: &[u8] = b"velvet harbor lights";

/// A synthetic owner, enrolled on one text.
struct Account {
    keys: Vec<Key>,
    owner: Typist,
    memory: Memory,
    models: Models,
}

impl Account {
    fn new(text: &[u8], seed: u64, samples: usize, timing: Timing) -> Self {
        let (keys, owner) = (Key::of(text), Typist::new(seed));
        let mut account = Self {
            keys,
            owner,
            memory: Memory::default(),
            models: Models::default(),
        };
        account.enroll(samples, timing);
        account
    }

    fn usual(timing: Timing) -> Self {
        Self::new(TEXT, 1, 20, timing)
    }

    fn enroll(&mut self, samples: usize, timing: Timing) {
        for _ in 0..samples {
            let (rhythm, correction) = (self.sample(timing), self.owner.correct(timing));
            self.memory.enroll(&rhythm, Some(&correction));
        }
    }

    fn sample(&mut self, timing: Timing) -> Rhythm {
        self.owner.type_text(&self.keys, timing)
    }

    fn typing(&self, rhythm: &Rhythm) -> Typing {
        Typing {
            keys: self.keys.clone(),
            rhythm: rhythm.clone(),
        }
    }

    fn weigh(&self, rhythm: &Rhythm) -> Evidence {
        weigh(
            &self.models,
            &[Text {
                memory: &self.memory,
                typing: &self.typing(rhythm),
            }],
        )
    }

    fn judge(&self, rhythm: &Rhythm) -> Verdict {
        balanced(self.weigh(rhythm))
    }

    fn strength(&self, strictness: Strictness) -> Strength {
        let typing = &self.typing(&Rhythm::default());
        let texts = [(&typing.keys[..], &self.memory)];
        let signs = |timing| Vec::from_iter(Signs::of(&self.models, &texts, timing));
        Strength::of(signs, strictness)
    }
}

fn balanced(evidence: Evidence) -> Verdict {
    evidence.verdict(Strictness::Balanced)
}

fn named(name: &str, parameters: &str) -> Models {
    Models::new(&[name], &parameters.parse().unwrap()).unwrap()
}

fn changed(rhythm: &Rhythm, change: impl FnOnce(&mut Rhythm)) -> Rhythm {
    let mut rhythm = rhythm.clone();
    change(&mut rhythm);
    rhythm
}

/// Changes every interval and hold, given its position.
fn retimed(rhythm: &Rhythm, change: impl Fn(usize, f32) -> f32) -> Rhythm {
    changed(rhythm, |rhythm| {
        for times in [&mut rhythm.intervals, &mut rhythm.holds] {
            for (position, time) in times.iter_mut().flatten().enumerate() {
                *time = change(position, *time);
            }
        }
    })
}

fn evidence(score: f32) -> Evidence {
    Evidence {
        score,
        per_nat: 0.2,
        needs_threshold: true,
        ..Evidence::default()
    }
}

#[test]
fn owners_pass_and_others_do_not() {
    for (seed, timing) in (0..20).zip([Presses, Releases].into_iter().cycle()) {
        let mut account = Account::new(TEXT, seed, 10, timing);
        let (own, other) = (
            account.sample(timing),
            Typist::new(seed + 100).type_text(&account.keys, timing),
        );
        assert_eq!(account.judge(&own).refusal, None);
        assert!(account.judge(&other).refusal.is_some());
    }
}

#[test]
fn texts_of_every_length_are_scored_from_two_samples_up() {
    for (length, samples) in [(1, 10), (2, 10), (20, 2), (20, 3), (512, 10)] {
        let mut account = Account::new(&b"ab1 ".repeat(128)[..length], 2, samples, Releases);
        let own = account.sample(Releases);
        assert_eq!(
            account.judge(&own).refusal,
            None,
            "{length} keys, {samples} samples"
        );
        let other = Typist::new(9).type_text(&account.keys, Releases);
        assert!(length < 20 || account.judge(&other).refusal.is_some());
    }
}

#[test]
fn nothing_passes_without_a_memory_or_with_the_wrong_length() {
    let mut account = Account::new(TEXT, 1, 1, Presses);
    let own = account.sample(Presses);
    assert!(account.judge(&own).refusal.is_some());
    assert!(balanced(weigh(&account.models, &[])).refusal.is_some());
    account.enroll(10, Presses);
    let short = changed(&own, |rhythm| rhythm.intervals.truncate(15));
    assert_eq!(account.judge(&short).refusal, Some(Reason::Extreme));
}

#[test]
fn two_texts_with_unequal_memories_both_count() {
    let mut accounts = [
        Account::new(b"hunter2 again", 1, 10, Presses),
        Account::new(TEXT, 1, 40, Releases),
    ];
    let own = accounts.each_mut().map(|account| account.sample(Releases));
    let score = |rhythms: &[Rhythm; 2]| {
        let typings = [0, 1].map(|text| accounts[text].typing(&rhythms[text]));
        let texts = [0, 1].map(|text| Text {
            memory: &accounts[text].memory,
            typing: &typings[text],
        });
        balanced(weigh(&Models::default(), &texts)).score
    };
    assert!(score(&own) > 0.0);
    for text in 0..2 {
        let mut mixed = own.clone();
        mixed[text] = Typist::new(7).type_text(&accounts[text].keys, Releases);
        assert!(score(&mixed) < score(&own) - 1.0);
    }
}

#[test]
fn holds_count_once_enough_samples_show_them() {
    let mut account = Account::usual(Presses);
    let own = account.sample(Releases);
    let odd_holds = changed(&own, |rhythm| {
        rhythm.holds = Typist::new(8)
            .type_text(&Key::of(TEXT), Releases)
            .holds
            .clone()
    });
    account.enroll(4, Releases);
    assert_eq!(account.judge(&own), account.judge(&odd_holds));
    assert_eq!(account.strength(Strictness::Balanced).releases, None);
    account.enroll(1, Releases);
    assert_eq!(
        (
            account.memory.count(Presses),
            account.memory.count(Releases)
        ),
        (25, 5)
    );
    assert!(account.judge(&odd_holds).score < account.judge(&own).score - 0.5);
    let presses = account.sample(Presses);
    assert_eq!(account.judge(&presses).refusal, None);
}

#[test]
fn a_typo_costs_a_little_and_a_time_never_seen_costs_nothing() {
    let mut account = Account::usual(Releases);
    let own = account.sample(Releases);
    let typo = account.judge(&changed(&own, |rhythm| rhythm.intervals[3..5].fill(None)));
    assert!(typo.refusal.is_none() && typo.score < account.judge(&own).score);

    let without_last = changed(&own, |rhythm| rhythm.holds[TEXT.len()] = None);
    assert!(account.judge(&without_last).score < account.judge(&own).score);
    account
        .memory
        .samples
        .iter_mut()
        .for_each(|sample| sample.holds[TEXT.len()] = None);
    assert_eq!(account.judge(&without_last), account.judge(&own));
}

#[test]
fn pasted_and_mostly_corrected_texts_are_told_apart() {
    let of = |intervals: &[Option<f32>]| {
        check(&Rhythm {
            intervals: intervals.into(),
            holds: Vec::new(),
        })
    };
    let (typed, together) = (Some(0.15), Some(0.0002));
    assert_eq!(of(&[typed]), Ok(()));
    assert_eq!(of(&[typed, None, None, typed, together, typed]), Ok(()));
    assert_eq!(of(&[None, None, None, typed]), Err(Unusable::Pasted));
    assert_eq!(
        of(&[together, together, together, typed]),
        Err(Unusable::Pasted)
    );
    assert_eq!(
        of(&[typed, typed, None, None, None]),
        Err(Unusable::TooLittle)
    );
    assert!(of(&[]).is_err() && of(&[Some(f32::NAN); 4]).is_err());
}

#[test]
fn replays_are_refused_even_when_disguised() {
    let account = Account::usual(Releases);
    let old = &account.memory.samples[7];
    for replay in [
        old.clone(),
        changed(old, |rhythm| rhythm.holds.clear()),
        changed(old, |rhythm| rhythm.intervals[3..5].fill(None)),
        changed(old, |rhythm| rhythm.intervals[3] = Some(0.5)),
        retimed(old, |_, time| 1.15 * time),
        retimed(old, |position, time| {
            time + [0.003, -0.002, 0.001][position % 3]
        }),
    ] {
        assert_eq!(account.judge(&replay).refusal, Some(Reason::Replay));
    }
}

#[test]
fn a_recording_blurred_by_ten_milliseconds_is_still_a_replay() {
    let account = Account::usual(Presses);
    let blur = |key: usize| [0.009, -0.004, 0.002, -0.01, 0.006, -0.007, 0.0][key % 7];
    for old in &account.memory.samples {
        let presses_moved = retimed(old, |key, time| time + blur(key + 1) - blur(key));
        assert_eq!(account.judge(&presses_moved).refusal, Some(Reason::Replay));
    }
}

#[test]
fn a_login_too_doubtful_to_learn_from_cannot_be_replayed_either() {
    let mut account = Account::usual(Presses);
    let own = account.sample(Presses);
    account.memory.note(&own);
    assert_eq!(account.memory.len(), 20);
    assert_eq!(account.judge(&own).refusal, Some(Reason::Replay));
}

#[test]
fn a_steady_owner_on_a_coarse_clock_is_not_taken_for_a_replay() {
    for text in [&b"ok"[..], b"secret", TEXT] {
        let mut account = Account::new(text, 3, 0, Presses);
        for login in 0..150 {
            let coarse = retimed(&account.sample(Presses), |_, time| {
                (time / 0.02).round() * 0.02
            });
            assert!(login < 10 || account.judge(&coarse).refusal != Some(Reason::Replay));
            account.memory.enroll(&coarse, None);
        }
    }
}

#[test]
fn no_model_accepts_extreme_timings() {
    for name in Models::all_names() {
        let mut account = Account::new(b"hunter2!", 1, 10, Releases);
        let own = account.sample(Releases);
        let profile = Profile::fit(
            &named(name, ""),
            &[(&account.keys, &account.memory)],
            Releases,
        );
        let mut extremes = vec![
            retimed(&own, |_, time| 8.0 * time),
            retimed(&own, |_, _| 0.005),
        ];
        for time in [
            60.0,
            -0.2,
            f32::NAN,
            f32::INFINITY,
            f32::NEG_INFINITY,
            f32::MAX,
        ] {
            extremes.push(changed(&own, |rhythm| rhythm.intervals[2] = Some(time)));
            extremes.push(changed(&own, |rhythm| rhythm.holds[2] = Some(time)));
        }
        for extreme in &extremes {
            let verdict = profile.weigh(&[extreme]).verdict(Strictness::Lenient);
            assert!(
                verdict.refusal == Some(Reason::Extreme) && verdict.score.is_finite(),
                "{name}: {extreme:?}"
            );
        }
    }
}

#[test]
fn no_model_accepts_anyone_on_constant_samples() {
    for name in Models::all_names() {
        let mut account = Account::new(b"hunter2!", 1, 0, Releases);
        let constant = account.sample(Releases);
        (0..10).for_each(|_| account.memory.enroll(&constant, None));
        let profile = Profile::fit(
            &named(name, ""),
            &[(&account.keys, &account.memory)],
            Releases,
        );
        for rhythm in [
            &constant,
            &Typist::new(2).type_text(&account.keys, Releases),
        ] {
            let verdict = balanced(profile.weigh(&[rhythm]));
            assert!(
                verdict.refusal.is_some() && verdict.score.is_finite(),
                "{name}"
            );
        }
    }
}

#[test]
fn a_fixed_bound_replaces_the_threshold() {
    let mut account = Account::usual(Presses);
    let (own, other) = (
        account.sample(Presses),
        Typist::stranger(4).type_text(&account.keys, Presses),
    );
    account.models = named("sd-bound", "");
    assert!(account.judge(&own).refusal.is_none() && account.judge(&other).refusal.is_some());
    account.models = named("sd-bound", "sd-bound.bound = 0.2");
    assert_eq!(account.judge(&own).refusal, Some(Reason::Rhythm));
    account.models = named("sd-bound", "sd-bound.bound = 100");
    assert!(account.judge(&other).refusal.is_none() && !account.weigh(&other).is_confident());
}

#[test]
fn a_correction_counts_a_little_either_way() {
    let mut account = Account::usual(Releases);
    let own = account.owner.correct(Releases);
    let score = |correction: &Correction| {
        evidence(0.0)
            .with_correction(&account.memory, correction)
            .score
    };
    let mut other = own.clone();
    for stroke in &mut other.strokes {
        (stroke.interval, stroke.hold) = (4.0 * stroke.interval, Some(f32::NAN));
    }
    assert!((0.01..0.5).contains(&score(&own)) && (-0.5..-0.01).contains(&score(&other)));
    assert_eq!(score(&Correction::default()), 0.0);
}

#[test]
fn a_template_follows_an_owner_who_speeds_up() {
    let mut account = Account::usual(Presses);
    for login in 0..100 {
        let own = retimed(&account.sample(Presses), |_, time| {
            time * 0.992_f32.powi(login)
        });
        let verdict = account.judge(&own);
        assert_eq!(verdict.refusal, None, "login {login}");
        account.memory.enroll(&own, None);
    }
}

#[test]
fn strength_grows_with_length_releases_and_strictness() {
    let short = Account::new(b"ab", 1, 20, Releases);
    let (balanced, strict) = (
        short.strength(Strictness::Balanced),
        short.strength(Strictness::Strict),
    );
    assert!(
        balanced.is_weak()
            && balanced.releases < balanced.presses
            && strict.presses < balanced.presses
    );
    assert!(
        !Account::usual(Presses)
            .strength(Strictness::Balanced)
            .is_weak()
    );
}

#[test]
fn deviations_point_at_the_slow_key() {
    let mut account = Account::usual(Presses);
    let slow = changed(&account.sample(Presses), |rhythm| {
        (rhythm.intervals[2], rhythm.intervals[3]) = (Some(3.0), None)
    });
    let found = deviations(&Text {
        memory: &account.memory,
        typing: &account.typing(&slow),
    });
    assert!(
        found.intervals[2] > Some(8.0) && found.intervals[3].is_none() && found.holds.is_empty()
    );
    assert!(
        found.intervals[4..]
            .iter()
            .all(|deviation| deviation.unwrap().abs() < 5.0)
    );
}

#[test]
fn faulty_constants_are_named() {
    for (parameters, cause) in [
        ("nu = 3", "nu"),
        ("holds.nu = 3", "nu"),
        ("holds.within = 0", "holds.within"),
        ("gaps.per_time = nan", "gaps.per_time"),
    ] {
        let error = Models::new(
            &["likelihood"],
            &format!("likelihood.{parameters}").parse().unwrap(),
        )
        .err();
        assert!(error.unwrap().to_string().contains(cause));
    }
}

fn any_rhythm() -> impl Strategy<Value = Rhythm> {
    let time = || {
        prop::option::weighted(
            0.9,
            prop_oneof![8 => 0.0..0.5_f32, 1 => prop::num::f32::ANY],
        )
    };
    let holds = prop_oneof![Just(Vec::new()), prop::collection::vec(time(), 6..8)];
    (prop::collection::vec(time(), 5..7), holds)
        .prop_map(|(intervals, holds)| Rhythm { intervals, holds })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_samples_give_finite_figures(samples in prop::collection::vec(any_rhythm(), 0..12), new in any_rhythm(), name in prop::sample::select(&["likelihood", "manhattan"])) {
        let mut account = Account { models: named(name, ""), ..Account::new(b"secret", 0, 0, Presses) };
        samples.iter().for_each(|sample| account.memory.enroll(sample, None));
        let verdict = account.judge(&new);
        prop_assert!(verdict.score.is_finite());
        let Strength { presses, releases } = account.strength(Strictness::Balanced);
        prop_assert!(presses.into_iter().chain(releases).all(|share| (0.0..=1.0).contains(&share)));
    }

    #[test]
    fn what_passes_a_strict_threshold_passes_the_looser_ones(score in -1.0..1.0_f32) {
        let refused = Strictness::ALL.map(|strictness| evidence(score).verdict(strictness).refusal.is_some());
        prop_assert!(refused.is_sorted());
    }
}
