//! The prompts, written once for logins, enrollment and tests.
//!
//! Nothing here depends on whether the password is right.

use crate::challenge::{self, Unsuitable};
use crate::console::{Answer, Channel, Console, Question, Times, Unanswered};
use crate::history::Reason;
use crate::ledger::LedgerError;
use crate::sample::{Correction, Rhythm, Timing};
use crate::scoring::{self, Unusable};
use crate::seal::SealError;
use crate::secret::{MAX_PASSWORD, Secret};

/// Each prompt is asked once, and repeated at most twice.
const ASKS: usize = 3;

/// Follows a refusal that trying again may not mend.
pub const RECOVERY_HINT: &str =
    "To use a recovery code, type it, a space and your password at the first prompt.";

/// Goes before each further round.
pub const ONCE_MORE: &str = "Once more, please.";

/// Why a dialogue ended without an acceptance. The text is for the user.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    /// The user or the channel gave up.
    #[error(transparent)]
    Unanswered(#[from] Unanswered),
    /// The answer came as a whole line.
    #[error("This account checks how you type, but this program sent no key timing.")]
    NoTiming,
    /// `require_releases` is set, and the channel has none.
    #[error("This account needs a terminal that reports key releases, and this one does not.")]
    NoReleases,
    /// Pasted, or with too little left after typos.
    #[error(transparent)]
    Unusable(#[from] Unusable),
    /// It would reach the next module as something else.
    #[error("A password cannot be empty, hold a NUL or be longer than {MAX_PASSWORD} bytes.")]
    BadPassword,
    /// During enrollment: not the password that was given at the start.
    #[error("That is not the password that you gave at the start.")]
    WrongPassword,
    /// It does not match the stored hash.
    #[error("That is not the code word.")]
    WrongCodeWord,
    /// The edited challenge is not the code word.
    #[error("That is not the code word yet. Put the two swapped letters back in order.")]
    Unfixed,
    /// A new code word breaks a rule.
    #[error(transparent)]
    Unsuitable(#[from] Unsuitable),
    /// It is shaped like a code, and is none of the account's.
    #[error("That recovery code or invitation is wrong, or has been replaced by a newer one.")]
    WrongCode,
    /// A code came with nothing after it.
    #[error("Type the code, a space and your password, all on one line.")]
    CodeAlone,
    /// An answer to the authenticator's prompt that no app would give.
    #[error("An authenticator code has six digits.")]
    NotSixDigits,
    /// While an authenticator is set up: not a code of the new seed.
    #[error("That is not the code for this key. If the app has the key, check both clocks.")]
    Unpaired,
    /// The decision.
    #[error("refused: {0}")]
    Refused(Reason),
    /// The template or the machine failed. The text is for an administrator.
    #[error("{0}")]
    Fault(String),
}

impl From<SealError> for Stop {
    fn from(error: SealError) -> Self {
        Self::Fault(error.to_string())
    }
}

impl From<LedgerError> for Stop {
    fn from(error: LedgerError) -> Self {
        Self::Fault(error.to_string())
    }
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
                | Self::Refused(_)
                | Self::Fault(_)
        )
    }

    /// Its name in the history.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Unanswered(_) => Reason::Unanswered,
            Self::NoTiming => Reason::NoTiming,
            Self::NoReleases => Reason::NoReleases,
            Self::Unusable(_) => Reason::PastedOrMistyped,
            Self::BadPassword | Self::WrongPassword | Self::CodeAlone => Reason::UnusablePassword,
            Self::WrongCodeWord | Self::Unfixed | Self::Unsuitable(_) => Reason::CodeWord,
            Self::WrongCode => Reason::WrongCode,
            Self::NotSixDigits | Self::Unpaired => Reason::Authenticator,
            Self::Refused(reason) => *reason,
            Self::Fault(_) => Reason::Fault,
        }
    }
}

/// A conversation with one user.
pub struct Dialogue<'a> {
    console: &'a mut dyn Console,
    require_releases: bool,
    /// Where the last text came from.
    pub channel: Channel,
    /// Shown before the next prompt.
    pub notice: Option<String>,
}

impl<'a> Dialogue<'a> {
    /// Over `console`.
    pub fn new(console: &'a mut dyn Console, require_releases: bool) -> Self {
        Self {
            console,
            require_releases,
            channel: Channel::Untimed,
            notice: None,
        }
    }

    /// Shows a message now.
    pub fn tell(&mut self, message: &str) {
        self.console.tell(message);
    }

    /// See [`Console::foretell_code_word`].
    pub fn foretell_code_word(&mut self) {
        self.console.foretell_code_word();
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
            if question != Question::Authenticator {
                self.channel = answer.channel;
            }
            asked += 1;
            match take(self, answer) {
                Err(stop) if stop.is_fumble() && asked < ASKS => {
                    self.notice = Some(stop.to_string())
                }
                taken => return taken,
            }
        }
    }

    /// The timing of a hidden answer, if there is enough of it to judge.
    pub fn rhythm(&self, answer: &Answer) -> Result<Rhythm, Stop> {
        let rhythm = self.times(answer)?;
        scoring::check(rhythm)?;
        if self.require_releases && rhythm.timing() == Timing::Presses {
            return Err(Stop::NoReleases);
        }
        Ok(rhythm.clone())
    }

    /// The timing of a hidden answer, if its channel is one that can be judged.
    pub fn times<'b>(&self, answer: &'b Answer) -> Result<&'b Rhythm, Stop> {
        match &answer.times {
            Times::Text(rhythm) if self.require_releases && rhythm.holds.is_empty() => {
                Err(Stop::NoReleases)
            }
            Times::Text(rhythm) => Ok(rhythm),
            _ => Err(Stop::NoTiming),
        }
    }

    /// Checks an answer to `Password:`, and gives its timing. If it `may_paste`, it need have none.
    pub fn password_rhythm(
        &self,
        answer: &Answer,
        may_paste: bool,
    ) -> Result<Option<Rhythm>, Stop> {
        if !may_paste || answer.times == Times::None {
            self.times(answer)?;
        }
        vet_password(&answer.text)?;
        match self.rhythm(answer) {
            Err(_) if may_paste => Ok(None),
            rhythm => rhythm.map(Some),
        }
    }

    /// Shows `code_word` with two letters swapped, until it is fixed.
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

    /// Has the user choose a code word that `take` accepts, and type it once more to be sure of it.
    pub fn choose_code_word<T>(
        &mut self,
        password: &Secret,
        mut take: impl FnMut(&Secret) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.notice = Some(format!(
            "Choose a code word: a phrase of {} to {} characters that you type easily.\n\
             Longer is safer. It is shown on screen, so it must not resemble your password.",
            challenge::LENGTH.start(),
            challenge::LENGTH.end()
        ));
        let (taken, chosen) = self.ask(Question::CodeWord, |_, answer| {
            challenge::vet(&answer.text, password)?;
            Ok((take(&answer.text)?, answer.text))
        })?;
        self.notice = Some("Type it again.".into());
        self.ask(Question::CodeWord, |_, answer| {
            (answer.text == chosen)
                .then_some(())
                .ok_or(Stop::WrongCodeWord)
        })?;
        Ok(taken)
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
