//! Who may come to a prompt, and what each module of an auth stack would answer them.

use std::collections::BTreeSet;

use super::pam::{self, Code, Module, Path, Role, Rule};

/// Modules that check a password against a directory server.
pub const DIRECTORIES: [&str; 4] = ["pam_sss", "pam_ldap", "pam_krb5", "pam_winbind"];
const LOCAL_PASSWORDS: [&str; 4] = [
    "pam_unix",
    "pam_systemd_home",
    "pam_extrausers",
    "pam_userdb",
];
/// Modules that ask who the user is or where they are, and for no proof.
const CONDITIONS: [&str; 9] = [
    "pam_succeed_if",
    "pam_localuser",
    "pam_usertype",
    "pam_listfile",
    "pam_access",
    "pam_shells",
    "pam_securetty",
    "pam_sepermit",
    "pam_wheel",
];

/// Who is at the prompt.
#[derive(Clone, Copy, PartialEq)]
pub enum Visitor {
    /// Has the password, and pam_keystroke has no objection.
    Owner,
    /// Has the password, and pam_keystroke refuses.
    Impostor,
    /// Has a wrong password, and pam_keystroke has no objection.
    Stranger,
    /// Has the password, and pam_keystroke leaves them to the site's own factor.
    Unproven,
    /// The same, with a wrong password.
    Guesser,
}

/// What has happened on a path through the auth stack.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seen {
    /// Some module has asked for the password, so `use_first_pass` can work.
    pub asked: bool,
    /// pam_keystroke has replaced the password with junk.
    junked: bool,
    /// The password was checked before pam_keystroke ran.
    pub checked_first: bool,
    /// The `factor_follows` line has run.
    marked: bool,
    /// pam_keystroke's main line has run, and whether it found that mark.
    pub main_line: Option<bool>,
    /// The `skip_factor` line has reported a confident rhythm.
    pub skipped: bool,
    /// Since the main line, some module has asked for another proof.
    pub factor_asked: bool,
    /// Since the main line, some module has accepted another proof.
    pub factor_passed: bool,
    /// The module that accepted some other proof, such as a fingerprint.
    pub other_proof: Option<String>,
}

/// Whether `module` fails for every caller but root, who is never asked for a password.
pub fn always_fails(module: &Module) -> bool {
    match module.name() {
        "pam_deny" | "pam_rootok" => true,
        "pam_succeed_if" => {
            module.has("use_uid") && module.args.windows(3).any(|test| test == ["uid", "=", "0"])
        }
        _ => false,
    }
}

/// The results that `module` may give `visitor`, who is not root.
fn answers(visitor: Visitor, module: &Module, seen: &Seen) -> Vec<(Code, Seen)> {
    let mut after = seen.clone();
    let name = module.name();
    let checks_password = (LOCAL_PASSWORDS.contains(&name) || DIRECTORIES.contains(&name))
        && !module.args.iter().any(|arg| arg.ends_with("_cert_auth"));
    let steps_up = matches!(visitor, Visitor::Unproven | Visitor::Guesser);
    let codes: &[Code] = match name {
        _ if module.role() == Some(Role::Marker) => {
            after.marked = true;
            &[Code::Ignore]
        }
        _ if module.role() == Some(Role::Gate) => match visitor {
            Visitor::Owner | Visitor::Stranger if seen.main_line.is_some() => {
                after.skipped = true;
                return vec![(Code::SkipFactor, after), (Code::Ignore, seen.clone())];
            }
            Visitor::Unproven => &[
                Code::Ignore,
                Code::AuthErr,
                Code::ConvErr,
                Code::ModuleUnknown,
            ],
            _ => &[Code::Ignore],
        },
        // Whether our own file is there is a finding of its own.
        _ if module.is_ours() => {
            after.main_line = Some(seen.marked);
            after.checked_first |= seen.asked;
            after.junked = visitor == Visitor::Impostor;
            if after.junked {
                &[Code::AuthErr]
            } else {
                &[Code::Ignore]
            }
        }
        _ if !module.file.exists() => &[Code::ModuleUnknown],
        _ if checks_password => {
            after.asked |= !module.has("use_first_pass");
            let right = after.asked
                && !seen.junked
                && !matches!(visitor, Visitor::Stranger | Visitor::Guesser);
            // Even the right password fails in a module that does not know this user.
            if right {
                &[Code::Success, Code::AuthErr]
            } else {
                &[Code::AuthErr]
            }
        }
        _ if always_fails(module) => &[Code::AuthErr],
        "pam_faillock" if module.has("authfail") => &[Code::Ignore],
        "pam_permit" | "pam_faillock" | "pam_cap" | "pam_gnome_keyring" | "pam_kwallet5"
        | "pam_mount" | "pam_ecryptfs" | "pam_fscrypt" => &[Code::Success],
        "pam_env" | "pam_faildelay" | "pam_nologin" | "pam_group" | "pam_warn" => &[Code::Ignore],
        "pam_wheel" if !module.has("trust") => &[Code::Ignore, Code::AuthErr],
        _ if CONDITIONS.contains(&name) => &[Code::Success, Code::AuthErr],
        _ => {
            after.factor_asked |= seen.main_line.is_some();
            let mut results = vec![(Code::AuthErr, after.clone())];
            // Any module may stand aside. Whether the site's factor does is a check of its own.
            results.extend((!steps_up && !seen.skipped).then(|| (Code::Ignore, seen.clone())));
            after.factor_passed = after.factor_asked;
            after.other_proof = Some(name.into());
            results.push((Code::Success, after));
            return results;
        }
    };
    codes.iter().map(|&code| (code, after.clone())).collect()
}

pub fn paths_of(visitor: Visitor, auth: &[Rule]) -> BTreeSet<Path<Seen>> {
    pam::paths(auth, |module, seen| answers(visitor, module, seen))
}

pub fn accepted<S>(paths: &BTreeSet<Path<S>>) -> impl Iterator<Item = &Path<S>> {
    paths.iter().filter(|path| path.result() == Code::Success)
}
