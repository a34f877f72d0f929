//! The lines of sudoers, and those of its `Defaults` that change who is asked what.

use std::fs;
use std::path::Path;

use super::finding::{Finding, Severity};
use super::machine::{Machine, program, text_of};

/// sudo-rs reads the second in place of the first, if it exists.
const FILES: [&str; 2] = ["/etc/sudoers", "/etc/sudoers-rs"];
/// Only a file that includes itself goes deeper.
const MAX_DEPTH: usize = 8;

/// The lines of every file, with includes followed.
#[derive(Default)]
pub struct Sudoers {
    pub lines: Vec<String>,
}

/// One entry of a `Defaults` line.
struct Entry {
    /// The users and `%groups` that it applies to, or `ALL`.
    who: Vec<String>,
    /// With its `!`, if it is turned off.
    name: String,
    value: String,
}

impl Sudoers {
    /// Reads this machine's, if it has a sudo.
    pub fn read() -> Self {
        let mut sudoers = Self::default();
        if program("sudo").or(program("sudo-rs")).is_some() {
            FILES
                .iter()
                .for_each(|file| sudoers.include(file.as_ref(), 0));
        }
        sudoers
    }

    fn include(&mut self, file: &Path, depth: usize) {
        let folder = file.parent().unwrap_or(file);
        for line in text_of(file).replace("\\\n", " ").lines().map(str::trim) {
            let (directive, name) = line.split_once([' ', '\t']).unwrap_or_default();
            let path = || folder.join(name.trim().trim_matches('"'));
            let mut files = match directive {
                "@include" | "#include" => vec![path()],
                "@includedir" | "#includedir" => {
                    let entries = fs::read_dir(path()).into_iter().flatten().flatten();
                    // sudo skips these names.
                    let entries = entries
                        .filter(|entry| !entry.file_name().to_string_lossy().contains(['.', '~']));
                    entries.map(|entry| entry.path()).collect()
                }
                _ => {
                    self.lines.push(line.into());
                    continue;
                }
            };
            files.sort();
            for file in files.iter().filter(|_| depth < MAX_DEPTH) {
                self.include(file, depth + 1);
            }
        }
    }

    /// Leaves out those for single commands.
    fn defaults(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for line in &self.lines {
            let line = line
                .split('#')
                .next()
                .unwrap_or_default()
                .replace(", ", ",");
            let Some((scope, settings)) = line
                .strip_prefix("Defaults")
                .and_then(|rest| rest.split_once([' ', '\t']))
                .filter(|(scope, _)| !scope.starts_with('!'))
            else {
                continue;
            };
            let who = scope.strip_prefix(':').unwrap_or("ALL");
            entries.extend(settings.split(',').map(|setting| {
                let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
                Entry {
                    who: who.split(',').map(String::from).collect(),
                    name: name.trim().into(),
                    value: value.trim().trim_matches('"').into(),
                }
            }));
        }
        entries
    }

    /// The users and `%groups`, or `ALL`, whom `Defaults` lets through with no password.
    pub fn never_asked(&self) -> Vec<String> {
        let mut never = Vec::new();
        for Entry { who, name, value } in self.defaults() {
            match name.as_str() {
                "!authenticate" => never.extend(who),
                "authenticate" => never.retain(|earlier| !who.contains(earlier)),
                "exempt_group" => never.push(format!("%{value}")),
                _ => {}
            }
        }
        never
    }

    /// The setting by which sudo asks for root's password, and not for the user's own.
    pub fn asks_for_roots_password(&self) -> Option<&'static str> {
        let defaults = self.defaults();
        ["rootpw", "targetpw", "runaspw"].into_iter().find(|flag| {
            let last = defaults
                .iter()
                .rfind(|entry| entry.name.trim_start_matches('!') == *flag);
            last.is_some_and(|entry| entry.name == *flag)
        })
    }

    /// Each setting that names a PAM service, and that service.
    fn services(&self) -> impl Iterator<Item = (String, String)> {
        let named = self.defaults().into_iter().filter(|entry| {
            matches!(
                &*entry.name,
                "pam_service" | "pam_login_service" | "pam_askpass_service"
            )
        });
        named.map(|entry| (entry.name, entry.value))
    }
}

/// The PAM services that sudoers names, and that are not guarded.
pub fn check(sudoers: &Sudoers, machine: &Machine) -> Vec<Finding> {
    let open = sudoers.services().filter(|(_, name)| {
        !machine
            .service(name)
            .map_or(machine.config.guards(name), |service| service.is_guarded())
    });
    open.map(|(setting, name)| {
        Severity::Error.finding(
            "sudo-service",
            format!(
                "By {setting} in sudoers, sudo calls PAM as {name:?}, which is not in `services`."
            ),
            "Add it to `services` in the configuration.",
        )
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sudoers(text: &str) -> Sudoers {
        Sudoers {
            lines: text.lines().map(String::from).collect(),
        }
    }

    #[test]
    fn defaults_say_who_is_never_asked() {
        let text = "Defaults env_reset, exempt_group = \"ops\" # easy\n\
                    Defaults:a, %b\t!authenticate\nDefaults:a authenticate\n\
                    Defaults!/bin/ls !authenticate\n# Defaults !authenticate";
        assert_eq!(sudoers(text).never_asked(), ["%ops", "%b"]);
        assert_eq!(
            sudoers("Defaults@host !authenticate").never_asked(),
            ["ALL"]
        );
    }

    #[test]
    fn the_last_word_on_whose_password_counts() {
        let asks = |text| sudoers(text).asks_for_roots_password();
        assert_eq!(asks("Defaults !rootpw,targetpw"), Some("targetpw"));
        assert_eq!(asks("Defaults rootpw\nDefaults !rootpw"), None);
    }

    #[test]
    fn includes_are_followed_and_a_loop_ends() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("more")).unwrap();
        for (name, text) in [
            ("sudoers", "#includedir more\n@include loop"),
            ("loop", "@include loop"),
            ("more/a", "Defaults \\\n pam_login_service=other"),
            ("more/a.bak", "Defaults pam_service=old"),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut sudoers = Sudoers::default();
        sudoers.include(&folder.path().join("sudoers"), 0);
        let services: Vec<_> = sudoers.services().collect();
        assert_eq!(services, [("pam_login_service".into(), "other".into())]);
    }
}
