//! Runs accounts through their logins and impostors.

use anyhow::Result;
use indicatif::ProgressBar;
use kd_rhythm::model::Models;
use kd_rhythm::scoring::{Strictness, Verdict};
use rayon::prelude::*;

use super::data::Sample;
use super::protocol::{Account, Plan};
use super::template::Template;

/// How the module is set up.
#[derive(Clone)]
pub struct Setup {
    pub models: Models,
    pub strictness: Strictness,
    /// Whether the template follows the owner's logins.
    pub learns: bool,
    /// Added to the running test's bar, while `refit` looks for the best one.
    pub lift: f32,
}

/// The verdicts on one account's attempts, each kind in time order.
#[derive(Default)]
pub struct Verdicts {
    pub genuine: Vec<Verdict>,
    pub impostor: Vec<Verdict>,
}

/// Judges every attempt at `account` on its own.
pub fn single_tries(account: &Account<'_>, setup: &Setup) -> Verdicts {
    let mut template = Template::enroll(&setup.models, account);
    let mut verdicts = Verdicts::default();
    for (login, impostors) in account.turns() {
        let judge = |sample: &Sample| template.weigh(sample).verdict(setup.strictness);
        let verdict = judge(login);
        verdicts.genuine.push(verdict);
        verdicts
            .impostor
            .extend(impostors.iter().copied().map(judge));
        if setup.learns {
            template.learn(login, &verdict);
        }
    }
    verdicts
}

/// Runs `trial` on all cores, and hands `take` each account's name and result in the plan's order.
pub fn each_account<T: Send>(
    plan: &Plan<'_>,
    progress: &ProgressBar,
    trial: impl Fn(&Account<'_>) -> T + Sync,
    mut take: impl FnMut(&str, T) -> Result<()>,
) -> Result<()> {
    // A few accounts at a time, so that results never pile up.
    let (count, batch) = (plan.account_count(), 16 * rayon::current_num_threads());
    for start in (0..count).step_by(batch) {
        let indices = (start..count.min(start + batch)).into_par_iter();
        let results = indices.map(|index| {
            let account = plan.account(index);
            let result = trial(&account);
            progress.inc(1);
            (account.name, result)
        });
        for (name, result) in results.collect::<Vec<_>>() {
            take(name, result)?;
        }
    }
    Ok(())
}
