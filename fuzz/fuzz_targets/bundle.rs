//! An export, as `kd-enroll import` reads it.
#![no_main]

use kd_core::template::bundle;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(templates) = bundle::read(&mut &*bytes) {
        let mut written = Vec::new();
        bundle::write(&mut written, templates.iter().cloned()).unwrap();
        assert_eq!(bundle::read(&mut &*written).unwrap().len(), templates.len());
    }
});
