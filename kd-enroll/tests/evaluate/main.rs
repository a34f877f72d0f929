//! `kd-enroll evaluate` as its users run it.

mod accuracy;
mod folder;
mod published;
mod usage;
