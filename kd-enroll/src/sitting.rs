//! A user at a console, taken through enrollment rounds and trial logins. Nothing here is stored.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use anyhow::{Context as _, Result};
use kd_core::config::Config;
use kd_core::dialogue::{Dialogue, Stop};
use kd_core::enrollment::Draft;
use kd_core::history::Reason;
use kd_core::login::{self, Trial};
use kd_core::record::{Event, Record};
use kd_terminal::{Options, Terminal};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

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

/// Asks a yes-or-no question. Silence for as long as `wait` is no.
pub fn agrees(question: &str, wait: Duration) -> Result<bool> {
    let mut tty = File::options().read(true).write(true).open("/dev/tty")?;
    write!(tty, "{question}")?;
    let (mut line, wait) = (Vec::new(), PollTimeout::try_from(wait)?);
    if poll(&mut [PollFd::new(tty.as_fd(), PollFlags::POLLIN)], wait)? == 0 {
        writeln!(tty)?;
    } else {
        BufReader::new(tty).read_until(b'\n', &mut line)?;
    }
    Ok(matches!(
        &line.trim_ascii().to_ascii_lowercase()[..],
        b"y" | b"yes"
    ))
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

/// The record that `events` would make of `record`.
pub fn with(record: &Record, events: &[Event]) -> Record {
    let mut record = record.clone();
    record.apply(events);
    record
}

/// A trial login, unless the dialogue was broken off or could not be judged.
pub fn trial(dialogue: &mut Dialogue<'_>, record: &Record, config: &Config) -> Result<Trial, Stop> {
    let mut trial = login::trial(dialogue, record, config);
    match trial
        .refusal
        .take_if(|stop| !stop.is_fumble() && !matches!(stop, Stop::Refused(_)))
    {
        Some(stop) => Err(stop),
        None => Ok(trial),
    }
}

/// A trial's outcome, in a sentence.
pub fn outcome(trial: &Trial) -> String {
    let rounds = match trial.rounds {
        1 => "1 round".into(),
        rounds => format!("{rounds} rounds"),
    };
    match &trial.refusal {
        Some(Stop::Refused(Reason::NeedsInvitation)) => {
            "No verdict: this enrollment is not finished.".into()
        }
        Some(stop) if stop.is_fumble() => format!("Refused. {stop}"),
        _ if !trial.known_password => "Refused: that is not the enrolled password.".into(),
        None => format!("Accepted after {rounds}."),
        Some(Stop::Refused(Reason::Replay)) => {
            "Refused: that was a replay of an earlier sample.".into()
        }
        Some(Stop::Refused(Reason::ExtremeTiming)) => {
            "Refused: that was extreme timing, unlike anyone's.".into()
        }
        Some(Stop::Refused(Reason::Rhythm)) => {
            format!("Refused after {rounds}: the rhythm is not the owner's.")
        }
        Some(_) => "Refused: only typing counts in a trial.".into(),
    }
}
