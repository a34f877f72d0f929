//! The configuration file, and module arguments after a NUL.
#![no_main]

use kd_core::config::Config;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.split(|&byte| byte == 0);
    let file = parts.next().unwrap_or_default();
    let arguments: Vec<_> = parts.flat_map(str::from_utf8).collect();
    let config = Config::parse(file, Some("sudo"), &arguments);
    assert!(!config.timeout.is_zero(), "nobody could answer in time");
});
