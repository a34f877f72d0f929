//! What each PAM stage does.

use std::ffi::CStr;
use std::path::Path;

use kd_core::account::Account;
use kd_core::config::Config;
use kd_core::console::Console;
use kd_core::login::{Host, Level, Login, Outcome};
use kd_core::store::Store;
use kd_terminal::{Options, Terminal};
use pam::constants::PAM_ERROR_MSG;
use pam::constants::PamResultCode::{self, PAM_AUTH_ERR, PAM_CONV_ERR, PAM_IGNORE};

use crate::caller::{self, Reach};
use crate::conversation::Conversation;
use crate::handle::{Carried, Handle};
use crate::limits::FileSizeLimit;

/// The module as one line of a stack sets it up.
struct Module<'a, 'h> {
    handle: &'a Handle<'h>,
    service: String,
    config: Config,
    store: Store,
}

pub fn authenticate(handle: &Handle<'_>, arguments: &[&CStr]) -> PamResultCode {
    // Whatever an earlier try left pending is void.
    let repeated = handle.take_carried().is_some();
    let arguments = owned(arguments);
    let module = Module::new(handle, &arguments);
    for problem in &module.config.problems {
        handle.log(Level::Fault, &format!("configuration: {problem}"));
    }
    if !module.config.guards(&module.service) {
        if module.config.debug {
            handle.log(Level::Debug, "not asked: the service is not guarded");
        }
        return PAM_IGNORE;
    }
    let user = match handle.user() {
        Ok(Some(user)) => user,
        Ok(None) => return PAM_IGNORE,
        Err(_) => return PAM_CONV_ERR,
    };

    let (code, pending) = match module.with_login(&user, |login| login.authenticate(repeated)) {
        Some(Outcome::Ignore) => return PAM_IGNORE,
        Some(Outcome::Pass(password, pending)) if handle.set_password(&password).is_ok() => {
            (PAM_IGNORE, pending)
        }
        Some(Outcome::Abort) => (PAM_CONV_ERR, None),
        Some(Outcome::Pass(..) | Outcome::Refuse) | None => (PAM_AUTH_ERR, None),
    };
    handle.carry(pending.map(|pending| Carried {
        pending,
        user,
        arguments,
    }));
    code
}

pub fn confirm(handle: &Handle<'_>) {
    let Some(Carried {
        pending,
        user,
        arguments,
    }) = handle.take_carried().flatten()
    else {
        return;
    };
    let notices = Module::new(handle, &arguments).with_login(&user, |login| login.confirm(pending));
    for notice in notices.unwrap_or_default() {
        // Despite PAM_SILENT, which sudo always sets; and as an error, which stays out of pipes.
        handle.converse(PAM_ERROR_MSG, &notice);
    }
}

pub fn password_changed(handle: &Handle<'_>, arguments: &[&CStr]) {
    if let (Ok(Some(user)), Some(password)) = (handle.user(), handle.password()) {
        Module::new(handle, &owned(arguments))
            .with_login(&user, |login| login.password_changed(&password));
    }
}

fn owned(arguments: &[&CStr]) -> Vec<String> {
    arguments
        .iter()
        .map(|argument| argument.to_string_lossy().into_owned())
        .collect()
}

impl<'a, 'h> Module<'a, 'h> {
    fn new(handle: &'a Handle<'h>, arguments: &[String]) -> Self {
        let (mut config, mut store, mut settings) = (None, None, Vec::new());
        for argument in arguments {
            match argument.split_once('=') {
                Some(("config", path)) => config = Some(Path::new(path)),
                Some(("store", path)) => store = Some(Path::new(path)),
                _ => settings.push(argument.as_str()),
            }
        }
        let service = handle.service().unwrap_or_default();
        let store = Store::new(store);
        let config = Config::in_force(config, store.folder(), Some(&service), &settings);
        Self {
            handle,
            service,
            config,
            store,
        }
    }

    /// `None` if the user could not be looked up, and so may be enrolled under another name.
    fn with_login<T>(&self, user: &str, stage: impl FnOnce(&Login<'_>) -> T) -> Option<T> {
        let account = Account::resolve(user)
            .inspect_err(|error| self.log(Level::Fault, &format!("fault: {error}")))
            .ok()?;
        let origin = self
            .handle
            .remote_host()
            .or_else(|| self.handle.terminal())
            .unwrap_or_default();
        let _lifted = FileSizeLimit::lift();
        let Self {
            config,
            store,
            service,
            ..
        } = self;
        Some(stage(&Login {
            config,
            store,
            host: self,
            account: &account,
            service,
            origin: &origin,
        }))
    }
}

impl Host for Module<'_, '_> {
    fn console(&self) -> (Box<dyn Console + '_>, bool) {
        let Reach { terminal, askpass } =
            caller::reach(&self.service, self.handle.terminal().as_deref());
        let options = Options {
            timeout: self.config.timeout,
            local: self.handle.remote_host().is_none(),
        };
        if let Some(Ok(terminal)) = terminal.then(|| Terminal::open(options)) {
            return (Box::new(terminal), true);
        }
        (
            Box::new(Conversation {
                handle: self.handle,
                askpass,
            }),
            askpass,
        )
    }

    fn log(&self, level: Level, message: &str) {
        self.handle.log(level, message);
    }
}
