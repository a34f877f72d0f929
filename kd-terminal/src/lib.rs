//! Bytes and key events in, timed keys out. The terminal is left as it was found.
//!
//! [`keys`] turns bytes into key events, [`editor`] applies them to a line and keeps their times,
//! and [`view`] draws the challenge. Those three do no I/O. [`Terminal`] joins them to `/dev/tty`.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod editor;
#[cfg_attr(not(target_os = "linux"), path = "no_evdev.rs")]
mod evdev;
pub mod gap;
mod keyboard;
pub mod keys;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod recorded;
mod signals;
mod terminal;
mod timeline;
mod tty;
mod turn;
pub mod view;
mod win32;

pub use terminal::{Options, Terminal};
pub use tty::{NoTerminal, is_in_foreground};
