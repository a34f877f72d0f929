//! Where the calling program expects its answers to come from.
//!
//! The user controls every hint read here. They choose between ways of asking, so that a script
//! does not hang at a prompt it cannot see; they never exempt.

use std::fs;
use std::io::{self, IsTerminal};

use crate::sudo::Invocation;

/// The ways in which timing may come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// From the controlling terminal, if there is one.
    pub terminal: bool,
    /// Failing that, from `kd-askpass` through the conversation.
    pub askpass: bool,
    /// Whether the conversation reads lines from standard input, where a script may have no more.
    pub standard_input: bool,
}

const NEITHER: Reach = Reach {
    terminal: false,
    askpass: false,
    standard_input: false,
};

const PIPED: Reach = Reach {
    standard_input: true,
    ..NEITHER
};

/// `tty` is `PAM_TTY`.
pub fn reach(service: &str, tty: Option<&str>, sudo: Option<&Invocation>) -> Reach {
    // sudo and doas read /dev/tty even inside a pipe.
    match sudo {
        Some(sudo) if sudo.is_scripted => return PIPED,
        Some(sudo) => {
            return Reach {
                terminal: !sudo.askpass,
                askpass: true,
                ..NEITHER
            };
        }
        None => {}
    }
    match service {
        "doas" => Reach {
            terminal: true,
            ..NEITHER
        },
        "su" | "su-l" => Reach {
            terminal: io::stdin().is_terminal(),
            ..PIPED
        },
        // Its standard input is an agent, with a person behind it.
        "polkit-1" => Reach {
            terminal: io::stdin().is_terminal() || agent_is_textual(),
            ..NEITHER
        },
        // An sshd started by hand has a terminal, and it is the administrator's.
        _ if service == "sshd"
            || tty.is_some_and(|tty| tty.starts_with("ssh") || tty.contains(':')) =>
        {
            Reach {
                askpass: true,
                ..NEITHER
            }
        }
        _ => Reach {
            terminal: io::stdin().is_terminal(),
            askpass: true,
            ..NEITHER
        },
    }
}

/// Whether polkit's helper was started by one of the agents that ask at a terminal. A desktop's
/// agent may have a terminal too, which nobody is looking at.
fn agent_is_textual() -> bool {
    let agent = fs::read(format!("/proc/{}/comm", nix::unistd::getppid())).unwrap_or_default();
    matches!(agent.trim_ascii_end(), b"pkexec" | b"pkttyagent")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sshd_never_uses_the_servers_terminal() {
        assert!(!reach("sshd", None, None).terminal);
        assert!(!reach("other", Some("ssh"), None).terminal);
    }
}
