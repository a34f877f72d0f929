//! One impostor's week at a copy of an account, round by round through `decide`.

use std::time::Duration;

use kd_core::decide::{Answer, Call, Given};
use kd_core::hash::TextId;
use kd_rhythm::sample::Rhythm;
use kd_rhythm::scoring::Evidence;
use kd_rhythm::time::{DAY, Stamp};

use super::{Bench, Errors};
use crate::data::Sample;
use crate::logins::{self, State};

pub const WEEK: Duration = DAY.saturating_mul(7);

/// An account as the `logins` protocol's impostors find it.
pub struct Target<'a> {
    pub state: State,
    /// The owner's samples that it has met, and those still to come.
    pub past: &'a [Sample],
    pub future: &'a [Sample],
    /// Each impostor's samples: the protocol's own first, then the typist's others.
    impostors: Vec<Vec<&'a Sample>>,
}

impl<'a> Target<'a> {
    pub fn new(bench: &Bench<'a>) -> Self {
        let account = bench.account;
        let (logins, state) = logins::owner(account, bench.setup);
        let before = logins[..logins.len() / 2].iter();
        let (past, future) = account
            .logins
            .split_at(before.map(|login| login.rounds).sum());
        let impostors = account.patient_impostors_for_a_week();
        Self {
            state,
            past,
            future,
            impostors,
        }
    }

    /// Counts whether `play` gets in, and how soon. The account is left as it was.
    pub fn besiege(&mut self, errors: &mut Errors, play: impl FnOnce(&mut Siege<'_>) -> bool) {
        Siege::on_a_copy(&mut self.state, |siege| {
            let is_in = play(siege);
            errors
                .day
                .count(is_in && siege.state.now < siege.start.plus(DAY));
            errors.week.count(is_in);
        });
    }

    /// The same for each of the recorded impostors.
    pub fn besiege_by_each(
        &mut self,
        errors: &mut Errors,
        mut play: impl FnMut(&mut Siege<'_>, &[&Sample]) -> bool,
    ) {
        for samples in self.impostors.clone() {
            self.besiege(errors, |siege| play(siege, &samples));
        }
    }
}

/// The protocol's impostor: every round that is judged, with the right password.
pub fn patiently(siege: &mut Siege<'_>, samples: &[&Sample]) -> bool {
    siege.persist(samples, |siege, sample| siege.round(sample))
}

/// A week's tries in progress.
pub struct Siege<'a> {
    pub state: &'a mut State,
    call: Call,
    start: Stamp,
}

impl Siege<'_> {
    /// Lets `play` begin one now, and then puts the record and the clock back.
    pub fn on_a_copy(state: &mut State, play: impl FnOnce(&mut Siege<'_>)) {
        let (guard, start, call) = (state.guard.clone(), state.now, state.call());
        play(&mut Siege { state, call, start });
        (state.guard, state.now) = (guard, start);
    }

    /// Ends the call. The next comes from another program, at any address and for any service.
    pub fn hang_up(&mut self) {
        self.call = self.state.call();
    }

    pub fn is_over(&self) -> bool {
        self.state.now >= self.start.plus(WEEK)
    }

    pub fn is_closed(&self) -> bool {
        self.state.guard.closed_until(self.state.now).is_some()
    }

    /// Makes one `attempt` with each item, waiting whenever the rhythm is closed, until one gets in
    /// or the week is over.
    pub fn persist<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut attempt: impl FnMut(&mut Self, T) -> bool,
    ) -> bool {
        for item in items {
            if let Some(end) = self.state.guard.closed_until(self.state.now) {
                self.state.now = end;
                self.hang_up();
            }
            if self.is_over() {
                break;
            }
            if attempt(self, item) {
                return true;
            }
        }
        false
    }

    /// Says whether the module accepts what is `given` with `password`.
    pub fn give(&mut self, password: TextId, given: Given<'_>) -> bool {
        let State { guard, now, .. } = &mut *self.state;
        let answer = guard.give(&mut self.call, password, given, *now);
        if answer != Answer::OnceMore {
            self.hang_up();
        }
        matches!(answer, Answer::Accept(_))
    }

    /// The same for a round that weighs as `weight`.
    pub fn round_with(&mut self, password: TextId, weight: Evidence) -> bool {
        let who = self.state.guard.who.clone();
        self.give(password, Given::Round(Some(&who), Some(weight)))
    }

    /// The same for a round of every text, with the right password.
    pub fn round(&mut self, sample: &[Rhythm]) -> bool {
        let password = self.state.guard.password.id();
        self.round_with(password, self.state.template.weigh(sample))
    }

    /// The same with a password whose rhythm is not known, so that the code word is judged alone.
    pub fn round_of_code_word(&mut self, password: TextId, sample: &[Rhythm]) -> bool {
        let weight = self.state.template.weigh_alone(sample, sample.len() - 1);
        self.round_with(password, weight)
    }
}
