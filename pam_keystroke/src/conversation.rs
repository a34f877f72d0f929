//! The dialogue over the program's PAM conversation, which carries whole lines.

use kd_core::console::{Answer, Channel, Console, Question, Times, Unanswered};
use kd_core::reply;
use kd_core::secret::Secret;
use pam::constants::{PAM_ERROR_MSG, PAM_PROMPT_ECHO_OFF};
use zeroize::Zeroizing;

use crate::handle::Handle;

pub struct Conversation<'a, 'h> {
    pub handle: &'a Handle<'h>,
    /// Whether `kd-askpass` may be at the other end, and put timing into the lines.
    pub askpass: bool,
    /// Whether it is known not to be there, so that prompts can leave out what is meant for it.
    pub is_plain: bool,
}

impl Console for Conversation<'_, '_> {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        let prompt = Zeroizing::new(match notice {
            _ if !self.is_plain && question != Question::Authenticator => {
                reply::prompt(notice, question)
            }
            // ssh shows a message only with a later prompt, and some clients drop it.
            Some(notice) if self.askpass => [notice, "\n", question.label()].concat(),
            _ => {
                notice.inspect(|notice| self.tell(notice));
                question.label().into()
            }
        });
        self.exchange(&prompt, question)
    }

    fn tell(&mut self, message: &str) {
        self.handle.converse(PAM_ERROR_MSG, message);
    }
}

impl Conversation<'_, '_> {
    /// Sends `prompt`, and reads the answer to `question`.
    pub fn exchange(&mut self, prompt: &str, question: Question<'_>) -> Result<Answer, Unanswered> {
        let line = self
            .handle
            .converse(PAM_PROMPT_ECHO_OFF, prompt)
            .ok_or(Unanswered::Interrupted)?;
        if self.askpass {
            let answer = reply::decode(line.as_bytes(), question)?;
            self.is_plain |= answer.channel == Channel::Untimed;
            return Ok(answer);
        }
        let text = Secret::new(line.as_bytes()).map_err(|_| Unanswered::TooLong)?;
        Ok(Answer {
            text,
            times: Times::None,
            channel: Channel::Untimed,
        })
    }
}
