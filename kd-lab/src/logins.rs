//! `--protocol logins`: whole logins by owners, and a whole day's tries by each impostor.
//!
//! Every answer comes from `decide`, and everything learned from the module's own lessons.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use kd_core::decide::{Answer, Call, Proof, ROUNDS_PER_CALL};
use kd_core::record::Mark;
use kd_rhythm::habits::{Round, Voucher};
use kd_rhythm::running::Sitting;
use kd_rhythm::time::{DAY, Stamp};

use super::data::Sample;
use super::metrics::Rate;
use super::protocol::{Account, Plan};
use super::template::{self, Guard, Template};
use super::trial::{self, Setup};

/// From one of the owner's logins to the next.
const BETWEEN_LOGINS: Duration = Duration::from_secs(3 * 3600);

/// How an owner's login ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Login {
    /// The samples that it took.
    pub rounds: usize,
    /// The rhythm did not settle it, and another factor had to.
    pub is_fallback: bool,
}

/// An account at one moment.
#[derive(Clone)]
pub struct State {
    pub template: Template,
    pub guard: Guard,
    pub now: Stamp,
    /// How many calls there have been, which tells them apart.
    calls: u32,
    /// See [`Setup::lift`].
    lift: f32,
}

impl State {
    /// As the account's enrollment leaves it.
    pub fn enroll(account: &Account<'_>, setup: &Setup) -> Self {
        Self {
            template: Template::enroll(&setup.models, account),
            guard: Guard::new(setup.strictness),
            now: template::start().plus(BETWEEN_LOGINS),
            calls: 0,
            lift: setup.lift,
        }
    }

    /// A new call, by a program that has made none before.
    pub fn call(&mut self) -> Call {
        self.calls += 1;
        Call {
            sitting: Sitting(self.calls.into()),
            mark: Mark {
                at: self.now,
                nonce: self.calls,
            },
            rounds: 0,
        }
    }

    /// Has `sample` judged as the next round of `call`.
    fn round(&mut self, call: &mut Call, sample: &Sample) -> Answer {
        let mut weight = self.template.weigh(sample);
        // The rule sees only how far a score is from the bar, so this is the same as lifting that.
        weight.score -= self.lift;
        self.guard.round(call, weight, self.now)
    }

    /// The owner logs in, spending `samples` from the front. `None` if they run out too soon to
    /// tell how it would have ended.
    pub fn log_in(&mut self, samples: &[Sample], learns: bool) -> Option<Login> {
        let mut call = self.call();
        let (mut rounds, mut is_accepted) = (Vec::new(), false);
        for sample in samples {
            rounds.push(Round::of(sample));
            match self.round(&mut call, sample) {
                Answer::Accept(Proof::SiteFactor) => break,
                Answer::Accept(_) => is_accepted = true,
                Answer::OnceMore => {}
                _ => {
                    let sitting = call.sitting;
                    call = Call {
                        sitting,
                        ..self.call()
                    };
                }
            }
            if is_accepted || self.guard.closed_until(self.now).is_some() {
                break;
            }
        }
        let (proof, voucher) = match is_accepted {
            true => (Proof::Rhythm, Voucher::Verdict),
            false if rounds.len() < ROUNDS_PER_CALL && rounds.len() == samples.len() => {
                return None;
            }
            false => (Proof::SiteFactor, Voucher::StepUp),
        };
        self.guard.confirm(call, proof, self.now);
        if learns {
            self.template.learn_rounds(&rounds, voucher, self.now);
        }
        self.now = self.now.plus(BETWEEN_LOGINS);
        Some(Login {
            rounds: rounds.len(),
            is_fallback: !is_accepted,
        })
    }

    /// Whether an impostor gets in with `samples`, using every round that is judged within `span`.
    /// They try a copy of the record, and leave this one as it was.
    pub fn is_broken_by(&mut self, samples: &[&Sample], span: Duration) -> bool {
        let (guard, start) = (self.guard.clone(), self.now);
        let (mut call, mut is_in) = (self.call(), false);
        for sample in samples {
            if let Some(end) = self.guard.closed_until(self.now) {
                self.now = end;
                call = self.call();
            }
            if is_in || self.now >= start.plus(span) {
                break;
            }
            match self.round(&mut call, sample) {
                Answer::Accept(_) => is_in = true,
                Answer::OnceMore => {}
                _ => call = self.call(),
            }
        }
        (self.guard, self.now) = (guard, start);
        is_in
    }

    /// How many of the account's impostors get in within a day.
    pub fn break_ins(&mut self, account: &Account<'_>) -> Rate {
        let mut rate = Rate::default();
        for samples in account.patient_impostors() {
            rate.count(self.is_broken_by(&samples, DAY));
        }
        rate
    }
}

/// The owner's logins, and the account as the middle one finds it.
pub fn owner(account: &Account<'_>, setup: &Setup) -> (Vec<Login>, State) {
    let (mut state, mut samples) = (State::enroll(account, setup), account.logins);
    // From the middle login so far to the next one.
    let (mut logins, mut states) = (Vec::new(), VecDeque::from([state.clone()]));
    while let Some(login) = state.log_in(samples, setup.learns) {
        samples = &samples[login.rounds..];
        logins.push(login);
        // There cannot be more logins than this, so later states are never the middle one.
        if logins.len() <= (logins.len() + samples.len()) / 2 {
            states.push_back(state.clone());
        }
        if logins.len() % 2 == 0 {
            states.pop_front();
        }
    }
    (logins, states.pop_front().unwrap_or(state))
}

/// What owners paid, and how often impostors got in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub accounts: usize,
    /// Logins that took one round.
    pub first_round: Rate,
    pub fallback: Rate,
    /// Of all logins together.
    rounds: usize,
    pub break_in: Rate,
}

impl Totals {
    /// Of one account's `logins`, with no impostor yet.
    pub fn of(logins: &[Login]) -> Self {
        let mut totals = Self {
            accounts: 1,
            ..Self::default()
        };
        for login in logins {
            totals
                .first_round
                .count(login.rounds == 1 && !login.is_fallback);
            totals.fallback.count(login.is_fallback);
            totals.rounds += login.rounds;
        }
        totals
    }

    /// The mean rounds of a login.
    pub fn rounds(&self) -> f64 {
        self.rounds as f64 / self.fallback.tries.max(1) as f64
    }

    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            accounts: self.accounts + other.accounts,
            first_round: self.first_round.plus(other.first_round),
            fallback: self.fallback.plus(other.fallback),
            rounds: self.rounds + other.rounds,
            break_in: self.break_in.plus(other.break_in),
        }
    }
}

/// Runs one account's owner and impostors.
pub fn run(account: &Account<'_>, setup: &Setup) -> Totals {
    let (logins, mut middle) = owner(account, setup);
    Totals {
        break_in: middle.break_ins(account),
        ..Totals::of(&logins)
    }
}

/// The sum of what `trial` finds for each account of `plan`.
pub fn total(
    plan: &Plan<'_>,
    progress: &ProgressBar,
    trial: impl Fn(&Account<'_>) -> Totals + Sync,
) -> Result<Totals> {
    let mut sum = Totals::default();
    trial::each_account(plan, progress, trial, |_, totals| {
        sum = sum.plus(totals);
        Ok(())
    })?;
    Ok(sum)
}
