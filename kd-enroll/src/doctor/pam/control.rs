//! The control field of a rule: what the stack does with each result. See pam.conf(5).

/// The results of a module that the checks tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    Success,
    Ignore,
    AuthErr,
    PermDenied,
    ConvErr,
    ModuleUnknown,
    /// What the `skip_factor` line returns after a confident rhythm.
    SkipFactor,
}

impl Code {
    fn name(self) -> &'static str {
        match self {
            Code::Success => "success",
            Code::Ignore => "ignore",
            Code::AuthErr => "auth_err",
            Code::PermDenied => "perm_denied",
            Code::ConvErr => "conv_err",
            Code::ModuleUnknown => "module_unknown",
            Code::SkipFactor => "authtok_disable_aging",
        }
    }
}

/// What the stack does next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Ignore,
    Ok,
    Done,
    Bad,
    Die,
    Reset,
    /// Skips this many rules.
    Jump(usize),
}

/// Pairs of a result's name, or `default`, and its action. With none, every result is bad.
#[derive(Clone, Debug, Default)]
pub struct Control(Vec<(String, Action)>);

impl Control {
    /// Reads a control word, or what stood between the brackets.
    pub fn parse(field: &str) -> Option<Control> {
        let pairs = match field.to_lowercase().as_str() {
            "required" => "success=ok ignore=ignore default=bad",
            "requisite" => "success=ok ignore=ignore default=die",
            "sufficient" => "success=done default=ignore",
            "optional" => "success=ok default=ignore",
            _ => field,
        };
        // libpam allows spaces around the equals sign.
        let spaced = pairs.replace('=', " = ");
        let words: Vec<&str> = spaced.split_whitespace().collect();
        let pair = |words: &[&str]| {
            let [name, "=", action] = words else {
                return None;
            };
            let action = match *action {
                "ignore" => Action::Ignore,
                "ok" => Action::Ok,
                "done" => Action::Done,
                "bad" => Action::Bad,
                "die" => Action::Die,
                "reset" => Action::Reset,
                count => Action::Jump(count.parse::<u16>().ok().filter(|&n| n > 0)?.into()),
            };
            Some((name.to_string(), action))
        };
        words
            .chunks(3)
            .map(pair)
            .collect::<Option<_>>()
            .map(Control)
    }

    /// The action for `code`.
    pub fn on(&self, code: Code) -> Action {
        let named = |wanted| self.0.iter().rfind(|(name, _)| name == wanted);
        named(code.name())
            .or_else(|| named("default"))
            .map_or(Action::Bad, |&(_, action)| action)
    }
}
