//! A hash as text.
#![no_main]

use kd_core::hash::TextHash;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(hash) = text.parse::<TextHash>() {
        assert_eq!(hash.to_string(), text, "each hash has one spelling");
    }
});
