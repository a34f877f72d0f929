//! A template file.
#![no_main]

use kd_core::template::{Header, Template, Texts};
use kd_core::time::Stamp;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(template) = Template::read(&mut &*bytes) {
        exercise(template);
    }
    // No mutation survives a checksum, so the JSON after each is also read without it.
    let mut json = bytes
        .split(|&byte| byte == b'\n')
        .filter_map(|line| line.get(33..));
    if let Some(Ok(header)) = json.next().map(serde_json::from_slice::<Header>) {
        let texts = json
            .next()
            .and_then(|json| serde_json::from_slice(json).ok());
        let texts = texts.map_or(Texts::Absent, Texts::Sealed);
        exercise(Template { header, texts });
    }
});

/// What a login and an import do with the numbers in it.
fn exercise(mut template: Template) {
    let written = template.to_bytes().unwrap();
    let read = Template::read(&mut &*written);

    let now = Stamp::now();
    template.header.state(now);
    template.header.lockout.update(now);
    for known in [true, false] {
        let counter = template.header.lockout.counter(known);
        counter.refuse("pts/0", Some(0.0), now);
        counter.locked_until(now);
    }
    template.merge(&read.expect("what is written can be read"), now);
}
