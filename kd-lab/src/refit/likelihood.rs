//! Fits the `likelihood` model's constants so that its output is a true log likelihood ratio of
//! owners to impostors: logistic loss, minimised by damped Gauss-Newton steps.

use std::path::PathBuf;

use anyhow::{Context, Result};
use kd_rhythm::model::{Model, Models};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::lessons::{Attempt, Course, ODDS, Syllabus};
use super::stages::{Leeway, STAGES, Stage};
use super::variants::{self, Variant};
use crate::protocol::Plan;
use crate::read;

/// The loss of moving a constant by its whole leeway, times two.
const RIDGE: f64 = 7e-4;
/// The step for derivatives, in leeways.
const NUDGE: f64 = 0.02;
/// The share of attempts taken to be beyond any model, which bounds the loss of each.
const HOPELESS: f64 = 0.01;
/// [`Syllabus::detail`] in the last step. It halves with each step before, down to a sixteenth.
const DETAIL: f64 = 16_000.0;

/// One stage's constants. A point gives each one's distance from its start, in leeways.
struct Problem<'a> {
    stage: &'a Stage,
    /// What the earlier stages found, as TOML.
    settled: &'a str,
}

/// The loss of an attempt judged right by `margin` nats, with minus its slope, and its curvature.
fn loss(margin: f64) -> [f64; 3] {
    let right = 1.0 / (1.0 + (-margin).exp());
    let chance = HOPELESS + (1.0 - HOPELESS) * right;
    let slope = (1.0 - HOPELESS) * right * (1.0 - right) / chance;
    [-chance.ln(), slope, slope * right.max(0.15)]
}

/// The `likelihood` model with the constants in `toml`.
pub fn models(toml: &str) -> Result<Models> {
    let constants = toml::Value::Table(toml.parse()?);
    let parameters = [("likelihood".into(), constants)].into_iter().collect();
    Ok(Models::new(&["likelihood"], &parameters)?)
}

fn likelihood(models: &Models) -> Result<&dyn Model> {
    Ok(models.iter().next().context("no model")?.1)
}

