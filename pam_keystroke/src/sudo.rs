//! What sudo would have done at its own prompt, which the module's takes the place of.

use std::fs;
use std::time::Duration;

use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;
use pam::constants::PAM_PROMPT_ECHO_OFF;

use crate::handle::Handle;

/// The options that take a value, by letter and by name.
const WITH_VALUE: [(u8, &str); 13] = [
    (b'a', "auth-type"),
    (b'C', "close-from"),
    (b'c', "login-class"),
    (b'D', "chdir"),
    (b'g', "group"),
    (b'h', "host"),
    (b'p', "prompt"),
    (b'R', "chroot"),
    (b'r', "role"),
    (b'T', "command-timeout"),
    (b't', "type"),
    (b'U', "other-user"),
    (b'u', "user"),
];

/// The options without a value that bear on the prompt.
const FLAGS: [(u8, &str); 3] = [
    (b'A', "askpass"),
    (b'n', "non-interactive"),
    (b'S', "stdin"),
];

/// What sudo was asked to do. The user controls all of it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    /// `-S`, or `-n`, which reads nothing.
    pub is_scripted: bool,
    /// `-A`
    pub askpass: bool,
    /// `-p`, or else `SUDO_PROMPT`.
    prompt: Option<String>,
    /// `-u`
    target: Option<String>,
}

/// What the escapes in a prompt stand for.
struct Names<'a> {
    host: &'a str,
    caller: &'a str,
    /// Whose password is wanted.
    user: &'a str,
}

impl Invocation {
    /// This process's.
    pub fn current() -> Self {
        let mut invocation = Self::parse(&fs::read("/proc/self/cmdline").unwrap_or_default());
        // sudo has already cleaned the environment that `getenv` sees.
        let environment = fs::read("/proc/self/environ").unwrap_or_default();
        let variable = (environment.split(|&byte| byte == 0))
            .find_map(|entry| entry.strip_prefix(b"SUDO_PROMPT="));
        invocation.prompt = invocation.prompt.or(variable.map(text));
        invocation
    }

    /// Reads sudo's options, which end at the command.
    fn parse(command_line: &[u8]) -> Self {
        let mut invocation = Self::default();
        let mut words = command_line.split(|&byte| byte == 0).skip(1);
        while let Some(word) = words.next() {
            let (letters, attached) = match word {
                b"--" => break,
                [b'-', b'-', option @ ..] => long(option),
                [b'-', letters @ ..] => short(letters),
                assignment if assignment.contains(&b'=') => continue,
                _command => break,
            };
            for letter in letters {
                let value = takes_value(letter).then(|| attached.or_else(|| words.next()));
                match letter {
                    b'S' | b'n' => invocation.is_scripted = true,
                    b'A' => invocation.askpass = true,
                    b'p' => invocation.prompt = value.flatten().map(text),
                    b'u' => invocation.target = value.flatten().map(text),
                    _ => {}
                }
            }
        }
        invocation
    }

    /// The prompt for `user`'s password. sudo does not tell its modules of `passprompt` in sudoers.
    pub fn prompt(&self, handle: &Handle<'_>, user: &str) -> String {
        let host = nix::unistd::gethostname().unwrap_or_default();
        let names = Names {
            host: &host.to_string_lossy(),
            caller: &handle.remote_user().unwrap_or_default(),
            user,
        };
        self.expand(&names, is_original())
    }

    fn expand(&self, names: &Names<'_>, is_original: bool) -> String {
        let format = match (self.prompt.as_deref(), is_original) {
            (None, true) => "[sudo] password for %p: ".into(),
            (None, false) => "[sudo: authenticate] Password: ".into(),
            (Some(prompt), true) | (Some(prompt @ ""), false) => prompt.into(),
            (Some(prompt), false) => format!("[sudo: {prompt}] Password: "),
        };
        let mut prompt = String::new();
        let mut rest = &format[..];
        while let Some((before, after)) = rest.split_once('%') {
            let name = match after.bytes().next() {
                Some(b'H') => Some(names.host),
                Some(b'h') => names.host.split('.').next(),
                Some(b'p') => Some(names.user),
                Some(b'U') => Some(self.target.as_deref().unwrap_or("root")),
                Some(b'u') => Some(names.caller),
                Some(b'%') => Some("%"),
                _ => None,
            };
            prompt.extend([before, name.unwrap_or("%")]);
            rest = &after[usize::from(name.is_some())..];
        }
        prompt + rest
    }
}

