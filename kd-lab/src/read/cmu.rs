//! The file of Killourhy and Maxion (2009), one row per sample, in seconds: `H.a` is the hold of
//! key `a`, and `DD.a.b` the interval from `a` to `b`. The `UD` columns follow from those.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use kd_rhythm::sample::{Key, Rhythm};

use super::MAX_KEYS;
use super::sheet::Sheet;
use crate::data::{Sample, Subject};

pub fn recognises(sheet: &Sheet) -> bool {
    !key_names(sheet).is_empty()
}

/// The keys that have a hold column, in the header's order.
fn key_names(sheet: &Sheet) -> Vec<&str> {
    let columns = sheet.header().iter();
    let parts = columns.filter_map(|column| column.split_once('.'));
    let holds = parts.filter(|(kind, _)| kind.eq_ignore_ascii_case("H"));
    holds.map(|(_, key)| key).collect()
}

/// The keys in typing order, which the interval columns give however the columns are arranged.
fn typing_order(sheet: &Sheet) -> Result<Vec<&str>> {
    let mut left = key_names(sheet);
    ensure!(
        (2..=MAX_KEYS).contains(&left.len()),
        "a text has 2 to {MAX_KEYS} keys, so as many H columns"
    );
    let columns: HashSet<_> = sheet
        .header()
        .iter()
        .map(|name| name.to_lowercase())
        .collect();
    let follows = |a: &str, b: &str| columns.contains(&format!("DD.{a}.{b}").to_lowercase());
    let mut order = vec![left.remove(0)];
    while !left.is_empty() {
        let (first, last) = (order[0], order[order.len() - 1]);
        if let Some(next) = left.iter().position(|key| follows(last, key)) {
            order.push(left.remove(next));
        } else if let Some(previous) = left.iter().position(|key| follows(key, first)) {
            order.insert(0, left.remove(previous));
        } else {
            bail!("there is no DD column that leads on from the key {last:?}");
        }
    }
    Ok(order)
}

fn key_named(name: &str) -> Key {
    let name = name.to_lowercase();
    match &name[..] {
        "period" => Key::Char('.'),
        "five" => Key::Char('5'),
        "return" => Key::Enter,
        _ => {
            let shifted = name.strip_prefix("shift.").map(str::to_uppercase);
            let character = shifted.unwrap_or(name).parse();
            character.map_or(Key::Unknown, Key::Char)
        }
    }
}

pub fn read(sheet: Sheet) -> Result<Vec<Subject>> {
    let names = typing_order(&sheet).context("in the header")?;
    let keys: Vec<_> = names.iter().map(|name| key_named(name)).collect();
    let holds = names.iter().map(|key| sheet.column(&format!("H.{key}")));
    let holds = holds.collect::<Result<Vec<_>>>()?;
    let pairs = names.windows(2);
    let intervals = pairs.map(|pair| sheet.column(&format!("DD.{}.{}", pair[0], pair[1])));
    let intervals = intervals.collect::<Result<Vec<_>>>()?;
    let (subject, rep) = (sheet.column("subject")?, sheet.column("rep")?);
    let session = sheet.column("sessionIndex")?;

    let mut subjects: BTreeMap<String, BTreeMap<(i64, i64), Sample>> = BTreeMap::new();
    sheet.for_each_row(|row| {
        let times = |columns: &[usize]| -> Result<_> {
            let mut times = Vec::with_capacity(columns.len());
            for &column in columns {
                times.push(row.optional_number(column)?.map(|time| time as f32));
            }
            Ok(times)
        };
        let mut rhythm = Rhythm {
            intervals: times(&intervals)?,
            holds: times(&holds)?,
        };
        if rhythm.holds.iter().all(Option::is_none) {
            rhythm.holds.clear();
        }
        let (session, rep) = (row.whole_number(session)?, row.whole_number(rep)?);
        let name = row.name(subject)?;
        let samples = subjects.entry(name.into()).or_default();
        ensure!(
            samples.insert((session, rep), Box::new([rhythm])).is_none(),
            "subject {name:?} already has rep {rep} in session {session}"
        );
        Ok(())
    })?;
    let subjects = subjects.into_iter().map(|(name, samples)| Subject {
        name,
        texts: vec![keys.clone()],
        own: samples.into_values().collect(),
        impostors: Vec::new(),
        typists: Vec::new(),
    });
    Ok(subjects.collect())
}
