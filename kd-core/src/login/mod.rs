//! A login, from who is asked to what is written down. The PAM module is a shim around this.

mod confirm;
mod standing;
mod verdict;

pub use confirm::Pending;

use self::confirm::Earned;
use self::standing::Standing;
use self::verdict::{Cause, Judged};
use crate::account::Account;
use crate::attempt::Attempt;
use crate::config::{Config, Mode};
use crate::console::{Console, Question, Unanswered};
use crate::dialogue::{Dialogue, RECOVERY_HINT, Stop, vet_password};
use crate::secret::Secret;
use crate::store::{Locked, Store, StoreError};
use crate::template::{CodeKind, GivenCode, OpenText, State, Template};
use crate::time::Stamp;

/// How much a line of the log matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Something for an administrator to mend.
    Fault,
    /// Accepted or refused.
    Verdict,
    /// Only with `debug`.
    Debug,
}

/// What a login needs from the program it runs in.
pub trait Host {
    /// Opens the way to the user, and says whether timing can come by it.
    fn console(&self) -> (Box<dyn Console + '_>, bool);

    /// Writes to syslog, which sudo users can often read.
    fn log(&self, level: Level, message: &str);

    /// The time.
    fn now(&self) -> Stamp {
        Stamp::now()
    }
}

/// One call of the module.
pub struct Login<'a> {
    /// The settings for this service.
    pub config: &'a Config,
    /// The templates.
    pub store: &'a Store,
    /// The program.
    pub host: &'a dyn Host,
    /// Who claims to be logging in.
    pub account: &'a Account,
    /// The PAM service.
    pub service: &'a str,
    /// The remote host, or else the terminal.
    pub origin: &'a str,
}

/// What the module tells the stack. None of these grants access.
pub enum Outcome {
    /// Nothing was taken from the user: as if not installed.
    Ignore,
    /// No objection: the next module checks this password.
    Pass(Secret, Option<Pending>),
    /// Refused, in the way a wrong password is.
    Refuse,
    /// Ended with no verdict, so nothing is to reach the next module or be counted.
    Abort,
}

