//! Where the calling program expects its answers to come from.
//!
//! The user controls every hint read here. They choose between ways of asking, so that a script
//! does not hang at a prompt it cannot see; they never exempt.

use std::fs;
use std::io::{self, IsTerminal};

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
pub fn reach(service: &str, tty: Option<&str>) -> Reach {
    match service {
        // These two read /dev/tty even inside a pipe.
        _ if service.starts_with("sudo") => {
            sudo(&fs::read("/proc/self/cmdline").unwrap_or_default())
        }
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
            terminal: io::stdin().is_terminal(),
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

/// Reads sudo's options, which end at the command.
fn sudo(command_line: &[u8]) -> Reach {
    const SHORT_WITH_VALUE: &[u8] = b"aCcDghpRrTtUu";
    const LONG_WITH_VALUE: [&str; 13] = [
        "auth-type",
        "close-from",
        "login-class",
        "chdir",
        "group",
        "host",
        "prompt",
        "chroot",
        "role",
        "command-timeout",
        "type",
        "other-user",
        "user",
    ];

    let mut reach = Reach {
        terminal: true,
        askpass: true,
        ..NEITHER
    };
    let mut words = command_line.split(|&byte| byte == 0).skip(1);
    while let Some(word) = words.next() {
        let takes_next = match word {
            b"--" => break,
            [b'-', b'-', name @ ..] => {
                // Long options may be cut short.
                let is = |option: &str| option.as_bytes().starts_with(name);
                if is("stdin") || is("non-interactive") {
                    return PIPED;
                }
                reach.terminal &= !is("askpass");
                name != b"login" && LONG_WITH_VALUE.into_iter().any(is)
            }
            [b'-', letters @ ..] => {
                let flags = letters
                    .iter()
                    .take_while(|letter| !SHORT_WITH_VALUE.contains(letter))
                    .count();
                if letters[..flags].iter().any(|letter| b"Sn".contains(letter)) {
                    return PIPED;
                }
                reach.terminal &= !letters[..flags].contains(&b'A');
                flags + 1 == letters.len()
            }
            assignment if assignment.contains(&b'=') => false,
            _command => break,
        };
        if takes_next {
            words.next();
        }
    }
    reach
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sudos_own_options_count() {
        let reach = |line: &str| sudo(line.replace(' ', "\0").as_bytes());
        for line in [
            "sudo -S id",
            "sudo -kS id",
            "sudo -u root -S id",
            "sudo A=1 --std id",
            "sudo --login -n id",
            "sudo --user root -HSp x id",
        ] {
            assert_eq!(reach(line), PIPED, "{line}");
        }
        for line in [
            "sudo -A id",
            "sudo -uroot --askpass id",
            "sudo --user=root -kA id",
        ] {
            assert_eq!(
                reach(line),
                Reach {
                    askpass: true,
                    ..NEITHER
                },
                "{line}"
            );
        }
        for line in [
            "sudo ls -S",
            "sudo -- -S",
            "sudo -uSam id",
            "sudo -p -S id",
            "sudo --prompt -A id",
            "",
        ] {
            assert!(reach(line).terminal, "{line}");
        }
    }

    #[test]
    fn sshd_never_uses_the_servers_terminal() {
        assert!(!reach("sshd", None).terminal);
        assert!(!reach("other", Some("ssh")).terminal);
    }
}
