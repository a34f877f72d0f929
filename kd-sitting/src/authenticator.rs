//! Setting an authenticator up, and removing it.

use anyhow::{Context as _, Result};
use kd_core::config::{Config, StepUp};
use kd_core::dialogue::Stop;
use kd_core::feed::Kind;
use kd_core::history::Reason;
use kd_core::opened::Text;
use kd_core::pairing::{self, Pairing};
use kd_core::record::{Record, State};
use kd_core::time::Stamp;
use nix::unistd::gethostname;

use crate::{Desk, Offer, Shown, trial};

impl Desk<'_> {
    /// Sets one up for `person`, asking for their code word unless it is known. Says whether it did.
    pub fn set_up_authenticator(
        &mut self,
        record: &Record,
        person: &str,
        code_word: Option<&Text>,
    ) -> Result<bool> {
        let record = trial::only(record.clone(), person);
        if record.state(Stamp::now()) == State::Invited {
            self.warn(
                "There is no code word yet, and an authenticator needs one. Enroll first, or use an \
                 invitation that was made with --authenticator.",
            )?;
            return Ok(false);
        }
        if let Some(warning) = why_unasked(self.config) {
            self.warn(warning)?;
        }
        if has_one(&record, person) {
            self.say("The present authenticator works until the new one has given a code.")?;
        }
        let pairing = match code_word {
            Some(code_word) => Pairing::new(&record, code_word),
            None => Pairing::ask(&mut self.dialogue(), &record),
        };
        let paired = (pairing.map_err(Into::into)).and_then(|pairing| self.pair(pairing, person));
        match paired {
            Err(error) if error.downcast_ref().is_some_and(Stop::is_fumble) => {
                self.warn(format!("{error}\nNothing was saved."))?;
                Ok(false)
            }
            paired => paired.context("nothing was saved").map(|()| true),
        }
    }

    /// Removes that of `person`. Says whether they had one.
    pub fn remove_authenticator(&mut self, record: &Record, person: &str) -> Result<bool> {
        let user = &record.user;
        if !has_one(record, person) {
            self.warn(format!("{user:?} has no authenticator."))?;
            return Ok(false);
        }
        self.commit(|record, now| pairing::removal(record, person, now))?;
        self.record(self.did(Kind::Authenticator, person).because(Reason::Ended));
        self.say(format!("Removed the authenticator of {user:?}."))?;
        Ok(true)
    }

    /// Offers one to someone who has just enrolled. Whatever happens here, they stay enrolled.
    pub(crate) fn offer_authenticator(&mut self, record: &Record, person: &str, code_word: &Text) {
        if why_unasked(self.config).is_some() {
            return;
        }
        let mut ask = || -> Result<bool> {
            let agreed = self.screen.agrees(Offer::Authenticator)?;
            if agreed {
                self.pair(Pairing::new(record, code_word)?, person)?;
            }
            Ok(agreed)
        };
        let later = match ask() {
            Ok(true) => return,
            Ok(false) => String::new(),
            Err(error) => format!("{error:#}\n"),
        };
        let _ = self.warn(later + "To add an authenticator later, run: kd-enroll authenticator");
    }

    /// Shows a new seed, and saves it once a code has proved it.
    fn pair(&mut self, pairing: Pairing, person: &str) -> Result<()> {
        self.screen.show(Shown::Seed {
            uri: pairing.seed.uri(&label(&self.account.name)),
            key: pairing.seed.key(),
        })?;
        let proved = pairing.prove(&mut self.dialogue(), Stamp::now)?;
        self.commit(|record, now| proved.events(record, now))?;
        self.record(self.did(Kind::Authenticator, person));
        self.say(
            "The authenticator is set up. Each code works once, so log in with the app's next one.",
        )
    }
}

/// Whether `person` has one, or has been sent one with an invitation.
pub fn has_one(record: &Record, person: &str) -> bool {
    let person = record.people.get(person);
    person.is_some_and(|person| person.has_authenticator(Stamp::now()))
}

/// A warning, if the settings would leave an authenticator unused.
pub fn why_unasked(config: &Config) -> Option<&'static str> {
    (config.step_up != StepUp::Authenticator).then_some(
        "A login asks for an authenticator's code only where step_up = \"authenticator\".",
    )
}

/// What the app shows beside the code.
pub fn label(user: &str) -> String {
    let host = gethostname().unwrap_or_default();
    match host.to_string_lossy().split('.').next() {
        Some(host) if !host.is_empty() => format!("{user}@{host}"),
        _ => user.into(),
    }
}
