//! Owners, channels and enrollments that differ from the recorded ones.

use kd_rhythm::population::median;
use kd_rhythm::sample::Timing;
use kd_rhythm::scoring::{self, Reason, Strictness};
use rand::RngExt;

use super::{Bench, Cases};
use crate::alter::{self, each_text};
use crate::data::Sample;
use crate::logins::{self, State};
use crate::protocol::Account;
use crate::trial::{Setup, Verdicts, single_tries};

/// How often OpenSSH 9.5 and later send keys, in seconds.
const TICK: f32 = 0.02;
/// One login in this many has a typo.
const TYPO_EVERY: usize = 10;

/// The plain protocol on `account`, with `change` applied to every sample.
fn altered(
    account: &Account<'_>,
    setup: &Setup,
    mut change: impl FnMut(&Sample) -> Sample,
) -> Verdicts {
    let enrollment: Vec<_> = account.enrollment.iter().map(&mut change).collect();
    let logins: Vec<_> = account.logins.iter().map(&mut change).collect();
    let impostors: Vec<_> = account.impostors.iter().copied().map(change).collect();
    let account = Account {
        enrollment: &enrollment,
        logins: &logins,
        impostors: impostors.iter().collect(),
        ..account.clone()
    };
    single_tries(&account, setup)
}

pub fn typos(bench: &Bench<'_>, cases: &mut Cases) {
    let mut rng = bench.rng();
    // Accounts with few logins take turns.
    let phase = rng.random_range(..TYPO_EVERY);
    let mut logins = bench.account.logins.to_vec();
    for login in logins.iter_mut().skip(phase).step_by(TYPO_EVERY) {
        *login = alter::with_typo(login, &mut rng);
    }
    let verdicts = single_tries(
        &Account {
            logins: &logins,
            ..bench.account.clone()
        },
        bench.setup,
    );
    bench.baseline(cases);
    cases.case(1, "a typo in a tenth of logins").add(&verdicts);
    for verdict in verdicts.genuine.iter().skip(phase).step_by(TYPO_EVERY) {
        cases.case(2, "those logins alone").owner(verdict);
    }
}

pub fn clock(bench: &Bench<'_>, cases: &mut Cases) {
    let mut rng = bench.rng();
    let coarse =
        |sample: &Sample| each_text(sample, |rhythm| alter::on_clock(rhythm, TICK, &mut rng));
    let verdicts = altered(bench.account, bench.setup, coarse);
    bench.baseline(cases);
    cases.case(1, "20 ms clock").add(&verdicts);
    for verdict in verdicts.genuine {
        let errors = cases.case(2, "owners taken for a replay");
        errors.frr.count(verdict.refusal == Some(Reason::Replay));
    }
}

/// In a file with one text, that text stands for the code word.
pub fn code_word(bench: &Bench<'_>, cases: &mut Cases) {
    let last = bench.account.texts.len() - 1;
    let account = Account {
        texts: &bench.account.texts[last..],
        ..bench.account.clone()
    };
    let setup = Setup {
        strictness: Strictness::Strict,
        ..bench.setup.clone()
    };
    bench.baseline(cases);
    let verdicts = altered(&account, &setup, |sample| sample[last..].into());
    cases.case(1, "code word alone, at strict").add(&verdicts);
}

pub fn enrollment(bench: &Bench<'_>, cases: &mut Cases) {
    let all = bench.account.enrollment;
    for size in (10..all.len()).step_by(10).chain([all.len()]) {
        let account = Account {
            enrollment: &all[all.len() - size..],
            ..bench.account.clone()
        };
        cases
            .case(size, &format!("{size} samples"))
            .add(&single_tries(&account, bench.setup));
    }
}

/// The rank and name of the band between `edges` that holds `value`.
fn band(value: f32, edges: &[f32], unit: &str) -> (usize, String) {
    let rank = edges.partition_point(|&edge| edge <= value);
    let name = match (edges[..rank].last(), edges.get(rank)) {
        (Some(low), Some(high)) => format!("{low} to {high}{unit}"),
        (Some(low), None) => format!("over {low}{unit}"),
        (None, _) => format!("under {}{unit}", edges[0]),
    };
    (rank, name)
}

pub fn pace(bench: &Bench<'_>, cases: &mut Cases) {
    let rhythms = bench.account.enrollment.iter().flatten();
    let usual = median(rhythms.flat_map(|rhythm| rhythm.intervals.iter().flatten().copied()));
    let (rank, name) = band(
        1000.0 * usual.unwrap_or_default(),
        &[150.0, 200.0, 250.0],
        " ms",
    );
    cases
        .case(rank, &format!("median interval {name}"))
        .add(&single_tries(bench.account, bench.setup));
}

/// Break-ins in a day, by the estimate: just after enrolling, and at the middle login.
pub fn strength(bench: &Bench<'_>, cases: &mut Cases) {
    const EDGES: [f32; 4] = [0.3, 1.0, 3.0, 10.0];
    let (account, setup) = (bench.account, bench.setup);
    let (logins, middle) = logins::owner(account, setup);
    let moments = [("new", State::enroll(account, setup)), ("in use", middle)];
    for (moment, (when, mut state)) in moments.into_iter().enumerate() {
        let strength = state.template.strength(setup.strictness);
        let estimate = match scoring::timing(&account.enrollment[0]) {
            Timing::Presses => strength.presses,
            Timing::Releases => strength.releases,
        };
        let Some(share) = estimate else { continue };
        let (rank, name) = band(100.0 * share, &EDGES, "%");
        let rank = moment * (EDGES.len() + 1) + rank;
        let errors = cases.case(rank, &format!("{when}, estimated {name}"));
        for login in &logins {
            errors.fallback.count(login.is_fallback);
        }
        errors.day = errors.day.plus(state.break_ins(account));
    }
}
