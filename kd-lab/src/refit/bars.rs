//! Chooses the running test's fixed bars: the highest that the owners in every file can bear.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use kd_rhythm::model::Models;
use kd_rhythm::running::fixed_bar;
use kd_rhythm::sample::Timing;
use kd_rhythm::scoring::Strictness;

use super::strength::{self, Moment, Outcome};
use crate::data::Subject;
use crate::logins::{self, Totals};
use crate::metrics::Tally;
use crate::protocol::{Account, FIELD_ENROLLMENT, Plan, Protocol};
use crate::trial::{self, Setup};
use crate::{read, report};

/// Bars are whole multiples of this.
const STEP: f32 = 0.02;
/// The range that is searched, in steps.
const RANGE: (i16, i16) = (-14, 50);
/// The lengths of real enrollments. If only one file had young templates, the strength would put
/// their weakness down to the length of its texts.
const SHORT: [usize; 2] = [5, 10];

/// What `kd-enroll refit bars` is given.
#[derive(clap::Args)]
pub struct Args {
    /// Files in the field format
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// One of them whose text is new to its typists, so that they may pay more
    #[arg(long, value_name = "FILE")]
    unpractised: Vec<PathBuf>,
    /// Use what `refit likelihood` printed in place of the shipped constants
    #[arg(long, value_name = "FILE")]
    constants: Option<PathBuf>,
    /// Then measure this file with those constants and bars
    #[arg(long, value_name = "FILE")]
    test: Vec<PathBuf>,
}

/// One file, as one kind of channel sees it.
struct Recording {
    subjects: Vec<Subject>,
    is_practised: bool,
}

impl Recording {
    fn read(path: &Path, timing: Timing, args: &Args) -> Result<Self> {
        let mut subjects = read::subjects(path)?;
        if timing == Timing::Presses {
            subjects.iter_mut().for_each(Subject::forget_releases);
        }
        Ok(Self {
            subjects,
            is_practised: !args.unpractised.iter().any(|other| other == path),
        })
    }

    /// The usual number of samples to enroll on, or half of them where there are few.
    fn enrollment(&self) -> usize {
        let most = self.subjects.iter().map(|subject| subject.own.len()).max();
        (most.unwrap_or(0) / 2).clamp(2, FIELD_ENROLLMENT)
    }

    fn plan(&self) -> Result<Plan<'_>> {
        Plan::new(&self.subjects, Protocol::Logins, Some(self.enrollment()))
    }

    /// How its templates fare in use, and when new from enrollments of each length.
    fn outcomes(&self, setup: &Setup, timing: Timing) -> Result<Vec<(Moment, Vec<Outcome>)>> {
        let usual = self.enrollment();
        let lengths = SHORT.into_iter().filter(|&short| short < usual);
        let moments = lengths.chain([usual]).map(Moment::New);
        let at = |moment| {
            let enroll = match moment {
                Moment::New(samples) => samples,
                Moment::InUse => usual,
            };
            let plan = Plan::new(&self.subjects, Protocol::Logins, Some(enroll))?;
            Ok((moment, strength::outcomes(&plan, moment, setup, timing)?))
        };
        moments.chain([Moment::InUse]).map(at).collect()
    }

    /// Whether its owners pay no more than `balanced` promises.
    fn bears(&self, setup: &Setup) -> Result<bool> {
        let owner = |account: &Account<'_>| Totals::of(&logins::owner(account, setup).0);
        let cost = logins::total(&self.plan()?, &ProgressBar::hidden(), owner)?;
        let (first_round, rounds, fallback) = match self.is_practised {
            true => (0.8, 1.35, 0.01),
            false => (0.75, 1.45, 0.015),
        };
        Ok(cost.first_round.share() >= first_round
            && cost.rounds() <= rounds
            && cost.fallback.share() <= fallback)
    }

    /// The pooled equal error rate of single tries.
    fn equal_error_rate(&self, setup: &Setup) -> Result<f64> {
        let mut tally = Tally::default();
        let tries = |account: &Account<'_>| trial::single_tries(account, setup);
        trial::each_account(&self.plan()?, &ProgressBar::hidden(), tries, |_, found| {
            tally.add(&found);
            Ok(())
        })?;
        Ok(tally.finish().0.eer_pooled)
    }
}

