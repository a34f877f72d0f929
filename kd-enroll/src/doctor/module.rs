//! Whether a file loads as libpam would load it.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};

use anyhow::{Result, bail};

const HOOKS: [&CStr; 4] = [
    c"pam_sm_authenticate",
    c"pam_sm_setcred",
    c"pam_sm_acct_mgmt",
    c"pam_sm_chauthtok",
];

/// Loads `file` into this process and looks for every hook. A damaged file can crash the process.
pub fn load(file: &Path) -> Result<()> {
    // A bare name would make dlopen search the library path.
    let name = CString::new(path::absolute(file)?.as_os_str().as_bytes())?;
    // SAFETY: `name` is NUL-terminated. The file's initialisers run, as they would in any login.
    let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
    if library.is_null() {
        // SAFETY: after a failed dlopen, dlerror returns a NUL-terminated message.
        let cause = unsafe { CStr::from_ptr(libc::dlerror()) };
        bail!("{}", cause.to_string_lossy());
    }
    for hook in HOOKS {
        // SAFETY: `library` is an open handle, and `hook` is NUL-terminated.
        if unsafe { libc::dlsym(library, hook.as_ptr()) }.is_null() {
            bail!("{} has no {}", file.display(), hook.to_string_lossy());
        }
    }
    Ok(())
}
