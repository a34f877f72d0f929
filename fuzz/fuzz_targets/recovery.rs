//! The answer to `Password:`, which may start with a recovery code.
#![no_main]

use std::sync::LazyLock;

use kd_core::secret::MAX_LINE;
use kd_core::template::Header;
use kd_core::time::Stamp;

static ISSUED: LazyLock<(Header, String)> = LazyLock::new(|| {
    let mut header = Header::default();
    let code = header.issue_codes(Stamp::now()).unwrap().remove(0);
    (header, code)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (header, code) = &*ISSUED;
    assert!(header.find_code(bytes, Stamp::now()).is_none());
    let found = header.find_code(&[code.as_bytes(), b" ", bytes].concat(), Stamp::now());
    let password = found.as_ref().map(|(_, password)| &**password);
    assert_eq!(password, (bytes.len() <= MAX_LINE).then_some(bytes));
});
