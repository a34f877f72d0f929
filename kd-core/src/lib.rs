//! Everything pam_keystroke decides: timings become features, models weigh them, and a login
//! reaches a verdict. Terminals and PAM live in other crates.

#![forbid(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(target_os = "linux")]
pub mod account;
pub mod attempt;
pub mod challenge;
pub mod config;
pub mod console;
pub mod dialogue;
pub mod enrollment;
pub mod hash;
#[cfg(target_os = "linux")]
pub mod login;
pub mod random;
pub mod reply;
pub mod script;
pub mod secret;
pub mod store;
pub mod template;
pub mod trusted;

pub use kd_rhythm::{model, sample, scoring, synthetic, time};
