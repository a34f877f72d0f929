//! What is learned from the rounds of a login that something has vouched for.

use super::{FIRST_VERDICT, Habits, Label, RhythmId, Role, Round, Sample};
use crate::sample::Timing;
use crate::scoring::{self, Memory, Reason};
use crate::time::Stamp;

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
        let newest = self.texts.iter().map(|text| text.shelf.newest()).max();
        let mut at = newest.unwrap_or_default();
        let (rounds, rhythm) = match voucher {
            Voucher::Enrollment => (rounds.iter().collect(), Some(RhythmId::default())),
            Voucher::Verdict => {
                let accepted = rounds.last().and_then(|round| self.weigh(round));
                (self.sound(rounds), accepted.map(|evidence| evidence.rhythm))
            }
            Voucher::StepUp => {
                let rounds = self.sound(rounds);
                let rhythm = self.place(&rounds).unwrap_or(RhythmId(at.next(now)));
                (rounds, Some(rhythm))
            }
        };
        let Some(rhythm) = rhythm else {
            return Vec::new();
        };
        let is_founded = self.rhythms.iter().all(|&(known, _)| known != rhythm);

        let mut lessons = Vec::new();
        for (place, round) in rounds.iter().enumerate() {
            at = at.next(now);
            let evidence = (voucher != Voucher::Enrollment)
                .then(|| self.weigh_as(rhythm, round, self.least()))
                .flatten();
            let objection = evidence.and_then(|evidence| evidence.objection);
            for (text, typed) in round.rhythms.iter().enumerate() {
                let Some(typed) = *typed else { continue };
                let known = self.texts[text].shelf.count(Some(rhythm), Timing::Presses);
                let is_learned = match voucher {
                    Voucher::Enrollment => true,
                    // It is like another rhythm than the rest of its login.
                    _ if objection == Some(Reason::Extreme) => false,
                    // One login may be a bad day, so it takes a second to make a rhythm judge.
                    Voucher::StepUp if is_founded => rounds.len() - place < FIRST_VERDICT,
                    // A new password has no rhythm yet that a doubtful sample could spoil.
                    _ if known < self.least() => true,
                    Voucher::StepUp => true,
                    // The doubtful rounds of a lucky impostor would pull the rhythm towards them.
                    Voucher::Verdict => evidence.is_some_and(|evidence| evidence.is_confident()),
                };
                let role = match is_learned {
                    true => Role::Learned(scoring::timing([typed])),
                    false => Role::Seen,
                };
                let correction = round.correction.filter(|_| text + 1 == self.texts.len());
                let scored = evidence.filter(|_| objection.is_none());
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

    /// `rounds` without replays and extreme timing, which nothing can vouch for.
    fn sound<'a>(&self, rounds: &'a [Round<'a>]) -> Vec<&'a Round<'a>> {
        // A judge sees neither this login's earlier rounds nor a text that it does not know yet.
        let mut earlier = vec![Memory::default(); self.texts.len()];
        let mut is_sound = |round: &Round<'_>| {
            let objection = self.weigh(round).and_then(|evidence| evidence.objection);
            let mut is_sound = !matches!(objection, Some(Reason::Replay | Reason::Extreme));
            for ((typed, habit), earlier) in round.rhythms.iter().zip(&self.texts).zip(&mut earlier)
            {
                let Some(typed) = typed else { continue };
                let keys = habit.keys.len();
                is_sound &=
                    scoring::is_human(typed, keys) && !scoring::is_replay(typed, keys, earlier);
                earlier.note(typed);
            }
            is_sound
        };
        rounds.iter().filter(|round| is_sound(round)).collect()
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
