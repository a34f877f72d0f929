//! A machine of the fleet: joining and leaving, and what `kd-agent` does in between.

mod agent;
mod keeper;
mod link;
mod membership;

pub use agent::serve;
pub use keeper::Contact;
pub use membership::{Health, Joined, health, join, leave};
