//! Giving a person an authenticator, and taking it away. The caller shows the seed and commits the
//! events.

use crate::authenticator::{self, Seed};
use crate::console::Question;
use crate::decide::admin;
use crate::dialogue::{Dialogue, Stop};
use crate::hash::Workspace;
use crate::opened::Text;
use crate::record::{Authenticator, Event, Invitation, Record, Who};
use crate::seal::SealError;
use crate::time::Stamp;

/// A new seed that no app has proved yet.
pub struct Pairing {
    /// To be shown once.
    pub seed: Seed,
    sealed: Authenticator,
    /// A new enrollment may have the old one's code word.
    enrollments: Vec<Who>,
}

/// A seed that an app has given a right code for.
pub struct Proved {
    pairing: Pairing,
    step: u64,
}

impl Pairing {
    /// For whoever has this code word.
    pub fn new(record: &Record, code_word: &Text) -> Result<Self, Stop> {
        let enrollments = code_word.owners(record);
        if enrollments.is_empty() {
            return Err(Stop::WrongCodeWord);
        }
        let seed = Seed::new().map_err(SealError::from)?;
        Ok(Self {
            sealed: Authenticator::new(&seed, &code_word.key)?,
            seed,
            enrollments,
        })
    }

    /// Asks for the code word, under which the seed is sealed. Wrong ones are not counted, so this
    /// is only for someone who could read the record or has just logged in.
    pub fn ask(dialogue: &mut Dialogue<'_>, record: &Record) -> Result<Self, Stop> {
        dialogue.ask(Question::CodeWord, |_, answer| {
            let code_word = Text::code_word(&answer.text, record, &mut Workspace::default())?;
            Self::new(record, &code_word)
        })
    }

    /// Asks for a code from the app. `clock` is read after each answer.
    pub fn prove(
        self,
        dialogue: &mut Dialogue<'_>,
        clock: impl Fn() -> Stamp,
    ) -> Result<Proved, Stop> {
        let step = dialogue.ask(Question::Authenticator, |_, answer| {
            let digits = authenticator::digits(&answer.text).ok_or(Stop::NotSixDigits)?;
            self.seed.step_of(&digits, clock()).ok_or(Stop::Unpaired)
        })?;
        Ok(Proved {
            pairing: self,
            step,
        })
    }
}

impl Proved {
    /// What replaces the old authenticator. Empty if the code word is no longer anyone's.
    pub fn events(&self, record: &Record, now: Stamp) -> Vec<Event> {
        let Pairing {
            sealed,
            enrollments,
            ..
        } = &self.pairing;
        let set =
            |who| admin::set_authenticator(record, who, Some(sealed.clone()), Some(self.step), now);
        let left = enrollments
            .iter()
            .filter(|who| record.enrollment(who).is_some());
        left.map(set).collect()
    }
}

/// What removes every authenticator of `person`, also one that waits in an invitation.
pub fn removal(record: &Record, person: &str, now: Stamp) -> Vec<Event> {
    let paired = record
        .enrollments()
        .filter(|(who, it)| who.person == person && it.authenticator.value.is_some());
    let mut events: Vec<_> = paired
        .map(|(who, _)| admin::set_authenticator(record, &who, None, None, now))
        .collect();
    let theirs = record.people.get(person);
    if let Some(invitation) = theirs.and_then(|it| it.invitation_with_authenticator(now)) {
        let invitation = Invitation {
            authenticator: None,
            ..invitation.clone()
        };
        events.push(admin::invite(record, person, invitation, now));
    }
    events
}
