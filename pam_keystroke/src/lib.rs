//! `pam_keystroke.so`: a shim between libpam and [`kd_core::login`].
//!
//! No hook ever returns `PAM_SUCCESS`, so under no control word can this module grant access.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod at_terminal;
mod caller;
mod conversation;
mod handle;
mod hooks;
mod limits;
mod standard_input;
mod sudo;

use std::cell::RefCell;
use std::ffi::CStr;
use std::panic::{self, AssertUnwindSafe};

use kd_core::login::Level;
use pam::constants::PamFlag;
use pam::constants::PamResultCode::{self, PAM_AUTH_ERR, PAM_AUTHTOK_DISABLE_AGING, PAM_IGNORE};
use pam::module::{PamHandle, PamHooks};

use crate::handle::Handle;

/// Set in the second of the `password` stage's two passes.
const PAM_UPDATE_AUTHTOK: PamFlag = 0x2000;

/// More than the hashes leave of a password on the stack, and little enough for any thread.
const STACK_TO_WIPE: usize = 32 * 1024;

struct Keystroke;

mod exports {
    #![allow(missing_docs, clippy::undocumented_unsafe_blocks)]
    use super::Keystroke;
    pam::pam_hooks!(Keystroke);
}

impl PamHooks for Keystroke {
    fn sm_authenticate(pam: &mut PamHandle, arguments: Vec<&CStr>, _: PamFlag) -> PamResultCode {
        let handle = Handle(RefCell::new(pam));
        let code =
            guarded(&handle, || hooks::authenticate(&handle, &arguments)).unwrap_or(PAM_AUTH_ERR);
        if ![PAM_IGNORE, PAM_AUTHTOK_DISABLE_AGING].contains(&code) {
            // Then a refusal costs the time of a wrong password, and pam_faillock counts it as one.
            handle.spoil_password();
        }
        code
    }

    fn acct_mgmt(pam: &mut PamHandle, _: Vec<&CStr>, _: PamFlag) -> PamResultCode {
        let handle = Handle(RefCell::new(pam));
        guarded(&handle, || hooks::confirm(&handle));
        PAM_IGNORE
    }

    fn sm_chauthtok(pam: &mut PamHandle, arguments: Vec<&CStr>, flags: PamFlag) -> PamResultCode {
        let handle = Handle(RefCell::new(pam));
        guarded(&handle, || {
            // An expired password skips our `account` line, and comes here instead.
            hooks::confirm(&handle);
            if flags & PAM_UPDATE_AUTHTOK != 0 {
                hooks::password_changed(&handle, &arguments);
            }
        });
        PAM_IGNORE
    }
}

/// Runs a hook, and leaves nothing of it on the stack. `None` if it panicked.
fn guarded<T>(handle: &Handle<'_>, hook: impl FnOnce() -> T) -> Option<T> {
    #[inline(never)]
    fn in_own_frame<T>(hook: impl FnOnce() -> T) -> T {
        hook()
    }

    // The standard hook would print to the user's terminal. This one is private to our copy of std.
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(AssertUnwindSafe(|| in_own_frame(hook)));
    zeroize::zeroize_stack::<STACK_TO_WIPE>();
    // The panic's own text is not logged, as it may quote what was typed.
    result
        .inspect_err(|_| handle.log(Level::Fault, "fault: the module panicked"))
        .ok()
}
