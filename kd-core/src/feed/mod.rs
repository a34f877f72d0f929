//! The feed: what happened, for people to read. Syslog, `events` and `report` are views of it.
//!
//! A record's [`Event`](crate::record::Event)s say what is so; these say who did what, and when.

#[cfg(target_os = "linux")]
mod actor;
mod syslog;
mod time;

use std::fmt;

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use self::actor::Actor;
use crate::console::Channel;
use crate::history::Reason;
use crate::random;
use crate::time::Stamp;

/// The most characters that are kept of a text that a caller chose.
const MAX_TEXT: usize = 256;

/// What happened: a call's verdict, a closing, or the command that was run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the others are the commands of those names")]
pub enum Kind {
    /// The module had no objection. The password may still be wrong.
    Accepted,
    /// It refused, or in audit mode would have.
    Refused,
    /// A budget of rounds was used up.
    Closed,
    /// The record followed its account to a new name.
    Rename,
    /// What a machine did while it was cut off does not fit what its fleet did.
    Conflict,

    Enroll,
    Invite,
    Authenticator,
    Test,
    Unlock,
    Recovery,
    Exempt,
    Suspend,
    Remove,
    Export,
    Import,
    AddHost,
    RemoveHost,
    Join,
    Leave,
}

/// Its name in the feed.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One event of the feed, with its JSON keys. It holds no secret, length or timing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// When. It comes first, so that a reader can pass over a line without parsing it.
    #[serde(with = "time")]
    pub time: Stamp,
    /// The machine.
    pub host: String,
    /// The account. It is empty for an act on all of them.
    pub user: String,
    /// Which of a shared account's people.
    pub person: Option<String>,
    /// The PAM service, or the program that carried out an act.
    pub service: String,
    /// The remote host, or else the terminal.
    pub origin: Option<String>,
    /// Where the typing came from.
    pub channel: Option<Channel>,
    /// What happened.
    pub event: Kind,
    /// Why.
    pub reason: Option<Reason>,
    /// Whether the password was the account's current one, if it came to that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_password: Option<bool>,
    /// How many rounds the call judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rounds: Option<usize>,
    /// The last round's score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// Whether the verdict was only recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub audit: bool,
    /// Who ran the command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// When an invitation, an exemption or a closing ends.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "time::maybe")]
    pub until: Option<Stamp>,
    /// The name that a renamed account had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former: Option<String>,
    /// Drawn for this event, so that one that is delivered twice can be told from two. It has 53
    /// bits, which every reader of JSON keeps whole.
    pub id: u64,
}

impl Entry {
    /// An event on this machine, of which nothing more is known.
    pub fn new(event: Kind, user: &str, time: Stamp) -> Self {
        let host = nix::unistd::gethostname().unwrap_or_default();
        Self {
            host: host.to_string_lossy().into_owned(),
            id: random::bytes().map_or(0, u64::from_le_bytes) >> 11,
            ..Self::bare(event, user, time)
        }
    }

    /// As [`Entry::new`], with no host and no id.
    pub(crate) fn bare(event: Kind, user: &str, time: Stamp) -> Self {
        Self {
            time,
            host: String::new(),
            user: bounded(user),
            person: None,
            service: String::new(),
            origin: None,
            channel: None,
            event,
            reason: None,
            known_password: None,
            rounds: None,
            score: None,
            audit: false,
            actor: None,
            until: None,
            former: None,
            id: 0,
        }
    }

    /// The same, about `person`. The one person of an account that is not shared has no name.
    #[must_use]
    pub fn of(self, person: &str) -> Self {
        Self {
            person: given(person),
            ..self
        }
    }

    /// The same, through `service` and from `origin`, which may be empty.
    #[must_use]
    pub fn through(self, service: &str, origin: &str) -> Self {
        Self {
            service: bounded(service),
            origin: given(origin),
            ..self
        }
    }

    /// The same, with a reason or with none.
    #[must_use]
    pub fn because(self, reason: impl Into<Option<Reason>>) -> Self {
        Self {
            reason: reason.into(),
            ..self
        }
    }

    /// Whether the module had no objection.
    pub fn is_accepted(&self) -> bool {
        self.event == Kind::Accepted
    }

    /// Whether it is the module's answer to a call in which the user was asked.
    pub fn is_verdict(&self) -> bool {
        matches!(self.event, Kind::Accepted | Kind::Refused)
            && !matches!(
                self.reason,
                Some(Reason::Exempt | Reason::ExemptGroup | Reason::HungUp)
            )
    }

    /// Whether someone who has neither the password nor another factor could have caused it. A
    /// ledger keeps these apart, so that a flood of them pushes out no evidence.
    pub fn is_anyones(&self) -> bool {
        let took_nothing = match self.event {
            Kind::Accepted => matches!(self.reason, Some(Reason::Invited | Reason::SiteFactor)),
            Kind::Refused | Kind::Closed => true,
            _ => false,
        };
        took_nothing && self.known_password != Some(true)
    }
}

fn bounded(text: &str) -> String {
    text.chars().take(MAX_TEXT).collect()
}

fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| bounded(text))
}

/// Where a reading of the feed stopped. Only the ledger that made it knows what the text means: for
/// files it is a place in each, and for a database it may be a sequence number. The default one is
/// the feed's start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor(pub String);

/// Which events to read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// Only this account's.
    pub user: Option<String>,
    /// Only those of this time and later.
    pub since: Stamp,
    /// Only those that an earlier reading had not come to, whatever their time.
    pub after: Cursor,
}

impl Query {
    /// Whether `entry` is of the user and the time that are asked for.
    pub fn wants(&self, entry: &Entry) -> bool {
        entry.time >= self.since && self.user.as_ref().is_none_or(|user| *user == entry.user)
    }
}

pub(crate) use self::time::parse as parse_time;
