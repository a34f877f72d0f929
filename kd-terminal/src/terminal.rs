//! A prompt on the controlling terminal, from its label to Enter or an interruption.

use std::time::Duration;

use kd_core::console::{Answer, Console, Question, Unanswered};
use kd_core::sample::Edit;
use kd_core::secret::Secret;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpgrp;

use crate::editor::Editor;
use crate::keyboard::{Keyboard, Timed};
use crate::keys::Event;
use crate::signals::{HeldSignals, Pending};
use crate::tty::{NoTerminal, Tty, now};
use crate::turn::Turn;
use crate::view::{View, printable};

/// Seconds between looks at the pending signals and the screen's size. Keys wake us at once.
const TICK: f64 = 0.25;

/// Seconds to wait after Enter for it, and the keys just before it, to come up.
const RELEASE_WAIT: f64 = 0.5;

/// The most input one prompt takes: minutes of a held key in the kitty protocol.
const MAX_BYTES: usize = 128 * 1024;

/// How to use the terminal.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How long each prompt waits for Enter.
    pub timeout: Duration,
    /// False for a remote session, which must never be timed by this machine's keyboard.
    pub local: bool,
}

/// The controlling terminal, raw and silent from `open` until drop, between prompts too.
///
/// Signals that would end the process wait until drop. Drop it on the thread that opened it.
pub struct Terminal {
    // Fields drop in this order: the terminal is restored before the next prompt has its turn,
    // and before any signal is let through.
    keyboard: Option<Keyboard>,
    turn: Option<Turn>,
    signals: Option<HeldSignals>,
    tty: Tty,
    options: Options,
}

/// What the screen shows of a line.
#[derive(Clone, Copy)]
enum Echo<'a> {
    Hidden,
    Plain,
    /// Starts as this text, and is erased afterwards.
    Challenge(&'a str),
}

/// Why a prompt ended without Enter.
enum Stop {
    /// A key that stands for this signal.
    Key(Signal),
    Pause,
    Unanswered(Unanswered),
}

impl From<Unanswered> for Stop {
    fn from(why: Unanswered) -> Self {
        Self::Unanswered(why)
    }
}

impl Terminal {
    /// Takes over `/dev/tty`. A background job stops here until it is brought to the foreground,
    /// and the second prompt of a pipeline waits here for the first.
    pub fn open(options: Options) -> Result<Self, NoTerminal> {
        let mut terminal = Self {
            keyboard: None,
            turn: None,
            signals: None,
            tty: Tty::open()?,
            options,
        };
        terminal.prompt()?;
        Ok(terminal)
    }

    /// Asks `question` with `label` in place of its own.
    pub fn ask_as(&mut self, label: &str, question: Question<'_>) -> Result<Answer, Unanswered> {
        let echo = match question {
            Question::Fix(text) => Echo::Challenge(text),
            _ => Echo::Hidden,
        };
        self.converse(label, echo)
    }

    /// Asks for a line that is none of ours, such as a passphrase. With `echo` it is shown.
    pub fn read_line(&mut self, label: &str, echo: bool) -> Result<Secret, Unanswered> {
        let echo = if echo { Echo::Plain } else { Echo::Hidden };
        Ok(self.converse(label, echo)?.text)
    }

    /// Hands the terminal back with echo off, for a prompt that another process is about to ask.
    /// Some process must [watch](crate::gap::watch) the gap.
    pub fn leave_gap(mut self) {
        self.keyboard.iter_mut().for_each(Keyboard::leave_gap);
    }

    /// Takes the terminal over, unless we still have it.
    fn prompt(&mut self) -> Result<Prompt<'_>, NoTerminal> {
        if self.turn.is_none() {
            self.turn = Some(Turn::wait(self.tty.try_clone()?));
        }
        let signals = match &mut self.signals {
            Some(signals) => signals,
            vacant => {
                self.tty.claim()?;
                vacant.insert(HeldSignals::hold()?)
            }
        };
        let keyboard = match &mut self.keyboard {
            Some(keyboard) => keyboard,
            _ if !self.tty.is_foreground() => return Err(NoTerminal::Background),
            vacant => vacant.insert(Keyboard::open(self.tty.try_clone()?, self.options.local)?),
        };
        Ok(Prompt {
            tty: &self.tty,
            keyboard,
            signals,
            deadline: now() + self.options.timeout.as_secs_f64(),
        })
    }

    fn converse(&mut self, label: &str, echo: Echo<'_>) -> Result<Answer, Unanswered> {
        let label = printable(label);
        loop {
            let mut prompt = (self.prompt()).map_err(|why| Unanswered::Failed(why.to_string()))?;
            prompt.keyboard.begin();
            let stop = match prompt.run(&label, echo) {
                Ok(answer) => return Ok(answer),
                Err(stop) => stop,
            };
            if matches!(stop, Stop::Unanswered(Unanswered::TooLong)) {
                prompt.keyboard.swallow_flood();
            }
            self.keyboard = None;
            if let Stop::Key(signal) = stop {
                // To the whole job, as the terminal would have, but now that it is restored.
                let _ = killpg(getpgrp(), signal);
            }
            self.turn = None;
            match stop {
                // The process stops here, and the prompt starts again after `fg`.
                Stop::Pause | Stop::Key(Signal::SIGTSTP) => self.signals = None,
                Stop::Key(_) => return Err(Unanswered::Interrupted),
                Stop::Unanswered(why) => return Err(why),
            }
        }
    }
}

