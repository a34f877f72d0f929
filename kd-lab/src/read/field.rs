//! The field format, one row per key: `subject,typist,rep,text,key,down_ms,up_ms`.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};
use kd_rhythm::sample::{Key, Rhythm};

use super::MAX_KEYS;
use super::sheet::Sheet;
use crate::data::{Sample, Subject};

const TEXTS: [&str; 2] = ["password", "code-word"];

struct Press {
    key: Key,
    down_ms: f64,
    hold_ms: Option<f32>,
}

/// The rows of one `rep`.
struct Attempt {
    first_line: u64,
    /// In the order of [`TEXTS`]; empty for a text that was not typed.
    texts: [Vec<Press>; 2],
}

impl Attempt {
    fn key_counts(&self) -> [usize; 2] {
        self.texts.each_ref().map(Vec::len)
    }

    fn typed(&self) -> impl Iterator<Item = &Vec<Press>> {
        self.texts.iter().filter(|presses| !presses.is_empty())
    }
}

/// One typist's attempts at one account, by `rep`.
type Attempts = BTreeMap<i64, Attempt>;

pub fn read(sheet: Sheet) -> Result<Vec<Subject>> {
    let [subject, typist, rep, text, key, down, up] = [
        "subject", "typist", "rep", "text", "key", "down_ms", "up_ms",
    ]
    .map(|name| sheet.column(name));
    let (subject, typist, rep, text) = (subject?, typist?, rep?, text?);
    let (key, down, up) = (key?, down?, up?);

    // Typists keep the order in which they first appear.
    let mut accounts: BTreeMap<String, Vec<(String, Attempts)>> = BTreeMap::new();
    let mut places: HashMap<(String, String), usize> = HashMap::new();
    sheet.for_each_row(|row| {
        let (subject, typist) = (row.name(subject)?, row.name(typist)?);
        let typists = accounts.entry(subject.into()).or_default();
        let place = places.entry((subject.into(), typist.into()));
        let &mut place = place.or_insert_with(|| {
            typists.push((typist.into(), Attempts::new()));
            typists.len() - 1
        });
        let attempt = typists[place].1.entry(row.whole_number(rep)?);
        let attempt = attempt.or_insert_with(|| Attempt {
            first_line: row.line,
            texts: Default::default(),
        });
        let presses = &mut attempt.texts[text_index(row.name(text)?)?];
        ensure!(
            presses.len() < MAX_KEYS,
            "a text has at most {MAX_KEYS} keys"
        );
        let down_ms = row.number(down)?;
        let press = Press {
            key: key_named(row.text(key)?),
            down_ms,
            hold_ms: row.optional_number(up)?.map(|up| (up - down_ms) as f32),
        };
        // The rows may have been sorted by another column.
        let place = presses.partition_point(|earlier| earlier.down_ms <= down_ms);
        presses.insert(place, press);
        Ok(())
    })?;
    let subjects = accounts.into_iter();
    subjects
        .map(|(name, typists)| assemble(name, typists))
        .collect()
}

fn text_index(name: &str) -> Result<usize> {
    match TEXTS.iter().position(|t| t.eq_ignore_ascii_case(name)) {
        Some(index) => Ok(index),
        None => bail!("the text {name:?} is neither \"password\" nor \"code-word\""),
    }
}

pub fn key_named(name: &str) -> Key {
    match name.parse() {
        Ok(character) => Key::Char(character),
        _ if name.eq_ignore_ascii_case("space") => Key::Char(' '),
        _ if name.eq_ignore_ascii_case("enter") => Key::Enter,
        _ => Key::Unknown,
    }
}

fn assemble(name: String, mut typists: Vec<(String, Attempts)>) -> Result<Subject> {
    // The owner goes first, since their first attempt defines the account's texts.
    typists.sort_by_key(|(typist, _)| *typist != name);
    let mut subject = Subject {
        name,
        texts: Vec::new(),
        own: Vec::new(),
        impostors: Vec::new(),
        typists: Vec::new(),
    };
    let mut first = None;
    for (number, (typist, attempts)) in typists.into_iter().enumerate() {
        for (rep, attempt) in attempts {
            let (line, counts) = (attempt.first_line, attempt.key_counts());
            let (first_line, expected) = *first.get_or_insert_with(|| {
                let keys = |presses: &Vec<Press>| presses.iter().map(|p| p.key).collect();
                subject.texts = attempt.typed().map(keys).collect();
                (line, counts)
            });
            for ((text, count), expected) in TEXTS.iter().zip(counts).zip(expected) {
                ensure!(count != 1, "line {line}: the {text} has only one key");
                ensure!(
                    count == expected,
                    "line {line}: rep {rep} of typist {typist:?} has {count} keys in its {text}, \
                     but the same account's attempt on line {first_line} has {expected}"
                );
            }
            let sample: Sample = attempt.typed().map(|presses| rhythm(presses)).collect();
            if typist == subject.name {
                subject.own.push(sample);
            } else {
                subject.impostors.push(sample);
                subject.typists.push(number);
            }
        }
    }
    Ok(subject)
}

fn rhythm(presses: &[Press]) -> Rhythm {
    let interval = |pair: &[Press]| Some(((pair[1].down_ms - pair[0].down_ms) / 1000.0) as f32);
    let holds = presses.iter().map(|press| Some(press.hold_ms? / 1000.0));
    let has_releases = presses.iter().any(|press| press.hold_ms.is_some());
    Rhythm {
        intervals: presses.windows(2).map(interval).collect(),
        holds: if has_releases {
            holds.collect()
        } else {
            Vec::new()
        },
    }
}
