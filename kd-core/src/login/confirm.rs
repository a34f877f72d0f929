//! What happens once the rest of the stack has accepted the password: learning, spending codes,
//! and telling the user. This stage may never run, so nothing that protects depends on it.

use std::error::Error;

use super::Login;
use crate::attempt::Attempt;
use crate::console::Channel;
use crate::hash::Workspace;
use crate::scoring::Verdict;
use crate::secret::Secret;
use crate::template::{
    Enrollment, GivenCode, Header, LEARNING_TIME, LastVerdict, Learning, OpenText, Template, Texts,
};
use crate::time::Period;

/// With this many recovery codes left, or fewer, each login says so.
const FEW_CODES: usize = 2;

/// What an accepted `auth` stage leaves for the `account` stage.
pub struct Pending {
    pub(super) earned: Earned,
    pub(super) channel: Channel,
}

pub enum Earned {
    /// A sample to learn from; it has no verdict while the template is being built.
    Sample(Box<Attempt>, Option<Verdict>),
    Recovery(GivenCode),
    /// With the password and the chosen code word.
    Invitation(GivenCode, Box<[OpenText; 2]>),
    /// An invited user logged in without the invitation.
    Reminder,
}

impl Login<'_> {
    /// The `account` stage. Returns what the user should be told. A failure is only logged.
    pub fn confirm(&self, pending: Pending) -> Vec<String> {
        if let Earned::Reminder = pending.earned {
            return vec!["You are invited to enroll your typing. Next time, give the invitation code, a space and \
                         your password at the first prompt."
                .into()];
        }
        let confirm = || -> Result<_, Box<dyn Error>> {
            let mut locked = self.store.lock(&self.account.name)?;
            let was_learning = learning(&locked.template.header).is_some();
            self.collect(pending, &mut locked.template)?;
            let notices = notices(&locked.template.header, was_learning);
            locked.template.header.local.unreported = 0;
            self.save(locked)?;
            Ok(notices)
        };
        confirm()
            .inspect_err(|error| self.fault(error))
            .unwrap_or_default()
    }

    fn collect(
        &self,
        Pending { earned, channel }: Pending,
        template: &mut Template,
    ) -> Result<(), Box<dyn Error>> {
        let now = self.host.now();
        match earned {
            Earned::Sample(mut attempt, verdict) if attempt.is_against(template) => {
                let full = attempt.password().is_some() && attempt.answered_challenge();
                if full && verdict.is_some_and(|verdict| verdict.confident) {
                    template.header.local.confident_at = Some(now);
                } else if !attempt.known_password {
                    template.header.local.confident_at = None;
                }
                attempt.teach(template, verdict.as_ref(), channel, self.config, now)?;
            }
            Earned::Recovery(code) => {
                template.header.spend_code(&code);
                template.header.local.last = Some(LastVerdict {
                    at: now,
                    accepted: true,
                });
            }
            Earned::Invitation(code, texts) => {
                let open = template
                    .header
                    .spend_code(&code)
                    .then(|| template.header.invitation.value.clone());
                let invitation = open
                    .flatten()
                    .ok_or("the invitation was replaced or taken up meanwhile")?;
                let learning = Learning {
                    samples: invitation.samples,
                    period: Period::new(now, LEARNING_TIME),
                };
                let enrollment = Enrollment {
                    code_word_only: invitation.code_word_only,
                    learning: Some(learning),
                    ..Enrollment::default()
                };
                template.enroll(enrollment, &texts[0], &texts[1], now)?;
            }
            Earned::Sample(..) | Earned::Reminder => return Ok(()),
        }
        template.header.lockout.forgive(self.origin);
        Ok(())
    }

    /// The `password` stage, after a change. Logins would find out by themselves; this forgets the
    /// old password at once, so that whoever stole it can no longer lock the owner out.
    pub fn password_changed(&self, password: &Secret) {
        let forget = || {
            let Some(Texts::Sealed(seen)) = self
                .store
                .read(&self.account.name)?
                .map(|template| template.texts)
            else {
                return Ok(());
            };
            if seen
                .password
                .open(password, &mut Workspace::default())?
                .hash
                == seen.password.hash
            {
                return Ok(());
            }
            let fresh = OpenText::new(password)?.seal()?;
            let mut locked = self.store.lock(&self.account.name)?;
            locked.template.revise(fresh, None, self.host.now())?;
            locked.template.header.local.confident_at = None;
            Ok(self.save(locked)?)
        };
        forget().unwrap_or_else(|error: Box<dyn Error>| self.fault(&error));
    }
}

/// The samples so far and the samples needed, while logins are building the template.
fn learning(header: &Header) -> Option<(usize, usize)> {
    let enrollment = header.enrollment.value.as_ref()?;
    Some((enrollment.samples, enrollment.learning?.samples))
}

fn notices(header: &Header, was_learning: bool) -> Vec<String> {
    let mut notices = Vec::new();
    match header.local.unreported {
        0 => {}
        1 => notices.push("1 attempt with your password was refused since your last login.".into()),
        count => notices.push(format!(
            "{count} attempts with your password were refused since your last login."
        )),
    }
    match learning(header) {
        Some((samples, needed)) => notices.push(format!(
            "Learning your typing: {samples} of {needed} logins."
        )),
        None if was_learning => {
            notices.push("Your typing is learned, and will be checked from now on.".into())
        }
        None => {}
    }
    if header.codes_left() <= FEW_CODES {
        notices.push(format!(
            "Recovery codes left: {}. Ask an administrator for new ones.",
            header.codes_left()
        ));
    }
    notices
}
