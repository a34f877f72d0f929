//! What a slip of the hand probably stands for.

use std::path::Path;

use toml::Value;

/// Where libpam finds services, in order of precedence.
pub const PAM_FOLDERS: [&str; 3] = ["/etc/pam.d", "/usr/lib/pam.d", "/usr/etc/pam.d"];

/// The one of `known` that `word` is a misspelling of, if any.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |word: &str| word.trim().to_lowercase().replace(['-', ' '], "_");
    let word = plain(word);
    let slips = |known: &str| {
        let allowed = 1 + known.len() / 7;
        let is_close = word.len().abs_diff(known.len()) <= allowed;
        let slips = is_close.then(|| strsim::osa_distance(&word, &plain(known)));
        slips.filter(|&slips| slips <= allowed)
    };
    let near = known
        .into_iter()
        .filter_map(|known| Some((slips(known)?, known)));
    near.min().map(|(_, known)| known)
}

/// As [`nearest`], unless the machine has a service of that very name, such as `rlogin`.
pub fn nearest_service<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let exists = |folder| Path::new(folder).join(name).exists();
    nearest(name, known).filter(|&near| near != name && !PAM_FOLDERS.iter().any(exists))
}

/// A value as plain text, less the brackets and quotes of whatever kind that were put around it.
pub fn bare(value: &Value) -> String {
    match value {
        Value::String(text) => {
            let is_wrapping = |symbol| "[](){}\"'`“”‘’„«»".contains(symbol);
            let text = text.replace(is_wrapping, "").replace([';', '\n'], ",");
            text.trim().trim_matches(',').trim().into()
        }
        Value::Array(items) => items.iter().map(bare).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// The names in `text`, if spaces too were meant to part them.
pub fn words(text: &str) -> Vec<String> {
    let words = text.split(|symbol: char| symbol.is_whitespace() || ",:|".contains(symbol));
    words
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}
