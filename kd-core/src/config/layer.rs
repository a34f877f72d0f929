//! The settings of one place: the top level, a service's table, or the module's arguments.

use toml::{Table, Value};

use super::setting::{KEYS, List, Setting};
use super::slip;

#[derive(Default)]
pub struct Layer {
    /// From lines without a fault.
    pub sound: Vec<Setting>,
    /// What the other lines probably mean.
    pub guessed: Vec<Setting>,
}

impl Layer {
    /// Reads module arguments, each `key=value` or a bare `key` for true, and gives their faults.
    pub fn of_arguments(arguments: &[&str]) -> (Self, Vec<String>) {
        let (mut layer, mut faults) = (Self::default(), Vec::new());
        let mut list = None;
        for argument in arguments {
            let (key, value) = argument.split_once('=').unwrap_or((argument, "true"));
            match list {
                // libpam ends an argument at a space, even inside quotes.
                Some(list) if key == *argument && !KEYS.contains(&key) => {
                    layer.guess(list, &key.into());
                    faults.push(format!(
                        "unknown key {key:?}; if it belongs to {list}, use a comma and no space"
                    ));
                    continue;
                }
                _ => faults.extend(layer.add(key, value.trim_matches(['"', '\'']).into()).err()),
            }
            list = (key == "services" || key.ends_with("_groups")).then_some(key);
        }
        (layer, faults)
    }

    /// Adds a line. If it is faulty, adds a guess and says what is wrong.
    pub fn add(&mut self, key: &str, value: Value) -> Result<(), String> {
        let read = match slip::nearest(key, KEYS) {
            Some(known) if known == key => Setting::read(key, value.clone()).map_err(|cause| {
                format!("{key}: {}", cause.trim_end().replace(char::is_control, " "))
            }),
            Some(known) => Err(format!("unknown key {key:?}, probably for {known:?}")),
            None => Err(format!("unknown key {key:?}")),
        };
        let setting = read.inspect_err(|_| self.guess(key, &value))?;
        self.sound.push(setting);
        Ok(())
    }

    /// Adds what a faulty line probably means.
    pub fn guess(&mut self, key: &str, value: &Value) {
        let guess = slip::nearest(key, KEYS).and_then(|key| Setting::guess(key, value));
        self.guessed.extend(guess);
    }

    /// Adds the `[models.NAME]` tables, which have been checked.
    pub fn add_parameters(&mut self, tables: Table) {
        self.sound.push(Setting::Parameters(tables));
    }

    /// The names that the sound lines give `list`, if they set it.
    pub fn names(&self, list: List) -> Option<&[String]> {
        self.sound.iter().rev().find_map(|setting| match setting {
            Setting::Names(kind, names) if *kind == list => Some(&names[..]),
            _ => None,
        })
    }

    /// The sound settings and then the guesses. A guess adds to a list that is set here already.
    pub fn meant(&self) -> Vec<Setting> {
        let mut meant = self.sound.clone();
        for guess in &self.guessed {
            let earlier = meant
                .iter_mut()
                .rev()
                .find_map(|setting| match (setting, guess) {
                    (Setting::Names(kind, names), Setting::Names(list, more)) if kind == list => {
                        Some((names, more))
                    }
                    _ => None,
                });
            match earlier {
                Some((names, more)) => names.extend(more.iter().cloned()),
                None => meant.push(guess.clone()),
            }
        }
        meant
    }

    /// The groups that it names, and in which list.
    pub fn groups(&self) -> impl Iterator<Item = (List, &String)> {
        let all = self.sound.iter().chain(&self.guessed);
        let lists = all.filter_map(|setting| match setting {
            Setting::Names(list, names) if *list != List::Services => Some((*list, names)),
            _ => None,
        });
        lists.flat_map(|(list, names)| names.iter().map(move |name| (list, name)))
    }
}
