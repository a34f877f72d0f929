//! The ways in that give no timing, which enrollment warns of.

use kd_core::account::Account;
use kd_core::config::Mode;

use super::machine::{Machine, program};
use crate::context::Context;

/// The ways in to this machine that will need a recovery code once `user` is enrolled, a phrase
/// each.
pub fn ways_that_will_stop(context: &Context, user: &Account) -> Vec<String> {
    let machine = Machine::read(context);
    let mut ways = Vec::new();
    for service in machine.guarded() {
        let is_exempt = service.config.exempts(user, drop);
        if service.our_line().is_none() || service.config.mode == Mode::Audit || is_exempt {
            continue;
        }
        let way = match service.name.as_str() {
            "login" | "su-l" | "sudo-i" => continue,
            "su" => "su with the password on a pipe".into(),
            "sudo" => {
                "sudo -S, sudo -A without kd-askpass, and Ansible's become with a password".into()
            }
            "doas" => "doas from a program that types the password for you".into(),
            "polkit-1" => "polkit's password dialogs, as for pkexec and systemctl".into(),
            "sshd" => match machine.sshd() {
                None => continue,
                Some(Ok(sshd)) if !sshd.takes_passwords() => continue,
                Some(Ok(sshd)) if !sshd.carries_prompts() => {
                    "every ssh login by password, until sshd has KbdInteractiveAuthentication yes"
                        .into()
                }
                Some(_) => "ssh, scp and sftp by password from a client without kd-askpass".into(),
            },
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
