//! The PAM handle, and the unsafe code around it.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_int};

use kd_core::login::{Level, Pending, Sitting};
use kd_core::random;
use kd_core::secret::Secret;
use pam::constants::PamMessageStyle;
use pam::conv::Conv;
use pam::items::{AuthTok, Item, RHost, RUser, Service, Tty, User};
use pam::module::{PamHandle, PamResult};
use pam::secret::SecretBytes;
use zeroize::Zeroizing;

#[link(name = "pam")]
unsafe extern "C" {
    fn pam_syslog(handle: *const PamHandle, priority: c_int, format: *const c_char, ...);
    fn pam_getenv(handle: *const PamHandle, name: *const c_char) -> *const c_char;
}

const CARRIED: &str = "pam_keystroke";

/// What the `auth` stage leaves on the handle, for its other lines and for later stages.
#[derive(Default)]
pub struct Carried {
    /// The login so far, and the user whose it is.
    pub sitting: Option<(String, Sitting)>,
    /// Whether the stack has said that the site's own factor follows.
    pub factor_follows: bool,
    /// What the line before that factor is to return.
    pub gate: Gate,
    pub accepted: Option<Accepted>,
}

/// How the last call ended, as far as the site's own factor is concerned.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Gate {
    /// The factor is asked.
    #[default]
    Ask,
    /// The rhythm was enough.
    Skip,
    /// The dialogue was broken off.
    End,
}

/// A call that had no objection.
pub struct Accepted {
    pub pending: Box<Pending>,
    pub user: String,
    /// The `auth` line's, so that the other lines need not repeat them.
    pub arguments: Vec<String>,
    /// Whether the stack has come as far as the site's own factor.
    pub met_gate: bool,
}

pub struct Handle<'a>(pub RefCell<&'a mut PamHandle>);

fn text(item: Option<&CStr>) -> Option<String> {
    item.filter(|text| !text.is_empty())
        .map(|text| text.to_string_lossy().into_owned())
}

impl Handle<'_> {
    pub fn service(&self) -> Option<String> {
        text(
            self.0
                .borrow()
                .get_item::<Service>()
                .ok()?
                .map(|item| item.0),
        )
    }

    pub fn terminal(&self) -> Option<String> {
        text(self.0.borrow().get_item::<Tty>().ok()?.map(|item| item.0))
    }

    pub fn remote_host(&self) -> Option<String> {
        text(self.0.borrow().get_item::<RHost>().ok()?.map(|item| item.0))
    }

    /// Who is asking.
    pub fn remote_user(&self) -> Option<String> {
        text(self.0.borrow().get_item::<RUser>().ok()?.map(|item| item.0))
    }

    /// The user's name, asked for if the program has not set it. `None` for a name that is not
    /// UTF-8, which cannot be enrolled.
    pub fn user(&self) -> PamResult<Option<String>> {
        let name = self.0.borrow_mut().get_user(None);
        match name {
            Err(_) if self.0.borrow().get_item::<User>()?.is_some() => Ok(None),
            name => name.map(Some),
        }
    }

    /// The password that an earlier module has taken.
    pub fn password(&self) -> Option<Secret> {
        Secret::new(self.0.borrow().get_item::<AuthTok>().ok()??.as_bytes()).ok()
    }

    /// Hands `password`, which has no NUL, to the next module.
    pub fn set_password(&self, password: &[u8]) -> PamResult<()> {
        let terminated = Zeroizing::new([password, b"\0"].concat());
        // SAFETY: `terminated` ends in a NUL and outlives the call, in which libpam copies it.
        let token = unsafe { AuthTok::from_raw(terminated.as_ptr().cast()) };
        self.0.borrow_mut().set_item_str(token)
    }

    /// Hands on a password that is nobody's. The return code refuses even if this fails.
    pub fn spoil_password(&self) {
        let junk = random::bytes::<32>()
            .unwrap_or([0; 32])
            .map(|byte| b'!' + byte % 94);
        let _ = self.set_password(&junk);
    }

    /// One message through the program's conversation function.
    pub fn converse(&self, style: PamMessageStyle, message: &str) -> Option<SecretBytes> {
        self.0
            .borrow()
            .get_item::<Conv>()
            .ok()??
            .send(style, message)
            .ok()?
    }

    /// Lends out what is carried, and keeps whatever `change` leaves of it.
    pub fn with_carried<T>(&self, change: impl FnOnce(&mut Carried) -> T) -> T {
        // SAFETY: only this function stores under this key, and it stores this type.
        let kept = unsafe {
            self.0
                .borrow()
                .get_data::<Cell<Carried>>(CARRIED)
                .map(Cell::take)
        };
        let mut carried = kept.unwrap_or_default();
        let result = change(&mut carried);
        // If this fails the login is only not learned from, and no factor is skipped.
        let _ = self
            .0
            .borrow_mut()
            .set_data(CARRIED, Box::new(Cell::new(carried)));
        result
    }

    /// A variable that the program has set for its modules.
    pub fn variable(&self, name: &CStr) -> Option<String> {
        // SAFETY: the handle is live, and the result is null or a C string that it owns.
        let value = unsafe {
            pam_getenv(*self.0.borrow(), name.as_ptr())
                .as_ref()
                .map(|first| CStr::from_ptr(first))
        };
        text(value)
    }

    pub fn log(&self, level: Level, message: &str) {
        let priority = match level {
            Level::Fault => libc::LOG_ERR,
            Level::Verdict => libc::LOG_NOTICE,
            Level::Debug => libc::LOG_DEBUG,
        };
        let line = CString::new(message.replace(char::is_control, " ")).unwrap_or_default();
        // SAFETY: the handle is live, and the format takes exactly the one C string given.
        unsafe { pam_syslog(*self.0.borrow(), priority, c"%s".as_ptr(), line.as_ptr()) };
    }
}
