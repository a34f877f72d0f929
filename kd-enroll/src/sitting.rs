//! A user at a console, taken through enrollment rounds and trial logins. Nothing here is stored.

use anyhow::{Context as _, Result};
use kd_core::attempt::Attempt;
use kd_core::config::Config;
use kd_core::console::Question;
use kd_core::dialogue::{Dialogue, Stop};
use kd_core::enrollment::Draft;
use kd_core::scoring::Verdict;
use kd_core::template::Template;
use kd_terminal::{Options, Terminal};

use crate::show;

/// Opens this process's terminal.
pub fn terminal(config: &Config) -> Result<Terminal> {
    // Someone new to this reads and thinks between prompts.
    let options = Options {
        timeout: 10 * config.timeout,
        local: true,
    };
    Terminal::open(options).context("this needs a terminal to type at")
}

/// Asks rounds until `draft` has `total`, repeating any that is fumbled. The first `challenges` of
/// them include the challenge.
pub fn rounds(
    dialogue: &mut Dialogue<'_>,
    draft: &mut Draft,
    total: usize,
    challenges: usize,
) -> Result<(), Stop> {
    let mut fumbled = 0;
    while draft.rounds() < total {
        let done = draft.rounds();
        dialogue.tell(&format!(
            "\nRound {} of {total} {}",
            done + 1,
            show::bar(done, total)
        ));
        match draft.round(dialogue, done < challenges) {
            Ok(()) => fumbled = 0,
            // A script that keeps pasting must not go on for ever.
            Err(stop) if stop.is_fumble() && fumbled < 3 => {
                fumbled += 1;
                dialogue.tell(&format!("{stop} This round starts again."));
            }
            Err(stop) => return Err(stop),
        }
    }
    Ok(())
}

/// One whole login against `template`. The verdict is `None` while that is still being built.
pub fn trial(
    dialogue: &mut Dialogue<'_>,
    template: &Template,
    config: &Config,
) -> Result<(Attempt, Option<Verdict>), Stop> {
    let may_paste = template.header.pastes_password();
    let (typing, password) = dialogue.ask(Question::Password, |dialogue, answer| {
        Ok((dialogue.password_typing(&answer, may_paste)?, answer.text))
    })?;
    let mut attempt = Attempt::begin(template, &password, typing)?;
    attempt.complete(dialogue, template, &password, config)?;
    let verdict = attempt.verdict(&[], config);
    Ok((attempt, verdict))
}

/// Whether a trial had the enrolled password and passed.
pub fn passed(attempt: &Attempt, verdict: Option<Verdict>) -> bool {
    attempt.known_password && verdict.is_some_and(|verdict| verdict.refusal.is_none())
}

/// A trial's outcome, in a sentence.
pub fn outcome(attempt: &Attempt, verdict: Option<Verdict>, config: &Config) -> String {
    let Some(verdict) = verdict else {
        return "No verdict: logins are still building this template.".into();
    };
    let score = format!(
        "score {:+.2}, needed {:+.2}",
        verdict.score,
        attempt.strictness(config).threshold()
    );
    match verdict.refusal {
        _ if !attempt.known_password => "Refused: that is not the enrolled password.".into(),
        None => format!("Accepted ({score})."),
        Some(reason) => format!("Refused: {reason} ({score})."),
    }
}
