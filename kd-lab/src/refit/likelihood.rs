//! Fits the `likelihood` model's constants so that its output is a true log likelihood ratio of
//! owners to impostors: logistic loss, minimised by damped Gauss-Newton steps from neutral values.

use std::path::PathBuf;

use anyhow::{Context, Result};
use kd_rhythm::model::{Model, Models};
use kd_rhythm::population::Kind;
use kd_rhythm::sample::Timing;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::lessons::{self, Attempt, Lesson};
use super::variants::{self, Variant};
use crate::protocol::Plan;
use crate::read;

/// The loss of moving a constant by its whole leeway, times two.
const RIDGE: f64 = 5e-4;
/// The step for derivatives, in leeways.
const NUDGE: f64 = 0.02;
/// The share of attempts taken to be beyond any model, which bounds the loss of each.
const HOPELESS: f64 = 0.01;

/// How far a constant is expected to lie from its start.
#[derive(Clone, Copy)]
enum Leeway {
    Plus(f64),
    Times(f64),
}

const PER_PART: usize = 28;

/// Each constant's name, start and leeway.
fn constants(kind: Kind) -> [(&'static str, f32, Leeway); PER_PART] {
    use Leeway::{Plus, Times};
    let norms = kind.norms();
    let lean = if kind == Kind::Hold { 0.0 } else { 0.25 };
    [
        ("weight", 0.4, Times(1.6)),
        ("bias", 0.0, Plus(1.0)),
        ("centre_forgetting", 1.0, Plus(0.4)),
        ("spread_forgetting", 0.6, Plus(0.4)),
        ("carry", 0.3, Plus(0.3)),
        ("prior_spread", norms.repeat, Times(1.6)),
        ("prior_samples", 3.0, Times(2.7)),
        ("pooling", 0.6, Plus(0.5)),
        ("owner_width", 0.75, Times(1.5)),
        ("owner_mode", -lean, Plus(0.3)),
        ("owner_tails", 4.0, Times(2.0)),
        ("owner_skew", 1.0 + lean, Times(1.2)),
        ("owner_steadiness", 7.0, Times(2.7)),
        ("owner_pace", 0.6, Times(2.0)),
        ("owner_loading", 0.5, Plus(0.5)),
        ("unsteady_cost", 0.15, Times(2.7)),
        ("typical", norms.typical, Times(1.25)),
        ("shared_pace", 0.3, Plus(0.4)),
        ("effort", 1.0, Plus(0.5)),
        ("shared_pattern", 0.1, Plus(0.3)),
        ("between", norms.between, Times(1.6)),
        ("within", norms.within, Times(1.5)),
        ("within_by_pace", 0.0, Plus(0.5)),
        ("within_by_owner", 0.3, Plus(0.4)),
        ("within_by_pattern", 0.0, Plus(0.5)),
        ("tails", 6.0, Times(2.0)),
        ("skew", 1.0, Times(1.2)),
        ("steadiness", 7.0, Times(2.7)),
    ]
}

/// The constants of one timing. A point gives each one's distance from its start, in leeways.
struct Problem {
    timing: Timing,
    parts: &'static [(&'static str, Kind)],
}

const PROBLEMS: [Problem; 2] = [
    Problem {
        timing: Timing::Presses,
        parts: &[("presses", Kind::Interval)],
    },
    Problem {
        timing: Timing::Releases,
        parts: &[
            ("intervals", Kind::Interval),
            ("holds", Kind::Hold),
            ("gaps", Kind::Gap),
        ],
    },
];

/// The loss of an attempt judged right by `margin` nats, with minus its slope, and its curvature.
fn loss(margin: f64) -> [f64; 3] {
    let right = 1.0 / (1.0 + (-margin).exp());
    let chance = HOPELESS + (1.0 - HOPELESS) * right;
    let slope = (1.0 - HOPELESS) * right * (1.0 - right) / chance;
    [-chance.ln(), slope, slope * right.max(0.15)]
}

fn likelihood(models: &Models) -> Result<&dyn Model> {
    Ok(models.iter().next().context("no model")?.1)
}

impl Problem {
    /// The constants at `point`, with every part but `only` switched off if that is given.
    fn toml(&self, point: &DVector<f64>, only: Option<usize>, digits: usize) -> String {
        let mut toml = String::new();
        for (index, &(part, kind)) in self.parts.iter().enumerate() {
            toml += &format!("\n[{part}]\n");
            for ((name, start, leeway), moved) in constants(kind)
                .into_iter()
                .zip(point.iter().skip(index * PER_PART))
            {
                let value = match leeway {
                    _ if name == "weight" && only.is_some_and(|only| only != index) => 0.0,
                    Leeway::Plus(step) => f64::from(start) + step * moved,
                    Leeway::Times(factor) => f64::from(start) * factor.powf(*moved),
                };
                toml += &format!("{name} = {value:.digits$}\n");
            }
        }
        toml
    }

