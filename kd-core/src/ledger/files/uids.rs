//! From uids to the users whose records are tied to them, so that a renamed account is still found.
//!
//! The file has a uid and a template's name on each line. It only gives hints, which are checked
//! against the records, and it is made again from them if it is missing.

use std::io::{self, Write};

use super::{Files, TEMPLATE, names};
use crate::ledger::Ledger;

const NAME: &str = "uids";

fn line(uid: u32, user: &str) -> String {
    format!(
        "\n{uid} {}\n",
        names::file_name(user, TEMPLATE).unwrap_or_default()
    )
}

impl Files {
    pub(super) fn find_holder(&self, uid: u32) -> Option<String> {
        let (index, start) = (self.index(), format!("\n{uid} "));
        let hints = index.rmatch_indices(&start).filter_map(|(at, _)| {
            names::user_name(index[at + start.len()..].lines().next()?.as_ref(), TEMPLATE)
        });
        hints.into_iter().find(|user| match self.outline(user) {
            Ok(record) => record.is_some_and(|record| record.local.uid.value == Some(uid)),
            // A damaged record still guards.
            Err(_) => true,
        })
    }

    pub(super) fn note_holders(&self, holders: &[(u32, String)]) -> io::Result<()> {
        let index = self.index();
        let lines = holders.iter().map(|(uid, user)| line(*uid, user));
        let new: String = lines.filter(|line| !index.contains(line)).collect();
        if new.is_empty() {
            return Ok(());
        }
        self.main.append(NAME)?.write_all(new.as_bytes())
    }

    fn index(&self) -> String {
        if let Ok(Some(bytes)) = self.main.read(NAME) {
            return String::from_utf8_lossy(&bytes).into();
        }
        let tied = |user: &String| Some(line(self.outline(user).ok()??.local.uid.value?, user));
        let users = self.users().unwrap_or_default();
        let index: String = users.iter().filter_map(tied).collect();
        if !users.is_empty() {
            // If this fails, the next reader goes through the records again.
            let _ = self.main.append(NAME).and_then(|mut file| {
                file.write_all(index.as_bytes())
                    .inspect_err(|_| drop(self.main.delete(NAME)))
            });
        }
        index
    }
}