/// The letter of a long option, which may be cut short, and any value after its `=`.
fn long(option: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut parts = option.splitn(2, |&byte| byte == b'=');
    let name = parts.next().unwrap_or_default();
    let mut known = FLAGS.iter().chain(&WITH_VALUE);
    let found = known.find(|(_, long)| long.as_bytes().starts_with(name) && name != b"login");
    (found.iter().map(|it| it.0).collect(), parts.next())
}

/// The letters of a cluster, and the value that follows the last of them in the same word.
fn short(cluster: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let last = cluster.iter().position(|&letter| takes_value(letter));
    let (letters, value) = cluster.split_at(last.map_or(cluster.len(), |last| last + 1));
    (letters.into(), (!value.is_empty()).then_some(value))
}

fn takes_value(letter: u8) -> bool {
    WITH_VALUE.iter().any(|&(known, _)| known == letter)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Whether this is the original sudo and not sudo-rs, which may be installed under its name.
fn is_original() -> bool {
    let libraries = text(&fs::read("/proc/self/maps").unwrap_or_default());
    libraries.contains("/sudoers.so") || libraries.contains("/libsudo_util.so")
}

/// Has sudo end as it does after Ctrl-C at its own prompt.
///
/// No return code does that: sudo reports a wrong password for some and a "PAM authentication
/// error" for the rest. So it is given an empty prompt to ask, and SIGINT until it gives that up.
pub fn give_up(handle: &Handle<'_>) {
    if !is_original() || !kd_terminal::is_in_foreground() {
        return;
    }
    let interrupt = SigEvent::new(SigevNotify::SigevSignal {
        signal: Signal::SIGINT,
        si_value: 0,
    });
    let often = Expiration::Interval(Duration::from_millis(10).into());
    if let Ok(mut timer) = Timer::new(ClockId::CLOCK_MONOTONIC, interrupt)
        && timer.set(often, TimerSetTimeFlags::empty()).is_ok()
    {
        handle.converse(PAM_PROMPT_ECHO_OFF, "");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Invocation {
        Invocation::parse(line.replace(' ', "\0").as_bytes())
    }

    #[test]
    fn only_sudos_own_options_count() {
        for line in [
            "sudo -S id",
            "sudo -kS id",
            "sudo -u root -S id",
            "sudo A=1 --std id",
            "sudo --login -n id",
            "sudo --user root -HSp x id",
        ] {
            assert!(parse(line).is_scripted, "{line}");
        }
        for line in [
            "sudo -A id",
            "sudo -uroot --askpass id",
            "sudo --user=root -kA id",
        ] {
            assert!(parse(line).askpass && !parse(line).is_scripted, "{line}");
        }
        for line in [
            "sudo ls -S",
            "sudo -- -S",
            "sudo -uSam id",
            "sudo -p -S id",
            "sudo --prompt -A id",
            "",
        ] {
            assert!(!parse(line).askpass && !parse(line).is_scripted, "{line}");
        }
    }

    #[test]
    fn the_prompt_is_the_one_that_each_sudo_would_show() {
        let names = Names {
            host: "db.example",
            caller: "caller",
            user: "whose",
        };
        for (line, is_original, prompt) in [
            ("sudo ls -p x", true, "[sudo] password for whose: "),
            ("sudo -kp%u,%U,%p id", true, "caller,root,whose"),
            (
                "sudo -u www --prompt=%U@%h/%H id",
                true,
                "www@db/db.example",
            ),
            ("sudo --pro 1%%p%é% id", true, "1%p%é%"),
            ("sudo -p  id", true, ""),
            ("sudo id", false, "[sudo: authenticate] Password: "),
            ("sudo -p %p id", false, "[sudo: whose] Password: "),
            ("sudo -p  id", false, ""),
        ] {
            assert_eq!(parse(line).expand(&names, is_original), prompt, "{line}");
        }
    }
}
