//! Gathering the rounds of an enrollment, for `kd-enroll` and for an invitation's login.

use std::rc::Rc;

use zeroize::Zeroizing;

use crate::challenge::{self, Unsuitable};
use crate::config::Config;
use crate::console::{Channel, Question};
use crate::dialogue::{Dialogue, Stop};
use crate::habits::Voucher;
use crate::hash::Workspace;
use crate::opened::{Opened, Text, Typed};
use crate::random;
use crate::record::{Enrollment, Event, Mark, Passwords, Record, Who};
use crate::sample::Key;
use crate::scoring::Strength;
use crate::seal::SealError;
use crate::secret::Secret;
use crate::time::Stamp;

/// The fewest rounds that can be asked for, and those of an invitation unless more are.
pub const MIN_SAMPLES: usize = 10;

/// What an enrollment is to be like.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// Whose it is.
    pub person: &'a str,
    /// It guards from this many rounds.
    pub samples: usize,
    /// The password may be pasted.
    pub code_word_only: bool,
}

/// An enrollment in progress. It lives in memory until its events are committed.
pub struct Draft {
    /// Whose it is.
    pub who: Who,
    /// The password.
    pub password: Rc<Text>,
    /// The code word.
    pub code_word: Rc<Text>,
    /// What earlier logins have gathered, if any have.
    so_far: Enrollment,
    rounds: Vec<(Typed, Channel)>,
}

impl Draft {
    /// Starts a new enrollment of the account of `record`, with a code word that has been vetted.
    pub fn new(
        record: &Record,
        terms: Terms<'_>,
        password: Rc<Text>,
        code_word: &Secret,
        now: Stamp,
    ) -> Result<Self, Stop> {
        let code_word = Text::code_word(code_word, record, &mut Workspace::default())?;
        let draft = Self {
            who: Who {
                person: terms.person.into(),
                enrollment: record.stamp(now),
            },
            password,
            so_far: Enrollment {
                code_word: Some(code_word.hash.clone()),
                code_word_only: terms.code_word_only,
                needed: terms.samples,
                ..Enrollment::default()
            },
            code_word: code_word.into(),
            rounds: Vec::new(),
        };
        match draft.is_taken(record) {
            true => Err(Unsuitable::Taken.into()),
            false => Ok(draft),
        }
    }

    /// Whether another person has its code word. One may have chosen it since this began, so the
    /// commit that stores it must ask again.
    pub fn is_taken(&self, record: &Record) -> bool {
        let owners = self.code_word.owners(record);
        owners.iter().any(|who| who.person != self.who.person)
    }

    /// Has the user choose a code word, and starts a new enrollment with it.
    pub fn choose(
        dialogue: &mut Dialogue<'_>,
        record: &Record,
        terms: Terms<'_>,
        password: &Rc<Text>,
        now: Stamp,
    ) -> Result<Self, Stop> {
        dialogue.choose_code_word(&password.secret, |code_word| {
            Self::new(record, terms, Rc::clone(password), code_word, now)
        })
    }

    /// Goes on with an enrollment that an earlier login began.
    pub(crate) fn resume(
        who: Who,
        so_far: &Enrollment,
        password: Rc<Text>,
        code_word: Rc<Text>,
    ) -> Self {
        Self {
            who,
            password,
            code_word,
            so_far: so_far.clone(),
            rounds: Vec::new(),
        }
    }

    /// How many rounds it has.
    pub fn rounds(&self) -> usize {
        self.so_far.samples + self.rounds.len()
    }

    /// How the rounds of this sitting were typed.
    pub fn typed(&self) -> impl Iterator<Item = &Typed> {
        self.rounds.iter().map(|(typed, _)| typed)
    }

    /// How many it needs.
    pub fn needed(&self) -> usize {
        self.so_far.needed
    }

    /// Asks one round, with or without the `challenge`. If it ends early, nothing of it is kept.
    pub fn round(&mut self, dialogue: &mut Dialogue<'_>, challenge: bool) -> Result<(), Stop> {
        let password = dialogue.ask(Question::Password, |dialogue, answer| {
            if answer.text != self.password.secret {
                return Err(Stop::WrongPassword);
            }
            dialogue.password_rhythm(&answer, self.so_far.code_word_only)
        })?;
        let code_word = dialogue.ask(Question::CodeWord, |dialogue, answer| {
            if answer.text != self.code_word.secret {
                return Err(Stop::WrongCodeWord);
            }
            dialogue.rhythm(&answer)
        })?;
        let swap = u32::from_le_bytes(random::bytes().map_err(SealError::from)?);
        let correction = challenge.then(|| dialogue.challenge(&self.code_word.secret, swap));
        let typed = Typed {
            password,
            code_word: Some(code_word),
            correction: correction.transpose()?,
        };
        self.add(typed, dialogue.channel);
        Ok(())
    }

    /// Keeps a round that was typed elsewhere.
    pub fn add(&mut self, typed: Typed, channel: Channel) {
        self.rounds.push((typed, channel));
    }

    /// The length that the code word should have, if `strength` is weak for want of characters.
    pub fn longer_code_word(&self, strength: Strength, config: &Config) -> Option<usize> {
        let [password, code_word] = [&self.password, &self.code_word]
            .map(|text| Zeroizing::new(Key::of(&text.secret)).len() - 1);
        let timed = code_word
            + if self.so_far.code_word_only {
                0
            } else {
                password
            };
        let lacking = strength.characters_lacking(timed, config.strictness)?;
        Some((code_word + lacking).min(*challenge::LENGTH.end()))
            .filter(|&length| length > code_word)
    }

    /// What to commit, once the password is known to be right. This is slow work.
    pub fn events(&self, config: &Config, now: Stamp) -> Result<Vec<Event>, SealError> {
        let (who, so_far) = (self.who.clone(), &self.so_far);
        let opened = Opened::new(
            who.clone(),
            so_far,
            Rc::clone(&self.password),
            Some(Rc::clone(&self.code_word)),
            &config.models,
        );
        let rounds: Vec<_> = self
            .rounds
            .iter()
            .map(|(typed, channel)| (typed, *channel))
            .collect();
        let mark = Mark {
            at: now,
            nonce: u32::from_le_bytes(random::bytes()?),
        };
        Ok(vec![
            Event::PasswordAccepted(Passwords::accepted(
                &self.password.hash,
                rounds.len(),
                who.enrollment.next(now),
            )),
            Event::Began {
                who,
                code_word: so_far.code_word.clone(),
                code_word_only: so_far.code_word_only,
                needed: so_far.needed,
                finished: false,
            },
            opened.learn(&rounds, Voucher::Enrollment, config, mark)?,
        ])
    }
}
