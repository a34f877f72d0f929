//! Follows every path through a stack, by the rules of libpam's dispatcher.

use std::collections::BTreeSet;

use super::control::{Action, Code};
use super::read::{Module, Rule, Target};

/// One way through a stack so far. `S` is what the caller remembers along the way.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path<S> {
    standing: Standing,
    pub seen: S,
    /// The last rule that jumped, or ended a stack early, before pam_keystroke had run.
    pub shortcut: Option<String>,
    /// How often pam_keystroke ran.
    pub ours_ran: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Undecided,
    Positive(Code),
    Negative(Code),
}

impl<S> Path<S> {
    /// What the stack returns if it ends here.
    pub fn result(&self) -> Code {
        match self.standing {
            Standing::Undecided | Standing::Negative(Code::Success | Code::Ignore) => {
                Code::PermDenied
            }
            Standing::Positive(code) | Standing::Negative(code) => code,
        }
    }
}

/// Every way in which `stack` can end, when `answers` gives each result that a module may have.
pub fn paths<S: Clone + Ord + Default>(
    stack: &[Rule],
    answers: impl Fn(&Module, &S) -> Vec<(Code, S)>,
) -> BTreeSet<Path<S>> {
    let start = Path {
        standing: Standing::Undecided,
        seen: S::default(),
        shortcut: None,
        ours_ran: 0,
    };
    walk(stack, start, &answers)
}

fn walk<S: Clone + Ord>(
    stack: &[Rule],
    start: Path<S>,
    answers: &impl Fn(&Module, &S) -> Vec<(Code, S)>,
) -> BTreeSet<Path<S>> {
    // Paths only go forward, so those that meet at a rule in the same state are followed once.
    let end = stack.len();
    let mut arriving = vec![BTreeSet::new(); end + 1];
    let on_entry = start.standing;
    arriving[0].insert(start);

    for (index, rule) in stack.iter().enumerate() {
        for mut path in std::mem::take(&mut arriving[index]) {
            let results = match &rule.target {
                Target::Substack(rules) => {
                    arriving[index + 1].extend(walk(rules, path, answers));
                    continue;
                }
                Target::Broken(_) => vec![(Code::PermDenied, path.seen.clone())],
                Target::Module(module) => {
                    path.ours_ran += usize::from(module.is_ours());
                    answers(module, &path.seen)
                }
            };
            for (code, seen) in results {
                let mut path = Path {
                    seen,
                    ..path.clone()
                };
                let action = rule.control.on(code);
                path.standing = match (action, path.standing) {
                    (Action::Reset, _) => on_entry,
                    (Action::Jump(count), _) if index + count >= end => {
                        Standing::Negative(Code::PermDenied)
                    }
                    (_, Standing::Negative(_)) | (Action::Ignore | Action::Jump(_), _) => {
                        path.standing
                    }
                    (Action::Bad | Action::Die, _) => Standing::Negative(code),
                    (_, Standing::Undecided | Standing::Positive(Code::Success)) => {
                        Standing::Positive(code)
                    }
                    (_, earlier) => earlier,
                };
                let next = match (action, path.standing) {
                    (Action::Die, _) | (Action::Done, Standing::Positive(_)) => end,
                    (Action::Jump(count), _) => end.min(index + 1 + count),
                    _ => index + 1,
                };
                if next > index + 1 && path.ours_ran == 0 {
                    path.shortcut = Some(rule.place.clone());
                }
                arriving[next].insert(path);
            }
        }
    }
    arriving.pop().unwrap_or_default()
}
