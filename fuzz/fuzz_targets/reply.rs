//! A reply from `kd-askpass`, and a prompt for it.
#![no_main]

#[path = "../../kd-core/tests/reply/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| invariants::any_input(bytes));
