//! What is learned from the rounds of a login that something has vouched for.

use super::{FIRST_VERDICT, Habits, Label, RhythmId, Role, Round, Sample};
use crate::sample::Timing;
use crate::scoring::{self, Evidence, Reason};
use crate::time::Stamp;

/// Vouched-for rounds whose mean score is under this are another way of typing.
const ANOTHER_RHYTHM: f32 = -0.5;

/// What says that the rounds were the owner's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voucher {
    /// Their own rhythm.
    Verdict,
    /// An authenticator, the site's own factor or a recovery code.
    StepUp,
    /// An invitation, or an administrator who is enrolling them.
    Enrollment,
}

/// One sample to keep.
#[derive(Clone, Debug, PartialEq)]
pub struct Lesson {
    /// The place of its text.
    pub text: usize,
    /// How it is to be kept.
    pub label: Label,
    /// The sample.
    pub sample: Sample,
}

impl Habits {
    /// What to keep of `rounds`. `nonce` tells them from those of another login at the same time.
    pub fn lessons(
        &self,
        rounds: &[Round<'_>],
        voucher: Voucher,
        nonce: u32,
        now: Stamp,
    ) -> Vec<Lesson> {
        let weigh = |round| match voucher {
            Voucher::Enrollment => None,
            Voucher::Verdict | Voucher::StepUp => self.weigh(round),
        };
        let weighed: Vec<_> = rounds.iter().map(weigh).collect();
        let newest = self.texts.iter().map(|text| text.shelf.newest()).max();
        let mut at = newest.unwrap_or_default();
        let vouched_into = self.rhythm_for(&weighed, at.next(now));

        let mut lessons = Vec::new();
        for (round, evidence) in rounds.iter().zip(weighed) {
            at = at.next(now);
            let (rhythm, is_learned) = match (voucher, evidence) {
                (_, Some(evidence)) if evidence.objection == Some(Reason::Replay) => continue,
                (Voucher::Verdict, None) => continue,
                (Voucher::Verdict, Some(evidence)) => (evidence.rhythm, evidence.is_confident()),
                (Voucher::StepUp, _) => (vouched_into, true),
                (Voucher::Enrollment, _) => (RhythmId::default(), true),
            };
            for (text, typed) in round.rhythms.iter().enumerate() {
                let Some(typed) = *typed else { continue };
                let shelf = &self.texts[text].shelf;
                // A new password has no rhythm yet that a doubtful sample could spoil.
                let is_new = shelf.count(Some(rhythm), Timing::Presses) < FIRST_VERDICT;
                let role = match is_learned || is_new {
                    true => Role::Learned(scoring::timing([typed])),
                    false => Role::Seen,
                };
                let correction = round.correction.filter(|_| text + 1 == self.texts.len());
                let scored = evidence
                    .filter(|evidence| evidence.objection.is_none() && evidence.rhythm == rhythm);
                lessons.push(Lesson {
                    text,
                    label: Label {
                        at,
                        nonce,
                        rhythm,
                        role,
                    },
                    sample: Sample {
                        rhythm: typed.clone(),
                        correction: correction.cloned(),
                        scored: scored.map(|evidence| (evidence.basis, evidence.score)),
                    },
                });
            }
        }
        lessons
    }

    /// The rhythm that rounds belong to when another factor had to vouch for them.
    fn rhythm_for(&self, weighed: &[Option<Evidence>], at: Stamp) -> RhythmId {
        let weighed: Vec<_> = weighed.iter().flatten().collect();
        let Some(best) = weighed.iter().max_by(|a, b| a.score.total_cmp(&b.score)) else {
            return self
                .rhythms
                .first()
                .map(|&(rhythm, _)| rhythm)
                .unwrap_or_default();
        };
        let mean =
            weighed.iter().map(|evidence| evidence.score).sum::<f32>() / weighed.len() as f32;
        let is_begun = |(_, counts): &&(RhythmId, Vec<usize>)| counts.last() < Some(&FIRST_VERDICT);
        match self.rhythms.iter().find(is_begun) {
            _ if mean >= ANOTHER_RHYTHM => best.rhythm,
            Some(&(begun, _)) => begun,
            None => RhythmId(at),
        }
    }

    /// Keeps `lessons`, as the store does.
    pub fn learn(&mut self, lessons: Vec<Lesson>) {
        for Lesson {
            text,
            label,
            sample,
        } in lessons
        {
            self.texts[text].shelf.extend([(label, sample)]);
        }
        self.take_stock();
    }

    /// Keeps all of an enrollment's `rounds`, however many.
    pub fn enroll(&mut self, rounds: &[Round<'_>], now: Stamp) {
        let lessons = self.lessons(rounds, Voucher::Enrollment, 0, now);
        for (index, text) in self.texts.iter_mut().enumerate() {
            let new = lessons.iter().filter(|lesson| lesson.text == index);
            let new = new.map(|lesson| (lesson.label, lesson.sample.clone()));
            text.shelf = text.shelf.iter().cloned().chain(new).collect();
        }
        self.take_stock();
    }
}
