//! From user names to file names and back. No name leads outside the store, or to a hidden file.

use std::ffi::OsStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'@');

/// Leaves room for any extension within the 255 bytes of a file name.
const MAX_STEM: usize = 230;

/// `None` for a name that no file can have.
pub fn file_name(user: &str, extension: &str) -> Option<String> {
    let stem = utf8_percent_encode(user, ESCAPED).to_string();
    let stem = stem
        .strip_prefix('.')
        .map_or(stem.clone(), |rest| format!("%2E{rest}"));
    (1..=MAX_STEM)
        .contains(&stem.len())
        .then(|| format!("{stem}.{extension}"))
}

/// The user whose file with `extension` this is.
pub fn user_name(file: &OsStr, extension: &str) -> Option<String> {
    let file = file.to_str()?;
    let user = percent_decode_str(file.strip_suffix(extension)?.strip_suffix('.')?)
        .decode_utf8()
        .ok()?;
    (file_name(&user, extension)? == file).then(|| user.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_is_one_visible_file() {
        for user in [
            "a",
            "a@dom",
            "DOM\\a",
            "../../etc/shadow",
            "..",
            "a/b",
            "a%2Fb",
            "zoë",
            "a\nb",
        ] {
            let file = file_name(user, "template").unwrap();
            assert!(
                !file.starts_with('.') && !file.contains(['/', '\n']),
                "{file}"
            );
            assert_eq!(user_name(file.as_ref(), "template").unwrap(), user);
        }
        assert_eq!(file_name("", "template"), None);
        assert_eq!(file_name(&"a".repeat(300), "template"), None);
        assert_eq!(user_name("a.template.new".as_ref(), "template"), None);
    }
}
