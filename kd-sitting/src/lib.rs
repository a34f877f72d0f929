//! The commands that a user types their way through: `enroll`, `test` and `authenticator`; and
//! what `status` tells them.
//!
//! Each is written once, against a [`Screen`]. For root, `kd-enroll` runs them itself. For anyone
//! else `kd-agent` does, behind the checks in [`own`], and `kd-enroll` is only the screen.

pub mod authenticator;
mod desk;
pub mod enroll;
pub mod own;
pub mod pam;
pub mod rounds;
mod screen;
pub mod status;
pub mod trial;

pub use desk::Desk;
pub use screen::{Offer, Screen, Shown};
