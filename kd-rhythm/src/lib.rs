//! The mathematics of pam_keystroke: timings become features, models weigh them, and the weights
//! of a login's rounds reach a verdict. Nothing here does I/O or holds a key.

#![forbid(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod habits;
pub mod model;
pub mod population;
pub mod running;
pub mod sample;
pub mod scoring;
pub mod synthetic;
pub mod time;
