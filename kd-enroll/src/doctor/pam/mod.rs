//! PAM stacks: reading them as libpam does, and following every path through them.

mod control;
mod read;
mod walk;

pub use control::{Action, Code};
pub use read::{Kind, Module, PamFiles, Role, Rule, Target, modules};
pub use walk::{Path, paths};
