//! Many kinds of account from each file, so that the constants suit more than the recorded
//! conditions: short enrollments, owners who do not improve, logins that are the day's first.

use crate::data::Subject;
use crate::protocol::Protocol;

/// The samples of one day in a file that has hundreds per subject, as the CMU benchmark's has.
const SITTING: usize = 50;

/// Some of the samples of a file's subjects, and how to use them.
pub struct Variant {
    pub subjects: Vec<Subject>,
    pub protocol: Protocol,
    pub enroll: usize,
    /// Its share in the fit.
    pub weight: f64,
    /// Whether each account's text is [disguised](super::disguise).
    pub disguised: bool,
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
            disguised: false,
        }
    }

    fn disguised(self) -> Self {
        Self {
            disguised: true,
            ..self
        }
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
                ..Variant::new(subjects, 0..count, 4 * SITTING, 1.0)
            },
            Variant::new(subjects, novice, 12, 0.25),
            Variant::new(subjects, cold, 20, 0.3),
        ];
    }
    let enroll = |most: usize| most.min(count / 2).max(2);
    let (forwards, backwards) = (0..count.min(30), (0..count).rev().take(35));
    // Few logins mean few errors to learn from, and so a small loss that needs more weight.
    let weight = if count < 20 { 2.5 } else { 1.0 };
    vec![
        Variant::new(subjects, 0..count, enroll(20), 0.6 * weight),
        Variant::new(subjects, forwards, enroll(5), 0.2 * weight).disguised(),
        Variant::new(subjects, backwards, enroll(10), 0.2 * weight).disguised(),
    ]
}
