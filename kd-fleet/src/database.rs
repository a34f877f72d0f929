//! Connections to whichever server is the primary. Each call has a deadline, and a connection is
//! kept only briefly, so that many more machines than `max_connections` can share a database.

use std::error::Error as _;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Either, select};
use futures_util::stream::{FuturesUnordered, StreamExt};
use kd_core::ledger::LedgerError;
use tokio::runtime::{Builder, Runtime};
use tokio::time::{sleep, timeout_at};
use tokio_postgres::config::{self, ChannelBinding};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Error, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::address::{Address, Server, SslMode};
use crate::tls;

/// How long the server that was the primary last has to itself, before the next is tried too.
const HEAD_START: Duration = Duration::from_millis(150);
/// How long a connection waits for a login's next step: long enough to type a round.
const FOR_A_LOGIN: Duration = Duration::from_secs(20);
/// How long it waits otherwise, and once three quarters of the server's connections are taken.
const BRIEFLY: Duration = Duration::from_millis(100);
/// The pause before asking again for a connection, while all are taken.
const WHILE_FULL: Duration = Duration::from_millis(25);

const GREETING: &str = "select pg_is_in_recovery(), \
    (select count(*) from pg_stat_get_backend_idset()) * 4 > current_setting('max_connections')::int * 3";

/// A statement's parameters. Naming their types saves preparing it, which takes another round trip
/// and which PgBouncer's transaction pooling may not allow.
pub type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

/// Who is waiting for a call.
#[derive(Clone, Copy)]
pub enum Haste {
    /// A login, until then.
    Login(Instant),
    /// Nobody who is logging in. It may take this long.
    Within(Duration),
}

/// One connection.
pub struct Session {
    client: Client,
    /// Does the reading and writing, for as long as it is polled. `None` once it has ended.
    wire: Option<BoxFuture<'static, Result<(), Error>>>,
    is_standby: bool,
    is_crowded: bool,
    until: Instant,
}

impl Session {
    async fn run<T>(&mut self, work: impl AsyncFnOnce(&mut Client) -> T) -> T {
        let work = pin!(work(&mut self.client));
        let Some(wire) = &mut self.wire else {
            return work.await;
        };
        let rest = match select(work, wire).await {
            Either::Left((done, _)) => return done,
            Either::Right((_, rest)) => rest,
        };
        // Dropping it tells the work that no more will come.
        self.wire = None;
        rest.await
    }

    /// Says goodbye, which keeps the server's log quiet.
    async fn close(self) {
        drop(self.client);
        if let Some(wire) = self.wire {
            let _ = tokio::time::timeout(BRIEFLY, wire).await;
        }
    }
}

/// A database.
pub struct Database {
    pub address: Address,
    tls: MakeRustlsConnect,
    /// `None` only while this is dropped.
    runtime: Option<Runtime>,
    primary: AtomicUsize,
    idle: Mutex<Vec<Session>>,
    has_idle: Condvar,
}

