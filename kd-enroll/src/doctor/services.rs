//! Checks of each guarded service, and of which services are guarded.

use kd_core::config::{Config, Mode};

use super::finding::{Finding, Severity};
use super::machine::{Machine, Service, program};
use super::{configuration, factor, limits, pam, stack, untimed};

/// Services besides the usual ones that give a shell over the network for a password.
const REMOTE_SHELLS: [&str; 6] = [
    "cockpit",
    "webmin",
    "xrdp-sesman",
    "remote",
    "rlogin",
    "rexec",
];

/// The services through which display managers take a password.
const DESKTOPS: [&str; 7] = [
    "gdm-password",
    "sddm",
    "lightdm",
    "lxdm",
    "xdm",
    "greetd",
    "plasmalogin",
];

/// Everything wrong with the configuration and the guarded services.
pub fn check(machine: &Machine) -> Vec<Finding> {
    let mut findings = configuration::check(&machine.config, &[]);
    for service in machine.guarded() {
        let found = [
            configuration::check(&service.config, &machine.config.problems),
            stack::check(&service.auth, &service.account),
            factor::check(&service.auth, service.config.step_up),
            untimed::check(&service.auth),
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

/// The `account` line takes its arguments from the `auth` line, but `passwd` runs no `auth` line.
fn locations(service: &Service) -> Option<Finding> {
    let store = service.our_line()?.value("store");
    let (rule, _) = pam::modules(&service.password)
        .into_iter()
        .find(|(_, module)| module.is_ours() && module.value("store") != store)?;
    Some(Severity::Warning.finding(
        "locations",
        format!(
            "{} has another store= than the auth line, so a new password is not noted until its first login.",
            rule.place
        ),
        "Give both lines the same.",
    ))
}

fn audit(service: &Service) -> Option<Finding> {
    (service.config.mode == Mode::Audit).then(|| {
        Severity::Note.finding(
            "audit",
            "The mode is audit, so only suspended users are refused.",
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
    let desktops = DESKTOPS
        .into_iter()
        .filter_map(|name| machine.service(name));
    let desktops = desktops.filter(|service| !service.is_guarded()).map(|Service { name, .. }| {
        Severity::Warning.finding(
            "unguarded-desktop",
            format!("{name} gives a desktop for the password alone: it is not in `services`."),
            format!(
                "Add \"{name}\" to `services`. A login screen gives no timing, so enrolled users will step up: \
                 give each an authenticator first, and try with one user that the screen shows all three prompts."
            ),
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
    open.chain(desktops).chain(absent).chain(dropbear).collect()
}
