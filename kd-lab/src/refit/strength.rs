//! Fits the estimate of a template's strength to what real impostors achieve against it.

use std::fmt;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use kd_rhythm::sample::Timing;
use kd_rhythm::scoring::{Signs, Strictness};
use nalgebra::{Matrix4, Vector4};

use crate::logins::{self, State};
use crate::metrics::Rate;
use crate::protocol::{Account, Plan};
use crate::trial::{self, Setup};

/// Newton's steps. The fit has settled long before the last.
const STEPS: usize = 25;

/// One template, and how its impostors fared.
#[derive(Clone, Copy)]
pub struct Outcome {
    signs: Signs,
    strictness: Strictness,
    break_in: Rate,
}

/// When a template is attacked.
#[derive(Clone, Copy)]
pub enum Moment {
    /// Just after enrolling on this many samples.
    New(usize),
    /// At the owner's middle login.
    InUse,
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::New(samples) => write!(f, "new from {samples} samples"),
            Self::InUse => f.write_str("in use"),
        }
    }
}

/// Each template of `plan` at that `moment`.
pub fn outcomes(
    plan: &Plan<'_>,
    moment: Moment,
    setup: &Setup,
    timing: Timing,
) -> Result<Vec<Outcome>> {
    let of_account = |account: &Account<'_>| {
        let mut state = match moment {
            Moment::New(_) => State::enroll(account, setup),
            Moment::InUse => logins::owner(account, setup).1,
        };
        let signs = *state.template.habits.signs(timing).first()?;
        Some(Outcome {
            signs,
            strictness: setup.strictness,
            break_in: state.break_ins(account),
        })
    };
    let mut all = Vec::new();
    trial::each_account(plan, &ProgressBar::hidden(), of_account, |_, found| {
        all.extend(found);
        Ok(())
    })?;
    Ok(all)
}

/// The weights of a logistic regression in which each of `groups` counts alike, however many people
/// it has.
pub fn fit(groups: &[Vec<Outcome>]) -> Result<[f32; 4]> {
    let mut weights = Vector4::zeros();
    for _ in 0..STEPS {
        let (mut slope, mut curvature) = (Vector4::zeros(), Matrix4::zeros());
        for group in groups {
            for outcome in group {
                let terms = Vector4::from(outcome.signs.terms(outcome.strictness)).cast::<f64>();
                let share = 1.0 / (1.0 + (-terms.dot(&weights)).exp());
                let terms_of_one = terms / group.len() as f64;
                slope += terms_of_one * (outcome.break_in.share() - share);
                curvature += terms_of_one * terms.transpose() * share * (1.0 - share);
            }
        }
        let curvature = curvature.cholesky();
        weights +=
            (curvature.context("these files are too alike to fit the strength to")?).solve(&slope);
    }
    Ok(weights.cast::<f32>().into())
}

/// The mean estimate that `weights` give for `outcomes`, beside the share who got in.
pub fn compare(outcomes: &[Outcome], weights: [f32; 4]) -> String {
    let percent = |of: &dyn Fn(&Outcome) -> f64| {
        100.0 * outcomes.iter().map(of).sum::<f64>() / outcomes.len().max(1) as f64
    };
    let estimated = percent(&|it| it.signs.break_in(it.strictness, weights).into());
    let found = percent(&|it| it.break_in.share());
    format!("estimated {estimated:.2}%, found {found:.2}%")
}
