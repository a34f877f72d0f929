//! From text to TOML. A file that does not parse is taken a line at a time, to keep the sound ones.

use std::borrow::Cow;

use toml::{Table, Value};

use super::slip;

/// The keys that lead to a value.
pub type Keys = Vec<String>;

#[derive(Default)]
pub struct Syntax {
    pub table: Table,
    /// The `[tables]` that have a line of their own, and so take in whatever is put below.
    pub headers: Vec<Keys>,
    /// What lines that could not be taken seem to set.
    pub unsure: Vec<(Keys, Value)>,
    pub faults: Vec<String>,
}

impl Syntax {
    /// Bytes that are not UTF-8 do no harm in a comment.
    pub fn parse(bytes: &[u8]) -> Self {
        let decoded = String::from_utf8_lossy(bytes);
        let text = decoded.trim_start_matches('\u{feff}');
        let error: toml::de::Error = match text.parse() {
            Ok(table) => {
                let headers = text.lines().filter_map(header).collect();
                return Self {
                    table,
                    headers,
                    ..Self::default()
                };
            }
            Err(error) => error,
        };
        let mut syntax = Self::default();
        if text.contains('\0') || text.contains('\r') && !text.contains('\n') {
            // UTF-16, or the line ends of old Macs: the letters can still be made out.
            syntax.salvage(&text.replace(['\0', '\u{fffd}'], "").replace('\r', "\n"));
            syntax.distrust("the file is not plain text; save it as UTF-8, with Unix line ends");
            return syntax;
        }
        syntax.salvage(text);
        if syntax.faults.is_empty() {
            let before = text.get(..error.span().unwrap_or_default().start);
            let line = before.unwrap_or_default().matches('\n').count() + 1;
            syntax.fault(line, error.message());
        }
        if let (Cow::Owned(_), Some(fault)) = (&decoded, syntax.faults.first_mut()) {
            fault.push_str(" (save it as UTF-8)");
        }
        syntax
    }

    fn distrust(&mut self, cause: &str) {
        let table = std::mem::take(&mut self.table);
        self.unsure.push((Keys::new(), table.into()));
        self.faults = vec![cause.into()];
    }

    fn fault(&mut self, line: usize, cause: &str) {
        let cause = cause.trim_end().replace(char::is_control, " ");
        self.faults
            .push(format!("line {line} is not valid TOML: {cause}"));
    }

    fn salvage(&mut self, text: &str) {
        // The table that the lines are in, and whether its header was sound.
        let (mut within, mut is_sure) = (Keys::new(), true);
        for (line, statement) in statements(text) {
            if let Some(keys) = header(&statement) {
                self.headers.push(keys.clone());
                (within, is_sure) = (keys, true);
                continue;
            }
            match statement.parse::<Table>() {
                Ok(_) if statement.starts_with('[') => {
                    self.fault(line, "a table's name takes one pair of brackets");
                }
                Ok(table) if is_sure => self.insert(line, &within, table),
                Ok(table) => self.unsure.push((within.clone(), table.into())),
                Err(error) => self.fault(line, error.message()),
            }
            let code = uncommented(&statement);
            if is_like_header(&code) {
                let name = slip::bare(&code.into()).replace('.', " ");
                (within, is_sure) = (slip::words(&name), false);
            } else if statement.parse::<Table>().is_err()
                && let Some((key, value)) = code.split_once(['=', ':']).or(code.split_once(' '))
            {
                let keys = key.split('.').map(|key| slip::bare(&key.into()));
                let keys = within.iter().cloned().chain(keys).collect();
                self.unsure
                    .push((keys, value.trim_start_matches('=').into()));
            }
        }
    }

    /// Puts each value of `table` at its place under `within`, unless that is taken.
    fn insert(&mut self, line: usize, within: &[String], table: Table) {
        for (key, value) in table {
            let keys = [within, std::slice::from_ref(&key)].concat();
            if let Value::Table(inner) = value {
                self.insert(line, &keys, inner);
                continue;
            }
            let place = within.iter().try_fold(&mut self.table, |table, key| {
                table
                    .entry(key)
                    .or_insert(Table::new().into())
                    .as_table_mut()
            });
            match place.filter(|place| !place.contains_key(&key)) {
                Some(place) => drop(place.insert(key, value)),
                None => {
                    self.faults
                        .push(format!("line {line} sets {key:?} a second time"));
                    self.unsure.push((keys, value));
                }
            }
        }
    }
}

/// The keys of a sound `[table]` line.
fn header(line: &str) -> Option<Keys> {
    let mut table: Table = line
        .trim_start()
        .starts_with('[')
        .then(|| line.parse())?
        .ok()?;
    let mut keys = Keys::new();
    while let Some((key, inner)) = table.into_iter().next() {
        keys.push(key);
        table = super::value::table(inner).ok()?;
    }
    Some(keys)
}

/// Whether the lines below were probably meant for another table than those above.
fn is_like_header(code: &str) -> bool {
    let name = slip::bare(&code.into());
    let is_bracketed = code.ends_with(']') && !code.contains('[');
    code.starts_with('[')
        || !code.contains('=') && !name.is_empty() && (is_bracketed || name.starts_with("service."))
}

fn uncommented(text: &str) -> String {
    let lines = text.lines().filter_map(|line| line.split('#').next());
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

/// The text's lines with their numbers, joined where a list or an inline table runs over several.
fn statements(text: &str) -> Vec<(usize, String)> {
    let mut statements: Vec<(usize, String)> = Vec::new();
    let (mut brackets, mut braces) = (0, 0);
    for (index, line) in text.lines().map(str::trim).enumerate() {
        let code = uncommented(line);
        let continues = braces > 0 || brackets > 0 && !code.contains('=');
        match statements.last_mut() {
            Some((_, statement)) if continues && !code.starts_with('[') => {
                statement.extend(["\n", line]);
            }
            _ if code.is_empty() => continue,
            _ => {
                statements.push((index + 1, line.into()));
                (brackets, braces) = (0, 0);
                if code.starts_with('[') || line.parse::<Table>().is_ok() {
                    continue;
                }
            }
        }
        let count = |symbol| code.matches(symbol).count() as isize;
        brackets += count('[') - count(']');
        braces += count('{') - count('}');
    }
    statements
}
