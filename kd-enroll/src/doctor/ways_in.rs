//! The ways in that give no timing, which enrollment warns of.

use kd_core::account::Account;
use kd_core::config::StepUp;

use super::machine::{Machine, program};
use crate::context::Context;

const SUDO_SCRIPTS: &str = "scripts that give sudo only the password, such as Ansible's become";

/// The ways in to this machine that will need a recovery code once `user` is enrolled, a phrase
/// each. Those in audit mode are among them, since that is the time to mend them.
pub fn ways_that_will_stop(
    context: &Context,
    user: &Account,
    has_authenticator: bool,
) -> Vec<String> {
    let machine = Machine::read(context);
    let mut ways = Vec::new();
    for service in machine.guarded() {
        let is_exempt = service.config.exempts(user, drop);
        if service.our_line().is_none() || is_exempt {
            continue;
        }
        // With a step-up, only what cannot answer further prompts stops.
        let (steps_up, unless) = match service.config.step_up {
            StepUp::Authenticator => (has_authenticator, " (or an authenticator)"),
            StepUp::Stack => (true, ""),
            StepUp::None => (false, ""),
        };
        let way = match service.name.as_str() {
            "login" | "su-l" | "sudo-i" => continue,
            "su" => "su with only the password on a pipe".into(),
            "sudo" if steps_up => SUDO_SCRIPTS.into(),
            "sudo" => format!(
                "{SUDO_SCRIPTS}; also sudo -S by hand, and sudo -A without kd-askpass{unless}"
            ),
            "doas" => "doas from a program that types the password for you".into(),
            "polkit-1" if steps_up => continue,
            "polkit-1" => {
                format!("polkit's dialogs on a desktop, and from polkit 127 on pkexec too{unless}")
            }
            "sshd" => match machine.sshd() {
                None => continue,
                Some(Ok(sshd)) if !sshd.takes_passwords() => continue,
                Some(Ok(sshd)) if !sshd.carries_prompts() => {
                    "every ssh login by password, until sshd has KbdInteractiveAuthentication yes"
                        .into()
                }
                Some(_) if steps_up => {
                    "ssh from a program that sends only the password, such as sshpass".into()
                }
                Some(_) => format!(
                    "ssh, scp and sftp by password from a client without kd-askpass{unless}"
                ),
            },
            other if steps_up => format!("{other}, if it can ask for nothing but a password"),
            other => format!("{other}, unless it asks on a terminal"),
        };
        let is_leftover =
            ["su", "sudo", "doas"].contains(&&*service.name) && program(&service.name).is_none();
        if !is_leftover {
            ways.push(way);
        }
    }
    ways
}
