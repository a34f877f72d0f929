//! The tests that need a sandbox, one file per feature, in one program to save link time.

mod control_words;
mod disk_faults;
mod host_process;
mod parallel;
mod rig;
mod store_damage;
