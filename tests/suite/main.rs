//! The tests that need a sandbox, one file per feature, in one program to save link time.

mod rig;
