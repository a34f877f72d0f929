//! Who is asked.

use super::Login;
use super::verdict::Cause;
use crate::template::{State, Template, Texts};

/// What is to be done with a user, before any prompt.
pub enum Standing {
    /// Nothing, for this reason.
    Unasked(&'static str),
    /// Refused at once.
    Barred(Cause),
    /// The dialogue, against this template.
    Asked(Box<Template>),
}

impl Login<'_> {
    pub(super) fn standing(&self) -> Standing {
        if self
            .config
            .exempts(self.account, |error| self.report(error))
        {
            return Standing::Unasked("in an exempt group");
        }
        // A user whom NSS does not know is looked for too: the next module may get another answer.
        let template = match self.store.read(&self.account.name) {
            Ok(template) => template,
            Err(error) => return Standing::Barred(error.into()),
        };
        if let Some(template) = template {
            let (header, now) = (&template.header, self.host.now());
            let foreign = header.is_for_another(self.account.uid);
            if let Texts::Damaged(_) = template.texts {
                self.fault(&"the template's timing is damaged; only a recovery code will work");
            }
            match header.state(now) {
                _ if header.is_exempt(now) && !foreign => return Standing::Unasked("exempt"),
                State::NotEnrolled => {}
                _ if foreign => return Standing::Barred(Cause::AnotherUid),
                _ => return Standing::Asked(Box::new(template)),
            }
        }
        if self.must_enroll() {
            Standing::Barred(Cause::NotEnrolled)
        } else {
            Standing::Unasked("not enrolled")
        }
    }

    pub(super) fn must_enroll(&self) -> bool {
        self.config
            .requires(self.account, |error| self.report(error))
    }

    fn report(&self, error: crate::account::UnknownGroup) {
        self.host
            .log(super::Level::Fault, &format!("configuration: {error}"));
    }
}
