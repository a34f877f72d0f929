//! The kinds of value a setting can have. The file and the module's arguments share them, so each
//! can also be given as plain text.

use std::ops::RangeInclusive;
use std::time::Duration;

use humantime::format_duration;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

pub fn table(value: Value) -> Result<Table, String> {
    match value {
        Value::Table(table) => Ok(table),
        other => Err(format!("expected a table, not {other}")),
    }
}

pub fn choice<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    let name = value
        .as_str()
        .ok_or_else(|| format!("expected a word in quotes, not {value}"))?;
    Value::from(name.trim().to_lowercase())
        .try_into()
        .map_err(|error| error.message().replace("variant", "value"))
}

pub fn flag(value: Value) -> Result<bool, String> {
    let parsed = value.as_bool().or_else(|| value.as_str()?.parse().ok());
    parsed.ok_or_else(|| format!("expected true or false, not {value}"))
}

/// A list of names, or one text with commas between them.
pub fn names(value: Value) -> Result<Vec<String>, String> {
    let names: Option<Vec<&str>> = match &value {
        Value::String(text) => Some(text.split(',').collect()),
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        _ => None,
    };
    let names = names.ok_or_else(|| format!("expected a list of names, not {value}"))?;
    Ok(names
        .into_iter()
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .map(String::from)
        .collect())
}

/// [`names`] of PAM services, which are names of files.
pub fn services(value: Value) -> Result<Vec<String>, String> {
    let names = names(value)?;
    let is_odd = |symbol: char| !symbol.is_alphanumeric() && !"-_.@+".contains(symbol);
    match names.iter().find(|name| name.contains(is_odd)) {
        None => Ok(names),
        Some(name) => Err(format!(
            "{name:?} is not the name of one service; write a list, as in [\"sudo\", \"su\"]"
        )),
    }
}

/// A text such as `"8h"`, or a number of seconds.
pub fn duration(value: Value, range: RangeInclusive<Duration>) -> Result<Duration, String> {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), String::from);
    let parsed = text
        .parse()
        .map(Duration::from_secs)
        .or_else(|_| humantime::parse_duration(&text));
    parsed
        .ok()
        .filter(|duration| range.contains(duration))
        .ok_or_else(|| {
            let (least, most) = (
                format_duration(*range.start()),
                format_duration(*range.end()),
            );
            format!(
                "expected a duration from {least} to {most}, such as \"90s\" or \"8h\", not {value}"
            )
        })
}
