//! The answer to `Password:`, which may start with a recovery code.
#![no_main]

use std::sync::LazyLock;

use kd_core::decide::admin;
use kd_core::record::{Codes, Record, SOLE, looks_like_code};
use kd_core::secret::MAX_LINE;
use kd_core::time::Stamp;

static ISSUED: LazyLock<(Record, String)> = LazyLock::new(|| {
    let (mut record, (codes, mut texts)) = (Record::default(), Codes::issue().unwrap());
    record.apply(&[admin::issue_codes(&record, SOLE, codes, Stamp::now())]);
    (record, texts.remove(0))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (record, code) = &*ISSUED;
    looks_like_code(bytes);
    assert!(record.find_code(bytes).is_none());
    let found = record.find_code(&[code.as_bytes(), b" ", bytes].concat());
    let password = found.as_ref().map(|given| &**given.password());
    assert_eq!(password, (bytes.len() <= MAX_LINE).then_some(bytes));
});
