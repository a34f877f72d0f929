//! An export, as `kd-enroll import` reads it.
#![no_main]

use kd_core::record::{FormatError, Record, export};

fn read(bytes: &[u8]) -> Result<Vec<Record>, FormatError> {
    let mut reader = export::Reader::new(bytes);
    std::iter::from_fn(|| reader.record().transpose()).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(records) = read(bytes) {
        let mut written = Vec::new();
        export::write(&mut written, records.iter().cloned()).unwrap();
        assert_eq!(read(&written).unwrap().len(), records.len());
    }
});
