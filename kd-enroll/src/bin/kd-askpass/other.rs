//! The prompts that are not pam_keystroke's. `SSH_ASKPASS` sends them all here, git's included.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where distributions keep their graphical helper, if it is not on the `PATH`.
const GRAPHICAL: [&str; 3] = ["/usr/libexec/openssh", "/usr/libexec/ssh", "/usr/lib/ssh"];

/// Set for that helper, which may be this one under another name.
const HANDED_OVER: &str = "KD_ASKPASS_HANDED_OVER";

/// The caller does not say which answers it would have echoed. These are git's question for a
/// name, and ssh's about host keys.
pub fn is_echoed(prompt: &str) -> bool {
    let last_line = prompt.lines().last().unwrap_or_default();
    prompt.starts_with("Username for ")
        || last_line.contains("(yes/no")
        || last_line.starts_with("Please type 'yes'")
}

/// Whether this is a prompt of git's, and `setting`, its `GIT_TERMINAL_PROMPT`, forbids asking.
pub fn git_forbids(prompt: &str, setting: Option<&str>) -> bool {
    let is_off = |word: &&str| setting.is_some_and(|it| it.eq_ignore_ascii_case(word));
    ["Username for ", "Password for "]
        .iter()
        .any(|start| prompt.starts_with(start))
        && ["", "0", "false", "no", "off"].iter().any(is_off)
}

/// Becomes the desktop's own `ssh-askpass`, for a caller that has no terminal, such as ssh-agent.
/// Returns if there is none.
pub fn hand_over_to_desktop() {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_set(HANDED_OVER) || !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY") {
        return;
    }
    let elsewhere = GRAPHICAL.map(|folder| Path::new(folder).join("ssh-askpass"));
    for helper in [PathBuf::from("ssh-askpass")].into_iter().chain(elsewhere) {
        let mut command = Command::new(helper);
        let _not_there = (command.args(env::args_os().skip(1)))
            .env(HANDED_OVER, "1")
            .exec();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_gits_own_prompts_obey_its_setting() {
        let (name, password) = ("Username for 'https://h': ", "Password for 'https://u@h': ");
        assert!(git_forbids(name, Some("0")) && git_forbids(password, Some("False")));
        assert!(!git_forbids(name, Some("1")) && !git_forbids(name, None));
        assert!(!git_forbids("(u@h) Password: ", Some("0")));
        assert!(is_echoed(name) && !is_echoed(password));
    }
}
