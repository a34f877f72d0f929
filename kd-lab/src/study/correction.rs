//! The worth of a correction alone, on a file of real ones.
//!
//! The columns are `subject,episode,key,down_ms,up_ms`. An episode opens with the last character
//! before the slip was noticed, which stands for the challenge being shown.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use kd_rhythm::sample::{Correction, Edit, Rhythm, Stroke};
use kd_rhythm::scoring::{Memory, correction::favour};
use serde_json::json;

use crate::metrics::Scores;
use crate::read::{self, sheet::Sheet};

/// How many of each other subject's corrections try an account.
const TRIES_PER_IMPOSTOR: usize = 5;

/// Each subject's corrections, in order.
fn corrections(sheet: Sheet, releases: bool) -> Result<Vec<Vec<Correction>>> {
    let [subject, episode, key, down, up] =
        ["subject", "episode", "key", "down_ms", "up_ms"].map(|name| sheet.column(name));
    let (subject, episode, key, down, up) = (subject?, episode?, key?, down?, up?);
    // With each correction, the time of its latest press.
    let mut subjects: BTreeMap<String, BTreeMap<i64, (Correction, Option<f64>)>> = BTreeMap::new();
    sheet.for_each_row(|row| {
        let episodes = subjects.entry(row.name(subject)?.into()).or_default();
        let (correction, latest) = episodes.entry(row.whole_number(episode)?).or_default();
        let (down, up) = (row.number(down)?, row.optional_number(up)?);
        let edit = match row.name(key)? {
            "char" => Edit::Insert,
            "backspace" | "delete" => Edit::Erase,
            _ => Edit::Move,
        };
        let seconds = |ms: f64| (ms / 1000.0) as f32;
        let stroke = latest.replace(down).map(|latest| Stroke {
            edit,
            interval: seconds(down - latest),
            hold: up.filter(|_| releases).map(|up| seconds(up - down)),
        });
        correction.strokes.extend(stroke);
        correction.strokes.truncate(Correction::MAX_STROKES);
        Ok(())
    })?;
    let each = subjects.into_values().map(|episodes| {
        episodes
            .into_values()
            .map(|(correction, _)| correction)
            .collect()
    });
    Ok(each.collect())
}

/// The factor that would make `scores` the truest log likelihood ratios: 1 if they already are.
fn best_factor(scores: &Scores) -> f32 {
    let loss = |factor: f32| {
        let mean = |scores: &[f32], sign: f32| {
            let each = scores
                .iter()
                .map(|score| f64::from(sign * factor * score).exp().ln_1p());
            each.sum::<f64>() / scores.len() as f64
        };
        mean(&scores.genuine, -1.0) + mean(&scores.impostor, 1.0)
    };
    let factors = (0..=40)
        .map(|step| step as f32 / 20.0)
        .map(|factor| (loss(factor), factor));
    factors
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0.0, |(_, factor)| factor)
}

/// Enrolls each subject on their first corrections, and returns what to print.
pub fn run(path: &Path, enroll: usize, releases: bool, as_json: bool) -> Result<String> {
    let mut subjects = read::file(path, |sheet| corrections(sheet, releases))?;
    subjects.retain(|corrections| corrections.len() > enroll);
    ensure!(
        subjects.len() > 1,
        "two subjects need more than {enroll} corrections; lower --enroll"
    );
    let (mut genuine, mut impostor) = (Vec::new(), Vec::new());
    for (owner, own) in subjects.iter().enumerate() {
        let mut memory = Memory::default();
        own[..enroll]
            .iter()
            .for_each(|correction| memory.enroll(&Rhythm::default(), Some(correction)));
        genuine.extend(own[enroll..].iter().map(|new| favour(&memory, new)));
        let others = subjects
            .iter()
            .enumerate()
            .filter(|&(other, _)| other != owner);
        let tries = others.flat_map(|(_, theirs)| theirs[enroll..].iter().take(TRIES_PER_IMPOSTOR));
        impostor.extend(tries.map(|new| favour(&memory, new)));
    }
    let scores = Scores::new(genuine, impostor);
    let mean = |scores: &[f32]| scores.iter().sum::<f32>() / scores.len() as f32;
    let (owners, impostors) = (mean(&scores.genuine), mean(&scores.impostor));
    let (accounts, eer, factor) = (
        subjects.len(),
        scores.equal_error_rate(),
        best_factor(&scores),
    );
    Ok(if as_json {
        let object = json!({
            "accounts": accounts, "genuine": scores.genuine.len(), "impostor": scores.impostor.len(),
            "eer_pooled": eer, "genuine_nats": owners, "impostor_nats": impostors, "best_factor": factor,
        });
        format!("{object:#}\n")
    } else {
        format!(
            "{accounts} accounts enrolled on {enroll} corrections\n\
             Pooled EER of one correction: {:.1}%\n\
             Mean evidence: {owners:+.2} nats for owners, {impostors:+.2} for impostors\n\
             The best weight is {factor:.2} times the module's.\n",
            100.0 * eer
        )
    })
}
