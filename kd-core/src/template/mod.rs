//! Everything stored about one user.

mod codes;
mod format;
mod lockout;
mod merge;
mod texts;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use codes::starts_with_code;
pub use codes::{Code, CodeKind, GivenCode, RECOVERY_CODES};
pub use format::{FormatError, MAX_BYTES, bundle};
pub use lockout::{Counter, Lockout, TRIES};
pub use texts::{OpenText, SealError, SealedText, SealedTexts};

use crate::console::Channel;
use crate::random::{self, NoRandomness};
use crate::sample::Timing;
use crate::scoring::Strength;
use crate::time::{Period, Stamp};

/// The fewest samples from which a text is judged.
pub const MIN_SAMPLES: usize = 10;

/// How long the logins after an invitation may take to build a template.
pub const LEARNING_TIME: Duration = Duration::from_secs(14 * 24 * 3600);

/// One user's file.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    /// What root can read.
    pub header: Header,
    /// What only the texts themselves can open.
    pub texts: Texts,
}

/// The sealed part of a template.
#[derive(Clone, Debug, PartialEq)]
pub enum Texts {
    /// The user is not enrolled.
    Absent,
    /// The two texts.
    Sealed(SealedTexts),
    /// Bytes that fail their check. They are written back as found; recovery codes still work.
    Damaged(Vec<u8>),
}

/// The readable part of a template. It holds no secret, length or timing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Whose it is.
    pub user: String,
    /// `None` before enrollment, and after removal.
    pub enrollment: Generation<Option<Enrollment>>,
    /// The recovery codes.
    pub codes: Generation<Vec<Code>>,
    /// An invitation that has not been taken up.
    pub invitation: Generation<Option<Invitation>>,
    /// When the user is not asked at all.
    pub exemption: Generation<Option<Period>>,
    /// Refusals, and the locks they caused.
    pub lockout: Lockout,
    /// What belongs to this machine and is never exported.
    pub local: Local,
}

/// A value that is replaced whole. Between machines, the later generation wins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Generation<T> {
    /// Rises with each replacement, whatever the clock does.
    pub at: Stamp,
    /// The value.
    pub value: T,
}

impl<T> Generation<T> {
    /// Starts a new generation.
    pub fn replace(&mut self, value: T, now: Stamp) {
        *self = Self {
            at: self.at.next(now),
            value,
        };
    }
}

/// A summary of the sealed texts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Enrollment {
    /// Rises each time the texts change.
    pub revised: Stamp,
    /// The password may be pasted, and its rhythm is not used.
    pub code_word_only: bool,
    /// Set while logins are still building the template.
    pub learning: Option<Learning>,
    /// Samples of the code word.
    pub samples: usize,
    /// Those of them that have holds.
    pub samples_with_holds: usize,
    /// Samples of the current password.
    pub password_samples: usize,
    /// Where samples came from.
    pub channels: BTreeSet<Channel>,
    /// How well the template protects.
    pub strength: Strength,
}

/// A template that logins are building.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Learning {
    /// Enforcement starts at this many samples.
    pub samples: usize,
    /// After this it takes a new invitation.
    pub period: Period,
}

/// A way to enroll by logging in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    /// The one-time code.
    pub code: Code,
    /// When it can be used.
    pub period: Period,
    /// Becomes [`Learning::samples`].
    pub samples: usize,
    /// Becomes [`Enrollment::code_word_only`].
    pub code_word_only: bool,
}

/// The part of a header that stays on its machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Local {
    /// Rises with each write, to tell the store's copy from one in `/run`.
    pub serial: Stamp,
    /// The owner's uid, so that someone who is later given the same name does not inherit this.
    pub uid: Option<u32>,
    /// Decides the next challenge, and is redrawn only when that has been answered.
    pub swap: u32,
    /// The last confident full login, unless something has failed since.
    pub confident_at: Option<Stamp>,
    /// Refusals with the right password that the owner has not been told of.
    pub unreported: u32,
    /// The last verdict.
    pub last: Option<LastVerdict>,
}

/// When a user last tried, and how it went.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastVerdict {
    /// When.
    pub at: Stamp,
    /// Whether the module had no objection.
    pub accepted: bool,
}

/// How far a user has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Never enrolled, or removed.
    NotEnrolled,
    /// Has an open invitation, and no template yet.
    Invited,
    /// Logins are building the template.
    Learning,
    /// They did not finish in time.
    Lapsed,
    /// The rhythm is checked.
    Enrolled,
}

impl State {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotEnrolled => "not-enrolled",
            Self::Invited => "invited",
            Self::Learning => "learning",
            Self::Lapsed => "lapsed",
            Self::Enrolled => "enrolled",
        }
    }
}

