//! A login in three steps: the [`dialogue`] collects evidence, [`decide`] turns it into an answer and
//! events, and a [`ledger`] records them. The mathematics, terminals and PAM live in other crates.

#![deny(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(target_os = "linux")]
pub mod account;
pub mod authenticator;
pub mod challenge;
pub mod config;
pub mod console;
pub mod decide;
pub mod dialogue;
pub mod enrollment;
pub mod feed;
pub mod hash;
pub mod history;
pub mod ledger;
#[cfg(target_os = "linux")]
pub mod login;
pub mod opened;
pub mod pairing;
pub mod random;
pub mod record;
pub mod reply;
pub mod script;
pub mod seal;
pub mod secret;
pub mod trusted;

pub use kd_rhythm::{habits, model, running, sample, scoring, synthetic, time};
