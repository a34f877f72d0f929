//! The tests that need a sandbox, one file per feature, in one program to save link time.

mod ansible;
mod authselect;
mod control_words;
mod directory;
mod disk_faults;
mod doctor;
mod host_process;
mod install;
mod locked_out;
mod packages;
mod parallel;
mod rig;
mod rollout;
mod store_damage;
