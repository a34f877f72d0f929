//! What the checks know of this machine: its PAM services, its configuration and its store.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use kd_core::config::{self, Arguments, Config};
use kd_core::ledger::Files;

use super::pam::{self, Kind, Module, PamFiles, Rule};
use super::sshd::Sshd;
use crate::context::Context;

const PROGRAM_DIRS: [&str; 6] = [
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
];

/// This machine's set-up.
pub struct Machine {
    pub pam: PamFiles,
    /// The configuration's top level.
    pub config: Config,
    pub store: Files,
    /// Every service that has a PAM file, and each usual one whose program is installed.
    pub services: Vec<Service>,
}

/// A PAM service.
pub struct Service {
    pub name: String,
    pub auth: Vec<Rule>,
    pub account: Vec<Rule>,
    pub password: Vec<Rule>,
    /// As the module sees it: with the service's table and the arguments on its line.
    pub config: Config,
}

impl Machine {
    /// Reads it. Whatever is missing or unreadable is left for the checks to find.
    pub fn read(context: &Context) -> Machine {
        let pam = PamFiles::system();
        let entries = pam
            .stack_dirs
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        let mut names: BTreeSet<String> = entries
            .flat_map(|entry| entry.file_name().into_string())
            .collect();
        names.extend(
            Config::default()
                .services
                .into_iter()
                .filter(|name| program(name).is_some()),
        );
        let services: Vec<Service> = names
            .into_iter()
            .map(|name| Service::read(name, &pam, context))
            .collect();

        let ours = services
            .iter()
            .filter(|service| service.is_guarded())
            .find_map(Service::our_line);
        let (config, store) = settings(context, ours, None);
        Machine {
            config,
            store,
            pam,
            services,
        }
    }

    /// The services in which the module is meant to act.
    pub fn guarded(&self) -> impl Iterator<Item = &Service> {
        self.services.iter().filter(|service| service.is_guarded())
    }

    /// The service of this name, if the machine has it.
    pub fn service(&self, name: &str) -> Option<&Service> {
        self.services.iter().find(|service| service.name == name)
    }

    /// sshd's settings, if it is installed.
    pub fn sshd(&self) -> Option<Result<Sshd, String>> {
        program("sshd").map(|program| Sshd::ask(&program))
    }
}

impl Service {
    fn read(name: String, pam: &PamFiles, context: &Context) -> Service {
        let mut service = Service {
            auth: pam.stack(&name, Kind::Auth),
            account: pam.stack(&name, Kind::Account),
            password: pam.stack(&name, Kind::Password),
            config: Config::default(),
            name,
        };
        service.config = settings(context, service.our_line(), Some(&service.name)).0;
        service
    }

    /// Whether the configuration lists it.
    pub fn is_guarded(&self) -> bool {
        self.config.guards(&self.name)
    }

    /// The modules of its auth stack.
    pub fn auth_modules(&self) -> impl Iterator<Item = &Module> {
        pam::modules(&self.auth)
            .into_iter()
            .map(|(_, module)| module)
    }

    /// pam_keystroke in its auth stack.
    pub fn our_line(&self) -> Option<&Module> {
        self.auth_modules().find(|module| module.is_ours())
    }
}

/// The configuration and the store as the line `ours` has them, unless the command names others.
/// Without a `service`, the line's own settings are left out.
fn settings(context: &Context, ours: Option<&Module>, service: Option<&str>) -> (Config, Files) {
    let arguments = ours.iter().flat_map(|module| &module.args);
    let line = Arguments::split(arguments.map(String::as_str));
    let store = Files::new(context.folder().or(line.store));
    let settings = if service.is_some() {
        &line.settings[..]
    } else {
        &[]
    };
    let config = match context.config.as_deref() {
        // A file that is only being tried out must not be kept as the last good one.
        Some(file) if file != line.config.unwrap_or(config::DEFAULT_PATH.as_ref()) => {
            Config::load(Some(file), service, settings)
        }
        named => Config::in_force(named.or(line.config), store.folder(), service, settings),
    };
    (config, store)
}

/// The installed program that uses a service.
pub fn program(service: &str) -> Option<PathBuf> {
    let name = match service {
        "su-l" => "su",
        "sudo-i" => "sudo",
        "polkit-1" => "pkexec",
        name => name,
    };
    let mut files = PROGRAM_DIRS.iter().map(|dir| Path::new(dir).join(name));
    files.find(|file| file.is_file())
}

/// A system file's text, or nothing if it cannot be read.
pub fn text_of(file: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}
