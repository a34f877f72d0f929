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
}

impl Console for Conversation<'_, '_> {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        let prompt = Zeroizing::new(if self.askpass {
            reply::prompt(notice, question)
        } else {
            notice.inspect(|notice| self.tell(notice));
            question.label().into()
        });
        let line = self
            .handle
            .converse(PAM_PROMPT_ECHO_OFF, &prompt)
            .ok_or(Unanswered::Interrupted)?;
        if self.askpass {
            return reply::decode(line.as_bytes(), question);
        }
        let text = Secret::new(line.as_bytes()).map_err(|_| Unanswered::TooLong)?;
        Ok(Answer {
            text,
            times: Times::None,
            channel: Channel::Untimed,
        })
    }

    fn tell(&mut self, message: &str) {
        self.handle.converse(PAM_ERROR_MSG, message);
    }
}
