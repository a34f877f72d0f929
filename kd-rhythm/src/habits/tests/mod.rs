//! Weighing and learning, with synthetic typists.

mod learning;
mod shelf;
mod weighing;

use std::time::Duration;

use super::*;
use crate::synthetic::Typist;
use crate::time::Stamp;

const TEXTS: [&str; 2] = ["orange window sill", "velvet harbor lights"];
const HOUR: Duration = Duration::from_secs(3600);

/// Both texts, typed once.
type Typed = Vec<Rhythm>;

/// A person's habits, on a clock that the tests move.
struct Person {
    habits: Habits,
    now: Stamp,
}

impl Person {
    fn enrolled(typist: &mut Typist) -> Self {
        let texts = TEXTS.map(|text| Habit::new(Key::of(text.as_bytes())));
        let mut person = Self {
            habits: Habits::new(&Models::default(), texts.into()),
            now: Stamp::default().plus(HOUR),
        };
        let typed = person.typed(typist, 20);
        person.habits.enroll(&rounds(&typed), person.now);
        person
    }

    fn typed(&self, typist: &mut Typist, count: usize) -> Vec<Typed> {
        let mut once = || {
            let texts = self.habits.texts.iter();
            texts
                .map(|text| typist.type_text(&text.keys, Timing::Releases))
                .collect()
        };
        (0..count).map(|_| once()).collect()
    }

    fn once(&self, typist: &mut Typist) -> Typed {
        self.typed(typist, 1).remove(0)
    }

    fn weigh(&self, typed: &Typed) -> Evidence {
        self.habits.weigh(&Round::of(typed)).unwrap()
    }

    fn knows(&self, typist: &mut Typist) -> bool {
        self.weigh(&self.once(typist)).is_confident()
    }

    /// Ends a login, and returns how its code word's samples are kept.
    fn learn(&mut self, typed: &[Typed], voucher: Voucher) -> Vec<Label> {
        self.now = self.now.plus(HOUR);
        let lessons = self.habits.lessons(&rounds(typed), voucher, 0, self.now);
        let of_code_word = lessons.iter().filter(|lesson| lesson.text == 1);
        let labels = of_code_word.map(|lesson| lesson.label).collect();
        self.habits.learn(lessons);
        labels
    }

    fn log_in(&mut self, typist: &mut Typist) -> Vec<Label> {
        self.learn(&self.typed(typist, 1), Voucher::Verdict)
    }

    fn step_up(&mut self, typist: &mut Typist) -> Vec<Label> {
        self.learn(&self.typed(typist, 3), Voucher::StepUp)
    }

    /// Steps up until `typist` has a rhythm.
    fn add(&mut self, typist: &mut Typist) -> RhythmId {
        self.step_up(typist);
        self.step_up(typist)[0].rhythm
    }

    fn change_password(&mut self) {
        let new = Habit::new(Key::of(b"a new password"));
        let texts = vec![new, self.habits.texts[1].clone()];
        self.habits = Habits::new(&Models::default(), texts);
    }

    fn rhythms(&self) -> Vec<RhythmId> {
        self.habits.rhythms().collect()
    }

    fn samples(&self, text: usize) -> usize {
        self.habits.texts[text].shelf.count(None, Timing::Presses)
    }
}

fn rounds(typed: &[Typed]) -> Vec<Round<'_>> {
    typed.iter().map(|typed| Round::of(typed)).collect()
}
