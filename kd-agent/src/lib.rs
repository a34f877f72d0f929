//! `kd-agent`, the root service that lets users look after their own record, and how to reach it.
//!
//! The agent runs each command and the client is only its screen, so nothing that the client
//! computes is believed. It supplies texts and their timing, as `kd-askpass` does at a login.

pub mod client;
mod limits;
pub mod password;
mod server;
mod session;
pub mod socket;
mod turns;
pub mod wire;

pub use server::Agent;
