//! A machine of the fleet: joining and leaving, and what `kd-agent` does in between.

mod agent;
mod keeper;
mod link;
mod membership;

pub(crate) use agent::between_check_ins;
pub use agent::serve;
pub use membership::{Health, Joined, health, join, leave, wait_for_agent};
