//! The terminal's behaviour on a real pseudo-terminal, under a shell with job control.

mod desk;
mod endings;
mod typing;
