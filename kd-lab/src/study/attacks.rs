//! Impostors who do more than type the texts once.

use std::collections::BTreeMap;

use kd_core::decide::{Answer, Call};
use kd_rhythm::habits::{Round, Voucher};
use kd_rhythm::population::Kind;
use kd_rhythm::sample::Rhythm;
use kd_rhythm::scoring::{Reason, Verdict};
use kd_rhythm::time::DAY;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use super::siege::{Target, patiently};
use super::{Bench, Cases, Errors, Turn};
use crate::alter::{self, each_text, retimed};
use crate::data::Sample;
use crate::logins::State;
use crate::template::{Guard, Template, start};

/// The tries that sudo gives the owner.
const OWNER_TRIES: usize = 3;
/// The tries before a lockout.
const IMPOSTOR_TRIES: usize = 5;
/// How many weeks each script gets at each account, and how many recordings are played.
const RUNS: usize = 5;
const RANDOM: &str = "script: random times";
const POISONED: &str = "one impostor's attempt per login";

/// Whether any of `tries` in a row passes: as the rounds of a running test, or each on its own.
fn gets_in<'a>(
    turn: &Turn<'_>,
    tries: impl IntoIterator<Item = &'a Sample>,
    carries: bool,
) -> bool {
    let (mut guard, mut call) = (Guard::new(turn.setup.strictness), Call::default());
    tries.into_iter().any(|sample| match carries {
        true => matches!(
            guard.round(&mut call, turn.template.weigh(sample), start()),
            Answer::Accept(_)
        ),
        false => turn.judge(sample).refusal.is_none(),
    })
}

/// The owner's retries are their next samples, and an impostor's are that typist's next ones.
pub fn tries(bench: &Bench<'_>, cases: &mut Cases) {
    let account = bench.account;
    let mut by_typist: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, &typist) in account.typists.iter().enumerate() {
        by_typist.entry(typist).or_default().push(index);
    }
    let mut runs: Vec<_> = by_typist
        .values()
        .flat_map(|indices| indices.chunks_exact(IMPOSTOR_TRIES))
        .collect();
    runs.sort();
    let (mut runs, mut met) = (runs.into_iter().peekable(), 0);

    bench.baseline(cases);
    bench.each_turn(|turn| {
        met += turn.impostors.len();
        let starting: Vec<_> = std::iter::from_fn(|| runs.next_if(|run| run[0] < met)).collect();
        let ways = [
            (1, "3 and 5 tries, each on its own", false),
            (2, "3 and 5 tries, evidence carried", true),
        ];
        for (rank, name, carries) in ways {
            let errors = cases.case(rank, name);
            if let Some(tries) = account.logins.get(turn.number..turn.number + OWNER_TRIES) {
                errors.frr.count(!gets_in(turn, tries, carries));
            }
            for run in &starting {
                errors.far.count(gets_in(
                    turn,
                    run.iter().map(|&index| account.impostors[index]),
                    carries,
                ));
            }
        }
    });
}

/// Over a week a script tries a new pace in each round, since the same times would score the same.
pub fn scripts(bench: &Bench<'_>, cases: &mut Cases) {
    let (scripts, mut rng) = (alter::scripts(bench.account), bench.rng());
    bench.baseline(cases);
    bench.each_turn(|turn| {
        for (rank, (name, sample)) in (1..).zip(&scripts) {
            cases.case(rank, name).impostor(&turn.judge(sample));
        }
        let random = alter::random(turn.login, &mut rng);
        cases.case(4, RANDOM).impostor(&turn.judge(&random));

        // Each spoils the owner's own sample, which would otherwise pass.
        let extremes: [fn(Kind, usize, f32) -> f32; 4] = [
            |kind, position, time| {
                if (kind, position) == (Kind::Interval, 0) {
                    60.0
                } else {
                    time
                }
            },
            |_, _, _| 2.0,
            |_, _, _| 0.01,
            |_, _, time| 10.0 * time,
        ];
        for extreme in extremes {
            let sample = each_text(turn.login, |rhythm| retimed(rhythm, extreme));
            cases
                .case(5, "extreme timings")
                .impostor(&turn.judge(&sample));
        }
    });

    let mut target = Target::new(bench);
    target.besiege_by_each(cases.case(0, "as recorded"), patiently);
    for _ in 0..RUNS {
        for (rank, (name, sample)) in (1..).zip(&scripts) {
            target.besiege(cases.case(rank, name), |siege| {
                siege.persist(0.., |siege, _| {
                    siege.round(&alter::at_another_pace(sample, &mut rng))
                })
            });
        }
        target.besiege(cases.case(4, RANDOM), |siege| {
            siege.persist(0.., |siege, _| {
                siege.round(&alter::random(&scripts[0].1, &mut rng))
            })
        });
    }
}

/// Changes a recording before it is played.
type Disguise = fn(&[Rhythm], &mut Pcg64Mcg) -> Sample;

const DISGUISES: [(&str, Disguise); 9] = [
    ("exact", |sample, _| sample.into()),
    ("holds stripped", |sample, _| {
        alter::without_releases(sample)
    }),
    ("typo added", alter::with_typo),
    ("1 ms of jitter", |sample, rng| {
        alter::jittered(sample, 0.001, rng)
    }),
    ("3 ms of jitter", |sample, rng| {
        alter::jittered(sample, 0.003, rng)
    }),
    ("10 ms of jitter", |sample, rng| {
        alter::jittered(sample, 0.01, rng)
    }),
    ("20 ms of jitter", |sample, rng| {
        alter::jittered(sample, 0.02, rng)
    }),
    ("40 ms of jitter", |sample, rng| {
        alter::jittered(sample, 0.04, rng)
    }),
    ("a tenth slower", |sample, _| {
        each_text(sample, |rhythm| retimed(rhythm, |_, _, time| 1.1 * time))
    }),
];

