//! Where the checkout, the typing data and the freshly built product are.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::sandbox::is_inside;

/// The root of the checkout. A sandbox has it, read-only, at `/src`.
pub fn checkout() -> &'static Path {
    if is_inside() {
        return Path::new("/src");
    }
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The folder of real typing data, which may not exist. A sandbox has it at `/data`.
pub fn data() -> PathBuf {
    if is_inside() {
        return "/data".into();
    }
    let folder = env::var_os("KD_DATA_DIR").unwrap_or_else(|| "../shared/data".into());
    checkout().join(folder)
}

/// The folder with `libpam_keystroke.so`, `kd-enroll` and `kd-askpass`, built in the running
/// test's profile. A sandbox has it, read-only, at `/built`.
pub fn binaries() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    if is_inside() {
        return Path::new("/built");
    }
    FOLDER.get_or_init(|| {
        let test = env::current_exe().unwrap();
        let folder = test.parent().and_then(Path::parent).unwrap();
        // `cargo test` builds neither a cdylib nor another package's programs. Naming the running
        // target too keeps the dependencies' features as they were, so nothing is built twice.
        let mut cargo = Command::new(env!("CARGO"));
        // Cargo has set these for the test. A build script that watches them would run again.
        let is_ours = |name: &String| {
            ["CARGO_PKG_", "CARGO_MANIFEST_"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        for name in env::vars().map(|(name, _)| name).filter(is_ours) {
            cargo.env_remove(name);
        }
        cargo.args(["build", "--quiet", "--workspace", "--lib", "--bins"]);
        if folder.ends_with("release") {
            cargo.args(["--release", "--bench", "speed"]);
        } else {
            cargo.args(["--test", "suite"]);
        }
        let status = cargo.current_dir(checkout()).status().unwrap();
        assert!(status.success(), "the product does not build");
        folder.to_owned()
    })
}
