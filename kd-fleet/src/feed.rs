//! The fleet's feed: every machine's events, and the administrators' acts.

use std::ops::ControlFlow;

use kd_core::feed::{Cursor, Entry, Query};
use kd_core::ledger::LedgerError;
use kd_core::time::Stamp;
use serde::{Deserialize, Serialize};
use tokio_postgres::types::{ToSql, Type};

use crate::database::{Database, Haste};

const PAGE: i64 = 5000;

/// Microseconds since 1970, as the database's `moment` takes them.
fn micros(time: Stamp) -> i64 {
    i64::try_from(time.since(Stamp::default()).as_micros()).unwrap_or(i64::MAX)
}

/// Events, column by column.
pub struct Columns {
    ids: Vec<i64>,
    times: Vec<i64>,
    accounts: Vec<String>,
    strangers: Vec<bool>,
    entries: Vec<String>,
}

impl Columns {
    pub fn of(entries: &[Entry]) -> Self {
        let each = || entries.iter();
        let json = |entry| serde_json::to_string(entry).unwrap_or_default();
        Self {
            ids: each().map(|it| it.id.cast_signed()).collect(),
            times: each().map(|it| micros(it.time)).collect(),
            accounts: each().map(|it| it.user.replace('\0', "")).collect(),
            strangers: each().map(Entry::is_anyones).collect(),
            entries: each().map(json).collect(),
        }
    }

    pub fn parameters(&self) -> Vec<(&(dyn ToSql + Sync), Type)> {
        vec![
            (&self.ids, Type::INT8_ARRAY),
            (&self.times, Type::INT8_ARRAY),
            (&self.accounts, Type::TEXT_ARRAY),
            (&self.strangers, Type::BOOL_ARRAY),
            (&self.entries, Type::TEXT_ARRAY),
        ]
    }
}

/// Adds an administrator's events, each under the host that it names.
pub fn append(database: &Database, haste: Haste, entries: &[Entry]) -> Result<(), LedgerError> {
    let hosts: Vec<_> = entries.iter().map(|entry| &entry.host).collect();
    let columns = Columns::of(entries);
    let mut parameters = columns.parameters();
    parameters.push((&hosts, Type::TEXT_ARRAY));
    let sql = "insert into pam_keystroke.feed (id, time, account, is_strangers, entry, host)
        select id, pam_keystroke.moment(time), account, is_strangers, entry, host
        from unnest($1, $2, $3, $4, $5, $6) e (id, time, account, is_strangers, entry, host)
        on conflict do nothing";
    database.query(haste, sql, &parameters).map(drop)
}

/// What a [`Cursor`] holds. Events commit out of order, so it goes by snapshots and not by numbers.
#[derive(Default, Serialize, Deserialize)]
struct Place {
    /// All that this snapshot sees has been read.
    done: Option<String>,
    /// Of what this one sees besides, all up to that time and number.
    begun: Option<(String, (i64, i64))>,
}

/// A dump that is restored into a new cluster brings transaction ids that are still to come there.
const PAGE_OF_EVENTS: &str = "
    select (extract(epoch from time) * 1000000)::bigint, number, host, entry from pam_keystroke.feed
    where (time, number) > (pam_keystroke.moment($1), $2) and ($3 is null or account = $3)
        and (pg_visible_in_snapshot(written, $4::pg_snapshot)
            or $5 is null and written > pg_snapshot_xmax(pg_current_snapshot()))
        and ($5 is null or written >= pg_snapshot_xmin($5::pg_snapshot)
            and not pg_visible_in_snapshot(written, $5::pg_snapshot))
    order by time, number limit $6";

pub fn read(
    database: &Database,
    haste: Haste,
    query: &Query,
    take: &mut dyn FnMut(Entry) -> ControlFlow<()>,
) -> Result<Cursor, LedgerError> {
    let cursor = |place: &Place| Cursor(serde_json::to_string(place).unwrap_or_default());
    let Place {
        mut done,
        mut begun,
    } = serde_json::from_str(&query.after.0).unwrap_or_default();
    loop {
        let is_last = begun.is_none();
        let (snapshot, mut last) = match begun.take() {
            Some(begun) => begun,
            None => {
                let now = database.one(haste, "select pg_current_snapshot()::text", &[])?;
                (now.get(0), (micros(query.since), 0))
            }
        };
        loop {
            let parameters: [(&(dyn ToSql + Sync), _); _] = [
                (&last.0, Type::INT8),
                (&last.1, Type::INT8),
                (&query.user, Type::TEXT),
                (&snapshot, Type::TEXT),
                (&done, Type::TEXT),
                (&PAGE, Type::INT8),
            ];
            let rows = database.query(haste, PAGE_OF_EVENTS, &parameters)?;
            for row in &rows {
                last = (row.get(0), row.get(1));
                // A host writes the entry, and the database says which host that was.
                let entry = serde_json::from_str(row.get(3)).ok().map(|entry| Entry {
                    host: row.get(2),
                    ..entry
                });
                if entry.filter(|it| query.wants(it)).map(&mut *take)
                    == Some(ControlFlow::Break(()))
                {
                    let begun = Some((snapshot, last));
                    return Ok(cursor(&Place { done, begun }));
                }
            }
            if (rows.len() as i64) < PAGE {
                break;
            }
        }
        done = Some(snapshot);
        if is_last {
            return Ok(cursor(&Place { done, begun }));
        }
    }
}
