//! Checks of the configuration, and of which services it guards.

use kd_core::config::{Config, Mode};
use nix::unistd::Group;

use super::finding::{Finding, Severity};
use super::machine::{Machine, Service, program};
use super::{limits, pam, stack};

/// Services besides the usual ones that give a shell over the network for a password.
const REMOTE_SHELLS: [&str; 6] = [
    "cockpit",
    "webmin",
    "xrdp-sesman",
    "remote",
    "rlogin",
    "rexec",
];

/// Everything wrong with the configuration and the guarded services.
pub fn check(machine: &Machine) -> Vec<Finding> {
    let mut findings = settings(&machine.config, &[]);
    for service in machine.guarded() {
        let found = [
            settings(&service.config, &machine.config.problems),
            stack::check(&service.auth, &service.account),
            limits::check(service),
            Vec::from_iter(locations(service)),
            Vec::from_iter(audit(service)),
        ];
        findings.extend(found.into_iter().flatten().map(|finding| Finding {
            services: vec![service.name.clone()],
            ..finding
        }));
    }
    findings.extend(unguarded(machine));
    if !stack::takes_a_password(&machine.pam.stack("kd-enroll", pam::Kind::Auth)) {
        findings.push(Severity::Warning.finding(
            "enroll-service",
            "`kd-enroll enroll` checks passwords through the PAM service kd-enroll, which refuses them all.",
            "Give /etc/pam.d/kd-enroll the lines that check a password, such as `auth include system-auth`.",
        ));
    }
    findings
}

/// The faults of `config`, except those already `reported` for the file as a whole.
fn settings(config: &Config, reported: &[String]) -> Vec<Finding> {
    let is_new = |problem: &&String| !reported.iter().any(|known| known.ends_with(*problem));
    let faults = config.problems.iter().filter(is_new).map(|problem| {
        Severity::Error.finding(
            "configuration",
            format!("Configuration: {problem}."),
            "Correct the file or the module's argument. The file must be root's, with mode 0644. See pam_keystroke.toml(5).",
        )
    });
    let groups = config.exempt_groups.iter().chain(&config.required_groups);
    let unknown = groups.filter(|group| !matches!(Group::from_name(group), Ok(Some(_))));
    let unknown = unknown.map(|group| {
        Severity::Error.finding(
            "unknown-group",
            format!("The configuration names the group {group:?}, which does not resolve, so it applies to nobody."),
            "Correct its spelling, create it, or check that the directory answers `getent group`.",
        )
    });
    faults.chain(unknown).collect()
}

/// What is wrong with the configuration file alone.
pub fn check_file(config: &Config) -> Vec<Finding> {
    settings(config, &[])
}

fn locations(service: &Service) -> Option<Finding> {
    let auth = service.our_line()?;
    let (rule, _) = pam::modules(&service.account)
        .into_iter()
        .find(|(_, account)| {
            account.is_ours()
                && ["config", "store"]
                    .iter()
                    .any(|key| account.value(key) != auth.value(key))
        })?;
    Some(Severity::Error.finding(
        "locations",
        format!(
            "{} has another config= or store= than the auth line.",
            rule.place
        ),
        "Give both lines the same.",
    ))
}

fn audit(service: &Service) -> Option<Finding> {
    (service.config.mode == Mode::Audit).then(|| {
        Severity::Note.finding(
            "audit",
            "The mode is audit, so nobody is refused.",
            "When `kd-enroll report` shows few refusals, set mode = \"enforce\".",
        )
    })
}

fn unguarded(machine: &Machine) -> Vec<Finding> {
    let usual = Config::default().services;
    let open = machine
        .services
        .iter()
        .filter(|service| match service.name.as_str() {
            _ if service.is_guarded() => false,
            // login uses this one when a telnet server calls it.
            "remote" => program("in.telnetd").or(program("telnetd")).is_some(),
            name => {
                REMOTE_SHELLS.contains(&name)
                    || usual.contains(&service.name) && program(name).is_some()
            }
        });
    let open = open.map(|Service { name, .. }| {
        Severity::Warning.finding(
            "unguarded-service",
            format!("{name} gives a shell for the password alone: it is not in `services`."),
            format!("Add \"{name}\" to `services` in the configuration, or remove the program."),
        )
    });
    let listed = machine.config.services.iter();
    let absent = listed.filter(|name| !usual.contains(name) && machine.service(name).is_none());
    let absent = absent.map(|name| {
        Severity::Warning.finding(
            "unknown-service",
            format!("`services` lists {name:?}, but this machine has no PAM service of that name."),
            "Spell it as its file in /etc/pam.d is spelt.",
        )
    });
    let dropbear = program("dropbear").map(|_| {
        Severity::Warning.finding(
            "dropbear",
            "The Dropbear SSH server is installed, and usually checks passwords without PAM.",
            "Start it with -s, which turns password logins off, or remove it.",
        )
    });
    open.chain(absent).chain(dropbear).collect()
}