/// The highest bar that every one of `recordings` bears, as a lift of the shipped one.
fn highest(recordings: &[Recording], setup: &Setup, timing: Timing) -> Result<f32> {
    let lift = |steps: i16| f32::from(steps) * STEP - fixed_bar(setup.strictness, timing);
    let mut best = RANGE.1;
    // A lower bar can cost one file a login more, so go round until all have borne the same one.
    let (mut agreed, mut each) = (0, recordings.iter().cycle());
    while let Some(recording) = each.next().filter(|_| agreed < recordings.len()) {
        let bears = |steps| {
            recording.bears(&Setup {
                lift: lift(steps),
                ..setup.clone()
            })
        };
        agreed += 1;
        if best > RANGE.0 && !bears(best)? {
            let mut too_high = std::mem::replace(&mut best, RANGE.0);
            while too_high - best > 1 {
                let middle = best.midpoint(too_high);
                *(if bears(middle)? {
                    &mut best
                } else {
                    &mut too_high
                }) = middle;
            }
            agreed = 1;
        }
    }
    Ok(lift(best))
}

/// The bars, the weights of the strength at those bars, and the figures of the files to test.
pub fn fit(args: &Args) -> Result<String> {
    let models = match &args.constants {
        Some(path) => std::fs::read_to_string(path)
            .map_err(Into::into)
            .and_then(|toml| super::likelihood::models(&toml))
            .with_context(|| path.display().to_string())?,
        None => Models::default(),
    };
    let (mut output, mut groups, mut tested) = (String::new(), Vec::new(), Vec::new());
    for timing in [Timing::Presses, Timing::Releases] {
        let read = |path: &PathBuf| Recording::read(path, timing, args);
        let recordings = args.files.iter().map(read).collect::<Result<Vec<_>>>()?;
        let mut setups = Strictness::ALL.map(|strictness| Setup {
            models: models.clone(),
            strictness,
            learns: true,
            lift: 0.0,
        });
        // The other two keep their distance from `balanced`.
        let lift = highest(&recordings, &setups[1], timing)?;
        setups.iter_mut().for_each(|setup| setup.lift = lift);
        let [_, balanced, strict] = &setups;
        let bar = fixed_bar(Strictness::Balanced, timing) + lift;
        output += &format!("{timing:?}: the bar of balanced is {bar:.2}\n");
        for recording in &recordings {
            for setup in [balanced, strict] {
                let outcomes = recording.outcomes(setup, timing)?.into_iter();
                groups.extend(outcomes.map(|(_, group)| group));
            }
        }

        for path in &args.test {
            let recording = read(path)?;
            let rate = 100.0 * recording.equal_error_rate(balanced)?;
            output += &format!("  {}: pooled EER {rate:.2}%\n", path.display());
            output += &format!("  {:8}  {}\n", "", report::LOGINS_HEADINGS);
            for setup in &setups {
                let run = |account: &Account<'_>| logins::run(account, setup);
                let totals = logins::total(&recording.plan()?, &ProgressBar::hidden(), run)?;
                let figures = report::logins_figures(&totals);
                output += &format!("  {:8}  {figures}\n", setup.strictness);
            }
            let outcomes = recording.outcomes(balanced, timing)?;
            tested.push((path.display(), timing, outcomes));
        }
    }

    let weights = strength::fit(&groups)?;
    output += &format!("The weights of the strength are {weights:.2?}\n");
    for (path, timing, outcomes) in tested {
        for (moment, group) in outcomes {
            let compared = strength::compare(&group, weights);
            output += &format!("  {path}, {timing:?}, {moment}: {compared}\n");
        }
    }
    Ok(output)
}
