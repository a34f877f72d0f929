//! Output that several subcommands share.

use anyhow::{Context as _, Result};
use kd_terminal::view::printable;
use unicode_width::UnicodeWidthStr;

/// Prints `value` as one JSON document.
pub fn json(value: &impl serde::Serialize) -> Result<()> {
    say!("{}", serde_json::to_string_pretty(value)?);
    Ok(())
}

/// Prints `rows` in columns, with no control character that a cell may hold.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<_> = rows
        .into_iter()
        .map(|row| row.map(|cell| printable(&cell).replace('\n', " ")))
        .collect();
    let widths: [_; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].width())
            .max()
            .unwrap_or(0)
    });
    let mut text = String::new();
    for row in &rows {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        text += cells.collect::<String>().trim_end();
        text += "\n";
    }
    crate::output::print(format_args!("{text}"));
}

/// So many of a `thing`.
pub fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// The first of `names` in a sentence, and how many more there are.
pub fn names(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 50;
    let quoted = |name: &_| format!("{:?}", AsRef::<str>::as_ref(name));
    let shown: Vec<_> = names.iter().take(SHOWN).map(quoted).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `part` of `whole`, as a bar 20 characters long. Any part at all shows.
pub fn bar(part: usize, whole: usize) -> String {
    format!(
        "[{:.<20}]",
        "#".repeat((20 * part).div_ceil(whole.max(1)).min(20))
    )
}

/// Recovery codes, with how to use them.
pub fn recovery_codes(codes: &[String]) -> String {
    format!(
        "Recovery codes. Each works once, and they are not shown again:\n\n    {}\n\n\
         To use one, type it, a space and the password at the first prompt.",
        codes.join("\n    ")
    )
}

/// The same for a program.
pub fn recovery_codes_json(user: &str, person: &str, codes: &[String]) -> serde_json::Value {
    let mut printed = serde_json::json!({ "user": user, "recovery_codes": codes });
    if !person.is_empty() {
        printed["person"] = person.into();
    }
    printed
}

/// Prints new codes, which can never be shown again.
pub fn once(text: &dyn std::fmt::Display) -> Result<()> {
    crate::output::write(format_args!("{text:#}\n")).context(
        "the new codes are in force, but cannot be written to standard output; issue them again",
    )
}
