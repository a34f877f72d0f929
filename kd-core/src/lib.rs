//! Everything pam_keystroke decides: timings become features, models weigh them, and a login
//! reaches a verdict. Terminals and PAM live in other crates.

#![forbid(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod console;

pub mod model;

pub mod population;

pub mod reply;

pub mod sample;

pub mod scoring;

pub mod secret;

pub mod synthetic;
