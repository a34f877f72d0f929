//! Regresses the usual time of each pair of keys on the pair's traits.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use kd_rhythm::population::keyboard::{HOLD_TRAITS, INTERVAL_TRAITS, Place, Trait};
use kd_rhythm::population::{Kind, median};
use nalgebra::{DMatrix, DVector};

use crate::read::{self, key_named, sheet::Sheet};

/// Rarer pairs are left out.
const FEWEST: usize = 10;
/// Commoner pairs weigh no more, since a password favours no pair as prose does.
const MOST: usize = 300;
/// Pulls each weight towards 0, as this many more observations would.
const RIDGE: f64 = 10.0;

/// Each subject's pairs of key names, with a time on the log scale.
type Times = BTreeMap<String, Vec<([String; 2], f32)>>;

fn times(sheet: Sheet, kind: Kind, column: &str) -> Result<Times> {
    let [subject, previous, key, time] =
        ["subject", "previous", "key", column].map(|name| sheet.column(name));
    let (subject, previous, key, time) = (subject?, previous?, key?, time?);
    let mut times = Times::new();
    sheet.for_each_row(|row| {
        let pair = [row.text(previous)?.into(), row.text(key)?.into()];
        let scaled = row
            .optional_number(time)?
            .map(|ms| kind.scale(ms as f32 / 1000.0));
        times
            .entry(row.name(subject)?.into())
            .or_default()
            .extend(scaled.map(|time| (pair, time)));
        Ok(())
    })?;
    Ok(times)
}

fn weights(times: Times, traits: &[Trait]) -> Option<DVector<f64>> {
    let mut pairs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for own in times.into_values() {
        let pace = median(own.iter().map(|(_, time)| *time)).unwrap_or_default();
        for (pair, time) in own {
            pairs.entry(pair).or_default().push(time - pace);
        }
    }
    // A line break opens a pause for thought, and no text has a key after its Enter.
    pairs.retain(|[from, _], times| times.len() >= FEWEST && from != "enter");
    // The last unknown is the intercept.
    let size = traits.len() + 1;
    let (mut normal, mut moments) = (DMatrix::identity(size, size) * RIDGE, DVector::zeros(size));
    for (pair, times) in pairs {
        let [Some(from), Some(to)] = pair.map(|name| Place::of(key_named(&name))) else {
            continue;
        };
        let present = traits
            .iter()
            .map(|(_, applies, _)| f64::from(applies(from, to)));
        let row = DVector::from_iterator(size, present.chain([1.0]));
        let weight = times.len().min(MOST) as f64;
        normal += weight * &row * row.transpose();
        moments += weight * f64::from(median(times)?) * row;
    }
    Some(normal.cholesky()?.solve(&moments))
}

/// One line per trait.
pub fn fit(path: &Path) -> Result<String> {
    let mut lines = String::new();
    for (kind, column, traits) in [
        (Kind::Interval, "interval_ms", INTERVAL_TRAITS),
        (Kind::Hold, "hold_ms", HOLD_TRAITS),
    ] {
        let times = read::file(path, |sheet| times(sheet, kind, column))?;
        let weights = weights(times, traits).context("the regression has no solution")?;
        for ((name, _, shipped), weight) in traits.iter().zip(&weights) {
            lines += &format!("{column:12}{name:24}{weight:6.2}  (shipped {shipped:.2})\n");
        }
    }
    Ok(lines)
}
