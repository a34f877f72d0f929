//! Looking after the database itself: its schema, its hosts and its size.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context as _, Result, bail, ensure};
use data_encoding::{BASE64, HEXLOWER};
use hmac::{Hmac, KeyInit, Mac};
use kd_core::random;
use kd_core::record::Event;
use kd_core::time::Stamp;
use postgres_protocol::escape::{escape_identifier, escape_literal};
use refinery_core::{Migration, Runner};
use sha2::{Digest, Sha256};
use tokio_postgres::types::Type;

use crate::central::{Central, PATIENCE};
use crate::host::between_check_ins;
use crate::log::BATCH;

/// Each is applied once, and never changed after a release has had it.
const MIGRATIONS: [(&str, &str); 1] = [("V1__fleet", include_str!("../migrations/V1__fleet.sql"))];

const OLDEST_SERVER: i32 = 15;

/// An agent uses two at most. The others are for those that an outage has left behind.
const CONNECTIONS_PER_HOST: u32 = 10;

/// A machine, as the database knows it.
pub struct Host {
    /// Its name.
    pub name: String,
    /// The accounts that it may read, unless that is all of them.
    pub users: Option<Vec<String>>,
    /// When it was last heard from.
    pub last_contact: Option<Stamp>,
    /// The accounts and the events that it had still to send, when it last said.
    pub backlog: i64,
    /// The release that it runs.
    pub release: Option<String>,
    /// Whether it may still bring templates.
    pub is_joining: bool,
    /// Whether it has joined, and then missed several check-ins.
    pub is_silent: bool,
}

/// How much the database holds.
pub struct Size {
    /// Accounts with anything in their records.
    pub accounts: i64,
    /// Changes that [`Central::prune`] would fold away.
    pub unfolded: i64,
}

/// What [`Central::prune`] did.
#[derive(Default)]
pub struct Pruned {
    /// Accounts whose logs were folded.
    pub accounts: usize,
    /// Events that were deleted from the feed.
    pub events: i64,
    /// Why each account that was left alone could not be read.
    pub faults: Vec<String>,
}

/// `text`, if a host can have that name.
pub fn host_name(text: &str) -> Result<String> {
    let is_fit = |it: char| it.is_ascii_alphanumeric() || "-_.:".contains(it);
    ensure!(
        (1..=253).contains(&text.len()) && text.chars().all(is_fit),
        "a host's name has 1 to 253 letters, digits, dots, dashes, underscores and colons"
    );
    Ok(text.into())
}

/// What the server keeps of a drawn `password` (RFC 5802), with one iteration. More would not make
/// 192 random bits harder to guess, and an agent would repeat them for each connection.
fn scram_secret(password: &str, salt: &[u8]) -> Result<String> {
    let sign = |key: &[u8], message: &[u8]| {
        Hmac::<Sha256>::new_from_slice(key)
            .map(|it| it.chain_update(message).finalize().into_bytes())
    };
    let salted = sign(password.as_bytes(), &[salt, &1u32.to_be_bytes()].concat())?;
    let stored = Sha256::digest(sign(&salted, b"Client Key")?);
    let server = sign(&salted, b"Server Key")?;
    let [salt, stored, server] = [salt, &stored, &server].map(|it| BASE64.encode(it));
    Ok(format!("SCRAM-SHA-256$1:{salt}${stored}:{server}"))
}

impl Central {
    fn execute(&self, script: &str) -> Result<()> {
        self.has_written.set(true);
        let run = async |client: &mut tokio_postgres::Client| client.batch_execute(script).await;
        Ok(self.database.with(PATIENCE, run)?)
    }

