//! One thing that is wrong, and its fix.

use std::fmt;

use kd_terminal::view::printable;
use serde::Serialize;

/// How much a finding matters. Only a note leaves the exit status at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The module can be bypassed, or people cannot log in.
    Error,
    /// It works, but is weaker or more fragile than it should be.
    Warning,
    /// Probably intended, or not visible from this machine.
    Note,
}

/// One thing that is wrong, and its fix.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    /// A stable name for scripts.
    pub check: &'static str,
    /// The PAM services affected, if it is about a stack.
    pub services: Vec<String>,
    pub problem: String,
    pub fix: String,
}

impl Severity {
    /// A finding of this severity.
    pub fn finding(
        self,
        check: &'static str,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) -> Finding {
        Finding {
            severity: self,
            check,
            services: Vec::new(),
            problem: problem.into(),
            fix: fix.into(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // Names of users and files come from outside.
        writeln!(f, "{:?}: {}", self.severity, printable(&self.problem))?;
        if !self.services.is_empty() {
            writeln!(f, "  In:  {}", printable(&self.services.join(", ")))?;
        }
        writeln!(f, "  Fix: {}", printable(&self.fix))
    }
}

/// Worst first, with a finding that several services share given once.
pub fn merged(findings: Vec<Finding>) -> Vec<Finding> {
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        match merged.iter_mut().find(|m| m.problem == finding.problem) {
            Some(same) => same.services.extend(finding.services),
            None => merged.push(finding),
        }
    }
    merged
        .iter_mut()
        .for_each(|finding| finding.services.dedup());
    merged.sort_by_key(|finding| finding.severity);
    merged
}

/// Up to five names, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
