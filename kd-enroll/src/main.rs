//! The `kd-enroll` command.

fn main() {}
