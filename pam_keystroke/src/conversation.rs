//! The dialogue over the program's PAM conversation, which carries whole lines.

use kd_core::console::{Answer, Channel, Console, Question, Times, Unanswered};
use kd_core::reply::{self, INTRODUCTION, Lead};
use kd_core::secret::Secret;
use pam::constants::{PAM_ERROR_MSG, PAM_PROMPT_ECHO_OFF};
use zeroize::Zeroizing;

use crate::handle::Handle;

pub struct Conversation<'a, 'h> {
    handle: &'a Handle<'h>,
    client: Client,
    /// The program's own prompt for the password, if it has one.
    password_prompt: Option<String>,
    code_word_follows: bool,
}

/// What is at the other end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Client {
    /// The program itself, which `kd-askpass` cannot be behind.
    Program,
    /// Something that has not answered yet.
    Unknown,
    Askpass,
    /// It has answered without timing, so prompts can leave out what is meant for `kd-askpass`.
    Plain,
}

impl<'a, 'h> Conversation<'a, 'h> {
    /// `askpass` says whether `kd-askpass` may be at the other end, and put timing into the lines.
    pub fn new(handle: &'a Handle<'h>, askpass: bool, password_prompt: Option<String>) -> Self {
        Self {
            handle,
            client: if askpass {
                Client::Unknown
            } else {
                Client::Program
            },
            password_prompt,
            code_word_follows: false,
        }
    }

    fn prompt(&mut self, notice: Option<&str>, question: Question<'_>) -> String {
        let code_word_follows = std::mem::take(&mut self.code_word_follows);
        let own_prompt = self.password_prompt.as_deref();
        let lead = Lead {
            notice: notice.or((self.client == Client::Unknown).then_some(INTRODUCTION)),
            code_word_follows,
            own_prompt: (own_prompt.filter(|_| question == Question::Password)).unwrap_or_default(),
        };
        match (self.client, notice) {
            (Client::Unknown | Client::Askpass, _) if question != Question::Authenticator => {
                lead.prompt(question)
            }
            (Client::Program, _) | (_, None) => {
                notice.inspect(|notice| self.tell(notice));
                question.label().into()
            }
            // ssh shows a message only with a later prompt, and some clients drop it.
            (_, Some(notice)) => [notice, "\n", question.label()].concat(),
        }
    }
}

impl Console for Conversation<'_, '_> {
    fn ask(&mut self, notice: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        let prompt = Zeroizing::new(self.prompt(notice, question));
        let line =
            (self.handle.converse(PAM_PROMPT_ECHO_OFF, &prompt)).ok_or(Unanswered::Interrupted)?;
        let line = line.as_bytes();
        match self.client {
            Client::Program => untimed(line),
            _ if question == Question::Authenticator => reply::decode(line, question),
            // This is what ssh sends when its helper has given up.
            Client::Askpass if line.is_empty() => Err(Unanswered::Interrupted),
            _ => reply::decode(line, question).inspect(|answer| {
                self.client = match answer.channel {
                    Channel::Untimed => Client::Plain,
                    _ => Client::Askpass,
                };
            }),
        }
    }

    fn tell(&mut self, message: &str) {
        self.handle.converse(PAM_ERROR_MSG, message);
    }

    fn foretell_code_word(&mut self) {
        self.code_word_follows = true;
    }
}

/// A whole line as an answer.
pub fn untimed(line: &[u8]) -> Result<Answer, Unanswered> {
    Ok(Answer {
        text: Secret::new(line).map_err(|_| Unanswered::TooLong)?,
        times: Times::None,
        channel: Channel::Untimed,
    })
}
