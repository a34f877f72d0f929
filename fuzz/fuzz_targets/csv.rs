//! Typing data, as `kd-enroll evaluate` reads it.
#![no_main]

// The reader is private to kd-lab, so it is compiled in here.
#[allow(dead_code, unused_imports)]
#[path = "../../kd-lab/src"]
mod evaluate {
    pub mod data;
    mod read;

    pub fn subjects(bytes: &[u8]) -> Vec<data::Subject> {
        let sheet = read::sheet::Sheet::open(std::io::Cursor::new(bytes.to_vec()));
        sheet.and_then(read::subjects_in).unwrap_or_default()
    }
}

use evaluate::data;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for subject in evaluate::subjects(bytes) {
        for sample in subject.own.iter().chain(&subject.impostors) {
            assert_eq!(sample.len(), subject.texts.len());
            for (rhythm, keys) in sample.iter().zip(&subject.texts) {
                assert_eq!(rhythm.intervals.len() + 1, keys.len());
                assert!([0, keys.len()].contains(&rhythm.holds.len()));
                let mut times = rhythm.intervals.iter().chain(&rhythm.holds).flatten();
                assert!(times.all(|time| time.is_finite()));
            }
        }
    }
});
