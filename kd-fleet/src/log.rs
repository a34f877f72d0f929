//! Accounts' logs in the database.

use kd_core::ledger::LedgerError;
use kd_core::ledger::fleet::log::{Change, Log, Reply, Request};
use kd_core::record::Version;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use crate::database::{Database, Haste};

/// How many accounts are fetched together.
pub const BATCH: usize = 200;

/// The logs, for callers in this much of a hurry.
pub struct Logs<'a>(pub &'a Database, pub Haste);

/// Each row that names a reply starts one, and the rows after it are its changes.
fn replies(rows: Vec<Row>) -> Vec<Reply> {
    let mut replies = Vec::new();
    for row in rows {
        let version = || Version {
            number: row.get("number"),
            id: row.get("id"),
        };
        match (row.get("reply"), replies.last_mut()) {
            (Some("taken"), _) => replies.push(Reply::Taken(version())),
            (Some("later"), _) => replies.push(Reply::Later(Vec::new())),
            (Some(_), _) => replies.push(Reply::Whole(Vec::new())),
            (None, Some(Reply::Later(changes) | Reply::Whole(changes))) => changes.push(Change {
                version: version(),
                host: row.get("host"),
                vouched: row.get("vouched"),
                events: row.get("events"),
            }),
            (None, _) => {}
        }
    }
    replies
}

impl Logs<'_> {
    /// What is new in each of these accounts since its known change, in one round trip.
    pub fn pull(&self, known: &[(String, Option<Version>)]) -> Result<Vec<Reply>, LedgerError> {
        let names: Vec<_> = known.iter().map(|(name, _)| name).collect();
        let versions = known.iter().map(|(_, it)| it.map(|it| (it.number, it.id)));
        let (numbers, ids): (Vec<_>, Vec<_>) = versions.map(Option::unzip).unzip();
        let rows = self.0.query(
            self.1,
            "select e.* from unnest($1, $2, $3) with ordinality a (name, number, id, place),
                pam_keystroke.exchange(a.name, a.number, a.id, null) with ordinality e
            order by a.place, e.ordinality",
            &[
                (&names, Type::TEXT_ARRAY),
                (&numbers, Type::INT8_ARRAY),
                (&ids, Type::INT8_ARRAY),
            ],
        );
        rows.map(replies)
    }
}

impl Log for Logs<'_> {
    fn exchange(&self, request: Request) -> Result<Reply, LedgerError> {
        let offer = request
            .offer
            .as_ref()
            .map(serde_json::to_string)
            .transpose();
        let offer = offer.map_err(|error| LedgerError::Fleet(error.to_string()))?;
        let (number, id) = request.known.map(|it| (it.number, it.id)).unzip();
        // PostgreSQL would fail on it, and that would count as an outage.
        if request.user.contains('\0') {
            return Err(LedgerError::Name);
        }
        let rows = self.0.query(
            self.1,
            "select * from pam_keystroke.exchange($1, $2, $3, $4::jsonb)",
            &[
                (&request.user, Type::TEXT),
                (&number, Type::INT8),
                (&id, Type::INT8),
                (&offer, Type::TEXT),
            ],
        )?;
        (replies(rows).pop()).ok_or_else(|| LedgerError::Offline("it gave no reply".into()))
    }
}
