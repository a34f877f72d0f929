//! Terminal input, through the key parser, the editor and the challenge's drawing.
#![no_main]

#[path = "../../kd-terminal/tests/invariants/mod.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| invariants::any_input(bytes));
