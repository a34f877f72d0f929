//! What a client sends to `kd-agent`.
#![no_main]

#[path = "../../kd-agent/tests/wire/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    invariants::any_input(bytes);
});
