//! `kd-enroll evaluate` as its users run it.

mod accuracy;
mod attacks;
mod folder;
mod following;
mod logins;
mod published;
mod usage;
