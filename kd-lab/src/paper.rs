//! The comparison in Prykhodko and Trukhov (2024). One CMU subject's holds, without their
//! outliers, are split at random into a half to train on and a half to test; all of another
//! subject's samples are the impostor's. Each model decides by its own bound.

use anyhow::{Context, Result, ensure};
use kd_core::config::Config;
use kd_rhythm::model::{Models, Training, ellipsoid};
use kd_rhythm::sample::{Key, Rhythm, Timing};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::data::Subject;

const OWNER: &str = "s015";
const IMPOSTOR: &str = "s004";
/// The paper leaves out the first key and the closing Enter.
const KEYS: std::ops::Range<usize> = 1..10;
/// The paper made one split. The mean of many says more.
const SPLITS: u64 = 100;

/// "Positive" means impostor.
const METRICS: [&str; 5] = ["specificity", "recall", "precision", "f1", "accuracy"];
type Metrics = [f64; 5];

/// One row of the paper's table 5.
struct Entry {
    label: &'static str,
    model: &'static str,
    /// Lines of `[models.NAME]`.
    parameters: &'static [&'static str],
    printed: Metrics,
}

const HOLDS: &str = r#"features = ["hold"]"#;
const ENTRIES: [Entry; 5] = [
    Entry {
        label: "ellipsoid without Box-Cox",
        model: "ellipsoid",
        parameters: &[ellipsoid::PUBLISHED, "refits = 0", "box_cox = false"],
        printed: [0.9795, 0.9225, 0.9893, 0.9547, 0.9412],
    },
    Entry {
        label: "ellipsoid",
        model: "ellipsoid",
        parameters: &[ellipsoid::PUBLISHED, "refits = 0"],
        printed: [0.9949, 0.9700, 0.9974, 0.9835, 0.9782],
    },
    // The paper gives no ν, and no bound for its autoencoder. Both take the forest's 5%.
    Entry {
        label: "svm",
        model: "svm",
        parameters: &[
            HOLDS,
            "nu = 0.05",
            "standardise = false",
            "own_boundary = true",
        ],
        printed: [0.9744, 0.9675, 0.9872, 0.9773, 0.9697],
    },
    Entry {
        label: "isolation-forest",
        model: "isolation-forest",
        parameters: &[HOLDS, "contamination = 0.05", "extrapolate = false"],
        printed: [0.9333, 0.9500, 0.9669, 0.9584, 0.9445],
    },
    Entry {
        label: "autoencoder",
        model: "autoencoder",
        parameters: &[HOLDS, "contamination = 0.05"],
        printed: [0.9641, 0.9625, 0.9821, 0.9722, 0.9630],
    },
];

impl Entry {
    fn models(&self) -> Result<Models> {
        let (name, table) = (self.model, self.parameters.join("\n"));
        let settings = format!("model = {name:?}\n[models.{name}]\n{table}");
        let config = Config::parse(settings.as_bytes(), None, &[]);
        ensure!(config.problems.is_empty(), config.problems.join("; "));
        Ok(config.models)
    }
}

/// The nine holds of each of a subject's samples.
fn holds(subjects: &[Subject], name: &str) -> Result<Vec<Rhythm>> {
    let subject = subjects.iter().find(|subject| subject.name == name);
    let samples = subject.filter(|subject| subject.own.len() >= 100);
    let rhythms = samples.and_then(|subject| {
        let each = subject.own.iter().map(|sample| {
            Some(Rhythm {
                intervals: Vec::new(),
                holds: sample.first()?.holds.get(KEYS)?.into(),
            })
        });
        each.collect()
    });
    rhythms.with_context(|| {
        format!("this protocol needs the CMU file, with the holds of {OWNER} and {IMPOSTOR}")
    })
}

/// The metrics of one random split.
fn one_split(models: &Models, own: &[Rhythm], impostor: &[Rhythm], seed: u64) -> Option<Metrics> {
    let mut own: Vec<_> = own.iter().collect();
    own.shuffle(&mut Pcg64Mcg::seed_from_u64(seed));
    let (samples, test) = own.split_at(own.len() / 2);
    let fitted = models.iter().next()?.1.fit(Training {
        keys: &[Key::Unknown; KEYS.end - KEYS.start],
        samples,
        timing: Timing::Releases,
    });
    let bound = fitted.bound()?;
    let outside = |sample: &&Rhythm| fitted.distance(sample) > bound;
    let false_alarms = test.iter().copied().filter(outside).count() as f64;
    let caught = impostor.iter().filter(outside).count() as f64;
    let (owners, impostors) = (test.len() as f64, impostor.len() as f64);
    Some([
        1.0 - false_alarms / owners,
        caught / impostors,
        caught / (caught + false_alarms).max(1.0),
        2.0 * caught / (caught + false_alarms + impostors),
        (caught + owners - false_alarms) / (owners + impostors),
    ])
}

/// What the rerun found.
pub struct Comparison {
    outliers: usize,
    /// One per entry.
    measured: Vec<Metrics>,
}

pub fn compare(subjects: &[Subject]) -> Result<Comparison> {
    let (mut own, impostor) = (holds(subjects, OWNER)?, holds(subjects, IMPOSTOR)?);
    let times = |rhythm: &Rhythm| rhythm.holds.iter().map(|t| t.map(f64::from)).collect();
    let outliers = ellipsoid::outliers(&own.iter().map(times).collect::<Vec<_>>());
    let mut outliers = outliers.context("the owner's holds fit no ellipsoid")?;
    outliers.sort_by_key(|&(row, _)| row);
    for &(row, _) in outliers.iter().rev() {
        own.remove(row);
    }
    let mut measured = Vec::new();
    for entry in &ENTRIES {
        let models = entry.models()?;
        let seeds = (0..SPLITS).into_par_iter();
        let splits = seeds.map(|seed| one_split(&models, &own, &impostor, seed));
        let splits: Option<Vec<_>> = splits.collect();
        let splits = splits.with_context(|| format!("{} could not be fitted", entry.label))?;
        let mean = |metric| splits.iter().map(|m: &Metrics| m[metric]).sum::<f64>() / SPLITS as f64;
        measured.push(std::array::from_fn(mean));
    }
    let outliers = outliers.len();
    Ok(Comparison { outliers, measured })
}

impl Comparison {
    pub fn json(&self) -> Value {
        let named = |metrics: &Metrics| -> Map<_, _> {
            let each = METRICS.iter().zip(metrics);
            each.map(|(&name, &x)| (name.into(), x.into())).collect()
        };
        let rows = ENTRIES.iter().zip(&self.measured).map(|(entry, measured)| {
            json!({
                "model": entry.label,
                "measured": named(measured),
                "printed": named(&entry.printed),
            })
        });
        json!({"outliers": self.outliers, "splits": SPLITS, "models": Vec::from_iter(rows)})
    }

    pub fn table(&self) -> String {
        let line = |label: &str, cells: [String; 5]| {
            let cells = cells.map(|cell| format!("{cell:15}")).join("  ");
            format!("{label:25}  {}\n", cells.trim_end())
        };
        let mut table = format!(
            "Owner {OWNER} without {} outliers, impostor {IMPOSTOR}, mean of {SPLITS} splits.\n\
             In brackets: as printed by Prykhodko and Trukhov (2024). Positive means impostor.\n\n",
            self.outliers
        );
        table += &line("model", METRICS.map(String::from));
        for (entry, measured) in ENTRIES.iter().zip(&self.measured) {
            let cell = |i: usize| format!("{:.4} ({:.4})", measured[i], entry.printed[i]);
            table += &line(entry.label, std::array::from_fn(cell));
        }
        table
    }
}
