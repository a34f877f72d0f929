//! A PAM application in this process. It shares the process's files, accounts and terminal, so
//! tests use it under [`Sandbox::inside`](crate::Sandbox::inside).

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use crate::Attempt;

/// `PAM_SUCCESS`
pub const SUCCESS: c_int = 0;
/// `PAM_AUTH_ERR`
pub const AUTH_ERR: c_int = 7;
/// `PAM_CONV_ERR`
pub const CONV_ERR: c_int = 19;

/// Something a module said. The text of a prompt is as sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// `PAM_PROMPT_ECHO_OFF` or `PAM_PROMPT_ECHO_ON`.
    Prompt(String),
    /// `PAM_ERROR_MSG` or `PAM_TEXT_INFO`.
    Notice(String),
}

/// What an application can tell PAM about a login.
#[derive(Clone, Copy, Debug)]
pub enum Item {
    /// `PAM_TTY`
    Tty = 3,
    /// `PAM_RHOST`
    RemoteHost = 4,
    /// `PAM_RUSER`
    RemoteUser = 8,
}

/// One PAM transaction, ended on drop.
pub struct Host<'a> {
    handle: *mut c_void,
    /// A box, which libpam also points to.
    talk: *mut Talk<'a>,
}

type Answerer<'a> = dyn FnMut(&str) -> Option<Vec<u8>> + 'a;

struct Talk<'a> {
    answer: Box<Answerer<'a>>,
    messages: Vec<Message>,
}

impl<'a> Host<'a> {
    /// Starts `service` from `/etc/pam.d`. `answer` replies to each prompt, or gives `None` to
    /// break off. A failure is answered at once, without PAM's usual delay.
    pub fn start(
        service: &str,
        user: &str,
        answer: impl FnMut(&str) -> Option<Vec<u8>> + 'a,
    ) -> Self {
        Self::start_in("/etc/pam.d".as_ref(), service, user, answer)
    }

    /// Stands in for sshd, with a client that answers through `kd-askpass`.
    pub fn sshd(user: &str, attempt: &'a Attempt) -> Self {
        Self::sshd_with(user, |prompt| attempt.reply(prompt))
    }

    /// Stands in for sshd, with any client, such as [`in_turn`](crate::attempt::in_turn).
    pub fn sshd_with(user: &str, answer: impl FnMut(&str) -> Option<Vec<u8>> + 'a) -> Self {
        let mut host = Self::start("sshd", user, answer);
        host.set(Item::Tty, "ssh")
            .set(Item::RemoteHost, "127.0.0.1");
        host
    }

    /// As [`Host::start`], with the service files in `folder`.
    pub fn start_in(
        folder: &Path,
        service: &str,
        user: &str,
        answer: impl FnMut(&str) -> Option<Vec<u8>> + 'a,
    ) -> Self {
        const FAIL_DELAY: c_int = 10;
        extern "C" fn no_delay(_status: c_int, _microseconds: u32, _data: *mut c_void) {}

        let (answer, messages) = (Box::new(answer), Vec::new());
        let talk = Box::into_raw(Box::new(Talk { answer, messages }));
        let conversation = PamConv(converse, talk.cast());
        let [folder, service, user] = [
            folder.as_os_str().as_bytes(),
            service.as_bytes(),
            user.as_bytes(),
        ]
        .map(|text| CString::new(text).unwrap());
        let mut handle = ptr::null_mut();
        // SAFETY: libpam copies the strings and `conversation`; `talk` lives until `pam_end`.
        let status = unsafe {
            pam_start_confdir(
                service.as_ptr(),
                user.as_ptr(),
                &raw const conversation,
                folder.as_ptr(),
                &raw mut handle,
            )
        };
        assert_eq!(status, SUCCESS, "PAM did not start");
        // SAFETY: the handle is live, and the item is a function of the type that it calls for.
        unsafe { pam_set_item(handle, FAIL_DELAY, no_delay as *const c_void) };
        Self { handle, talk }
    }

    /// Sets an item.
    pub fn set(&mut self, item: Item, value: &str) -> &mut Self {
        let value = CString::new(value).unwrap();
        // SAFETY: the handle is live, and libpam copies the string.
        let status = unsafe { pam_set_item(self.handle, item as c_int, value.as_ptr().cast()) };
        assert_eq!(status, SUCCESS);
        self
    }

