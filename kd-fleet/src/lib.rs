//! The ledger on PostgreSQL. Administrators use it directly, and a machine through `kd-agent`.
//!
//! The rules of records are `kd_core`'s. The database orders each account's changes, and confines
//! each machine's role: see `migrations/`.

#![forbid(unsafe_code)]

mod address;
pub mod admin;
mod central;
mod database;
mod feed;
pub mod host;
mod log;
mod tls;

pub use address::Address;
pub use central::Central;
