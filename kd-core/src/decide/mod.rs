//! Every rule about who gets in. Nothing here does I/O, reads a clock or draws a number: a record,
//! some evidence, the policy and the time give an answer, and the events that must be stored before
//! that answer may show.

pub mod admin;
mod confirmed;
mod factors;
pub mod own;
mod rounds;
mod standing;

use std::time::Duration;

pub use confirmed::{Admission, confirmed};
pub use rounds::{ROUNDS_PER_CALL, hides_wrong_code_words, password_suffices};
pub use standing::{Groups, Standing, Unasked, standing};

use crate::config::{Config, StepUp};
use crate::hash::TextId;
use crate::history::Reason;
use crate::record::{Counter, Event, GivenCode, Mark, Record, Who};
use crate::running::{Sitting, Step, Tally, Test};
use crate::scoring::{self, Strictness};
use crate::time::Stamp;

/// The settings that bear on a decision.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// How high the bar is.
    pub strictness: Strictness,
    /// What decides when the rhythm cannot.
    pub step_up: StepUp,
    /// How long after a confident full login the password's rhythm alone will do.
    pub challenge_every: Duration,
    /// False while rounds cannot be counted across the fleet, and the site wants more than that.
    pub trusts_rhythm: bool,
}

impl From<&Config> for Policy {
    fn from(config: &Config) -> Self {
        Self {
            strictness: config.strictness,
            step_up: config.step_up,
            challenge_every: config.challenge_every,
            trusts_rhythm: true,
        }
    }
}

/// One call of the module.
#[derive(Clone, Copy, Debug, Default)]
pub struct Call {
    /// The login that it is part of.
    pub sitting: Sitting,
    /// Its start, and a number drawn for it.
    pub mark: Mark,
    /// The rounds that it has had judged so far.
    pub rounds: usize,
}

/// What someone has given.
pub struct Evidence<'a> {
    /// The call that it came in.
    pub call: Call,
    /// The password, right or wrong.
    pub password: TextId,
    /// What came with it.
    pub given: Given<'a>,
}