    fn models(&self, point: &DVector<f64>, only: Option<usize>) -> Result<Models> {
        let constants = toml::Value::Table(self.toml(point, only, 8).parse()?);
        let parameters = [("likelihood".into(), constants)].into_iter().collect();
        Ok(Models::new(&["likelihood"], &parameters)?)
    }

    /// The log likelihood ratio of every attempt.
    fn nats(
        &self,
        lessons: &[Lesson<'_>],
        point: &DVector<f64>,
        only: Option<usize>,
    ) -> Result<DVector<f64>> {
        let models = self.models(point, only)?;
        let model = likelihood(&models)?;
        let nats = lessons
            .par_iter()
            .flat_map_iter(|lesson| lesson.nats(model, self.timing));
        Ok(nats.collect::<Vec<_>>().into())
    }

    fn lessons<'a>(
        &self,
        plans: &[(&Variant, Plan<'a>)],
        point: &DVector<f64>,
    ) -> Result<Vec<Lesson<'a>>> {
        let models = self.models(point, None)?;
        let model = likelihood(&models)?;
        let lessons = plans.par_iter().flat_map(|(variant, plan)| {
            let weight = variant.weight / plan.account_count() as f64;
            (0..plan.account_count())
                .into_par_iter()
                .flat_map_iter(move |index| {
                    lessons::of(
                        &plan.account(index),
                        plan.protocol,
                        weight,
                        model,
                        self.timing,
                        index as u64,
                    )
                })
        });
        Ok(lessons.collect())
    }

    /// Moves `point` downhill, and returns the loss there.
    fn step(&self, lessons: &[Lesson<'_>], point: &mut DVector<f64>) -> Result<f64> {
        let attempts: Vec<&Attempt> = lessons.iter().flat_map(|lesson| &lesson.attempts).collect();
        let losses = |nats: &DVector<f64>, which: usize| {
            let each = attempts
                .iter()
                .zip(nats)
                .map(|(attempt, nats)| attempt.weight * loss(attempt.sign * nats)[which]);
            DVector::from_iterator(attempts.len(), each)
        };
        let total = |nats: &DVector<f64>, point: &DVector<f64>| {
            losses(nats, 0).sum() + RIDGE * point.norm_squared() / 2.0
        };

        // The parts add up, so a constant's effect shows in its own part alone.
        let mut slopes = DMatrix::zeros(attempts.len(), point.len());
        for part in 0..self.parts.len() {
            let before = self.nats(lessons, point, Some(part))?;
            for index in part * PER_PART..(part + 1) * PER_PART {
                let mut nudged = point.clone();
                nudged[index] += NUDGE;
                slopes.set_column(
                    index,
                    &((self.nats(lessons, &nudged, Some(part))? - &before) / NUDGE),
                );
            }
        }
        let nats = self.nats(lessons, point, None)?;
        let signs =
            DVector::from_iterator(attempts.len(), attempts.iter().map(|attempt| attempt.sign));
        let downhill = slopes.tr_mul(&losses(&nats, 1).component_mul(&signs)) - RIDGE * &*point;
        let roots = losses(&nats, 2).map(f64::sqrt);
        slopes
            .column_iter_mut()
            .for_each(|mut column| column.component_mul_assign(&roots));
        let curvature = slopes.tr_mul(&slopes);

        let here = total(&nats, point);
        for damping in [5e-4, 5e-3, 5e-2, 0.5] {
            let damped =
                &curvature + DMatrix::identity(point.len(), point.len()) * (RIDGE + damping);
            let next = &*point
                + damped
                    .cholesky()
                    .context("the fit diverged")?
                    .solve(&downhill);
            // A step may also leave the range of a constant.
            let there = self
                .nats(lessons, &next, None)
                .map(|nats| total(&nats, &next));
            if let Some(there) = there.ok().filter(|&there| there < here) {
                *point = next;
                return Ok(there);
            }
        }
        Ok(here)
    }
}

/// The constants, as TOML.
pub fn fit(files: &[PathBuf], steps: usize) -> Result<String> {
    let mut all = Vec::new();
    for path in files {
        all.extend(variants::of(&read::subjects(path)?));
    }
    let plans = all.iter().map(|variant| {
        Ok((
            variant,
            Plan::new(&variant.subjects, variant.protocol, Some(variant.enroll))?,
        ))
    });
    let plans = plans.collect::<Result<Vec<_>>>()?;
    let mut toml =
        "# Written by `kd-enroll refit likelihood`. constants.rs says what each one means.\n"
            .to_owned();
    for problem in PROBLEMS {
        let mut point = DVector::zeros(problem.parts.len() * PER_PART);
        for step in 1..=steps {
            let loss = problem.step(&problem.lessons(&plans, &point)?, &mut point)?;
            eprintln!(
                "{:?}, step {step} of {steps}: loss {loss:.4}",
                problem.timing
            );
        }
        toml += &problem.toml(&point, None, 3);
    }
    Ok(toml)
}
