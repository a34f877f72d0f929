//! sshd's settings, as sshd itself reports them.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use super::finding::{Finding, Severity};
use super::machine::Machine;

const DROP_IN: &str = "/etc/ssh/sshd_config.d/10-pam_keystroke.conf";

/// The settings that apply outside any `Match` block, by lower-case keyword.
pub struct Sshd(HashMap<String, String>);

impl Sshd {
    /// Asks `program`. The error is what it said.
    pub fn ask(program: &Path) -> Result<Sshd, String> {
        let mut complaint = String::new();
        // -G came with OpenSSH 9.3. -T also needs the host keys and sshd's folder under /run.
        for option in ["-G", "-T"] {
            let output = Command::new(program)
                .arg(option)
                .output()
                .map_err(|error| error.to_string())?;
            if output.status.success() {
                return Ok(Sshd::parse(&String::from_utf8_lossy(&output.stdout)));
            }
            complaint = String::from_utf8_lossy(&output.stderr).trim().into();
        }
        Err(complaint)
    }

    /// From OpenSSH 10.4 on, the keywords come in mixed case.
    fn parse(text: &str) -> Sshd {
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        Sshd(
            pairs
                .map(|(key, value)| (key.to_lowercase(), value.into()))
                .collect(),
        )
    }

    fn get(&self, keyword: &str) -> &str {
        self.0.get(keyword).map_or("", String::as_str)
    }

    /// Whether it asks PAM's prompts one by one, as kd-askpass needs.
    pub fn carries_prompts(&self) -> bool {
        self.get("kbdinteractiveauthentication") == "yes" && self.offers("keyboard-interactive")
    }

    /// Whether it takes passwords at all.
    pub fn takes_passwords(&self) -> bool {
        self.carries_prompts() || self.takes_plain_passwords()
    }

    fn takes_plain_passwords(&self) -> bool {
        self.get("passwordauthentication") == "yes" && self.offers("password")
    }

    fn offers(&self, method: &str) -> bool {
        let methods = self.get("authenticationmethods");
        matches!(methods, "" | "any") || methods.contains(method)
    }

    /// Whether root may log in with a key.
    pub fn admits_root(&self) -> bool {
        !matches!(self.get("permitrootlogin"), "no" | "forced-commands-only")
    }
}

/// What is wrong with sshd's settings. `in_use` says whether anyone has begun to enroll.
pub fn check(sshd: &Result<Sshd, String>, machine: &Machine, in_use: bool) -> Option<Finding> {
    let sshd = match sshd {
        Ok(sshd) => sshd,
        Err(cause) => {
            let problem = format!("sshd's settings were not checked, because it says: {cause}");
            return Some(Severity::Note.finding(
                "sshd-unread",
                problem,
                "Start sshd, then run this again.",
            ));
        }
    };
    let service = sshd.0.get("pamservicename").map_or("sshd", String::as_str);
    let is_guarded = machine.config.guards(service);
    let fix = format!(
        "Put `UsePAM yes`, `KbdInteractiveAuthentication yes` and `PasswordAuthentication no` in {DROP_IN}, then reload sshd."
    );
    if !sshd.takes_passwords() {
        None
    } else if sshd.get("usepam") != "yes" {
        let problem =
            "sshd has `UsePAM no`, so it checks passwords itself and the password alone is enough.";
        sshd.takes_plain_passwords()
            .then(|| Severity::Error.finding("sshd-without-pam", problem, fix))
    } else if service != "sshd" && !is_guarded {
        let problem = format!("sshd calls PAM as {service:?}, which is not in `services`.");
        Some(Severity::Error.finding(
            "sshd-service",
            problem,
            "Add it to `services` in the configuration.",
        ))
    } else if is_guarded && !sshd.carries_prompts() {
        let problem = "sshd takes passwords but not by keyboard-interactive, so enrolled users cannot log in with one, even with kd-askpass.";
        let severity = if in_use {
            Severity::Warning
        } else {
            Severity::Note
        };
        Some(severity.finding("sshd-without-prompts", problem, fix))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_read_in_any_case() {
        let text = "KbdInteractiveAuthentication yes\nPermitRootLogin no\nPAMServiceName Shell\n";
        for text in [text, &text.replace("KbdInteractiveA", "kbdinteractivea")] {
            let sshd = Sshd::parse(text);
            assert!(sshd.carries_prompts() && !sshd.admits_root());
            assert_eq!(sshd.get("pamservicename"), "Shell");
        }
    }
}
