//! Why a call of the module ended as it did.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::scoring;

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
    /// An exemption left the login to the password.
    Exempt,
    /// One of `exempt_groups` did.
    ExemptGroup,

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
    /// The caller gave a password, and was gone before there was a verdict.
    HungUp,
    /// The channel has no timing.
    NoTiming,
    /// The channel has no releases, and they are required.
    NoReleases,
    /// The typing gave too little to judge.
    PastedOrMistyped,
    /// The next module would have read the password as something else.
    UnusablePassword,
    /// Self-service only, which runs the stack itself: that did not accept the password.
    Password,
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
    /// The fleet could not be reached, and the rhythm is not enough meanwhile.
    Offline,
    /// Syslog has the cause.
    Fault,

    /// A machine that was cut off from its fleet took a code that had been used elsewhere.
    SpentTwice,
    /// Such a machine changed a person on the word of a secret that no longer held.
    Revoked,

    /// A command took away what it otherwise gives: an exemption, a suspension, an authenticator.
    Ended,

    /// Only in histories of format 1: accepted while logins were building the template.
    Learning,
    /// Only in histories of format 1: they did not build it in time.
    LearningLapsed,
    /// Only in histories of format 1: the password's rhythm alone was not enough.
    NeedsCodeWord,
}

/// Its name in the feed.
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