/// What can come with a password. `None` for `who` means a wrong code word that went untold.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    /// A code word, and how the two were typed if that could be weighed.
    Round(Option<&'a Who>, Option<scoring::Evidence>),
    /// Only how it was typed, while [`password_suffices`].
    PasswordAlone(&'a Who, Option<scoring::Evidence>),
    /// A text that is nobody's code word.
    WrongCodeWord,
    /// The same with no timing. It may be a script's data, so it uses up no round.
    WrongUntimedCodeWord,
    /// A code word, and then a challenge that was never fixed.
    Unfixed(Option<&'a Who>),
    /// A code word, with no timing to judge.
    Untimed(Option<&'a Who>),
    /// An authenticator's code, and its time step if it is right.
    Authenticator(Option<&'a Who>, Option<u64>),
    /// A recovery code or an invitation.
    Code(&'a GivenCode),
    /// A code word that this person would like, on an account where it may be another's.
    Choice(&'a str),
}

/// What lets someone in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// Their typing.
    Rhythm,
    /// Their authenticator.
    Authenticator,
    /// Nothing yet: the site's own module is still to ask.
    SiteFactor,
    /// A recovery code.
    RecoveryCode,
    /// An invitation.
    Invitation,
}

impl From<Proof> for Reason {
    fn from(proof: Proof) -> Self {
        match proof {
            Proof::Rhythm => Self::Rhythm,
            Proof::Authenticator => Self::Authenticator,
            Proof::SiteFactor => Self::SiteFactor,
            Proof::RecoveryCode => Self::RecoveryCode,
            Proof::Invitation => Self::Invitation,
        }
    }
}

/// What happens next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The password goes to the next module.
    Accept(Proof),
    /// Another round.
    OnceMore,
    /// The user is told that the code word is wrong.
    Retype,
    /// The authenticator is asked for. Without it, this is the reason to refuse.
    StepUp(Reason),
    /// The end.
    Refuse(Reason),
}

/// An answer, and what must be stored first.
#[derive(Debug)]
pub struct Decision {
    /// What happens next.
    pub answer: Answer,
    /// What changes.
    pub events: Vec<Event>,
    /// Where the running test stands, if a round was weighed.
    pub tally: Option<Tally>,
}

/// Decides.
pub fn decide(record: &Record, evidence: &Evidence<'_>, policy: &Policy, now: Stamp) -> Decision {
    let mut case = Case {
        record,
        policy,
        now,
        call: evidence.call,
        password: evidence.password,
        events: Vec::new(),
        tally: None,
    };
    let answer = match evidence.given {
        given if is_suspended(record, given) => Answer::Refuse(Reason::Suspended),
        Given::Round(who, weight) => case.round(who, weight),
        Given::PasswordAlone(who, weight) => case.password_alone(who, weight),
        Given::WrongCodeWord => case.wrong_code_word(),
        Given::WrongUntimedCodeWord => case.wrong_untimed_code_word(),
        Given::Unfixed(who) => case.unfixed(who),
        Given::Untimed(who) => case.unjudged(who, Reason::NoTiming),
        Given::Authenticator(who, step) => case.authenticator(who, step),
        Given::Code(code) => case.code(code),
        Given::Choice(person) => case.choice(person),
    };
    let is_accepted = matches!(answer, Answer::Accept(_));
    let (local, mut events) = (&record.local, case.events);
    events.push(Event::Judged(local.last.next(Some(is_accepted), now)));
    if local.confident.value && answer != Answer::Accept(Proof::Rhythm) {
        events.push(Event::Confident(local.confident.next(false, now)));
    }
    Decision {
        answer,
        events,
        tally: case.tally,
    }
}

fn is_suspended(record: &Record, given: Given<'_>) -> bool {
    let name = match given {
        Given::Round(who, _)
        | Given::Unfixed(who)
        | Given::Untimed(who)
        | Given::Authenticator(who, _) => who.map(|who| &*who.person),
        Given::PasswordAlone(who, _) => Some(&*who.person),
        Given::Code(code) => Some(&*code.person),
        Given::Choice(person) => Some(person),
        Given::WrongCodeWord | Given::WrongUntimedCodeWord => None,
    };
    let person = name.and_then(|name| record.people.get(name));
    record.suspended.value || person.is_some_and(|person| person.suspended.value)
}

/// One decision in the making.
struct Case<'a> {
    record: &'a Record,
    policy: &'a Policy,
    now: Stamp,
    call: Call,
    password: TextId,
    events: Vec<Event>,
    tally: Option<Tally>,
}

impl Case<'_> {
    /// Whether the password is the current one.
    fn is_known(&self) -> bool {
        self.record.passwords.current() == Some(self.password)
    }

    /// The password that names this one's running test.
    fn tested(&self) -> Option<TextId> {
        Some(self.password).filter(|&id| self.record.passwords.has(id))
    }

    fn test(&self, person: &str) -> Test {
        let person = self.record.people.get(person);
        let test = person.and_then(|person| person.test(self.tested()));
        test.cloned().unwrap_or_default()
    }

    fn take_step(&mut self, person: &str, test: &mut Test, step: Step) {
        test.apply(&step);
        self.events.push(Event::Tested {
            person: person.into(),
            password: self.tested(),
            step,
        });
    }

    /// Notes this call for the owner to be told of, or takes that back.
    fn note_refusal(&mut self, person: &str, settled: bool) {
        let marks = self
            .record
            .people
            .get(person)
            .map(|person| &person.refusals);
        let is_noted =
            marks.is_some_and(|marks| marks.standing().any(|mark| mark == self.call.mark));
        if is_noted == settled && (settled || self.is_known()) {
            self.events.push(Event::Marked {
                counter: Counter::Refusals {
                    person: person.into(),
                },
                mark: self.call.mark,
                settled,
            });
        }
    }

    /// Lets `person` in. With a password that the record lacks, that changes their test only once
    /// the stack has [`confirmed`] it.
    fn admit(&mut self, person: &str, proof: Proof) -> Answer {
        self.note_refusal(person, true);
        if self.tested().is_some() {
            let mut test = self.test(person);
            for step in test.admitting(self.call.sitting, proof != Proof::Rhythm, self.now) {
                self.take_step(person, &mut test, step);
            }
        }
        Answer::Accept(proof)
    }
}