    /// Creates the schema or brings it up to date, and says how many migrations that took.
    pub fn init(&self) -> Result<usize> {
        let about = "select current_setting('server_version_num')::int / 10000, getdatabaseencoding()::text";
        let about = self.database.one(PATIENCE, about, &[])?;
        let (version, encoding): (i32, &str) = (about.get(0), about.get(1));
        ensure!(
            version >= OLDEST_SERVER,
            "the server is PostgreSQL {version}, and a fleet needs {OLDEST_SERVER} or later"
        );
        ensure!(
            encoding == "UTF8",
            "the database's encoding is {encoding}; create it with `createdb -E UTF8 -T template0`"
        );
        self.execute("create schema if not exists pam_keystroke")?;
        let migrations = MIGRATIONS.map(|(name, sql)| Migration::unapplied(name, sql));
        let migrations: Vec<_> = migrations.into_iter().collect::<Result<_, _>>()?;
        let mut runner = Runner::new(&migrations).set_grouped(true);
        runner.set_migration_table_name("pam_keystroke.migrations");
        let migrate = async |client: &mut _| Ok(runner.run_async(client).await);
        let report = self.database.with(PATIENCE, migrate)?;
        let report =
            report.context("cannot migrate the schema; a later release may have made it")?;
        Ok(report.applied_migrations().len())
    }

    fn role_of(&self, host: &str) -> Result<Option<String>> {
        let sql = "select (select role::text from pam_keystroke.hosts where name = $1)";
        let row = self.database.one(PATIENCE, sql, &[(&host, Type::TEXT)])?;
        Ok(row.get(0))
    }

    /// Makes a role for a machine, and gives its URL. The server is never sent the password.
    pub fn add_host(&self, name: &str, users: Option<&[String]>) -> Result<String> {
        if self.role_of(name)?.is_some() {
            bail!(
                "the fleet has a host {name:?}; for new credentials, run `fleet remove-host` first"
            );
        }
        // Roles belong to the whole cluster, and their names have at most 63 bytes.
        let tag = HEXLOWER.encode(&random::bytes::<4>()?);
        let role = format!("keystroke_{name:.40}_{tag}");
        let password = HEXLOWER.encode(&random::bytes::<24>()?);
        let list = |users: &[String]| {
            let users: Vec<_> = users.iter().map(|user| escape_literal(user)).collect();
            format!("array[{}]::text[]", users.join(","))
        };
        let users = users.map_or("null".into(), list);
        let secret = escape_literal(&scram_secret(&password, &random::bytes::<16>()?)?);
        let [id, database] =
            [&role, &self.database.address.database].map(|it| escape_identifier(it));
        let [name, role_name] = [name, &role].map(escape_literal);
        // Several statements sent together are one transaction.
        self.execute(&format!(
            "create role {id} login connection limit {CONNECTIONS_PER_HOST} password {secret};
            alter role {id} set idle_session_timeout = '5min';
            alter role {id} set statement_timeout = '1min';
            do $$ begin
                if not has_database_privilege({role_name}, current_database(), 'connect') then
                    grant connect on database {database} to {id};
                end if;
            end $$;
            insert into pam_keystroke.hosts (name, role, users, joining_until)
            values ({name}, {role_name}, {users}, now() + interval '1 day')
            on conflict (name) do update set
                role = excluded.role, users = excluded.users, joining_until = excluded.joining_until,
                added = default, last_contact = null, backlog = 0"
        ))?;
        Ok(self.database.address.url_for(&role, &password))
    }

    /// Ends a machine's connections and drops its role. False if there is no such host.
    pub fn remove_host(&self, name: &str) -> Result<bool> {
        let Some(role) = self.role_of(name)? else {
            return Ok(false);
        };
        let (id, role) = (escape_identifier(&role), escape_literal(&role));
        // A restore into a new cluster may not have brought the role.
        let with_role = |script: String| {
            self.execute(&format!(
                "do $$ begin if exists (select from pg_roles where rolname = {role}) then {script}; end if; end $$"
            ))
        };
        // Its connections go first, since one of them may be holding its row.
        with_role(format!(
            "alter role {id} nologin; grant {id} to current_user"
        ))?;
        with_role(format!(
            "perform pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = {role}"
        ))?;
        self.execute(&format!(
            "update pam_keystroke.hosts set role = null where role = {role}"
        ))?;
        with_role(format!("drop owned by {id}; drop role {id}"))
            .context("the host is shut out, but its role is still to be dropped")?;
        Ok(true)
    }

