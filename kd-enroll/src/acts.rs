//! The trace that a command leaves in the feed and in syslog.
//!
//! ```ignore
//! acts::record(&*store, &[acts::did(Kind::Enroll, user).of(person)]);
//! ```

use std::sync::LazyLock;

use kd_core::feed::{Actor, Entry, Kind};
use kd_core::ledger::Ledger;

static ACTOR: LazyLock<Actor> = LazyLock::new(|| Actor::of_this_process("kd-enroll"));

/// Whoever ran this.
pub fn actor() -> Actor {
    ACTOR.clone()
}

/// The event that whoever ran this has just run `command` on the account `user`.
pub fn did(command: Kind, user: &str) -> Entry {
    ACTOR.did(command, user)
}

/// Records acts that have taken effect. A feed that cannot be written does not undo them.
pub fn record(ledger: &dyn Ledger, acts: &[Entry]) {
    if let Err(error) = Actor::record(ledger, acts) {
        complain!("kd-enroll: that was done and is in syslog, but not in the feed: {error}");
    }
}
