//! The arguments on a line of a PAM stack.

use std::path::Path;

use super::slip;

/// A line's arguments, sorted.
#[derive(Debug, Default, PartialEq)]
pub struct Arguments<'a> {
    /// The file that `config=` names.
    pub config: Option<&'a Path>,
    /// The folder that `store=` names.
    pub store: Option<&'a Path>,
    /// The rest, for [`Config`](super::Config) to read.
    pub settings: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// A misspelt `store=` or `config=` counts all the same, since nobody would be enrolled or
    /// required in the default place. It also stays among the settings, to be reported.
    pub fn split(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        let mut sorted = Self::default();
        for argument in arguments {
            let (key, value) = argument.split_once('=').unwrap_or_default();
            let path = Path::new(value.trim_matches(['"', '\'']));
            let near = slip::nearest(key, ["config", "store"]);
            match near {
                Some("config") => sorted.config = Some(path),
                Some(_) => sorted.store = Some(path),
                None => {}
            }
            if near != Some(key) {
                sorted.settings.push(argument);
            }
        }
        sorted
    }
}
