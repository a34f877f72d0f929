//! A synthetic typist at a console, for the demonstration and for tests.

use crate::console::{Answer, Channel, Console, Question, Times, Unanswered};
use crate::sample::{Key, Timing};
use crate::secret::Secret;
use crate::synthetic::Typist;

/// Answers every prompt of a login.
pub struct Script {
    /// Whose rhythm it has.
    pub typist: Typist,
    /// What it gives as the password.
    pub password: Vec<u8>,
    /// What it gives as the code word, and what it turns a challenge into.
    pub code_word: Vec<u8>,
    /// What its channel sees.
    pub timing: Timing,
}

impl Console for Script {
    fn ask(&mut self, _: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        let text = if question == Question::Password {
            &self.password
        } else {
            &self.code_word
        };
        let times = match question {
            Question::Fix(_) => Times::Correction(self.typist.correct(self.timing)),
            _ => Times::Text(self.typist.type_text(&Key::of(text), self.timing)),
        };
        let channel = if self.timing == Timing::Releases {
            Channel::Kitty
        } else {
            Channel::Terminal
        };
        Ok(Answer {
            text: Secret::new(text).map_err(|_| Unanswered::TooLong)?,
            times,
            channel,
        })
    }

    fn tell(&mut self, _: &str) {}
}
