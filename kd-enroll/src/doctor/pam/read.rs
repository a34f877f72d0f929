//! Reads a service's stack, following `@include`, `include` and `substack`.

use std::fs;
use std::path::{Path, PathBuf};

use kd_core::config::PAM_FOLDERS;

use super::control::Control;

/// libpam allows 16 levels of substack. A file that includes itself goes past any limit.
const MAX_DEPTH: usize = 16;

/// The stacks that the module is in.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Auth,
    Account,
    Password,
}

/// One line of a stack.
#[derive(Debug)]
pub struct Rule {
    /// The file and line number.
    pub place: String,
    pub control: Control,
    pub target: Target,
}

/// What a rule runs.
#[derive(Debug)]
pub enum Target {
    Module(Module),
    Substack(Vec<Rule>),
    /// A line that libpam cannot use, and why. It always fails.
    Broken(String),
}

/// A module as a rule names it.
#[derive(Debug)]
pub struct Module {
    pub file: PathBuf,
    pub args: Vec<String>,
}

/// What a line that names pam_keystroke does.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Holds the dialogue, or hears how the login ended.
    Main,
    /// `factor_follows`: says that the site's own factor comes later.
    Marker,
    /// `skip_factor`: jumps over that factor after a confident rhythm.
    Gate,
}

impl Module {
    /// The file's name without `.so`.
    pub fn name(&self) -> &str {
        let stem = self.file.file_stem().and_then(|stem| stem.to_str());
        stem.unwrap_or_default()
    }

    /// What this line does, if it names pam_keystroke.
    pub fn role(&self) -> Option<Role> {
        self.name().ends_with("pam_keystroke").then(|| match () {
            () if self.has("factor_follows") => Role::Marker,
            () if self.has("skip_factor") => Role::Gate,
            () => Role::Main,
        })
    }

    /// Whether this is pam_keystroke's main line.
    pub fn is_ours(&self) -> bool {
        self.role() == Some(Role::Main)
    }

    /// Whether `flag` is among the arguments.
    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    /// The value of the last `key=value` argument.
    pub fn value(&self, key: &str) -> Option<&str> {
        let mut args = self.args.iter().rev();
        args.find_map(|arg| arg.strip_prefix(key)?.strip_prefix('='))
    }
}

/// Every rule of `stack` that names a module, those in substacks too, in order.
pub fn modules(stack: &[Rule]) -> Vec<(&Rule, &Module)> {
    let within = |rule| match rule {
        &Rule {
            target: Target::Module(ref module),
            ..
        } => vec![(rule, module)],
        Rule {
            target: Target::Substack(rules),
            ..
        } => modules(rules),
        _ => Vec::new(),
    };
    stack.iter().flat_map(within).collect()
}

/// Where libpam looks for stacks and modules.
pub struct PamFiles {
    /// In order of precedence.
    pub stack_dirs: Vec<PathBuf>,
    pub module_dir: PathBuf,
}

impl PamFiles {
    /// This machine's folders.
    pub fn system() -> PamFiles {
        let per_architecture = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
        let mut libraries: Vec<PathBuf> = per_architecture.map(|entry| entry.path()).collect();
        libraries.retain(|dir| dir.to_string_lossy().contains("-linux-"));
        libraries.sort_by_key(|dir| !dir.to_string_lossy().contains(std::env::consts::ARCH));
        libraries.extend(["/usr/lib64", "/lib64", "/usr/lib", "/lib"].map(PathBuf::from));
        let mut module_dirs = libraries.iter().map(|dir| dir.join("security"));
        PamFiles {
            stack_dirs: PAM_FOLDERS.map(PathBuf::from).into(),
            module_dir: module_dirs
                .find(|dir| dir.join("pam_deny.so").exists())
                .unwrap_or_else(|| "/usr/lib/security".into()),
        }
    }

    /// The file of a service, or of an included name.
    pub fn file(&self, name: &str) -> Option<PathBuf> {
        let mut files = self.stack_dirs.iter().map(|dir| dir.join(name));
        files.find(|file| file.is_file())
    }

