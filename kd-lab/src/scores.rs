//! The `--scores` file: `subject,genuine,score,accepted` for each attempt.

use std::fs::File;

use anyhow::{Context, Result};

use super::trial::Verdicts;

pub struct ScoreFile(csv::Writer<File>);

impl ScoreFile {
    pub fn new(file: File) -> Result<Self> {
        let mut writer = csv::Writer::from_writer(file);
        writer.write_record(["subject", "genuine", "score", "accepted"])?;
        Ok(Self(writer))
    }

    /// Writes one account's attempts: the owner's, then the impostors'.
    pub fn write(&mut self, subject: &str, verdicts: &Verdicts) -> Result<()> {
        let subject = as_text(subject);
        for (genuine, verdicts) in [(1, &verdicts.genuine), (0, &verdicts.impostor)] {
            for verdict in verdicts {
                let accepted = u8::from(verdict.refusal.is_none());
                self.0
                    .serialize((&subject, genuine, verdict.score, accepted))?;
            }
        }
        self.0.flush().context("writing the scores")
    }
}

/// `name` in a form that no spreadsheet runs as a formula, and no terminal obeys.
fn as_text(name: &str) -> String {
    let is_formula = name.starts_with(['=', '+', '-', '@']);
    let mut text = String::from(if is_formula { "'" } else { "" });
    for character in name.chars() {
        if character.is_control() {
            text.extend(character.escape_default());
        } else {
            text.push(character);
        }
    }
    text
}
