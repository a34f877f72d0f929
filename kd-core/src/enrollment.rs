//! Building a template from rounds of the login's own three prompts.

use std::collections::BTreeSet;

use crate::config::Config;
use crate::console::{Channel, Question};
use crate::dialogue::{Dialogue, Stop};
use crate::random;
use crate::sample::Typing;
use crate::scoring::{self, Strength, Text};
use crate::secret::Secret;
use crate::template::{Enrollment, OpenText, SealError, Template};
use crate::time::Stamp;

/// An enrollment in progress. It lives in memory until it is put into a template.
pub struct Draft {
    password: Chosen,
    code_word: Chosen,
    code_word_only: bool,
    channels: BTreeSet<Channel>,
}

struct Chosen {
    text: Secret,
    open: OpenText,
    last: Option<Typing>,
}

impl Chosen {
    fn new(text: Secret) -> Result<Self, SealError> {
        Ok(Self {
            open: OpenText::new(&text)?,
            text,
            last: None,
        })
    }
}

impl Draft {
    /// Starts from a password that has been checked and a code word that has been vetted.
    pub fn new(
        password: Secret,
        code_word: Secret,
        code_word_only: bool,
    ) -> Result<Self, SealError> {
        Ok(Self {
            password: Chosen::new(password)?,
            code_word: Chosen::new(code_word)?,
            code_word_only,
            channels: BTreeSet::new(),
        })
    }

    /// How many rounds have been kept.
    pub fn rounds(&self) -> usize {
        self.code_word.open.memory.len()
    }

    /// Whether `text` is the password.
    pub fn is_password(&self, text: &Secret) -> bool {
        *text == self.password.text
    }

    /// Asks one round, with or without the `challenge`. If it ends early, nothing of it is kept.
    pub fn round(&mut self, dialogue: &mut Dialogue<'_>, challenge: bool) -> Result<(), Stop> {
        let password = dialogue.ask(Question::Password, |dialogue, answer| {
            if !self.is_password(&answer.text) {
                return Err(Stop::WrongPassword);
            }
            dialogue.password_typing(&answer, self.code_word_only)
        })?;
        let (_, code_word, ()) =
            dialogue.code_word(|text| Ok((*text == self.code_word.text).then_some(())))?;
        let swap = u32::from_le_bytes(random::bytes().map_err(SealError::from)?);
        let correction = challenge
            .then(|| dialogue.challenge(&self.code_word.text, swap))
            .transpose()?;

        if let Some(typing) = &password {
            self.password.open.memory.enroll(&typing.rhythm, None);
        }
        self.code_word
            .open
            .memory
            .enroll(&code_word.rhythm, correction.as_ref());
        (self.password.last, self.code_word.last) = (password, Some(code_word));
        self.channels.insert(dialogue.channel);
        Ok(())
    }

    /// How well the rounds so far would protect.
    pub fn strength(&self, config: &Config) -> Strength {
        let texts = [&self.password, &self.code_word].into_iter();
        let texts = texts.filter_map(|chosen| {
            Some(Text {
                memory: &chosen.open.memory,
                typing: chosen.last.as_ref()?,
            })
        });
        scoring::strength(
            &config.models,
            &texts.collect::<Vec<_>>(),
            config.strictness,
        )
    }

    /// Makes this the enrollment of `template`.
    pub fn put_into(
        &self,
        template: &mut Template,
        config: &Config,
        now: Stamp,
    ) -> Result<(), SealError> {
        let enrollment = Enrollment {
            code_word_only: self.code_word_only,
            channels: self.channels.clone(),
            strength: self.strength(config),
            ..Enrollment::default()
        };
        template.enroll(enrollment, &self.password.open, &self.code_word.open, now)
    }
}
