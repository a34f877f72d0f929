//! The dialogue on the controlling terminal, in the manner of the program that it runs in.

use std::time::Duration;

use kd_core::console::{Answer, Console, Question, Unanswered};
use kd_terminal::Terminal;
use nix::unistd::alarm;

/// For the work between two prompts.
const SLACK: Duration = Duration::from_secs(5);

pub struct AtTerminal {
    pub terminal: Terminal,
    /// The program's own prompt for the password, if it has one.
    pub password_prompt: Option<String>,
    /// For a program that ends itself by an alarm: how long each answer puts that off.
    pub reprieve: Option<Duration>,
}

impl Console for AtTerminal {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        notice.inspect(|notice| self.tell(notice));
        let label = match (question, &self.password_prompt) {
            (Question::Password, Some(prompt)) => prompt,
            _ => question.label(),
        };
        let answer = self.terminal.ask_as(label, question)?;
        // `login` sets its alarm for one password, and a dialogue may have seven prompts or more.
        if let Some(reprieve) = self.reprieve
            && let Some(left) = alarm::cancel()
        {
            let seconds = (reprieve + SLACK).as_secs().try_into();
            alarm::set(left.max(seconds.unwrap_or(left)));
        }
        Ok(answer)
    }

    fn tell(&mut self, message: &str) {
        self.terminal.tell(message);
    }
}
