//! The file size limit, which the caller of a setuid program chooses.

use nix::sys::resource::Resource::RLIMIT_FSIZE;
use nix::sys::resource::{RLIM_INFINITY, getrlimit, rlim_t, setrlimit};

/// Puts the caller's limit back when dropped.
pub struct FileSizeLimit(rlim_t, rlim_t);

impl FileSizeLimit {
    /// Lifts the limit as far as is allowed. What remains of it, the store checks before each write.
    pub fn lift() -> Option<Self> {
        let (soft, hard) = getrlimit(RLIMIT_FSIZE)
            .ok()
            .filter(|&(soft, _)| soft != RLIM_INFINITY)?;
        setrlimit(RLIMIT_FSIZE, RLIM_INFINITY, RLIM_INFINITY)
            .or_else(|_| setrlimit(RLIMIT_FSIZE, hard, hard))
            .ok()?;
        Some(Self(soft, hard))
    }
}

impl Drop for FileSizeLimit {
    fn drop(&mut self) {
        let _ = setrlimit(RLIMIT_FSIZE, self.0, self.1);
    }
}