    /// Every host, by name.
    pub fn hosts(&self) -> Result<Vec<Host>> {
        let sql = "select name, users, last_contact, backlog, release, coalesce(joining_until > now(), false),
                extract(epoch from now() - last_contact)::bigint
            from pam_keystroke.hosts where role is not null order by name";
        let stamp = |time: SystemTime| {
            Stamp::default().plus(time.duration_since(UNIX_EPOCH).unwrap_or_default())
        };
        let rows = self.database.query(PATIENCE, sql, &[])?;
        let longest = 4 * between_check_ins(rows.len() as i64);
        let host = |row: &tokio_postgres::Row| Host {
            name: row.get(0),
            users: row.get(1),
            last_contact: row.get::<_, Option<_>>(2).map(stamp),
            backlog: row.get(3),
            release: row.get(4),
            is_joining: row.get(5),
            is_silent: (row.get::<_, Option<i64>>(6))
                .is_some_and(|it| it > longest.as_secs() as i64),
        };
        Ok(rows.iter().map(host).collect())
    }

    /// How much it holds.
    pub fn size(&self) -> Result<Size> {
        let sql =
            "select count(*) filter (where guarded), coalesce(sum(number - folded), 0)::bigint
            from pam_keystroke.accounts";
        let row = self.database.one(PATIENCE, sql, &[])?;
        Ok(Size {
            accounts: row.get(0),
            unfolded: row.get(1),
        })
    }

    /// Sets how long the feed keeps an event.
    pub fn keep_events_for(&self, span: Duration) -> Result<()> {
        self.execute(&format!(
            "update pam_keystroke.settings set keep_events = interval '1 second' * {}",
            span.as_secs()
        ))
    }

    /// Folds each account's log into one change, and deletes the events that have had their time.
    /// No host is trusted to fold, since the result could be anything.
    pub fn prune(&self) -> Result<Pruned> {
        const FOLD: &str = "
            with kept as (
                update pam_keystroke.changes set events = $4, host = null, vouched = null
                where account = $1 and number = $2 and id = $3 returning 1
            ), gone as (
                delete from pam_keystroke.changes where account = $1 and number < $2 and exists (table kept)
            )
            update pam_keystroke.accounts set folded = $2 where name = $1 and exists (table kept)";
        let sql = "select name from pam_keystroke.accounts where number > folded";
        let names = self.database.query(PATIENCE, sql, &[])?;
        let names: Vec<String> = names.iter().map(|row| row.get(0)).collect();
        let mut pruned = Pruned::default();
        for batch in names.chunks(BATCH) {
            for replica in self.fetch(batch)? {
                let (record, version) = match replica.map(|it| (it.record, it.version)) {
                    Ok((record, Some(version))) => (record, version),
                    Ok((_, None)) => continue,
                    Err(error) => {
                        pruned.faults.push(error.to_string());
                        continue;
                    }
                };
                let user = record.user.clone();
                let events = serde_json::to_string(&[Event::Merged(record.into())])?;
                self.database.query(
                    PATIENCE,
                    FOLD,
                    &[
                        (&user, Type::TEXT),
                        (&version.number, Type::INT8),
                        (&version.id, Type::INT8),
                        (&events, Type::TEXT),
                    ],
                )?;
                pruned.accounts += 1;
            }
        }
        loop {
            let sql = "select pam_keystroke.prune_feed(100000)";
            match self.database.one(PATIENCE, sql, &[])?.get(0) {
                0i64 => return Ok(pruned),
                deleted => pruned.events += deleted,
            }
        }
    }
}