impl Problem<'_> {
    /// For each coordinate of a point, the index of its table.
    fn tables(&self) -> Vec<usize> {
        let tables = self.stage.tables.iter().enumerate();
        let each = tables.flat_map(|(index, (_, constants))| {
            let fitted = constants
                .iter()
                .filter(|(.., leeway)| *leeway != Leeway::Fixed);
            fitted.map(move |_| index)
        });
        each.collect()
    }

    /// The constants at `point`, with every table but `only` switched off if that is given.
    fn toml(&self, point: &DVector<f64>, only: Option<usize>, digits: usize) -> String {
        let (mut toml, mut point) = (self.settled.to_owned(), point.iter().copied());
        for (index, (table, constants)) in self.stage.tables.iter().enumerate() {
            toml += &format!("\n[{table}]\n");
            for &(name, start, leeway) in *constants {
                let value = match leeway {
                    Leeway::Plus(step) => start + step * point.next().unwrap_or(0.0),
                    Leeway::Times(factor) => start * factor.powf(point.next().unwrap_or(0.0)),
                    Leeway::Fixed => start,
                };
                let is_off = name == "weight" && only.is_some_and(|only| only != index);
                toml += &format!("{name} = {:.digits$}\n", if is_off { 0.0 } else { value });
            }
        }
        toml
    }

    /// The log likelihood ratio of every attempt.
    fn nats(
        &self,
        courses: &[Course],
        point: &DVector<f64>,
        only: Option<usize>,
    ) -> Result<DVector<f64>> {
        let models = models(&self.toml(point, only, 8))?;
        let model = likelihood(&models)?;
        let nats = courses
            .par_iter()
            .flat_map_iter(|course| course.nats(model, self.stage.timing));
        Ok(nats.collect::<Vec<_>>().into())
    }

    fn courses(
        &self,
        plans: &[(&Variant, Plan<'_>)],
        point: &DVector<f64>,
        detail: f64,
    ) -> Result<Vec<Course>> {
        let models = models(&self.toml(point, None, 8))?;
        let syllabus = Syllabus {
            model: likelihood(&models)?,
            timing: self.stage.timing,
            detail,
        };
        let courses = plans.par_iter().enumerate();
        let courses = courses.flat_map(|(number, (variant, plan))| {
            let weight = variant.weight / plan.account_count() as f64;
            (0..plan.account_count()).into_par_iter().map(move |index| {
                let seed = (number as u64) << 32 | index as u64;
                Course::new(&plan.account(index), variant, weight, syllabus, seed)
            })
        });
        Ok(courses.collect())
    }

    /// How each attempt's ratio changes with each coordinate. The tables' ratios add up, so a
    /// constant's effect shows in its own table alone.
    fn slopes(&self, courses: &[Course], point: &DVector<f64>) -> Result<DMatrix<f64>> {
        let before = (0..self.stage.tables.len()).map(|t| self.nats(courses, point, Some(t)));
        let before = before.collect::<Result<Vec<_>>>()?;
        let columns = self.tables().into_iter().enumerate().map(|(index, table)| {
            let mut nudged = point.clone();
            nudged[index] += NUDGE;
            Ok((self.nats(courses, &nudged, Some(table))? - &before[table]) / NUDGE)
        });
        Ok(DMatrix::from_columns(&columns.collect::<Result<Vec<_>>>()?))
    }

    /// Moves `point` downhill, and returns the loss there.
    fn step(&self, courses: &[Course], point: &mut DVector<f64>) -> Result<f64> {
        let attempts: Vec<&Attempt> = courses.iter().flat_map(Course::attempts).collect();
        let losses = |nats: &DVector<f64>, which: usize| {
            let each = attempts.iter().zip(nats).map(|(attempt, nats)| {
                attempt.weight * loss(attempt.sign * (nats - ODDS.ln()))[which]
            });
            DVector::from_iterator(attempts.len(), each)
        };
        let total = |nats: &DVector<f64>, point: &DVector<f64>| {
            losses(nats, 0).sum() + RIDGE * point.norm_squared() / 2.0
        };

        let mut slopes = self.slopes(courses, point)?;
        let nats = self.nats(courses, point, None)?;
        let signs =
            DVector::from_iterator(attempts.len(), attempts.iter().map(|attempt| attempt.sign));
        let downhill = slopes.tr_mul(&losses(&nats, 1).component_mul(&signs)) - RIDGE * &*point;
        let roots = losses(&nats, 2).map(f64::sqrt);
        slopes
            .column_iter_mut()
            .for_each(|mut column| column.component_mul_assign(&roots));
        let curvature = slopes.tr_mul(&slopes);

        let here = total(&nats, point);
        for damping in [2e-3, 2e-2, 0.2, 2.0] {
            let damped =
                &curvature + DMatrix::identity(point.len(), point.len()) * (RIDGE + damping);
            let next = &*point
                + damped
                    .cholesky()
                    .context("the fit diverged")?
                    .solve(&downhill);
            // A step may also leave the range of a constant.
            let there = self
                .nats(courses, &next, None)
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
    let mut toml = "# Written by `kd-enroll refit likelihood`. constants.rs says what each one \
                    means.\n# The last three tables list only what differs from the first.\n"
        .to_owned();
    for stage in &STAGES {
        let problem = Problem {
            stage,
            settled: &toml,
        };
        let mut point = DVector::zeros(problem.tables().len());
        for step in 1..=steps {
            let detail = DETAIL / f64::from(1 << (steps - step).min(4));
            let loss = problem.step(&problem.courses(&plans, &point, detail)?, &mut point)?;
            eprintln!("{:?}, step {step} of {steps}: loss {loss:.4}", stage.timing);
        }
        toml = problem.toml(&point, None, 3);
    }
    Ok(toml)
}