/// The driver's own words are few, and their cause has the rest. Neither holds a password.
fn describe(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Whatever is not a refusal leaves a machine to decide alone.
pub fn failure(error: &Error) -> LedgerError {
    match error.code() {
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => LedgerError::Refused(describe(error)),
        Some(&SqlState::INVALID_SCHEMA_NAME | &SqlState::UNDEFINED_TABLE) => LedgerError::Offline(
            "the database is not set up for a fleet; run `kd-enroll fleet init`".into(),
        ),
        _ => LedgerError::Offline(describe(error)),
    }
}

/// Whether the server has closed the connection, as it may have while that lay idle.
fn is_stale(error: &Error) -> bool {
    // The classes "connection exception" and "operator intervention".
    (error.code()).is_none_or(|it| it.code().starts_with("08") || it.code().starts_with("57P"))
}

impl Database {
    /// Nothing is connected until it is used.
    pub fn new(address: Address) -> anyhow::Result<Self> {
        Ok(Self {
            tls: tls::connector(&address)?,
            runtime: Some(Builder::new_current_thread().enable_all().build()?),
            address,
            primary: AtomicUsize::new(0),
            idle: Mutex::default(),
            has_idle: Condvar::new(),
        })
    }

    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let runtime = self.runtime.as_ref().expect("it has not been dropped");
        runtime.block_on(work)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Session>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn open(&self, server: &Server) -> Result<Session, Error> {
        let (address, mut config) = (&self.address, Config::new());
        config.host(&server.host).port(server.port);
        config.user(&address.user).dbname(&address.database);
        config.application_name(address.get("application_name").unwrap_or("pam_keystroke"));
        server.password.as_ref().map(|it| config.password(it));
        server.address.map(|it| config.hostaddr(it));
        config.ssl_mode(match address.ssl_mode {
            _ if server.is_socket() => config::SslMode::Disable,
            SslMode::Disable => config::SslMode::Disable,
            SslMode::Prefer => config::SslMode::Prefer,
            SslMode::Require | SslMode::VerifyCa | SslMode::VerifyFull => config::SslMode::Require,
        });
        config.channel_binding(match address.get("channel_binding") {
            Some("disable") => ChannelBinding::Disable,
            Some("require") => ChannelBinding::Require,
            _ => ChannelBinding::Prefer,
        });
        let (client, wire) = loop {
            match config.connect(self.tls.clone()).await {
                Err(full) if full.code() == Some(&SqlState::TOO_MANY_CONNECTIONS) => {
                    sleep(WHILE_FULL).await;
                }
                connected => break connected?,
            }
        };
        let mut session = Session {
            client,
            wire: Some(Box::pin(wire)),
            is_standby: false,
            is_crowded: false,
            until: Instant::now(),
        };
        let greet = async |client: &mut Client| client.query_typed_one(GREETING, &[]).await;
        let row = session.run(greet).await?;
        (session.is_standby, session.is_crowded) = (row.try_get(0)?, row.try_get(1)?);
        Ok(session)
    }

    /// Tries the servers side by side, so that one that is silent holds up no other.
    async fn connect(&self, deadline: Instant) -> Result<Session, LedgerError> {
        let (servers, first) = (&self.address.servers, self.primary.load(Ordering::Relaxed));
        let own = self.address.connect_timeout.map(|it| Instant::now() + it);
        let deadline = own.map_or(deadline, |own| own.min(deadline));
        let attempt = async |turn: usize| {
            let index = (first + turn) % servers.len();
            if turn > 0 {
                sleep(HEAD_START * turn as u32).await;
            }
            let opened = timeout_at(deadline.into(), self.open(&servers[index])).await;
            (index, opened)
        };
        let mut attempts: FuturesUnordered<_> = (0..servers.len()).map(attempt).collect();
        let mut faults = Vec::new();
        while let Some((index, opened)) = attempts.next().await {
            let fault = match opened {
                Ok(Ok(session)) if !session.is_standby => {
                    self.primary.store(index, Ordering::Relaxed);
                    return Ok(session);
                }
                Ok(Ok(standby)) => {
                    standby.close().await;
                    "it is a standby".into()
                }
                Ok(Err(error)) => describe(&error),
                Err(_) => "it gave no connection in time".into(),
            };
            faults.push(format!("{}: {fault}", servers[index]));
        }
        Err(LedgerError::Offline(faults.join("; ")))
    }

    /// Does `work` on the primary. It is done again if a connection that lay idle turns out to be
    /// closed, so doing it twice must do no harm.
    pub fn with<T>(
        &self,
        haste: Haste,
        work: impl AsyncFn(&mut Client) -> Result<T, Error>,
    ) -> Result<T, LedgerError> {
        let deadline = match haste {
            Haste::Login(deadline) => deadline,
            Haste::Within(span) => Instant::now() + span,
        };
        self.block_on(async {
            loop {
                let idle = self.idle().pop();
                let is_old = idle.is_some();
                let mut session = match idle {
                    Some(session) => session,
                    None => self.connect(deadline).await?,
                };
                let done = timeout_at(deadline.into(), session.run(&work)).await;
                match done.map_err(|_| LedgerError::Offline("it did not answer in time".into()))? {
                    Err(error) if is_old && is_stale(&error) => {}
                    Err(error) if error.code() != Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
                        return Err(failure(&error));
                    }
                    done => {
                        self.keep(session, haste);
                        return done.map_err(|error| failure(&error));
                    }
                }
            }
        })
    }

    /// Runs one statement on the primary, under the terms of [`Database::with`].
    pub fn query(
        &self,
        haste: Haste,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, LedgerError> {
        self.with(haste, async |it| it.query_typed(sql, parameters).await)
    }

    /// The same, for a statement that gives one row.
    pub fn one(
        &self,
        haste: Haste,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Row, LedgerError> {
        self.with(haste, async |it| it.query_typed_one(sql, parameters).await)
    }

    fn keep(&self, mut session: Session, haste: Haste) {
        let span = match haste {
            Haste::Login(_) if !session.is_crowded => FOR_A_LOGIN,
            Haste::Login(_) | Haste::Within(_) => BRIEFLY,
        };
        session.until = session.until.max(Instant::now() + span);
        self.idle().push(session);
        self.has_idle.notify_all();
    }

    /// Waits for `span`, and meanwhile closes each connection whose time is up.
    pub fn rest(&self, span: Duration) {
        let end = Instant::now() + span;
        while Instant::now() < end {
            let idle = self.idle();
            let next = idle.iter().map(|it| it.until).fold(end, Instant::min);
            let pause = next.saturating_duration_since(Instant::now());
            drop(self.has_idle.wait_timeout(idle, pause));
            let is_up = |session: &mut Session| session.until <= Instant::now();
            let old: Vec<_> = self.idle().extract_if(.., is_up).collect();
            old.into_iter().for_each(|it| self.block_on(it.close()));
        }
    }

    /// The other servers that have not got all that the primary has, after waiting `span` for them.
    pub fn lagging(&self, span: Duration) -> Result<Vec<String>, LedgerError> {
        const HAS_IT: &str = "select coalesce(pg_last_wal_receive_lsn() >= $1::pg_lsn, false)";
        let servers = &self.address.servers;
        if servers.len() == 1 {
            return Ok(Vec::new());
        }
        let place = "select pg_current_wal_flush_lsn()::text";
        let place: String = self.one(Haste::Within(span), place, &[])?.get(0);
        let wait = async |client: &mut Client| {
            let place: Parameters<'_> = &[(&place, Type::TEXT)];
            while !client
                .query_typed_one(HAS_IT, place)
                .await?
                .get::<_, bool>(0)
            {
                sleep(WHILE_FULL).await;
            }
            Ok::<_, Error>(())
        };
        let follow = async |server: &Server| {
            let mut session = self.open(server).await?;
            if session.is_standby {
                session.run(wait).await?;
            }
            session.close().await;
            Ok::<_, Error>(())
        };
        let (primary, deadline) = (self.primary.load(Ordering::Relaxed), Instant::now() + span);
        let lags = |(index, server): &(usize, &Server)| {
            let follow = async { timeout_at(deadline.into(), follow(server)).await };
            *index != primary && !matches!(self.block_on(follow), Ok(Ok(())))
        };
        let lagging = servers.iter().enumerate().filter(lags);
        Ok(lagging.map(|(_, server)| server.to_string()).collect())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let idle = std::mem::take(&mut *self.idle());
        idle.into_iter().for_each(|it| self.block_on(it.close()));
        // Without waiting for a name look-up that hangs.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