impl Console for Terminal {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        let lead = notice.map(|notice| format!("{notice}\n"));
        self.ask_as(&(lead.unwrap_or_default() + question.label()), question)
    }

    fn tell(&mut self, message: &str) {
        self.tty.write((printable(message) + "\n").as_bytes());
    }
}

/// One showing of a prompt.
struct Prompt<'a> {
    tty: &'a Tty,
    keyboard: &'a mut Keyboard,
    signals: &'a HeldSignals,
    deadline: f64,
}

impl Prompt<'_> {
    fn run(&mut self, label: &str, echo: Echo<'_>) -> Result<Answer, Stop> {
        let shown = match echo {
            Echo::Hidden => None,
            Echo::Plain => Some(""),
            Echo::Challenge(text) => Some(text),
        };
        let (mut editor, mut view) = match shown {
            Some(text) => {
                let editor = Editor::challenge(text, now())?;
                let (view, label) = View::open(label, editor.text(), self.keyboard.screen());
                self.tty.write(&label);
                (editor, Some(view))
            }
            None => {
                self.tty.write(label.as_bytes());
                (Editor::hidden(), None)
            }
        };
        let entered = self.edit(&mut editor, view.as_mut());
        if let Some(view) = &mut view {
            let left = if matches!(echo, Echo::Plain) {
                editor.text()
            } else {
                b""
            };
            (self.tty).write(&view.draw(left, left.len(), self.keyboard.screen()));
        }
        self.tty.write(b"\n");
        entered?;
        self.await_releases(&mut editor)?;
        let (text, times) = editor.finish()?;
        self.keyboard.keep_input = true;
        Ok(Answer {
            text,
            times,
            channel: self.keyboard.channel(),
        })
    }

    /// Applies keys until Enter.
    fn edit(&mut self, editor: &mut Editor, mut view: Option<&mut View>) -> Result<(), Stop> {
        let (mut drawn, mut changed) = (false, false);
        loop {
            if let Some(view) = &mut view
                && (!drawn || self.keyboard.is_idle())
            {
                let screen = self.keyboard.screen();
                if !drawn || changed || view.is_stale(screen) {
                    (self.tty).write(&view.draw(editor.text(), editor.cursor(), screen));
                    (drawn, changed) = (true, false);
                }
            }
            if now() >= self.deadline {
                return Err(Unanswered::TimedOut.into());
            }
            match self.next(self.deadline)? {
                Some((Event::Press(input, id), at)) => match editor.press(input, id, at)? {
                    Some(Edit::Enter) => return Ok(()),
                    edit => changed |= edit.is_some(),
                },
                Some((Event::Release(id), at)) => editor.release(id, at),
                _ => {}
            }
        }
    }

    fn await_releases(&mut self, editor: &mut Editor) -> Result<(), Stop> {
        let entered = now();
        let deadline = entered + RELEASE_WAIT;
        while editor.is_held(entered - RELEASE_WAIT) && now() < deadline {
            match self.next(deadline)? {
                Some((Event::Release(id), at)) => editor.release(id, at),
                // The next answer has begun.
                Some((event, _)) => {
                    self.keyboard.put_back(event);
                    break;
                }
                None => {}
            }
        }
        Ok(())
    }

    /// The next key event, if one comes soon and nothing ends the prompt first.
    fn next(&mut self, deadline: f64) -> Result<Option<Timed>, Stop> {
        match self.signals.pending() {
            Some(Pending::End) => return Err(Unanswered::Interrupted.into()),
            Some(Pending::Pause) => return Err(Stop::Pause),
            None if !self.tty.is_foreground() => return Err(Unanswered::Interrupted.into()),
            None if self.keyboard.bytes_read > MAX_BYTES => return Err(Unanswered::TooLong.into()),
            None => {}
        }
        let event = self.keyboard.next(TICK.min(deadline - now()));
        let event = event.map_err(|_| Unanswered::Interrupted)?;
        if let Some((Event::Press(input, _), _)) = event
            && let Some(signal) = self.keyboard.signal_for(input)
        {
            return Err(Stop::Key(signal));
        }
        Ok(event)
    }
}
