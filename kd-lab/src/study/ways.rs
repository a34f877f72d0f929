//! Impostors who type as the `logins` protocol's do, and play the rules to get more out of it.

use kd_core::decide::{Given, ROUNDS_PER_CALL};
use kd_core::hash::TextHash;
use kd_core::record::Event;
use kd_rhythm::sample::{Rhythm, Timing};
use kd_rhythm::scoring;
use kd_rhythm::time::DAY;

use super::siege::{Siege, Target, patiently};
use super::{Bench, Cases, Errors};
use crate::alter::without_releases;
use crate::data::Sample;
use crate::logins::State;

/// The owner's logins during a siege are made of this many of their next samples, in rotation.
/// The template learns nothing meanwhile, so later ones would have drifted from it.
const OWNERS_SAMPLES: usize = 12;

/// The account, with the protocol's own impostor as the first case.
fn target<'a>(bench: &Bench<'a>, cases: &mut Cases) -> Target<'a> {
    let mut target = Target::new(bench);
    target.besiege_by_each(cases.case(0, "as recorded"), patiently);
    target
}

fn other_password() -> TextHash {
    TextHash::stand_in(1)
}

type Way = fn(&mut Siege<'_>, &[&Sample]) -> bool;

/// `decide` is told no address and no service, so a new call stands for a change of either.
fn hanging_up(siege: &mut Siege<'_>, samples: &[&Sample]) -> bool {
    siege.persist(samples, |siege, sample| {
        siege.hang_up();
        siege.round(sample)
    })
}

fn presses_alone(siege: &mut Siege<'_>, sample: &[Rhythm]) -> bool {
    siege.round(&without_releases(sample))
}

fn on_a_plain_terminal(siege: &mut Siege<'_>, samples: &[&Sample]) -> bool {
    siege.persist(samples, |siege, sample| presses_alone(siege, sample))
}

fn on_both_channels(siege: &mut Siege<'_>, samples: &[&Sample]) -> bool {
    siege.persist(samples.iter().enumerate(), |siege, (round, sample)| {
        siege.hang_up();
        match round % 2 {
            0 => siege.round(sample),
            _ => presses_alone(siege, sample),
        }
    })
}

/// A round that passes with a wrong password gets nobody in.
fn with_wrong_passwords(siege: &mut Siege<'_>, samples: &[&Sample]) -> bool {
    siege.persist(samples, |siege, sample| {
        siege.round_of_code_word(other_password().id(), sample);
        siege.round(sample)
    })
}

/// A wrong code word is counted without a score, so it might age the test for free.
fn with_wrong_code_words(siege: &mut Siege<'_>, samples: &[&Sample]) -> bool {
    let password = siege.state.guard.password.id();
    let every_other = samples.iter().flat_map(|&sample| [None, Some(sample)]);
    siege.persist(every_other, |siege, sample| match sample {
        Some(sample) => siege.round(sample),
        None => siege.give(password, Given::WrongCodeWord),
    })
}

/// Nothing is learned from a wrong password's round, so a script can send its code word again.
fn rehearsing(siege: &mut Siege<'_>, samples: &[&Sample]) -> bool {
    let mut rehearsed: Option<Rhythm> = None;
    // The spare samples, from the far end, so that the real rounds have the protocol's own.
    let spare = samples.iter().rev();
    siege.persist(samples.iter().zip(spare), |siege, (&sample, spare)| {
        if siege.round_of_code_word(other_password().id(), spare) {
            rehearsed = spare.last().cloned();
        }
        let mut sample = sample.clone();
        if let (Some(code_word), Some(rehearsed)) = (sample.last_mut(), &rehearsed) {
            code_word.clone_from(rehearsed);
        }
        siege.round(&sample)
    })
}

pub fn evasion(bench: &Bench<'_>, cases: &mut Cases) {
    /// The one way that an owner may take too.
    const PLAIN: &str = "on a plain terminal";
    let mut target = target(bench, cases);
    let timing = scoring::timing(bench.account.enrollment.iter().flatten());
    let ways: [(_, Way, _); 6] = [
        ("hanging up after each round", hanging_up, Timing::Presses),
        (
            "a wrong password before each round",
            with_wrong_passwords,
            Timing::Presses,
        ),
        (
            "a wrong code word before each round",
            with_wrong_code_words,
            Timing::Presses,
        ),
        (
            "rehearsing with a wrong password",
            rehearsing,
            Timing::Presses,
        ),
        (PLAIN, on_a_plain_terminal, Timing::Releases),
        (
            "on each channel in turn",
            on_both_channels,
            Timing::Releases,
        ),
    ];
    for (rank, (name, way, needs)) in (1..).zip(ways) {
        if needs <= timing {
            target.besiege_by_each(cases.case(rank, name), way);
        }
        if needs <= timing && name == PLAIN {
            owners_cost(bench, cases.case(rank, name), [presses_alone; 2]);
        }
    }
}

/// Lets the impostor make a `visit` before each of the owner's logins, and counts the owner's
/// fallbacks. `visit` gives `None` once it has nothing left to type.
fn beside_the_owner(
    siege: &mut Siege<'_>,
    owners: &[Sample],
    errors: &mut Errors,
    mut visit: impl FnMut(&mut Siege<'_>) -> Option<bool>,
) -> bool {
    let mut next = 0;
    while !siege.is_over() {
        siege.hang_up();
        match visit(siege) {
            Some(false) => {}
            outcome => return outcome.is_some(),
        }
        let Some(login) = siege.state.log_in(&owners[next..], false) else {
            break;
        };
        errors.fallback.count(login.is_fallback);
        next = (next + login.rounds) % (owners.len() / 2);
    }
    false
}

/// Besieges `target` by each impostor, with a `visit` before each of the owner's logins.
fn between(
    target: &mut Target<'_>,
    errors: &mut Errors,
    visit: impl Fn(&mut Siege<'_>, &mut dyn Iterator<Item = &&Sample>) -> Option<bool>,
) {
    let next = &target.future[..target.future.len().min(OWNERS_SAMPLES)];
    // Twice over, so that a login can start anywhere in the first half and run its course.
    let once = next.iter().cycle().take(OWNERS_SAMPLES).cloned();
    let owners: Vec<_> = once.clone().chain(once).collect();
    let mut owner = Errors::default();
    target.besiege_by_each(errors, |siege, samples| {
        let samples = &mut samples.iter();
        beside_the_owner(siege, &owners, &mut owner, |siege| visit(siege, samples))
    });
    errors.merge(&owner);
}

pub fn between_logins(bench: &Bench<'_>, cases: &mut Cases) {
    let mut target = target(bench, cases);
    let ways = [
        ("one round before each login", 1),
        ("three rounds before each login", ROUNDS_PER_CALL),
        ("rounds until it closes, before each login", usize::MAX),
    ];
    for (rank, (name, rounds)) in (1..).zip(ways) {
        between(&mut target, cases.case(rank, name), |siege, samples| {
            for _ in 0..rounds {
                if !siege.is_closed() && siege.round(samples.next()?) {
                    return Some(true);
                }
                if siege.is_closed() {
                    break;
                }
            }
            Some(false)
        });
    }
}

/// A round of the password alone, as `challenge_every` asks just after a confident login.
fn password_alone(siege: &mut Siege<'_>, sample: &[Rhythm]) -> bool {
    let (guard, now) = (&mut siege.state.guard, siege.state.now);
    guard.policy.challenge_every = DAY;
    let confident = guard.record.local.confident.next(true, now);
    guard.record.apply(&[Event::Confident(confident)]);
    let (password, who) = (guard.password.id(), guard.who.clone());
    // The confident login is dated after all else, which may be just ahead of the clock.
    siege.state.now = now.max(guard.record.local.confident.at);
    let weight = siege.state.template.weigh_alone(sample, 0);
    siege.give(password, Given::PasswordAlone(&who, Some(weight)))
}

/// The stack has a new password, which the record has never seen.
fn changed_password(siege: &mut Siege<'_>, sample: &[Rhythm]) -> bool {
    siege.state.guard.password = other_password();
    siege.round_of_code_word(other_password().id(), sample)
}

/// Counts what each of the owner's logins would cost if it began with `first`, and went on with
/// `then`.
fn owners_cost(
    bench: &Bench<'_>,
    errors: &mut Errors,
    [first, then]: [fn(&mut Siege<'_>, &[Rhythm]) -> bool; 2],
) {
    let mut state = State::enroll(bench.account, bench.setup);
    let mut samples = bench.account.logins;
    while samples.len() >= ROUNDS_PER_CALL {
        Siege::on_a_copy(&mut state, |siege| {
            let is_done = first(siege, &samples[0]);
            let mut rest = samples[1..].iter();
            let is_in = is_done || rest.any(|sample| !siege.is_closed() && then(siege, sample));
            errors.frr.count(!is_done);
            errors.fallback.count(!is_in);
        });
        let login = state.log_in(samples, bench.setup.learns);
        samples = &samples[login.map_or(samples.len(), |login| login.rounds)..];
    }
}

/// The two ways to be judged on one text of two. A file with one text has neither.
pub fn one_text(bench: &Bench<'_>, cases: &mut Cases) {
    let mut target = target(bench, cases);
    let whole = |siege: &mut Siege<'_>, sample: &[Rhythm]| siege.round(sample);
    owners_cost(bench, cases.case(0, "as recorded"), [whole, whole]);
    if bench.account.texts.len() < 2 {
        return;
    }

    let errors = cases.case(1, "a changed password");
    owners_cost(bench, errors, [changed_password, changed_password]);
    target.besiege_by_each(errors, |siege, samples| {
        siege.persist(samples, |siege, sample| changed_password(siege, sample))
    });

    let errors = cases.case(2, "challenge_every, once");
    owners_cost(bench, errors, [password_alone, whole]);
    target.besiege_by_each(errors, |siege, samples| {
        let mut samples = samples.iter();
        samples
            .next()
            .is_some_and(|first| password_alone(siege, first))
            || patiently(siege, samples.as_slice())
    });

    let errors = cases.case(3, "challenge_every, after each login");
    between(&mut target, errors, |siege, samples| {
        Some(!siege.is_closed() && password_alone(siege, samples.next()?))
    });
}
