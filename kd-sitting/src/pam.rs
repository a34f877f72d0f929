//! Checking a password through PAM, so that directory users work as local ones do.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr;

use anyhow::{Result, bail};
use kd_core::console::Question;
use kd_core::dialogue::{Dialogue, Stop};
use kd_core::secret::Secret;

/// Not a guarded service, so the module stays out of it. Without a file of its own, `other` applies.
const SERVICE: &CStr = c"kd-enroll";

const PAM_SUCCESS: c_int = 0;
const PAM_BUF_ERR: c_int = 5;
const PAM_CONV_ERR: c_int = 19;
const PAM_FAIL_DELAY: c_int = 10;
const PAM_DISALLOW_NULL_AUTHTOK: c_int = 1;
const PAM_PROMPT_ECHO_OFF: c_int = 1;
const PAM_PROMPT_ECHO_ON: c_int = 2;

#[repr(C)]
struct Message {
    style: c_int,
    text: *const c_char,
}

#[repr(C)]
struct Response {
    text: *mut c_char,
    unused: c_int,
}

#[repr(C)]
struct Conversation {
    function: unsafe extern "C" fn(
        c_int,
        *const *const Message,
        *mut *mut Response,
        *mut c_void,
    ) -> c_int,
    data: *mut c_void,
}

// By its versioned name, which needs no development package.
#[link(name = "libpam.so.0", modifiers = "+verbatim")]
unsafe extern "C" {
    fn pam_start(
        service: *const c_char,
        user: *const c_char,
        conversation: *const Conversation,
        handle: *mut *mut c_void,
    ) -> c_int;
    fn pam_set_item(handle: *mut c_void, item: c_int, value: *const c_void) -> c_int;
    fn pam_authenticate(handle: *mut c_void, flags: c_int) -> c_int;
    fn pam_end(handle: *mut c_void, status: c_int) -> c_int;
}

/// Answers any prompt after the password, such as one for a second factor.
pub type Further<'a> = &'a mut dyn FnMut(&str) -> Option<Secret>;

/// Runs a `check` of a password, whose further prompts go to the user.
pub fn asking(
    dialogue: &mut Dialogue<'_>,
    check: impl FnOnce(Further<'_>) -> Result<bool>,
) -> Result<bool, Stop> {
    let checked = check(&mut |prompt| {
        dialogue.notice = Some(format!("PAM also asks for this: {prompt}"));
        dialogue
            .ask(Question::Password, |_, answer| Ok(answer.text))
            .ok()
    });
    checked.map_err(|error| Stop::Fault(format!("{error:#}")))
}

struct Answers<'a> {
    /// Until the first hidden prompt takes it.
    password: Option<&'a Secret>,
    further: Further<'a>,
}

/// Whether PAM accepts `password` for `user`. It does not pause after a failure: root needs no
/// pause, and a user must get the same one as for a wrong code.
pub fn accepts(user: &str, password: &Secret, further: Further<'_>) -> Result<bool> {
    let name = CString::new(user)?;
    let mut answers = Answers {
        password: Some(password),
        further,
    };
    let conversation = Conversation {
        function: converse,
        data: (&raw mut answers).cast(),
    };
    let mut handle = ptr::null_mut();
    // SAFETY: the strings, `conversation` and `answers` outlive the handle, which is used only
    // between a successful `pam_start` and its `pam_end`.
    let status = unsafe {
        if pam_start(SERVICE.as_ptr(), name.as_ptr(), &conversation, &mut handle) != PAM_SUCCESS {
            bail!("PAM could not start the service {SERVICE:?}");
        }
        pam_set_item(handle, PAM_FAIL_DELAY, no_delay as *const c_void);
        let status = pam_authenticate(handle, PAM_DISALLOW_NULL_AUTHTOK);
        pam_end(handle, status);
        status
    };
    if answers.password.is_some() {
        bail!(
            "PAM's service {SERVICE:?} asked for no password; make /etc/pam.d/kd-enroll include the system's auth stack"
        );
    }
    Ok(status == PAM_SUCCESS)
}

extern "C" fn no_delay(_status: c_int, _microseconds: c_uint, _data: *mut c_void) {}

/// # Safety
/// The arguments are as pam_conv(3) describes them, and `data` points to [`Answers`].
unsafe extern "C" fn converse(
    count: c_int,
    messages: *const *const Message,
    out: *mut *mut Response,
    data: *mut c_void,
) -> c_int {
    // SAFETY: by this function's contract.
    let (answers, messages) = unsafe {
        (
            &mut *data.cast::<Answers<'_>>(),
            std::slice::from_raw_parts(messages, count as usize),
        )
    };
    let replies = messages.iter().map(|&message| {
        // SAFETY: each message is valid, and its text is a C string.
        let (style, text) = unsafe { ((*message).style, CStr::from_ptr((*message).text)) };
        match style {
            PAM_PROMPT_ECHO_OFF if answers.password.is_some() => answers.password.take().cloned(),
            PAM_PROMPT_ECHO_OFF | PAM_PROMPT_ECHO_ON => (answers.further)(&text.to_string_lossy()),
            _ => Some(Secret::default()),
        }
    });
    let Some(replies) = replies.collect::<Option<Vec<_>>>() else {
        return PAM_CONV_ERR;
    };
    // SAFETY: the array has room for every reply, and `strndup` reads only a reply's own bytes.
    // libpam wipes and frees both.
    unsafe {
        let responses = libc::calloc(replies.len(), size_of::<Response>()).cast::<Response>();
        if responses.is_null() {
            return PAM_BUF_ERR;
        }
        for (index, reply) in replies.iter().enumerate() {
            (*responses.add(index)).text = libc::strndup(reply.as_ptr().cast(), reply.len());
        }
        *out = responses;
    }
    PAM_SUCCESS
}
