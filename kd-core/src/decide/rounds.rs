//! Rounds, and code words that are wrong.
//!
//! Whatever the password, and whether or not the rhythm is closed, typing that does not pass gets
//! the same answers.

use super::{Answer, Case, Policy, Proof};
use crate::history::Reason;
use crate::record::{Counter, Event, Record, Who};
use crate::running::Test;
use crate::scoring::Evidence;
use crate::time::{DAY, Stamp};

/// The most rounds in one call, which leaves time for a step-up before sshd hangs up.
pub const ROUNDS_PER_CALL: usize = 3;

/// After this many wrong code words in a day, a wrong one looks like a right one.
const WRONG_CODE_WORDS: usize = 20;

/// The wrong code words that the people of a shared account may type in a day, with its password,
/// before they cost rounds.
const SHARED_TYPOS: usize = 60;

/// Whether a wrong code word goes untold. That stops guessing without shutting the owner out.
pub fn hides_wrong_code_words(record: &Record, now: Stamp) -> bool {
    let counts = [true, false].map(|known| record.wrong_code_words.with(known).within(DAY, now));
    counts[0] + counts[1] >= WRONG_CODE_WORDS
}

/// The enrollment whose password's rhythm may decide alone, if a confident full login is recent.
pub fn password_suffices(record: &Record, policy: &Policy, now: Stamp) -> Option<Who> {
    let (name, person) = record.sole_person()?;
    let (enrollment, _) = person.guard()?;
    let confident = &record.local.confident;
    let is_recent =
        !confident.at.is_ahead_of(now) && now.since(confident.at) < policy.challenge_every;
    // That login may have been by someone who has been removed since.
    let changes = record.people.values().map(|person| person.removed);
    (confident.value && confident.at > changes.fold(enrollment, Stamp::max) && is_recent).then(
        || Who {
            person: name.into(),
            enrollment,
        },
    )
}

impl Case<'_> {
    pub(super) fn round(&mut self, who: Option<&Who>, weight: Option<Evidence>) -> Answer {
        if !self.policy.trusts_rhythm {
            return self.unjudged(who, Reason::Offline);
        }
        let judged = match who {
            Some(who) => self.judge(who, weight),
            None => {
                self.count_wrong_code_word();
                Err(Reason::CodeWord)
            }
        };
        match judged {
            Ok(accepted) => accepted,
            Err(_) if self.call.rounds + 1 < ROUNDS_PER_CALL => Answer::OnceMore,
            Err(reason) => self.step_up(who, reason),
        }
    }

    pub(super) fn password_alone(&mut self, who: &Who, weight: Option<Evidence>) -> Answer {
        if !self.policy.trusts_rhythm {
            // A step-up needs the code word.
            return Answer::OnceMore;
        }
        // A parallel call may have ended the time in which the password is enough.
        let suffices = password_suffices(self.record, self.policy, self.now).as_ref() == Some(who);
        self.round(Some(who), weight.filter(|_| suffices && self.is_known()))
    }

    pub(super) fn wrong_code_word(&mut self) -> Answer {
        self.count_wrong_code_word();
        self.tell_or_hide()
    }

    pub(super) fn wrong_untimed_code_word(&mut self) -> Answer {
        self.count_untimed_guess();
        self.tell_or_hide()
    }

    fn tell_or_hide(&self) -> Answer {
        match hides_wrong_code_words(self.record, self.now) {
            true => Answer::OnceMore,
            false => Answer::Retype,
        }
    }

    pub(super) fn unfixed(&mut self, who: Option<&Who>) -> Answer {
        match who {
            Some(who) => self.count_unscored(&who.person),
            None => self.count_wrong_code_word(),
        }
        Answer::Refuse(Reason::CodeWord)
    }

    /// A code word whose typing does not count, for this `reason`.
    pub(super) fn unjudged(&mut self, who: Option<&Who>, reason: Reason) -> Answer {
        match who {
            Some(who) => self.note_refusal(&who.person, false),
            None => self.count_untimed_guess(),
        }
        self.step_up(who, reason)
    }

    /// Adds a round to the running test.
    fn judge(&mut self, who: &Who, weight: Option<Evidence>) -> Result<Answer, Reason> {
        let person = &who.person;
        let guards = self
            .record
            .enrollment(who)
            .is_some_and(|enrollment| enrollment.finished);
        let Some(weight) = weight.filter(|_| guards) else {
            self.note_refusal(person, false);
            return Err(if guards {
                Reason::Rhythm
            } else {
                Reason::NeedsInvitation
            });
        };
        let mut test = self.test(person);
        let is_closed = self.close_if_due(person, &mut test);
        let tally = *self
            .tally
            .insert(test.tally(&weight, self.policy.strictness, self.now));
        let reason = match tally.doubt {
            _ if is_closed => Reason::Locked,
            Some(doubt) => {
                self.count(person, &mut test, Some(tally.margin));
                doubt.into()
            }
            None => {
                if self.tested().is_none() {
                    // The password may be wrong. Then this was practice, and it helps no later round.
                    self.count(person, &mut test, None);
                }
                return Ok(self.admit(person, Proof::Rhythm));
            }
        };
        self.note_refusal(person, false);
        Err(reason)
    }

    /// Counts a guess. With one of the account's passwords it uses up a round too; without, it
    /// closes nothing. Where several people make typos, it does so for all of them, but only once
    /// there are more than a day's typos. So sharing an account buys no endless guessing.
    fn count_wrong_code_word(&mut self) {
        self.count_guess();
        let record = self.record;
        let guesses = record.wrong_code_words.with(self.is_known());
        let is_anyones_try =
            record.sole_person().is_some() || guesses.within(DAY, self.now) >= SHARED_TYPOS;
        if is_anyones_try && self.tested().is_some() {
            let enrolled = record
                .people
                .iter()
                .filter(|(_, it)| !it.enrollments.is_empty());
            enrolled.for_each(|(person, _)| self.count_unscored(person));
        }
    }

    /// Counts a guess that was no try at the rhythm, for the owner to be told of.
    fn count_untimed_guess(&mut self) {
        self.count_guess();
        if let Some((person, _)) = self.record.sole_person() {
            self.note_refusal(person, false);
        }
    }

    fn count_guess(&mut self) {
        let known_password = self.is_known();
        let marks = self.record.wrong_code_words.with(known_password);
        self.events.push(Event::Marked {
            counter: Counter::WrongCodeWords { known_password },
            mark: marks.next(self.call.mark.nonce, self.now),
            settled: false,
        });
    }

    fn count_unscored(&mut self, person: &str) {
        let mut test = self.test(person);
        if !self.close_if_due(person, &mut test) {
            self.count(person, &mut test, None);
        }
        self.note_refusal(person, false);
    }

    fn count(&mut self, person: &str, test: &mut Test, score: Option<f32>) {
        let step = test.counting(self.call.sitting, score, self.now);
        self.take_step(person, test, step);
        self.close_if_due(person, test);
    }

    /// Says whether the rhythm is closed.
    fn close_if_due(&mut self, person: &str, test: &mut Test) -> bool {
        if let Some(step) = test.closing(self.now) {
            self.take_step(person, test, step);
        }
        test.closed_until(self.now).is_some()
    }
}
