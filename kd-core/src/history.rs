//! How a call of the module ended: the line that syslog, the history and reports are views of.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::console::Channel;
use crate::scoring;
use crate::time::Stamp;

/// Why a login was accepted or refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The rhythm was the owner's, or was not.
    Rhythm,
    /// The authenticator's code was right, or was not.
    Authenticator,
    /// It was left to the site's own factor.
    SiteFactor,
    /// A recovery code stood in for the rhythm.
    RecoveryCode,
    /// An invitation vouched for it.
    Invitation,
    /// The password is still enough, as the invitation has not been taken up.
    Invited,

    /// The typing was a copy of an earlier sample.
    Replay,
    /// The typing was unlike anyone's.
    ExtremeTiming,
    /// The code word was wrong, or the challenge was not fixed.
    CodeWord,
    /// The rhythm was closed.
    Locked,
    /// The call was broken off after a round that was not enough.
    Abandoned,
    /// The channel has no timing.
    NoTiming,
    /// The channel has no releases, and they are required.
    NoReleases,
    /// The typing gave too little to judge.
    PastedOrMistyped,
    /// The next module would have read the password as something else.
    UnusablePassword,
    /// The channel failed.
    Unanswered,
    /// It looked like a recovery code or an invitation, and was none of the account's.
    WrongCode,
    /// The code has been used.
    SpentCode,
    /// The invitation has expired.
    ExpiredInvitation,
    /// The account must be enrolled, and is not.
    NotEnrolled,
    /// The enrollment is not finished, and its invitation was not given.
    NeedsInvitation,
    /// An administrator has suspended the account or the person.
    Suspended,
    /// Syslog has the cause.
    Fault,

    /// Only in histories of format 1: accepted while logins were building the template.
    Learning,
    /// Only in histories of format 1: they did not build it in time.
    LearningLapsed,
    /// Only in histories of format 1: the password's rhythm alone was not enough.
    NeedsCodeWord,
}

/// Its name in the history.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl From<scoring::Reason> for Reason {
    fn from(reason: scoring::Reason) -> Self {
        match reason {
            scoring::Reason::Rhythm => Self::Rhythm,
            scoring::Reason::Replay => Self::Replay,
            scoring::Reason::Extreme => Self::ExtremeTiming,
        }
    }
}

/// One verdict. It holds no secret, length or timing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// When.
    pub at: Stamp,
    /// The PAM service.
    pub service: String,
    /// The remote host, or else the terminal.
    #[serde(default)]
    pub origin: String,
    /// Whose code word or code was given.
    #[serde(default)]
    pub person: Option<String>,
    /// Where the typing came from.
    pub channel: Channel,
    /// Whether the verdict was only recorded.
    pub audit: bool,
    /// Whether the module had no objection.
    pub accepted: bool,
    /// Why.
    pub reason: Reason,
    /// Whether the password was the account's current one, if it came to that.
    pub known_password: Option<bool>,
    /// How many rounds this call judged. Format 1 does not say.
    #[serde(default)]
    pub rounds: Option<usize>,
    /// The last round's score, if it came to that.
    pub score: Option<f32>,
}

impl Entry {
    /// How many rounds of typing were judged. In format 1 that was one, if it had a score.
    pub fn judged_rounds(&self) -> usize {
        self.rounds.unwrap_or(self.score.is_some().into())
    }

    /// Whether someone who has neither the password nor a code could have caused it.
    pub fn is_anyones(&self) -> bool {
        let has_factor = matches!(
            self.reason,
            Reason::RecoveryCode | Reason::Invitation | Reason::Authenticator
        );
        self.known_password != Some(true) && !(self.accepted && has_factor)
    }
}
