//! The PAM handle, and the unsafe code around it.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_int};

use kd_core::login::{Level, Pending};
use kd_core::random;
use kd_core::secret::Secret;
use pam::constants::PamMessageStyle;
use pam::conv::Conv;
use pam::items::{AuthTok, Item, RHost, Service, Tty, User};
use pam::module::{PamHandle, PamResult};
use pam::secret::SecretBytes;
use zeroize::Zeroizing;

#[link(name = "pam")]
unsafe extern "C" {
    fn pam_syslog(handle: *const PamHandle, priority: c_int, format: *const c_char, ...);
}

const CARRIED: &str = "pam_keystroke";

/// What an `auth` stage leaves on the handle for a later one.
pub struct Carried {
    pub pending: Pending,
    pub user: String,
    /// The `auth` line's, so that the other lines need not repeat them.
    pub arguments: Vec<String>,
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

    /// Leaves `carried` for a later stage, and marks the handle as having been through a dialogue.
    pub fn carry(&self, carried: Option<Carried>) {
        // If this fails the login is only not learned from.
        let _ = self
            .0
            .borrow_mut()
            .set_data(CARRIED, Box::new(Cell::new(carried)));
    }

    /// Takes what was left. The outer `None` means that there has been no dialogue.
    pub fn take_carried(&self) -> Option<Option<Carried>> {
        let pam = self.0.borrow();
        // SAFETY: only `carry` stores under this key, and it stores this type.
        unsafe { pam.get_data::<Cell<Option<Carried>>>(CARRIED) }
            .ok()
            .map(Cell::take)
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
