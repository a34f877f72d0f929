//! Impostors who do more than type the texts once.

use std::collections::BTreeMap;

use kd_core::decide::{Answer, Call};
use kd_rhythm::population::Kind;
use kd_rhythm::sample::Rhythm;
use kd_rhythm::scoring::{Reason, Verdict};
use rand::RngExt;

use super::{Bench, Cases, Turn};
use crate::alter::{self, each_text, retimed};
use crate::data::Sample;
use crate::template::{Guard, Template, start};

/// The tries that sudo gives the owner.
const OWNER_TRIES: usize = 3;
/// The tries before a lockout.
const IMPOSTOR_TRIES: usize = 5;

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

pub fn scripts(bench: &Bench<'_>, cases: &mut Cases) {
    let (scripts, mut rng) = (alter::scripts(bench.account), bench.rng());
    bench.baseline(cases);
    bench.each_turn(|turn| {
        for (rank, (name, sample)) in (1..).zip(&scripts) {
            cases.case(rank, name).impostor(&turn.judge(sample));
        }
        let random = alter::random(turn.login, &mut rng);
        cases
            .case(4, "script: random times")
            .impostor(&turn.judge(&random));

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
}

/// The recording is of the last sample that was accepted.
pub fn replays(bench: &Bench<'_>, cases: &mut Cases) {
    let (mut recording, mut rng) = (
        bench.account.enrollment.last().cloned().unwrap_or_default(),
        bench.rng(),
    );
    bench.each_turn(|turn| {
        let stripped = |rhythm: &Rhythm| Rhythm {
            intervals: rhythm.intervals.clone(),
            holds: Vec::new(),
        };
        let replays = [
            ("exact", recording.clone()),
            ("holds stripped", each_text(&recording, stripped)),
            ("typo added", alter::with_typo(&recording, &mut rng)),
            (
                "1 ms of jitter",
                each_text(&recording, |rhythm| {
                    alter::jittered(rhythm, 0.001, &mut rng)
                }),
            ),
            (
                "3 ms of jitter",
                each_text(&recording, |rhythm| {
                    alter::jittered(rhythm, 0.003, &mut rng)
                }),
            ),
            (
                "10 ms of jitter",
                each_text(&recording, |rhythm| alter::jittered(rhythm, 0.01, &mut rng)),
            ),
        ];
        for (rank, (name, sample)) in (1..).zip(replays) {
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
}

pub fn poisoning(bench: &Bench<'_>, cases: &mut Cases) {
    let (setup, mut rng) = (bench.setup, bench.rng());
    bench.baseline(cases);
    let errors = cases.case(1, "one impostor's attempt per login");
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
        for sample in [login].into_iter().chain(poison).filter(|_| setup.learns) {
            template.learn(sample, &judge(&template, sample));
        }
    }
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
