//! The prompts, written once for logins, enrollment and tests.
//!
//! Nothing here depends on whether the password is right.

use crate::challenge::{self, Unsuitable};
use crate::console::{Answer, Channel, Console, Question, Times, Unanswered};
use crate::sample::{Correction, Key, Rhythm, Timing, Typing};
use crate::scoring::{self, Unusable};
use crate::secret::{MAX_PASSWORD, Secret};
use crate::template::SealError;

/// Each prompt is asked once, and repeated at most twice.
const ASKS: usize = 3;

/// Goes with every repeated prompt of a login, whatever went wrong.
pub const RECOVERY_HINT: &str =
    "Locked out? At the first prompt, give a recovery code, a space and your password.";

/// Why a dialogue ended early. The text is for the user.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    /// The user or the channel gave up.
    #[error(transparent)]
    Unanswered(#[from] Unanswered),
    /// The answer came as a whole line.
    #[error("This account checks typing rhythm, and no key timing came with this answer.")]
    NoTiming,
    /// `require_releases` is set, and the channel has none.
    #[error("This account needs key releases, which this terminal does not report.")]
    NoReleases,
    /// Pasted, or with too little left after typos.
    #[error(transparent)]
    Unusable(#[from] Unusable),
    /// It would reach the next module as something else.
    #[error("A password cannot be empty, hold a NUL or be longer than {MAX_PASSWORD} bytes.")]
    BadPassword,
    /// During enrollment: not the password that was checked at the start.
    #[error("That is not the password.")]
    WrongPassword,
    /// It does not match the stored hash.
    #[error("That is not the code word.")]
    WrongCodeWord,
    /// The edited challenge is not the code word.
    #[error("That is not the code word yet.")]
    Unfixed,
    /// A new code word breaks a rule.
    #[error(transparent)]
    Unsuitable(#[from] Unsuitable),
    /// The template or the machine failed.
    #[error(transparent)]
    Fault(#[from] SealError),
}

impl Stop {
    /// Whether typing again could help.
    pub fn is_fumble(&self) -> bool {
        !matches!(
            self,
            Self::Unanswered(_)
                | Self::NoTiming
                | Self::NoReleases
                | Self::BadPassword
                | Self::Fault(_)
        )
    }
}

/// A conversation with one user.
pub struct Dialogue<'a> {
    console: &'a mut dyn Console,
    require_releases: bool,
    hint: Option<&'static str>,
    /// Where the last answer came from.
    pub channel: Channel,
    /// Shown before the next prompt.
    pub notice: Option<String>,
}

impl<'a> Dialogue<'a> {
    /// `hint` is added to every repeated prompt.
    pub fn new(
        console: &'a mut dyn Console,
        require_releases: bool,
        hint: Option<&'static str>,
    ) -> Self {
        Self {
            console,
            require_releases,
            hint,
            channel: Channel::Untimed,
            notice: None,
        }
    }

    /// Shows a message now.
    pub fn tell(&mut self, message: &str) {
        self.console.tell(message);
    }

    /// Asks until `take` accepts an answer, or finds a fault that typing again cannot mend.
    pub fn ask<T>(
        &mut self,
        question: Question<'_>,
        mut take: impl FnMut(&Self, Answer) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let mut asked = 0;
        loop {
            let answer = self.console.ask(self.notice.take().as_deref(), question)?;
            self.channel = answer.channel;
            asked += 1;
            match take(self, answer) {
                Err(stop) if stop.is_fumble() && asked < ASKS => {
                    self.notice = Some(
                        self.hint
                            .map_or(stop.to_string(), |hint| format!("{stop}\n{hint}")),
                    );
                }
                taken => return taken,
            }
        }
    }

    /// The timing of a hidden answer, if there is enough of it to judge.
    pub fn typing(&self, answer: &Answer) -> Result<Typing, Stop> {
        let rhythm = self.rhythm(answer)?;
        scoring::check(rhythm)?;
        Ok(Typing {
            keys: Key::of(&answer.text),
            rhythm: rhythm.clone(),
        })
    }

    fn rhythm<'b>(&self, answer: &'b Answer) -> Result<&'b Rhythm, Stop> {
        match &answer.times {
            Times::Text(rhythm) if self.require_releases && rhythm.timing() == Timing::Presses => {
                Err(Stop::NoReleases)
            }
            Times::Text(rhythm) => Ok(rhythm),
            _ => Err(Stop::NoTiming),
        }
    }

    /// Checks an answer to `Password:`, and gives its timing unless it `may_paste`.
    pub fn password_typing(
        &self,
        answer: &Answer,
        may_paste: bool,
    ) -> Result<Option<Typing>, Stop> {
        self.rhythm(answer)?;
        vet_password(&answer.text)?;
        if may_paste {
            Ok(None)
        } else {
            self.typing(answer).map(Some)
        }
    }

    /// Asks for the code word. `recognise` gives `None` for any other text.
    pub fn code_word<T>(
        &mut self,
        mut recognise: impl FnMut(&Secret) -> Result<Option<T>, SealError>,
    ) -> Result<(Secret, Typing, T), Stop> {
        self.ask(Question::CodeWord, |dialogue, answer| {
            if answer.text.is_empty() {
                return Err(Stop::WrongCodeWord);
            }
            let typing = dialogue.typing(&answer)?;
            let recognised = recognise(&answer.text)?.ok_or(Stop::WrongCodeWord)?;
            Ok((answer.text, typing, recognised))
        })
    }

    /// Shows `code_word`, which has matched its hash, with two letters swapped, until it is fixed.
    pub fn challenge(&mut self, code_word: &Secret, swap: u32) -> Result<Correction, Stop> {
        let shown = challenge::swapped(
            str::from_utf8(code_word).map_err(|_| Unsuitable::Unprintable)?,
            swap,
        );
        self.ask(Question::Fix(&shown), |_, answer| match answer.times {
            Times::Correction(correction) if answer.text == *code_word => Ok(correction),
            Times::Correction(_) => Err(Stop::Unfixed),
            _ => Err(Stop::NoTiming),
        })
    }

    /// Has the user choose a code word, and type it once more to be sure of it.
    pub fn choose_code_word(&mut self, password: &Secret) -> Result<Secret, Stop> {
        self.notice = Some(
            "Choose a code word: an easy phrase of 16 characters or more, unlike your password.\n\
             It will be shown on screen at each login."
                .into(),
        );
        let chosen = self.ask(Question::CodeWord, |_, answer| {
            challenge::vet(&answer.text, password)?;
            Ok(answer.text)
        })?;
        self.notice = Some("Type it again.".into());
        self.ask(Question::CodeWord, |_, answer| {
            (answer.text == chosen)
                .then_some(answer.text)
                .ok_or(Stop::WrongCodeWord)
        })
    }
}

/// Refuses what the next module would read as something else.
pub fn vet_password(password: &[u8]) -> Result<(), Stop> {
    if (1..=MAX_PASSWORD).contains(&password.len()) && !password.contains(&0) {
        Ok(())
    } else {
        Err(Stop::BadPassword)
    }
}
