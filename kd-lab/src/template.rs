//! An account in memory, weighed, decided and taught by the module's own code.

use std::time::Duration;

use kd_core::config::StepUp;
use kd_core::decide::{self, Admission, Answer, Call, Given, Policy, Proof};
use kd_core::hash::{TextHash, TextId};
use kd_core::record::{Event, Passwords, Record, SOLE, Who};
use kd_rhythm::habits::{Habit, Habits, Round, Voucher};
use kd_rhythm::model::Models;
use kd_rhythm::sample::Rhythm;
use kd_rhythm::scoring::{Evidence, Reason, Strength, Strictness, Verdict};
use kd_rhythm::time::Stamp;

use super::protocol::Account;

/// When every evaluated account enrolls.
pub fn start() -> Stamp {
    Stamp::default().plus(Duration::from_secs(1_000_000_000))
}

/// What is remembered of how an account's owner types.
#[derive(Clone)]
pub struct Template {
    pub habits: Habits,
}

impl Template {
    /// The template as the account's enrollment leaves it.
    pub fn enroll(models: &Models, account: &Account<'_>) -> Self {
        let texts = account.texts.iter().cloned().map(Habit::new);
        let mut habits = Habits::new(models, texts.collect());
        let rounds: Vec<_> = account
            .enrollment
            .iter()
            .map(|sample| Round::of(sample))
            .collect();
        habits.enroll(&rounds, start());
        Self { habits }
    }

    /// Weighs one round of every text.
    pub fn weigh(&self, sample: &[Rhythm]) -> Evidence {
        self.weigh_round(&Round::of(sample))
    }

    /// Weighs the text at `index` of a round, without the other.
    pub fn weigh_alone(&self, sample: &[Rhythm], index: usize) -> Evidence {
        let mut round = Round::of(sample);
        for (text, rhythm) in round.rhythms.iter_mut().enumerate() {
            rhythm.take_if(|_| text != index);
        }
        self.weigh_round(&round)
    }

    fn weigh_round(&self, round: &Round<'_>) -> Evidence {
        self.habits.weigh(round).unwrap_or(Evidence {
            objection: Some(Reason::Extreme),
            ..Evidence::default()
        })
    }

    /// What `kd-enroll status` would report.
    pub fn strength(&self, strictness: Strictness) -> Strength {
        self.habits.strength(strictness)
    }

    /// Learns from a single try, if it was accepted.
    pub fn learn(&mut self, sample: &[Rhythm], verdict: &Verdict) {
        if verdict.refusal.is_none() {
            self.learn_rounds(&[Round::of(sample)], Voucher::Verdict, start());
        }
    }

    /// Does what the module does after a login with these rounds.
    pub fn learn_rounds(&mut self, rounds: &[Round<'_>], voucher: Voucher, now: Stamp) {
        let lessons = self.habits.lessons(rounds, voucher, 0, now);
        self.habits.learn(lessons);
    }
}

/// The rest of an account's record: its running tests and its counts. It has no authenticator.
#[derive(Clone)]
pub struct Guard {
    pub record: Record,
    pub policy: Policy,
    pub who: Who,
    /// The real password. Any other stand-in is a wrong or a changed one.
    pub password: TextHash,
}

impl Guard {
    /// As an enrollment leaves it.
    pub fn new(strictness: Strictness) -> Self {
        let (mut record, password) = (Record::default(), TextHash::stand_in(0));
        let who = Who {
            person: SOLE.into(),
            enrollment: start(),
        };
        record.apply(&[
            Event::PasswordAccepted(Passwords::accepted(
                &password,
                kd_core::record::PROOFS,
                start(),
            )),
            Event::Began {
                who: who.clone(),
                code_word: None,
                code_word_only: false,
                needed: 0,
                finished: true,
            },
        ]);
        let policy = Policy {
            strictness,
            step_up: StepUp::None,
            challenge_every: Duration::ZERO,
            trusts_rhythm: true,
        };
        Self {
            record,
            policy,
            who,
            password,
        }
    }

    /// Has a round with the real password decided and counted, as the next one of `call`.
    pub fn round(&mut self, call: &mut Call, weight: Evidence, now: Stamp) -> Answer {
        let who = self.who.clone();
        self.give(
            call,
            self.password.id(),
            Given::Round(Some(&who), Some(weight)),
            now,
        )
    }

    /// The same for anything that is `given` with any `password`.
    pub fn give(
        &mut self,
        call: &mut Call,
        password: TextId,
        given: Given<'_>,
        now: Stamp,
    ) -> Answer {
        let evidence = decide::Evidence {
            call: *call,
            password,
            given,
        };
        let decision = decide::decide(&self.record, &evidence, &self.policy, now);
        self.record.apply(&decision.events);
        call.rounds += 1;
        decision.answer
    }

    /// The end of the wait, if the rhythm is closed for the real password.
    pub fn closed_until(&self, now: Stamp) -> Option<Stamp> {
        let person = self.record.people.get(SOLE)?;
        let known = Some(self.password.id()).filter(|&id| self.record.passwords.has(id));
        person.test(known)?.closed_until(now)
    }

    /// The stack has accepted `call`. With [`Proof::SiteFactor`] this is a whole step-up.
    pub fn confirm(&mut self, call: Call, proof: Proof, now: Stamp) {
        let admission = Admission {
            call,
            person: SOLE.into(),
            proof,
            password: self.password.clone(),
            code: None,
            is_confident: false,
        };
        let events = decide::confirmed(&self.record, &admission, now);
        self.record.apply(&events);
    }
}
