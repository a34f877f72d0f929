//! `kd-agent`, the root service that lets users look after their own record, and how to reach it.

pub mod socket;