impl Header {
    /// How far the user has come.
    pub fn state(&self, now: Stamp) -> State {
        match self
            .enrollment
            .value
            .as_ref()
            .map(|enrollment| enrollment.learning)
        {
            None if self.open_invitation(now).is_some() => State::Invited,
            None => State::NotEnrolled,
            Some(Some(learning)) if learning.period.contains(now) => State::Learning,
            Some(Some(_)) => State::Lapsed,
            Some(None) => State::Enrolled,
        }
    }

    /// The invitation, unless it has expired.
    pub fn open_invitation(&self, now: Stamp) -> Option<&Invitation> {
        self.invitation
            .value
            .as_ref()
            .filter(|invitation| invitation.period.contains(now))
    }

    /// Whether an exemption is running.
    pub fn is_exempt(&self, now: Stamp) -> bool {
        self.exemption
            .value
            .is_some_and(|period| period.contains(now))
    }

    /// Whether this was made for another account of the same name.
    pub fn is_for_another(&self, uid: Option<u32>) -> bool {
        self.local
            .uid
            .zip(uid)
            .is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// Whether nothing is left but generation numbers, as after a removal.
    pub fn is_blank(&self) -> bool {
        self.enrollment.value.is_none()
            && self.invitation.value.is_none()
            && self.exemption.value.is_none()
    }

    /// Whether the password may be pasted, because its rhythm is not used.
    pub fn pastes_password(&self) -> bool {
        self.enrollment
            .value
            .as_ref()
            .is_some_and(|enrollment| enrollment.code_word_only)
    }

    /// Draws the next challenge.
    pub fn redraw_swap(&mut self) -> Result<(), NoRandomness> {
        self.local.swap = u32::from_le_bytes(random::bytes()?);
        Ok(())
    }
}

impl Template {
    /// The template of a user of whom nothing is known.
    pub fn new(user: &str) -> Result<Self, NoRandomness> {
        let mut header = Header {
            user: user.into(),
            ..Header::default()
        };
        header.redraw_swap()?;
        Ok(Self {
            header,
            texts: Texts::Absent,
        })
    }

    /// Replaces any earlier enrollment, invitation and lockout.
    pub fn enroll(
        &mut self,
        enrollment: Enrollment,
        password: &OpenText,
        code_word: &OpenText,
        now: Stamp,
    ) -> Result<(), SealError> {
        self.header.enrollment.replace(Some(enrollment), now);
        self.start_afresh(now);
        self.revise(password.seal()?, Some(code_word), now)
    }

    /// As [`Template::enroll`], with an enrollment that was built in `other`.
    pub fn adopt(&mut self, other: &Self, now: Stamp) {
        self.header
            .enrollment
            .replace(other.header.enrollment.value.clone(), now);
        self.start_afresh(now);
        self.texts = other.texts.clone();
    }

    /// Ties this to `uid`, first removing whatever an earlier holder of the name left.
    pub fn claim(&mut self, uid: Option<u32>, now: Stamp) {
        if self.header.is_for_another(uid) {
            self.remove(now);
        }
        self.header.local.uid = uid;
    }

    /// Stores changed texts, and brings their summary up to date.
    pub fn revise(
        &mut self,
        password: SealedText,
        code_word: Option<&OpenText>,
        now: Stamp,
    ) -> Result<(), SealError> {
        let Some(enrollment) = &mut self.header.enrollment.value else {
            return Ok(());
        };
        let code_word = match (code_word, &self.texts) {
            (Some(open), _) => {
                enrollment.samples_with_holds = open.memory.count(Timing::Releases);
                open.seal()?
            }
            (None, Texts::Sealed(texts)) => texts.code_word.clone(),
            (None, _) => return Err(SealError::Damaged),
        };
        enrollment.revised = enrollment.revised.next(now);
        (enrollment.samples, enrollment.password_samples) = (code_word.samples, password.samples);
        enrollment
            .learning
            .take_if(|learning| code_word.samples >= learning.samples);
        self.texts = Texts::Sealed(SealedTexts {
            password,
            code_word,
        });
        Ok(())
    }

    /// Forgets all but the generation numbers, which keep an old export from undoing this.
    pub fn remove(&mut self, now: Stamp) {
        self.texts = Texts::Absent;
        self.header.enrollment.replace(None, now);
        self.header.codes.replace(Vec::new(), now);
        self.header.exemption.replace(None, now);
        self.header.local.uid = None;
        self.start_afresh(now);
    }

    fn start_afresh(&mut self, now: Stamp) {
        self.header.invitation.replace(None, now);
        self.header.lockout.clear(now);
        let Local {
            serial, uid, swap, ..
        } = self.header.local;
        self.header.local = Local {
            serial,
            uid,
            swap,
            ..Local::default()
        };
    }
}