    /// The rules that libpam runs for `service`: its own, or if it has none those of `other`.
    pub fn stack(&self, service: &str, kind: Kind) -> Vec<Rule> {
        let files = [service, "other"]
            .into_iter()
            .filter_map(|name| self.file(name));
        let mut stacks = files.map(|file| self.read(&file, kind, &[]));
        stacks.find(|rules| !rules.is_empty()).unwrap_or_default()
    }

    fn read(&self, file: &Path, kind: Kind, parents: &[&Path]) -> Vec<Rule> {
        let text = match fs::read(file) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => return vec![broken(file.display().to_string(), error.to_string())],
        };
        let parents = [parents, &[file]].concat();
        let mut rules = Vec::new();
        for (number, line) in logical_lines(&text) {
            let place = format!("{}:{number}", file.display());
            match self.rules_of_line(&fields(&line), kind, &place, &parents) {
                Ok(more) => rules.extend(more),
                Err(cause) => rules.push(broken(place, cause)),
            }
        }
        rules
    }

    fn rules_of_line(
        &self,
        fields: &[String],
        kind: Kind,
        place: &str,
        parents: &[&Path],
    ) -> Result<Vec<Rule>, String> {
        let include = |name: &str| match self.file(name) {
            None => Err(format!("there is no file {name} to include")),
            Some(file) if parents.contains(&&*file) || parents.len() > MAX_DEPTH => {
                Err(format!("{name} is included in a loop"))
            }
            Some(file) => Ok(self.read(&file, kind, parents)),
        };
        let Some((first, rest)) = fields.split_first() else {
            return Ok(Vec::new());
        };
        match (first.trim_start_matches('-').to_lowercase().as_str(), kind) {
            ("@include", _) => return include(rest.first().map_or("", String::as_str)),
            ("auth", Kind::Auth) | ("account", Kind::Account) | ("password", Kind::Password) => {}
            ("auth" | "account" | "password" | "session", _)
            | (_, Kind::Account | Kind::Password) => {
                return Ok(Vec::new());
            }
            // libpam counts a line of unknown type against the auth stack.
            (_, Kind::Auth) => return Err(format!("{first} is not a type of rule")),
        }
        let [control, name, args @ ..] = rest else {
            return Err("the line names no module".into());
        };
        let (control, target) = match control.to_lowercase().as_str() {
            "include" => return include(name),
            "substack" => (Control::default(), Target::Substack(include(name)?)),
            _ => (
                Control::parse(control).ok_or(format!("\"{control}\" is not a control word"))?,
                Target::Module(Module {
                    file: self.module_dir.join(name),
                    args: args.to_vec(),
                }),
            ),
        };
        Ok(vec![Rule {
            place: place.into(),
            control,
            target,
        }])
    }
}

fn broken(place: String, cause: String) -> Rule {
    Rule {
        place,
        control: Control::default(),
        target: Target::Broken(cause),
    }
}

/// Lines without their comments, joined where one ends in a backslash, each with its number.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut continued = false;
    for (index, line) in text.split('\n').enumerate() {
        let code = line.split('#').next().unwrap_or_default();
        let code = code.trim_matches([' ', '\t']);
        if code.is_empty() {
            continue;
        }
        let start = code.strip_suffix('\\');
        let code = start.unwrap_or(code);
        match lines.last_mut() {
            Some((_, joined)) if continued => *joined += &format!(" {code}"),
            _ => lines.push((index + 1, code.into())),
        }
        continued = start.is_some();
    }
    lines
}

/// Splits at spaces and tabs, except within square brackets, which are dropped.
fn fields(mut line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    loop {
        line = line.trim_start_matches([' ', '\t']);
        if line.is_empty() {
            return fields;
        }
        let (field, rest) = match line.strip_prefix('[') {
            Some(inner) => inner.split_once(']').unwrap_or((inner, "")),
            None => line.split_once([' ', '\t']).unwrap_or((line, "")),
        };
        fields.push(field.into());
        line = rest;
    }
}
