//! A PAM stack, as `kd-enroll doctor` reads it.
#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;

// kd-enroll is a program, not a library, so its reader is compiled in here.
#[allow(dead_code)]
#[path = "../../kd-enroll/src/doctor/pam"]
mod pam {
    pub mod control;
    pub mod read;
}

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With no slash, an include cannot name a file outside the folder.
    if bytes.contains(&b'/') {
        return;
    }
    std::fs::write(FOLDER.path().join("sudo"), bytes).unwrap();
    let files = pam::read::PamFiles {
        stack_dirs: vec![FOLDER.path().into()],
        module_dir: FOLDER.path().into(),
    };
    files.stack("sudo", pam::read::Kind::Auth);
});
