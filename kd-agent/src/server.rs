//! Taking connections, each on a thread of its own.

use std::ffi::CString;
use std::io::{self, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use kd_core::account::Account;
use kd_core::config::Config;
use kd_core::feed::Actor;
use kd_core::ledger::Ledger;
use kd_core::login::Level;
use kd_sitting::Desk;
use nix::unistd::User;

use crate::limits::{Callers, Seat};
use crate::session::{MESSAGE_WAIT, Session};
use crate::socket::peer;
use crate::turns::Turns;
use crate::wire::{self, MAX_REPLY, Opening, Order, VERSION};

/// The service.
pub struct Agent {
    /// The configuration file, if it is not the usual one. It is read for each request.
    pub config: Option<PathBuf>,
    /// The store's folder, which has the last good configuration.
    pub folder: PathBuf,
    /// Opens the records, for one request.
    pub open_ledger: Box<dyn Fn() -> Result<Box<dyn Ledger>> + Sync>,
}

impl Agent {
    /// Serves for ever. Nothing here waits for a client.
    pub fn serve(&self, listener: &UnixListener) {
        let (callers, turns) = (&Callers::default(), &Turns::default());
        thread::scope(|scope| {
            let take = |stream: io::Result<UnixStream>| {
                let stream = stream?;
                match callers.admit(peer(&stream)?, Instant::now()) {
                    Err(why) => conclude(&stream, Err(why.into())),
                    Ok(seat) => {
                        thread::Builder::new().spawn_scoped(scope, move || {
                            let result = self.attend(&stream, &seat, turns);
                            conclude(&stream, result.map_err(|error| format!("{error:#}")));
                        })?;
                    }
                }
                io::Result::Ok(())
            };
            for error in listener.incoming().filter_map(|stream| take(stream).err()) {
                log(Level::Fault, &format!("cannot take a connection: {error}"));
                // It is out of descriptors or threads, and trying at once would only spin.
                thread::sleep(Duration::from_millis(100));
            }
        });
    }

    fn attend(&self, stream: &UnixStream, seat: &Seat<'_>, turns: &Turns) -> Result<bool> {
        // First, so that a user's many subordinate uids cannot hold a place each.
        let account = account_of(seat.uid)?;
        let (version, request): Opening =
            wire::read(stream, MAX_REPLY, MESSAGE_WAIT).context("kd-agent got no request")?;
        ensure!(
            version == VERSION,
            "kd-enroll and kd-agent are of different versions; ask an administrator to restart kd-agent"
        );
        let ledger = (self.open_ledger)()?;
        let config = Config::in_force(self.config.as_deref(), &self.folder, None, &[]);
        let actor = Actor::of_uid(seat.uid, request.command.service());
        let session = Session::new(stream, seat, &account.name, turns);
        Desk::new(&*ledger, &config, &account, actor, &mut &session).serve(&session, &request)
    }
}

fn account_of(uid: u32) -> Result<Account> {
    ensure!(uid != 0, "root uses the store itself, and not kd-agent");
    let user = User::from_uid(uid.into()).context("the user database failed")?;
    let account = user.map(|user| Account::resolve(&user.name)).transpose()?;
    (account.filter(|it| it.uid == Some(uid))).with_context(|| format!("uid {uid} has no account"))
}

fn conclude(stream: &UnixStream, result: Result<bool, String>) {
    // The client may be gone.
    let _ = wire::write(stream, &Order::Done(result), MESSAGE_WAIT);
}

/// Writes to syslog as the module does, and a fault to standard error too.
pub(crate) fn log(level: Level, message: &str) {
    let priority = match level {
        Level::Fault => libc::LOG_ERR,
        Level::Verdict => libc::LOG_NOTICE,
        Level::Debug => libc::LOG_DEBUG,
    };
    if level == Level::Fault {
        let _ = writeln!(io::stderr(), "kd-agent: {message}");
    }
    let message = CString::new(message).unwrap_or_default();
    // SAFETY: the format takes one C string, and gets one.
    unsafe {
        libc::syslog(
            libc::LOG_AUTHPRIV | priority,
            c"%s".as_ptr(),
            message.as_ptr(),
        )
    };
}
