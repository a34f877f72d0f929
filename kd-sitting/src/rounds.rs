//! The rounds of an enrollment, and when there have been enough.

use anyhow::Result;
use kd_core::config::Config;
use kd_core::dialogue::Dialogue;
use kd_core::enrollment::{Draft, MIN_SAMPLES};
use kd_core::habits::FIRST_VERDICT;
use kd_core::record::Record;
use kd_core::scoring::Strength;
use kd_core::time::Stamp;
use serde::{Deserialize, Serialize};

use crate::{Screen, Shown, trial};

/// What is said before the first round.
pub const ADVICE: &str = "\nNow type both as you always will. Backspace is fine, and Ctrl-U starts a line again. \
    To fix swapped letters, edit them, or press Ctrl-U and type the code word.";

/// A script that keeps pasting must not go on for ever.
const FUMBLES: usize = 3;

/// A template is good enough at this estimated break-in rate. That is half of what counts as weak,
/// since an estimate that is tried after every round will sooner or later be a lucky one.
const GOOD_ENOUGH: f32 = 0.01;

/// How long an enrollment is.
#[derive(Clone, Copy, Debug)]
pub struct Length {
    /// It ends here if the template is good enough.
    pub least: usize,
    /// It ends here in any case.
    pub most: usize,
    /// This many rounds include the challenge, which is the slow part.
    pub challenges: usize,
}

impl Length {
    /// As short as it can be. Strength is estimated by a sample that the others have not seen, and
    /// corrections count from the fifth, which the trial login brings.
    pub const ENOUGH: Self = Self {
        least: FIRST_VERDICT + 1,
        most: MIN_SAMPLES,
        challenges: 4,
    };

    /// This many whole rounds.
    pub fn exactly(rounds: usize) -> Self {
        Self {
            least: rounds,
            most: rounds,
            challenges: rounds,
        }
    }
}

/// How far an enrollment has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The rounds so far.
    pub done: usize,
    /// The most that there will be.
    pub most: usize,
    /// Whether it may end before that.
    pub may_end_sooner: bool,
    /// Whether it has ended.
    pub has_ended: bool,
    /// For each interval of the code word, from 0 to 1: how closely it is known. How long it is
    /// stays off the screen.
    pub firmness: Vec<f32>,
    /// How well the template would protect.
    pub strength: Strength,
}

/// Asks rounds until `draft` has enough, repeating any that is fumbled.
pub fn ask(
    screen: &mut dyn Screen,
    draft: &mut Draft,
    length: Length,
    config: &Config,
) -> Result<()> {
    let mut fumbled = 0;
    loop {
        let progress = progress(draft, length, config)?;
        let has_ended = progress.has_ended;
        if fumbled == 0 {
            screen.show(Shown::Progress(progress))?;
        }
        if has_ended {
            return Ok(());
        }
        let mut dialogue = Dialogue::new(screen, config.require_releases);
        match draft.round(&mut dialogue, draft.rounds() < length.challenges) {
            Ok(()) => fumbled = 0,
            Err(stop) if stop.is_fumble() && fumbled < FUMBLES => {
                fumbled += 1;
                dialogue.tell(&format!("{stop} This round starts again."));
            }
            Err(stop) => return Err(stop.into()),
        }
    }
}

fn progress(draft: &Draft, length: Length, config: &Config) -> Result<Progress> {
    let done = draft.rounds();
    let mut strength = Strength::default();
    if done >= Length::ENOUGH.least {
        let built = trial::with(&Record::default(), &draft.events(config, Stamp::now())?);
        strength = (built.enrollment(&draft.who)).map_or(strength, |it| it.strength.value);
    }
    let is_good = worst(strength).is_some_and(|share| share <= GOOD_ENOUGH);
    Ok(Progress {
        done,
        most: length.most,
        may_end_sooner: length.least < length.most,
        has_ended: done >= length.most || done >= length.least && is_good,
        firmness: firmness(draft),
        strength,
    })
}

/// The estimate for the channel that an impostor would pick.
pub fn worst(strength: Strength) -> Option<f32> {
    let shares = [strength.presses, strength.releases].into_iter().flatten();
    shares.reduce(f32::max)
}

/// An estimated share of impostors who get in.
pub fn percent(share: f32) -> String {
    let decimals = usize::from(share < 0.01);
    format!("{:.decimals$}%", 100.0 * share)
}

/// For the picture alone: no decision rests on it.
fn firmness(draft: &Draft) -> Vec<f32> {
    let keys = String::from_utf8_lossy(&draft.code_word.secret)
        .chars()
        .count();
    let of_interval = |at| {
        let rhythms = draft.typed().filter_map(|typed| typed.code_word.as_ref());
        let times = rhythms.filter_map(|rhythm| *rhythm.intervals.get(at)?);
        firmness_of(&times.collect::<Vec<_>>())
    };
    (0..keys).map(of_interval).collect()
}

/// 1 once the standard error of the mean of `times` is a tenth of it.
fn firmness_of(times: &[f32]) -> f32 {
    const FIRM: f32 = 0.1;
    /// The spread that is assumed at first, on the log scale. It counts as one more time.
    const SPREAD: f32 = 0.4;
    let logs: Vec<_> = times.iter().map(|time| time.max(0.01).ln()).collect();
    let count = logs.len() as f32;
    let mean = logs.iter().sum::<f32>() / count;
    let squares: f32 = logs.iter().map(|log| (log - mean).powi(2)).sum();
    (FIRM * count / (squares + SPREAD.powi(2)).sqrt()).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_firms_up_with_rounds_and_sooner_if_it_is_steady() {
        let steady = [0, 1, 3, 6].map(|rounds| firmness_of(&vec![0.2; rounds]));
        assert!(steady[0] == 0.0 && steady.is_sorted_by(|a, b| a < b) && steady[3] == 1.0);
        assert!(firmness_of(&[0.1, 0.4, 0.1, 0.4, 0.1, 0.4]) < 0.5);
    }
}
