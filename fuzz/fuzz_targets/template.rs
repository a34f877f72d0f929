//! A template file, of either format.
#![no_main]

use kd_core::config::Config;
use kd_core::decide::{self, Call, Evidence, Given, admin};
use kd_core::hash::TextHash;
use kd_core::record::Record;
use kd_core::time::Stamp;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok((record, _)) = Record::read(&mut &*bytes) {
        exercise(record);
    }
    // No mutation survives a checksum, so the JSON after it is also read without it.
    let json = bytes
        .split(|&byte| byte == b'\n')
        .find_map(|line| line.get(33..));
    if let Some(Ok(record)) = json.map(serde_json::from_slice) {
        exercise(record);
    }
});

/// What a login, an administrator and an import do with the numbers in it.
fn exercise(mut record: Record) {
    let written = record.to_bytes().unwrap();
    let (read, _) = Record::read(&mut &*written).expect("what is written can be read");

    let now = Stamp::now();
    record.state(now);
    let who = record.enrollments().next().map(|(who, _)| who);
    let evidence = Evidence {
        call: Call::default(),
        password: record
            .passwords
            .current()
            .unwrap_or(TextHash::stand_in(0).id()),
        given: Given::Round(who.as_ref(), Some(Default::default())),
    };
    record.apply(&decide::decide(&record, &evidence, &(&Config::default()).into(), now).events);
    record.apply(&admin::unlock(&record, None, now));
    record.merge(&read);
}
