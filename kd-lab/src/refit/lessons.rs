//! The attempts that one step of the fit learns from.

use kd_rhythm::model::{Fitted, Model, Training};
use kd_rhythm::sample::{Key, Timing};
use kd_rhythm::scoring::Memory;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::alter;
use crate::data::Sample;
use crate::protocol::{Account, Protocol};

/// About the evidence, in nats, from which the module learns from a login.
const LEARNED_FROM: f64 = -0.7;
/// The weight of the scripts together, where people's impostor attempts have 1.
const SCRIPTS: f64 = 0.15;
/// An attempt is kept if its weight times its chance of being misjudged is above one over this,
/// and otherwise with a chance in proportion.
const DETAIL: f64 = 12_000.0;

/// An attempt, with what is known of it.
pub struct Attempt {
    sample: Sample,
    /// 1 for the owner, -1 for an impostor.
    pub sign: f64,
    pub weight: f64,
}

/// A template, with the attempts that meet it.
pub struct Lesson<'a> {
    texts: &'a [Vec<Key>],
    learned: Vec<&'a Sample>,
    pub attempts: Vec<Attempt>,
}

/// The model's log likelihood ratio for `sample`.
fn nats(fits: &[Box<dyn Fitted>], sample: &Sample) -> f64 {
    -fits
        .iter()
        .zip(sample)
        .map(|(fitted, rhythm)| fitted.distance(rhythm))
        .sum::<f64>()
}

impl Lesson<'_> {
    fn fit(&self, model: &dyn Model, timing: Timing) -> Vec<Box<dyn Fitted>> {
        let fits = self.texts.iter().enumerate().map(|(text, keys)| {
            let samples = &self
                .learned
                .iter()
                .map(|sample| &sample[text])
                .collect::<Vec<_>>();
            model.fit(Training {
                keys,
                samples,
                timing,
            })
        });
        fits.collect()
    }

    /// The log likelihood ratio of each attempt.
    pub fn nats(&self, model: &dyn Model, timing: Timing) -> Vec<f64> {
        let fits = self.fit(model, timing);
        self.attempts
            .iter()
            .map(|attempt| nats(&fits, &attempt.sample))
            .collect()
    }
}

/// Runs `account` through its logins. Its owner's attempts together get `weight`, and so do its
/// impostors'. Most attempts are easy to judge and teach little, so a few of those stand for all.
pub fn of<'a>(
    account: &Account<'a>,
    protocol: Protocol,
    weight: f64,
    model: &dyn Model,
    timing: Timing,
    seed: u64,
) -> Vec<Lesson<'a>> {
    let (scripts, mut rng) = (alter::scripts(account), Pcg64Mcg::seed_from_u64(seed));
    let per_login = weight / account.logins.len() as f64;
    let per_impostor = weight / account.impostors.len() as f64;
    let start = |learned| Lesson {
        texts: account.texts,
        learned,
        attempts: Vec::new(),
    };
    let (mut lessons, mut lesson) = (Vec::new(), start(account.enrollment.iter().collect()));
    let mut fits = lesson.fit(model, timing);
    for (turn, (login, impostors)) in account.turns().enumerate() {
        let random = alter::random(login, &mut rng);
        let scripted = [&random, &scripts[turn % scripts.len()].1];
        let attempts = [(login, 1.0, per_login)]
            .into_iter()
            .chain(impostors.iter().map(|&sample| (sample, -1.0, per_impostor)))
            .chain(scripted.map(|sample| (sample, -1.0, per_login * SCRIPTS / 2.0)));
        for (sample, sign, weight) in attempts {
            let doubt = 0.01 + 1.0 / (1.0 + (sign * nats(&fits, sample)).exp());
            let chance = (DETAIL * weight * doubt).min(1.0);
            if rng.random::<f64>() < chance {
                lesson.attempts.push(Attempt {
                    sample: sample.clone(),
                    sign,
                    weight: weight / chance,
                });
            }
        }
        if protocol == Protocol::Field && nats(&fits, login) > LEARNED_FROM {
            let kept = &lesson.learned[lesson.learned.len().saturating_sub(Memory::WINDOW - 1)..];
            let next = start([kept, &[login]].concat());
            lessons.push(std::mem::replace(&mut lesson, next));
            fits = lesson.fit(model, timing);
        }
    }
    lessons.push(lesson);
    lessons.retain(|lesson| !lesson.attempts.is_empty());
    lessons
}
