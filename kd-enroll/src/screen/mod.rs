//! This process's terminal and streams, as the screen of a command that root or the agent runs.

mod card;
pub mod drawing;
mod picture;
pub mod style;

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use crossterm::cursor::{MoveUp, RestorePosition, SavePosition};
use crossterm::queue;
use crossterm::terminal::{Clear, ClearType};
use kd_core::config::Config;
use kd_core::console::{Answer, Console, Question, Unanswered};
use kd_core::scoring::Strength;
use kd_sitting::rounds::{Progress, percent};
use kd_sitting::trial::Verdict;
use kd_sitting::{Offer, Screen, Shown};
use kd_terminal::{NoTerminal, Options, Terminal};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde_json::json;
use terminal_size::terminal_size_of;

pub use self::card::card;
use self::style::{BAD, GOOD, Style};
use crate::{agent, show};

/// The rows of the picture and a round's prompts, with some to spare for a typo.
const ROUND_ROWS: u16 = 16;

/// Opens this process's terminal.
pub fn terminal(timeout: Duration) -> Result<Terminal> {
    // Someone new to this reads and thinks between prompts.
    let options = Options {
        timeout: 10 * timeout,
        local: true,
    };
    Terminal::open(options).map_err(|why| match why {
        NoTerminal::Unavailable(_) => anyhow!("this needs a terminal to type at; over ssh, add -t"),
        NoTerminal::Background => {
            anyhow!("this needs a terminal to type at, and is running in the background")
        }
    })
}

/// Prompts and pictures go to the terminal, and results to standard output.
pub struct Local {
    /// Taken at the first prompt, and kept so that nothing typed between two prompts shows.
    terminal: Option<Terminal>,
    timeout: Duration,
    json: bool,
    /// Whether a picture is up, with the cursor's saved position at its top.
    is_drawn: bool,
}

impl Default for Local {
    fn default() -> Self {
        Self::new(&Config::default())
    }
}

impl Local {
    pub fn new(config: &Config) -> Self {
        Self {
            terminal: None,
            timeout: config.timeout,
            json: false,
            is_drawn: false,
        }
    }

    /// The same, with its result as JSON or not.
    pub fn with_json(self, json: bool) -> Self {
        Self { json, ..self }
    }

    /// The terminal, taken over.
    pub fn terminal(&mut self) -> Result<&mut Terminal> {
        Ok(match &mut self.terminal {
            Some(terminal) => terminal,
            vacant => vacant.insert(terminal(self.timeout)?),
        })
    }

    /// Draws over the last round, where the terminal can.
    fn draw(&mut self, progress: &Progress) -> Result<()> {
        // Taking the terminal over uses its one saved position too, so that comes first.
        self.terminal()?;
        let (mut tty, mut out) = (tty()?, Vec::new());
        let style = Style::of(tty.try_clone()?);
        if self.is_drawn {
            queue!(out, RestorePosition, Clear(ClearType::FromCursorDown))?;
        }
        let rows = terminal_size_of(&tty).map_or(0, |(_, height)| height.0);
        self.is_drawn = style.has_cursor && rows > ROUND_ROWS && !progress.has_ended;
        if self.is_drawn {
            // Scrolling would move the picture away from the saved position, so that is done first.
            out.extend([b'\n'; ROUND_ROWS as usize]);
            queue!(out, MoveUp(ROUND_ROWS), SavePosition)?;
        }
        out.extend(picture::draw(progress, style).bytes());
        Ok(tty.write_all(&out)?)
    }

    fn verdict(&self, verdict: &Verdict) -> Result<()> {
        if self.json {
            let (score, threshold) = verdict.score.unzip();
            return show::json(&json!({
                "accepted": verdict.accepted, "reason": verdict.reason, "rounds": verdict.rounds,
                "score": score, "threshold": threshold,
            }));
        }
        let style = Style::of(io::stdout());
        let colour = if verdict.accepted { GOOD } else { BAD };
        let drawn = drawing::draw(&verdict.deviations, style);
        say!(
            "{drawn}{}",
            style.paint(&style.wrap(&verdict.reason), colour)
        );
        Ok(())
    }
}

impl Console for Local {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        let terminal =
            (self.terminal()).map_err(|error| Unanswered::Failed(format!("{error:#}")))?;
        terminal.ask(notice.map(for_terminal).as_deref(), question)
    }

    fn tell(&mut self, message: &str) {
        if let Ok(terminal) = self.terminal() {
            terminal.tell(&for_terminal(message));
        }
    }
}

impl Screen for Local {
    fn show(&mut self, shown: Shown) -> Result<()> {
        let wrap = |text: &str| Style::of(io::stdout()).wrap(text);
        match shown {
            Shown::Text(text) => say!("{}", wrap(&text)),
            Shown::Warning(text) => complain!("{}", Style::of(io::stderr()).wrap(&text)),
            Shown::Progress(progress) => self.draw(&progress)?,
            Shown::Strength(strength) => say!("{}\n", wrap(&risk(strength))),
            Shown::Codes { person, codes } if self.json => {
                let user = agent::named_or_caller(None)?;
                show::once(&show::recovery_codes_json(&user, &person, &codes))?;
            }
            Shown::Codes { codes, .. } => show::once(&wrap(&show::recovery_codes(&codes)))?,
            Shown::Seed { uri, key } => {
                // Not to standard output, which may be a log.
                let mut tty = tty().context("this needs a terminal")?;
                let card = card(&uri, &key, &tty);
                tty.write_all(card.as_bytes())?;
            }
            Shown::Status { json, .. } if self.json => say!("{json}"),
            Shown::Status { table, .. } => show::table(table),
            Shown::Verdict(verdict) => self.verdict(&verdict)?,
        }
        Ok(())
    }

    fn agrees(&mut self, offer: Offer) -> Result<bool> {
        let question = match &offer {
            Offer::Remedy(question) => format!("\n{question} [y/N]"),
            // Where the codes go to a file or a pipe, a program is waiting for them.
            Offer::Authenticator if !io::stdout().is_terminal() => return Ok(false),
            Offer::Authenticator => format!(
                "\nAn authenticator app gets you in when your typing is not recognised, and from \
                 programs that cannot time your keys.\nSet one up now? (y within {} s)",
                offer.wait().as_secs()
            ),
        };
        // The answer is an ordinary line, which shows.
        self.terminal = None;
        let mut tty = tty()?;
        write!(tty, "{} ", for_terminal(&question))?;
        let (mut line, wait) = (Vec::new(), PollTimeout::try_from(offer.wait())?);
        if poll(&mut [PollFd::new(tty.as_fd(), PollFlags::POLLIN)], wait)? == 0 {
            writeln!(tty)?;
        } else {
            BufReader::new(tty).read_until(b'\n', &mut line)?;
        }
        let line = line.trim_ascii().to_ascii_lowercase();
        Ok(matches!(&line[..], b"y" | b"yes"))
    }
}

fn tty() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/tty")
}

fn for_terminal(text: &str) -> String {
    tty().map(Style::of).unwrap_or_default().wrap(text)
}

/// How strong a new template is, for its owner.
fn risk(strength: Strength) -> String {
    let Some(presses) = strength.presses else {
        return "This model gives no estimate of the break-in risk.".into();
    };
    let releases = strength.releases.map_or(String::new(), |share| {
        format!(
            " Where key releases are timed too, as they are here, {} would.",
            percent(share)
        )
    });
    format!(
        "Break-in risk: of people who knew your password and code word, an estimated {} would get \
         in within a day.{releases}",
        percent(presses)
    )
}
