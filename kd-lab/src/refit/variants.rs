//! Many kinds of account from each file, so that the constants suit more than the recorded
//! conditions: short enrollments and texts, other paces and clocks, owners who do not improve.

use kd_rhythm::population::Kind;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use crate::alter;
use crate::data::{Sample, Subject};
use crate::protocol::Protocol;

/// The samples of one day in a file that has hundreds per subject, as the CMU benchmark's has.
const SITTING: usize = 50;

/// A file's subjects, altered, and how to use them.
pub struct Variant {
    pub subjects: Vec<Subject>,
    pub protocol: Protocol,
    pub enroll: usize,
    /// Its share in the fit.
    pub weight: f64,
}

impl Variant {
    /// Of each owner's samples, those at `picks`.
    fn new(
        subjects: &[Subject],
        picks: impl Iterator<Item = usize> + Clone,
        enroll: usize,
        weight: f64,
    ) -> Self {
        let subjects = subjects.iter().map(|subject| Subject {
            own: picks
                .clone()
                .filter_map(|pick| subject.own.get(pick).cloned())
                .collect(),
            ..subject.clone()
        });
        Self {
            subjects: subjects.collect(),
            protocol: Protocol::Field,
            enroll,
            weight,
        }
    }

    fn change(mut self, mut change: impl FnMut(&mut Sample)) -> Self {
        for subject in &mut self.subjects {
            subject
                .own
                .iter_mut()
                .chain(&mut subject.impostors)
                .for_each(&mut change);
        }
        self
    }

    /// Only the first `keys` keys of the text at `index`, or of the last text.
    fn one_text(mut self, index: usize, keys: usize) -> Self {
        for subject in &mut self.subjects {
            subject.texts = vec![subject.texts[index.min(subject.texts.len() - 1)].clone()];
            subject.texts[0].truncate(keys);
        }
        self.change(|sample| {
            let mut rhythm = sample[index.min(sample.len() - 1)].clone();
            rhythm.intervals.truncate(keys - 1);
            rhythm.holds.truncate(keys);
            *sample = [rhythm].into();
        })
    }

    fn paced(self, intervals: f32, holds: f32) -> Self {
        let factor = |kind| if kind == Kind::Hold { holds } else { intervals };
        self.change(|sample| {
            *sample = alter::each_text(sample, |rhythm| {
                alter::retimed(rhythm, |kind, _, time| time * factor(kind))
            });
        })
    }

    fn on_clock(self, tick: f32) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(0);
        self.change(|sample| {
            *sample = alter::each_text(sample, |rhythm| alter::on_clock(rhythm, tick, &mut rng))
        })
    }
}

/// The variants of one file.
pub fn of(subjects: &[Subject]) -> Vec<Variant> {
    let count = subjects
        .iter()
        .map(|subject| subject.own.len())
        .max()
        .unwrap_or(0);
    let sittings = (0..count).step_by(SITTING);
    if count > 4 * SITTING {
        // As in real life: enrolled while the text is new, and logins that are the day's first.
        let novice = (5..17).chain((SITTING..count).step_by(SITTING / 2));
        let cold = (2 * SITTING - 20..2 * SITTING)
            .chain(sittings.skip(2).flat_map(|first| [first, first + 2]));
        return vec![
            Variant {
                protocol: Protocol::Cmu,
                ..Variant::new(subjects, 0..count, 4 * SITTING, 0.7)
            },
            Variant::new(subjects, novice, 12, 0.4),
            Variant::new(subjects, cold, 20, 0.5),
        ];
    }
    let enroll = |most: usize| most.min(count / 2).max(2);
    let (forwards, backwards) = (0..count.min(30), (0..count).rev().take(30));
    // Few logins mean few errors to learn from, and so a small loss that needs more weight.
    let weight = if count < 20 { 1.7 } else { 1.0 };
    vec![
        Variant::new(subjects, 0..count, enroll(20), 1.2 * weight),
        Variant::new(subjects, forwards, enroll(5), 0.25 * weight)
            .one_text(0, usize::MAX)
            .on_clock(0.02),
        Variant::new(subjects, backwards, enroll(10), 0.25 * weight)
            .one_text(1, 9)
            .paced(1.4, 1.2),
        Variant::new(
            subjects,
            count.saturating_sub(25)..count,
            enroll(10),
            0.15 * weight,
        )
        .paced(0.8, 0.75),
    ]
}
