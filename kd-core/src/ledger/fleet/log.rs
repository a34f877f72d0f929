//! A fleet keeps each account as a log of changes. A change is added only by someone who has seen
//! all before it, which is what makes counts exact across machines.

use serde::{Deserialize, Serialize};

use crate::ledger::LedgerError;
use crate::record::{Event, Token, Version, Voucher};

/// Asks what is new in an account's log and, if nothing is, adds to it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    /// The account.
    pub user: String,
    /// The last change that the asker has.
    pub known: Option<Version>,
    /// What to add.
    pub offer: Option<Offer>,
}

/// A change that is to be added.
#[derive(Debug, Serialize, Deserialize)]
pub struct Offer {
    /// Stays the same if it is offered again, so that it is added once.
    pub id: i64,
    /// What changes.
    pub events: Vec<Event>,
    /// A person, and the secret that they have given.
    pub shown: Option<(String, Token)>,
    /// How the account then stands, unless the change is only a login's.
    pub standing: Option<Standing>,
}

/// What the database must know of an account, since it does not read records.
#[derive(Debug, Serialize, Deserialize)]
pub struct Standing {
    /// Whether there is anything in its record.
    pub is_guarded: bool,
    /// The secrets that let a machine change a person.
    pub vouchers: Vec<Voucher>,
}

/// The answer to a [`Request`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The offer is in the log.
    Taken(Version),
    /// The changes after the known one. If there are any, the offer was not taken.
    Later(Vec<Change>),
    /// The whole log, since it lacks the known change. It is empty if there is no such account.
    Whole(Vec<Change>),
}

/// A change in the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// Its place.
    pub version: Version,
    /// The machine that added it, or `None` for an administrator.
    pub host: Option<String>,
    /// The person whose secret that machine showed.
    pub vouched: Option<String>,
    /// A list of events in JSON. A machine's may be anything.
    pub events: String,
}

/// A way to a fleet's logs.
pub trait Log {
    /// Sends one request. After [`LedgerError::Offline`] the offer may or may not have been taken.
    fn exchange(&self, request: Request) -> Result<Reply, LedgerError>;

    /// Says that this machine's feed has grown.
    fn forward(&self) {}
}

impl<T: Log + ?Sized> Log for &T {
    fn exchange(&self, request: Request) -> Result<Reply, LedgerError> {
        (**self).exchange(request)
    }

    fn forward(&self) {
        (**self).forward();
    }
}
