//! The attempts that one step of the fit learns from.

use std::ops::Range;

use kd_rhythm::model::{Fitted, Model, Training};
use kd_rhythm::sample::{Key, Timing};
use kd_rhythm::scoring::Memory;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::disguise::Disguise;
use super::variants::Variant;
use crate::alter;
use crate::data::Sample;
use crate::protocol::{Account, Protocol};

/// How much more an account's impostors weigh than its owner.
pub const ODDS: f64 = 2.0;
/// The weight of the scripts together, where people's impostor attempts have 1.
const SCRIPTS: f64 = 0.1;
/// About how many of its impostors' attempts an account meets.
const IMPOSTORS: usize = 600;
/// An account with more logins than this keeps each template for two, which halves the work.
const MANY_LOGINS: usize = 40;

/// An attempt, with what is known of it.
pub struct Attempt {
    sample: Sample,
    /// 1 for the owner, -1 for an impostor.
    pub sign: f64,
    pub weight: f64,
}

/// A template, with the attempts that meet it.
struct Lesson {
    /// Which of the owner's samples it holds.
    learned: Range<usize>,
    attempts: Vec<Attempt>,
}

/// One account's lessons.
pub struct Course {
    texts: Vec<Vec<Key>>,
    own: Vec<Sample>,
    lessons: Vec<Lesson>,
}

/// How to choose the attempts.
#[derive(Clone, Copy)]
pub struct Syllabus<'a> {
    /// Tells which attempts are hard.
    pub model: &'a dyn Model,
    pub timing: Timing,
    /// An attempt is kept if its weight times its chance of being misjudged is above one over
    /// this, and otherwise with a chance in proportion.
    pub detail: f64,
}

/// The model's log likelihood ratio for `sample`.
fn nats(fits: &[Box<dyn Fitted>], sample: &Sample) -> f64 {
    -fits
        .iter()
        .zip(sample)
        .map(|(fitted, rhythm)| fitted.distance(rhythm))
        .sum::<f64>()
}

impl Course {
    /// Runs `account` through its logins, whose weights sum to `weight`. Most attempts are easy to
    /// judge and teach little, so a few of those stand for all.
    pub fn new(
        account: &Account<'_>,
        variant: &Variant,
        weight: f64,
        syllabus: Syllabus<'_>,
        seed: u64,
    ) -> Self {
        let rng = &mut Pcg64Mcg::seed_from_u64(seed);
        let disguise = variant
            .disguised
            .then(|| Disguise::draw(account.texts, rng));
        let disguised = |sample: &Sample, rng: &mut Pcg64Mcg| match &disguise {
            Some(disguise) => disguise.apply(sample, rng),
            None => sample.clone(),
        };
        let own = account.enrollment.iter().chain(account.logins);
        let mut course = Self {
            texts: (disguise.as_ref()).map_or(account.texts.to_vec(), |d| vec![d.keys.clone()]),
            own: own.map(|sample| disguised(sample, rng)).collect(),
            lessons: Vec::new(),
        };
        let (scripts, logins) = (alter::scripts(account), account.logins.len());
        let (stride, window) = match variant.protocol {
            Protocol::Cmu => (logins, Memory::CAPACITY),
            _ => (1 + usize::from(logins > MANY_LOGINS), Memory::WINDOW),
        };
        let (per_login, impostors) = (weight / logins as f64, IMPOSTORS.div_ceil(logins));
        let against = ODDS * per_login;
        for start in (account.enrollment.len()..course.own.len()).step_by(stride) {
            let mut attempts = Vec::new();
            let mut add = |sample, sign, weight| {
                attempts.push(Attempt {
                    sample,
                    sign,
                    weight,
                });
            };
            for (turn, login) in course.own.iter().enumerate().skip(start).take(stride) {
                add(login.clone(), 1.0, per_login);
                for _ in 0..impostors {
                    if let Some(sample) = account.impostors.choose(rng) {
                        add(disguised(sample, rng), -1.0, against / impostors as f64);
                    }
                }
                let script = disguised(&scripts[turn % scripts.len()].1, rng);
                for sample in [script, alter::random(login, rng)] {
                    add(sample, -1.0, against * SCRIPTS / 2.0);
                }
            }
            course.add(start.saturating_sub(window)..start, attempts, syllabus, rng);
        }
        course
    }

    fn add(
        &mut self,
        learned: Range<usize>,
        mut attempts: Vec<Attempt>,
        syllabus: Syllabus<'_>,
        rng: &mut Pcg64Mcg,
    ) {
        let fits = self.fit(learned.clone(), syllabus.model, syllabus.timing);
        attempts.retain_mut(|attempt| {
            let margin = attempt.sign * (nats(&fits, &attempt.sample) - ODDS.ln());
            let doubt = 0.01 + 1.0 / (1.0 + margin.exp());
            let chance = (syllabus.detail * attempt.weight * doubt).min(1.0);
            attempt.weight /= chance;
            rng.random::<f64>() < chance
        });
        if !attempts.is_empty() {
            self.lessons.push(Lesson { learned, attempts });
        }
    }

    fn fit(
        &self,
        learned: Range<usize>,
        model: &dyn Model,
        timing: Timing,
    ) -> Vec<Box<dyn Fitted>> {
        let fits = self.texts.iter().enumerate().map(|(text, keys)| {
            let samples = self.own[learned.clone()].iter();
            let samples = &samples.map(|sample| &sample[text]).collect::<Vec<_>>();
            model.fit(Training {
                keys,
                samples,
                timing,
            })
        });
        fits.collect()
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.lessons.iter().flat_map(|lesson| &lesson.attempts)
    }

    /// The log likelihood ratio of each of [`Course::attempts`].
    pub fn nats(&self, model: &dyn Model, timing: Timing) -> impl Iterator<Item = f64> {
        self.lessons.iter().flat_map(move |lesson| {
            let fits = self.fit(lesson.learned.clone(), model, timing);
            let attempts = lesson.attempts.iter();
            attempts.map(move |attempt| nats(&fits, &attempt.sample))
        })
    }
}
