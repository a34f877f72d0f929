//! What each PAM stage does.

use std::cell::Cell;
use std::ffi::CStr;
use std::time::Duration;

use kd_core::account::Account;
use kd_core::config::{Arguments, Config, StepUp};
use kd_core::console::Console;
use kd_core::ledger::{Files, Store};
use kd_core::login::{Host, Level, Login, Outcome, Sitting};
use kd_terminal::{Options, Terminal};
use pam::constants::PamResultCode::{
    self, PAM_AUTH_ERR, PAM_AUTHTOK_DISABLE_AGING, PAM_CONV_ERR, PAM_IGNORE,
};
use pam::constants::{PAM_ERROR_MSG, PAM_TEXT_INFO};

use crate::at_terminal::AtTerminal;
use crate::caller::{self, Reach};
use crate::conversation::Conversation;
use crate::handle::{Accepted, Carried, Gate, Handle};
use crate::limits::FileSizeLimit;
use crate::standard_input::StandardInput;
use crate::sudo::{self, Invocation};

/// The module as one line of a stack sets it up.
struct Module<'a, 'h> {
    handle: &'a Handle<'h>,
    service: String,
    config: Config,
    store: Store<'static>,
    /// Whether the dialogue was on the terminal, where sudo would have asked.
    took_sudos_prompt: Cell<bool>,
}

/// The `auth` stage. Two arguments make its line one of those around the site's own factor.
pub fn authenticate(handle: &Handle<'_>, arguments: &[&CStr]) -> PamResultCode {
    handle.with_carried(|carried| match arguments {
        _ if arguments.contains(&c"factor_follows") => {
            // Whatever an earlier try left is void.
            (carried.factor_follows, carried.gate, carried.accepted) = (true, Gate::Ask, None);
            PAM_IGNORE
        }
        _ if arguments.contains(&c"skip_factor") => skip_factor(carried),
        _ => check(handle, owned(arguments), carried),
    })
}

/// No fault returns the code that skips the factor, and no stock control word grants on it.
fn skip_factor(carried: &mut Carried) -> PamResultCode {
    if let Some(accepted) = &mut carried.accepted {
        accepted.met_gate = true;
    }
    match std::mem::take(&mut carried.gate) {
        Gate::Ask => PAM_IGNORE,
        Gate::Skip => PAM_AUTHTOK_DISABLE_AGING,
        Gate::End => PAM_CONV_ERR,
    }
}

fn check(handle: &Handle<'_>, arguments: Vec<String>, carried: &mut Carried) -> PamResultCode {
    (carried.gate, carried.accepted) = (Gate::Ask, None);
    let mut module = Module::new(handle, &arguments);
    for problem in &module.config.problems {
        handle.log(Level::Fault, &format!("configuration: {problem}"));
    }
    if !module.config.guards(&module.service) {
        if module.config.debug {
            handle.log(Level::Debug, "not asked: the service is not guarded");
        }
        return PAM_IGNORE;
    }
    if module.config.step_up == StepUp::Stack && !carried.factor_follows {
        // Stepping up to nothing would leave the password alone.
        module.config.step_up = StepUp::None;
    }
    let user = match handle.user() {
        Ok(Some(user)) => user,
        Ok(None) => return PAM_IGNORE,
        Err(_) => return PAM_CONV_ERR,
    };

    carried.sitting.take_if(|(whose, _)| *whose != user);
    let (_, sitting) = carried
        .sitting
        .get_or_insert_with(|| (user.clone(), module.sitting()));
    match module.with_login(&user, |login| login.authenticate(sitting)) {
        Some(Outcome::Ignore) => PAM_IGNORE,
        Some(Outcome::Exempt(pending)) => {
            carried.accepted = Some(Accepted {
                pending,
                user,
                arguments,
                met_gate: false,
            });
            PAM_IGNORE
        }
        Some(Outcome::Pass(password, pending)) if handle.set_password(&password).is_ok() => {
            if pending.as_ref().is_some_and(|pending| pending.is_sure()) {
                carried.gate = Gate::Skip;
            }
            carried.accepted = pending.map(|pending| Accepted {
                pending,
                user,
                arguments,
                met_gate: false,
            });
            PAM_IGNORE
        }
        Some(Outcome::Abort) => {
            if module.took_sudos_prompt.get() {
                sudo::give_up(handle);
            }
            carried.gate = Gate::End;
            PAM_CONV_ERR
        }
        Some(Outcome::Pass(..) | Outcome::Refuse) | None => PAM_AUTH_ERR,
    }
}

pub fn confirm(handle: &Handle<'_>) {
    let accepted = handle.with_carried(|carried| std::mem::take(carried).accepted);
    let Some(accepted) = accepted.filter(|it| it.met_gate || !it.pending.needs_factor()) else {
        return;
    };
    let module = Module::new(handle, &accepted.arguments);
    let notices = module.with_login(&accepted.user, |login| login.confirm(&accepted.pending));
    // An error stays out of pipes. polkit has no pipe, and would put "Error:" before it.
    let style = match &*module.service {
        "polkit-1" => PAM_TEXT_INFO,
        _ => PAM_ERROR_MSG,
    };
    for notice in notices.unwrap_or_default() {
        // Despite PAM_SILENT, which sudo always sets.
        handle.converse(style, &notice);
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
        let Arguments {
            config,
            store,
            settings,
        } = Arguments::split(arguments.iter().map(String::as_str));
        let service = handle.service().unwrap_or_default();
        let store = Files::new(store).for_logins();
        let config = Config::in_force(config, store.folder(), Some(&service), &settings);
        Self {
            handle,
            service,
            config,
            store: Store::new(store),
            took_sudos_prompt: Cell::new(false),
        }
    }

    /// sshd makes each try in a new process, and names the connection.
    fn sitting(&self) -> Sitting {
        let connection = self
            .handle
            .variable(c"SSH_CONNECTION")
            .filter(|_| self.service == "sshd");
        connection
            .map(|name| Sitting::named(&name))
            .unwrap_or_default()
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
            ledger: store,
            host: self,
            account: &account,
            service,
            origin: &origin,
        }))
    }
}

impl Host for Module<'_, '_> {
    fn console(&self) -> (Box<dyn Console + '_>, bool) {
        let sudo = self.service.starts_with("sudo").then(Invocation::current);
        let Reach {
            terminal,
            askpass,
            standard_input,
        } = caller::reach(
            &self.service,
            self.handle.terminal().as_deref(),
            sudo.as_ref(),
        );
        let options = Options {
            timeout: self.config.timeout,
            local: self.handle.remote_host().is_none(),
        };
        let user = self.handle.user().ok().flatten().unwrap_or_default();
        let password_prompt = sudo.map(|sudo| sudo.prompt(self.handle, &user));
        if let Some(Ok(terminal)) = terminal.then(|| Terminal::open(options)) {
            self.took_sudos_prompt.set(password_prompt.is_some());
            let console = AtTerminal {
                terminal,
                password_prompt,
                reprieve: (self.service == "login").then_some(options.timeout),
            };
            return (Box::new(console), true);
        }
        let conversation = Conversation::new(self.handle, askpass, password_prompt);
        match standard_input {
            true => (Box::new(StandardInput::new(conversation, options)), false),
            false => (Box::new(conversation), askpass),
        }
    }

    /// The default `LoginGraceTime`.
    fn time_limit(&self) -> Option<Duration> {
        (self.service == "sshd").then_some(Duration::from_secs(120))
    }

    fn log(&self, level: Level, message: &str) {
        self.handle.log(level, message);
    }
}