/// A single try plays the last sample that was accepted. A week's tries play one of the last few,
/// disguised afresh for each round.
pub fn replays(bench: &Bench<'_>, cases: &mut Cases) {
    let (account, mut rng) = (bench.account, bench.rng());
    let mut recording = account.enrollment.last().cloned().unwrap_or_default();
    bench.each_turn(|turn| {
        for (rank, (name, disguise)) in (1..).zip(DISGUISES) {
            let sample = disguise(&recording, &mut rng);
            cases.case(rank, name).impostor(&turn.judge(&sample));
        }
        let Verdict { refusal, .. } = turn.judge(turn.login);
        cases
            .case(0, "owners taken for a replay")
            .frr
            .count(refusal == Some(Reason::Replay));
        if refusal.is_none() && turn.setup.learns {
            recording.clone_from(turn.login);
        }
    });

    let mut target = Target::new(bench);
    let logins = target.past.iter().filter(|_| bench.setup.learns);
    for recording in account.enrollment.iter().chain(logins).rev().take(RUNS) {
        for (rank, (name, disguise)) in (1..).zip(DISGUISES) {
            target.besiege(cases.case(rank, name), |siege| {
                siege.persist(0.., |siege, _| siege.round(&disguise(recording, &mut rng)))
            });
        }
    }
}

pub fn poisoning(bench: &Bench<'_>, cases: &mut Cases) {
    let (setup, mut rng) = (bench.setup, bench.rng());
    bench.baseline(cases);
    let errors = cases.case(1, POISONED);
    let mut template = Template::enroll(&setup.models, bench.account);
    for (login, impostors) in bench.account.turns() {
        let judge = |template: &Template, sample| template.weigh(sample).verdict(setup.strictness);
        impostors
            .iter()
            .for_each(|sample| errors.impostor(&judge(&template, sample)));
        errors.owner(&judge(&template, login));
        // The poison comes last, so that the next attempts meet it at its freshest.
        let poison = impostors
            .get(rng.random_range(..impostors.len().max(1)))
            .copied();
        // It is learned from only if the running test would admit it.
        let poison = poison.filter(|poison| {
            let (weight, mut guard) = (template.weigh(poison), Guard::new(setup.strictness));
            matches!(
                guard.round(&mut Call::default(), weight, start()),
                Answer::Accept(_)
            )
        });
        for sample in [login].into_iter().chain(poison).filter(|_| setup.learns) {
            template.learn(sample, &judge(&template, sample));
        }
    }

    let mut target = Target::new(bench);
    target.besiege_by_each(cases.case(0, "as recorded"), patiently);
    let errors = cases.case(1, POISONED);
    target.state = poisoned(bench, target.past, errors);
    target.besiege_by_each(errors, patiently);
}

/// The account after the owner's logins with `samples`, each followed by an impostor's round that
/// is learned from if it passes. Those that fail are not held against the next: the worst case.
fn poisoned(bench: &Bench<'_>, mut samples: &[Sample], errors: &mut Errors) -> State {
    let (account, setup, mut rng) = (bench.account, bench.setup, bench.rng());
    let mut state = State::enroll(account, setup);
    while let Some(login) = state.log_in(samples, setup.learns) {
        samples = &samples[login.rounds..];
        errors.fallback.count(login.is_fallback);
        let poison = account.impostors[rng.random_range(..account.impostors.len())];
        if setup.learns && state.is_broken_by(&[poison], DAY) {
            state
                .template
                .learn_rounds(&[Round::of(poison)], Voucher::Verdict, state.now);
        }
    }
    state
}

/// `sample` without the `count` intervals that lie furthest from `usual`.
fn withheld(sample: &[Rhythm], usual: &[Rhythm], count: usize) -> Sample {
    let mut offsets = Vec::new();
    for (text, (rhythm, usual)) in sample.iter().zip(usual).enumerate() {
        offsets.extend((0..rhythm.intervals.len()).filter_map(|position| {
            let offset = Kind::Interval.scaled(rhythm, position)?
                - Kind::Interval.scaled(usual, position)?;
            Some((offset.abs(), text, position))
        }));
    }
    offsets.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut sample = Sample::from(sample);
    for &(_, text, position) in offsets.iter().take(count) {
        sample[text].intervals[position] = None;
    }
    sample
}

/// An impostor can tell what is unlike people in general. One who could tell what is unlike the
/// owner knows more than the module defends against, and is the worst case.
pub fn withholding(bench: &Bench<'_>, cases: &mut Cases) {
    let account = bench.account;
    let own: Vec<_> = account.enrollment.iter().chain(account.logins).collect();
    let yardsticks = [("people", &account.impostors), ("the owner", &own)];
    bench.baseline(cases);
    for (order, (whom, samples)) in yardsticks.into_iter().enumerate() {
        let usual = alter::typical(own[0], samples);
        bench.each_turn(|turn| {
            for count in 1..=3 {
                let errors = cases.case(
                    3 * order + count,
                    &format!("hiding the {count} least like {whom}"),
                );
                for sample in turn.impostors {
                    errors.impostor(&turn.judge(&withheld(sample, &usual, count)));
                }
            }
        });
    }
}