impl Login<'_> {
    /// The `auth` stage. `repeated` says that this program has already tried once.
    pub fn authenticate(&self, repeated: bool) -> Outcome {
        let template = match self.standing() {
            Standing::Unasked(why) => return self.ignore(why),
            Standing::Barred(cause) => Err(cause),
            Standing::Asked(template) => Ok(template),
        };
        let (mut console, timed) = self.host.console();
        let mut dialogue = Dialogue::new(
            &mut *console,
            self.config.require_releases,
            Some(RECOVERY_HINT),
        );
        dialogue.notice = repeated.then(|| RECOVERY_HINT.into());

        let mut password = None;
        let judged = match template {
            Err(cause) => Judged::refusal(cause),
            // An audit leaves a script's prompt to the next module.
            Ok(template)
                if self.audits() && !timed && template.header.enrollment.value.is_some() =>
            {
                Judged::refusal(Stop::NoTiming)
            }
            Ok(template) => self
                .converse(&mut dialogue, &template, &mut password)
                .unwrap_or_else(|cause| self.unjudged(cause, &template, password.as_ref())),
        };
        self.conclude(judged, &mut dialogue, password)
    }

    /// Asks and judges. `password` is set as soon as there is one, for audit mode to hand on.
    fn converse(
        &self,
        dialogue: &mut Dialogue<'_>,
        template: &Template,
        password: &mut Option<Secret>,
    ) -> Result<Judged, Cause> {
        let header = &template.header;
        let state = header.state(self.host.now());

        let (code, text, typing) = dialogue.ask(Question::Password, |dialogue, answer| {
            if let Some((code, text)) = header.find_code(&answer.text, self.host.now()) {
                *password = Some(text.clone());
                return vet_password(&text).map(|()| (Some(code), text, None));
            }
            *password = Some(answer.text.clone());
            let typing = match state {
                State::Invited => vet_password(&answer.text).map(|()| None),
                _ => dialogue.password_typing(&answer, header.pastes_password()),
            };
            Ok((None, answer.text, typing?))
        })?;

        match (code, state) {
            (Some(code), _) => return self.redeem(dialogue, code, &text),
            (None, State::Invited) if self.must_enroll() => return Err(Cause::NotEnrolled),
            (None, State::Invited) => return Ok(Judged::acceptance("invited", Earned::Reminder)),
            (None, State::Lapsed) => return Err(Cause::Lapsed),
            (None, _) => {}
        }

        let mut attempt = Attempt::begin(template, &text, typing).map_err(Stop::from)?;
        let short = self.password_suffices(template);
        let asked = if short {
            attempt.weigh(template, self.config).map_err(Stop::from)
        } else {
            attempt.complete(dialogue, template, &text, self.config)
        };
        match asked {
            Ok(()) => self.judge(attempt, short, None),
            Err(stop @ (Stop::WrongCodeWord | Stop::Unfixed)) => {
                self.judge(attempt, short, Some(stop))
            }
            Err(stop) => Err(stop.into()),
        }
    }

    /// Charges a one-time code. An invitation first has the user choose a code word.
    fn redeem(
        &self,
        dialogue: &mut Dialogue<'_>,
        code: GivenCode,
        password: &Secret,
    ) -> Result<Judged, Cause> {
        let texts = match code.kind {
            CodeKind::Recovery => None,
            CodeKind::Invitation => {
                let code_word = dialogue.choose_code_word(password)?;
                let open = |text| OpenText::new(text).map_err(Stop::from);
                Some(Box::new([open(password)?, open(&code_word)?]))
            }
        };
        let mut locked = self.store.lock(&self.account.name)?;
        if !locked.template.header.charge_code(&code) {
            return Err(Cause::SpentCode);
        }
        self.save(locked)?;
        Ok(match texts {
            None => Judged::acceptance("recovery-code", Earned::Recovery(code)),
            Some(texts) => Judged::acceptance("invitation", Earned::Invitation(code, texts)),
        })
    }

    /// Whether a confident full login is recent enough for the password's rhythm to decide alone.
    fn password_suffices(&self, template: &Template) -> bool {
        let now = self.host.now();
        let recent =
            |at: Stamp| !at.is_ahead_of(now) && now.since(at) < self.config.challenge_every;
        template.header.local.confident_at.is_some_and(recent)
    }

    /// Writes the log and the history, and turns the verdict into what the stack is told.
    fn conclude(
        &self,
        judged: Judged,
        dialogue: &mut Dialogue<'_>,
        password: Option<Secret>,
    ) -> Outcome {
        if let Err(Cause::Stop(Stop::Unanswered(
            why @ (Unanswered::Interrupted | Unanswered::TimedOut),
        ))) = &judged.result
        {
            if *why == Unanswered::TimedOut {
                dialogue.tell("Timed out waiting for an answer.");
            }
            return Outcome::Abort;
        }
        self.write_down(&judged, dialogue.channel);

        let password = password.filter(|password| vet_password(password).is_ok());
        match (judged.result, password) {
            (Ok((_, earned)), Some(password)) => Outcome::Pass(
                password,
                Some(Pending {
                    earned,
                    channel: dialogue.channel,
                }),
            ),
            (_, Some(password)) if self.audits() => Outcome::Pass(password, None),
            (_, None) if self.audits() => Outcome::Ignore,
            (Ok(_), None) => Outcome::Refuse,
            (Err(cause), _) => {
                if let Some(message) = cause.message() {
                    dialogue.tell(&message);
                }
                if cause.reaches_next_module() {
                    Outcome::Refuse
                } else {
                    Outcome::Abort
                }
            }
        }
    }

    fn ignore(&self, why: &str) -> Outcome {
        if self.config.debug {
            self.host.log(Level::Debug, &format!("not asked: {why}"));
        }
        Outcome::Ignore
    }

    fn audits(&self) -> bool {
        self.config.mode == Mode::Audit
    }

    /// Saves, to `/run` if need be. A faulty disk never fails a login; any other failure does,
    /// since the caller of a setuid program could have arranged it to get a try that is not counted.
    fn save(&self, mut locked: Locked<'_>) -> Result<(), StoreError> {
        let local = &mut locked.template.header.local;
        local.uid = local.uid.or(self.account.uid);
        match locked.save_or_spill() {
            Ok(None) => {}
            Ok(Some(fault)) => self.fault(&format!("{fault}; keeping the change in /run")),
            Err(fault) if fault.is_disk_fault() => {
                self.fault(&format!("{fault}; this try cannot be counted"))
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn fault(&self, cause: &dyn std::fmt::Display) {
        self.host.log(
            Level::Fault,
            &format!("user={:?} fault: {cause}", self.account.name),
        );
    }
}

#[cfg(test)]
mod tests;