    /// Runs the `auth` stack, and gives its return code.
    pub fn authenticate(&mut self) -> c_int {
        // SAFETY: the handle is live.
        unsafe { pam_authenticate(self.handle, 0) }
    }

    /// Runs the `account` stack.
    pub fn account(&mut self) -> c_int {
        // SAFETY: the handle is live.
        unsafe { pam_acct_mgmt(self.handle, 0) }
    }

    /// Runs the `auth` stack again to establish credentials, as programs do before a session.
    pub fn set_credentials(&mut self) -> c_int {
        const ESTABLISH_CRED: c_int = 2;
        // SAFETY: the handle is live.
        unsafe { pam_setcred(self.handle, ESTABLISH_CRED) }
    }

    /// Runs the `password` stack.
    pub fn change_password(&mut self) -> c_int {
        // SAFETY: the handle is live.
        unsafe { pam_chauthtok(self.handle, 0) }
    }

    /// Runs `auth` and, if that succeeds, `account`, as a login program does.
    pub fn log_in(&mut self) -> c_int {
        match self.authenticate() {
            SUCCESS => self.account(),
            failure => failure,
        }
    }

    /// All that the modules have said.
    pub fn messages(&self) -> &[Message] {
        // SAFETY: libpam uses `talk` only during calls that borrow `self` mutably.
        unsafe { &(*self.talk).messages }
    }

    /// How many of those messages contain `text`.
    pub fn times_said(&self, text: &str) -> usize {
        let messages = self.messages().iter();
        messages
            .filter(|(Message::Prompt(said) | Message::Notice(said))| said.contains(text))
            .count()
    }
}

impl Drop for Host<'_> {
    fn drop(&mut self) {
        // SAFETY: neither the handle nor the box is used again.
        unsafe {
            pam_end(self.handle, SUCCESS);
            drop(Box::from_raw(self.talk));
        }
    }
}

#[repr(C)]
struct PamMessage {
    style: c_int,
    text: *const c_char,
}

#[repr(C)]
struct PamResponse {
    text: *mut c_char,
    unused: c_int,
}

type Converse = unsafe extern "C" fn(
    c_int,
    *const *const PamMessage,
    *mut *mut PamResponse,
    *mut c_void,
) -> c_int;

#[repr(C)]
struct PamConv(Converse, *mut c_void);

unsafe extern "C" fn converse(
    count: c_int,
    messages: *const *const PamMessage,
    responses: *mut *mut PamResponse,
    talk: *mut c_void,
) -> c_int {
    // SAFETY: pam_conv(3): `messages` has `count` entries, `talk` is the pointer we gave, and the
    // caller frees the responses, which must come from malloc.
    unsafe {
        let talk = &mut *talk.cast::<Talk<'_>>();
        let mut replies = Vec::new();
        for index in 0..count as usize {
            let message = &**messages.add(index);
            let text = CStr::from_ptr(message.text).to_string_lossy().into_owned();
            if message.style > 2 {
                talk.messages.push(Message::Notice(text));
                continue;
            }
            let reply = (talk.answer)(&text);
            talk.messages.push(Message::Prompt(text));
            match reply {
                Some(reply) => replies.push((index, zeroize::Zeroizing::new(reply))),
                None => return CONV_ERR,
            }
        }
        *responses = libc::calloc(count as usize, size_of::<PamResponse>()).cast();
        for (index, reply) in replies {
            let text = libc::calloc(reply.len() + 1, 1);
            ptr::copy_nonoverlapping(reply.as_ptr(), text.cast(), reply.len());
            (*(*responses).add(index)).text = text.cast();
        }
    }
    SUCCESS
}

#[link(name = "libpam.so.0", kind = "dylib", modifiers = "+verbatim")]
unsafe extern "C" {
    fn pam_start_confdir(
        service: *const c_char,
        user: *const c_char,
        conversation: *const PamConv,
        folder: *const c_char,
        handle: *mut *mut c_void,
    ) -> c_int;
    fn pam_set_item(handle: *mut c_void, item: c_int, value: *const c_void) -> c_int;
    fn pam_authenticate(handle: *mut c_void, flags: c_int) -> c_int;
    fn pam_setcred(handle: *mut c_void, flags: c_int) -> c_int;
    fn pam_acct_mgmt(handle: *mut c_void, flags: c_int) -> c_int;
    fn pam_chauthtok(handle: *mut c_void, flags: c_int) -> c_int;
    fn pam_end(handle: *mut c_void, status: c_int) -> c_int;
}
