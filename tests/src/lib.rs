//! The rig for testing the built module under real programs. See `docs/testing.md`.
//!
//! - [`Sandbox`]: a throwaway Debian, so that no test touches this machine's PAM set-up.
//! - [`Pty`]: a terminal on which a test reads prompts and replays timing.
//! - [`Host`]: a PAM application inside the test's own process.
//! - [`Cast`]: an owner and an impostor, with the [`Attempt`]s they type.
//! - [`Scene`]: a sandbox with the module installed and that owner enrolled.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod attempt;
pub mod built;
pub mod cast;
pub mod fleet;
pub mod host;
mod ioctl;
mod lines;
pub mod people;
pub mod pty;
pub mod replay;
pub mod sandbox;
pub mod scene;
mod syslog;

pub use attempt::Attempt;
pub use cast::Cast;
pub use host::Host;
pub use pty::Pty;
pub use replay::undisturbed;
pub use sandbox::Sandbox;
pub use scene::{Door, OWNER, PLAIN, PLAIN_PASSWORD, Scene};

use std::time::{Duration, Instant};

/// The rounds of a call that does not pass.
pub const ROUNDS: usize = kd_core::decide::ROUNDS_PER_CALL;

/// The calls in which an impostor uses up the budget of rounds.
pub const TRIES: usize = kd_core::running::BUDGET.div_ceil(ROUNDS);

/// How long anything may take before it counts as a hang. Generous, for busy machines.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `ready` gives something, or panics naming `what` was awaited.
#[track_caller]
pub fn wait_for<T>(what: &str, mut ready: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = ready() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
