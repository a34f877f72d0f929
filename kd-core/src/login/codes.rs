//! The ways in that are not the rhythm: an authenticator, a recovery code and an invitation.

use std::time::Duration;

use super::attempt::Attempt;
use super::confirm::{Earned, Gathered};
use super::rounds::Owner;
use crate::authenticator::{self, Seed};
use crate::challenge;
use crate::console::Question;
use crate::decide::{self, Answer, Given};
use crate::dialogue::{Dialogue, Stop, vet_password};
use crate::enrollment::{Draft, Terms};
use crate::history::Reason;
use crate::record::{Authenticator, CodeKind, GivenCode, Person, State, Who};
use crate::time::Stamp;

/// No round is begun this close to the end of the program's time limit.
const LAST_ROUND: Duration = Duration::from_secs(25);

impl Attempt<'_> {
    /// For a password whose typing cannot be judged: the code word, and then another factor.
    pub fn without_timing(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        why: Stop,
    ) -> Result<Earned, Stop> {
        let password = self.password.clone().unwrap_or_default();
        // An audit must not break the scripts that it is there to find.
        if !self.policy.can_step_up(&self.record, None)
            || self.login.audits()
            || vet_password(&password).is_err()
        {
            return Err(why);
        }
        self.expect_hang_up(dialogue.channel);
        // Each has the word "password", at which sshpass gives up. It would wait at any other prompt.
        dialogue.notice = Some(match why {
            Stop::WrongCode => format!(
                "{why}\nPress Enter to leave. Or, if that was your password alone, give your code word."
            ),
            Stop::NoTiming => {
                "No key timing came with the password, so give your code word and second factor."
                    .into()
            }
            _ => {
                "That password could not be timed, so give your code word and second factor.".into()
            }
        });
        let asked = self.ask_code_word(dialogue, Given::WrongUntimedCodeWord, |_, line| {
            let length = String::from_utf8_lossy(&line.text).chars().count();
            match length {
                // Some clients give the password to every prompt, and a script has nothing more.
                _ if length == 0 || line.text == password => Err(Stop::NoTiming),
                _ if challenge::LENGTH.contains(&length) => Ok(()),
                // No guess at a code word, and so not counted as one.
                _ => Err(Stop::WrongCodeWord),
            }
        });
        let code_word = match asked {
            Err(Stop::NoTiming | Stop::Unanswered(_) | Stop::WrongCodeWord)
                if !self.has_counted =>
            {
                return Err(why);
            }
            asked => asked?.0,
        };
        match self.decide(Given::Untimed(code_word.who.as_ref()))? {
            Answer::Refuse(Reason::NoTiming) => Err(why),
            answer => self.settle(dialogue, answer, code_word.owned()),
        }
    }

    /// The step-up. An empty answer leaves it at a refusal for `reason`.
    pub fn ask_authenticator(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        who: Option<Owner>,
        reason: Reason,
    ) -> Result<Earned, Stop> {
        enum Code {
            Digits(zeroize::Zeroizing<String>),
            Recovery(GivenCode),
        }
        let code = dialogue.ask(Question::Authenticator, |_, answer| {
            match self.code_after_password(&answer.text) {
                _ if answer.text.is_empty() => Err(Stop::Refused(reason)),
                Some(code) if code.kind == CodeKind::Recovery => Ok(Code::Recovery(code)),
                _ => authenticator::digits(&answer.text)
                    .map(Code::Digits)
                    .ok_or(Stop::NotSixDigits),
            }
        })?;
        match code {
            Code::Recovery(code) => self.redeem(dialogue, code, false),
            Code::Digits(digits) => {
                self.check_digits(dialogue, who, &digits, self.login.host.now())
            }
        }
    }

    /// The account's code that `answer` is, as if it had been given before the last password.
    pub fn code_after_password(&self, answer: &[u8]) -> Option<GivenCode> {
        let password = self.password.as_deref().unwrap_or_default();
        let line = zeroize::Zeroizing::new([answer.trim_ascii(), b" ", password].concat());
        let code = self.record.find_code(&line);
        code.filter(|code| **code.password() == *password)
    }

    /// Has an authenticator's code decided, which came `at` that time.
    pub fn check_digits(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        who: Option<Owner>,
        digits: &str,
        at: Stamp,
    ) -> Result<Earned, Stop> {
        let step = who.as_ref().and_then(|(who, code_word)| {
            let authenticator = self.record.enrollment(who)?.authenticator.value.as_ref()?;
            Seed::open(&authenticator.seed, &code_word.key)?.step_of(digits, at)
        });
        let answer = self.decide(Given::Authenticator(who.as_ref().map(|(who, _)| who), step))?;
        self.settle(dialogue, answer, None)
    }

    /// Charges a one-time code, after gathering the rounds that it can vouch for.
    pub fn redeem(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        code: GivenCode,
        is_timed: bool,
    ) -> Result<Earned, Stop> {
        // Nobody should type ten rounds for a code that is dead.
        self.check_that_it_is_live(&code)?;
        let now = self.login.host.now();
        let person = self
            .record
            .people
            .get(&code.person)
            .cloned()
            .unwrap_or_default();
        let gathered = match code.kind {
            CodeKind::Invitation => Some(self.gather(dialogue, &person, &code, is_timed)?),
            // Without an invitation, nothing else could finish this enrollment.
            CodeKind::Recovery
                if is_timed
                    && person.state(now) == State::Learning
                    && person.open_invitation(now).is_none() =>
            {
                dialogue.tell("Your enrollment is not finished, so it goes on now.\nTo put it off, press Enter at each prompt.");
                match self.gather(dialogue, &person, &code, is_timed) {
                    Err(stop) if stop.is_fumble() => None,
                    gathered => Some(gathered?),
                }
            }
            CodeKind::Recovery => None,
        };
        self.person = Some(code.person.clone());
        match self.decide(Given::Code(&code))? {
            Answer::Accept(proof) => Ok(self.earn(proof, Some(code))?.with(gathered)),
            answer => self.settle(dialogue, answer, None),
        }
    }

    /// Fails if `code` would be refused. It is not charged.
    pub fn check_that_it_is_live(&mut self, code: &GivenCode) -> Result<(), Stop> {
        self.person = Some(code.person.clone());
        let (evidence, now) = (self.evidence(Given::Code(code))?, self.login.host.now());
        match decide::decide(&self.record, &evidence, &self.policy, now).answer {
            Answer::Refuse(reason) => Err(Stop::Refused(reason)),
            _ => Ok(()),
        }
    }

    /// Begins an enrollment or goes on with it, for as many rounds as there is time for.
    fn gather(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        person: &Person,
        code: &GivenCode,
        is_timed: bool,
    ) -> Result<Gathered, Stop> {
        let invitation = person
            .invitation
            .value
            .as_ref()
            .filter(|_| code.kind == CodeKind::Invitation);
        let password = self.hashed_password()?;
        let (mut draft, seed) = match (invitation, person.taken_up(), person.unfinished()) {
            (Some(invitation), None, _) => {
                let terms = Terms {
                    person: &code.person,
                    samples: invitation.samples,
                    code_word_only: invitation.code_word_only,
                };
                let draft = dialogue.choose_code_word(&password.secret, |chosen| {
                    self.count_choice(&code.person)?;
                    let now = self.login.host.now();
                    Draft::new(&self.record, terms, password.clone(), chosen, now)
                })?;
                (
                    draft,
                    invitation
                        .authenticator
                        .as_ref()
                        .and_then(|sealed| Seed::open(sealed, &code.key())),
                )
            }
            _ if !is_timed => return Err(Stop::NoTiming),
            (_, _, unfinished) => {
                let (enrollment, so_far) = unfinished.ok_or(Stop::Refused(Reason::SpentCode))?;
                let (code_word, ()) =
                    self.ask_code_word(dialogue, Given::WrongCodeWord, |_, _| Ok(()))?;
                if so_far.code_word.as_ref() != Some(&code_word.text.hash) {
                    return Err(Stop::WrongCodeWord);
                }
                let who = Who {
                    person: code.person.clone(),
                    enrollment,
                };
                (Draft::resume(who, so_far, password, code_word.text), None)
            }
        };

        let (before, is_new) = (
            draft.rounds(),
            person.taken_up().is_none() && invitation.is_some(),
        );
        while is_timed
            && draft.rounds() < draft.needed()
            && (draft.rounds() == before && !is_new || self.has_time())
        {
            dialogue.notice = Some(format!(
                "Round {} of {}: type both as you always will.",
                draft.rounds() + 1,
                draft.needed()
            ));
            match draft.round(dialogue, false) {
                Ok(()) => {}
                // What has been gathered is kept.
                Err(stop) if stop.is_fumble() && (is_new || draft.rounds() > before) => break,
                Err(stop) => return Err(stop),
            }
        }
        let seed = seed
            .map(|seed| Authenticator::new(&seed, &draft.code_word.key))
            .transpose()?;
        Ok(Gathered { draft, seed })
    }

    /// Whoever chooses a code word is told if it is another's, so each choice is a guess at theirs.
    fn count_choice(&mut self, person: &str) -> Result<(), Stop> {
        if self
            .record
            .enrollments()
            .all(|(who, _)| who.person == person)
        {
            return Ok(());
        }
        may_choose(self.decide(Given::Choice(person))?)
    }

    fn has_time(&self) -> bool {
        let taken = self.login.host.now().since(self.call.mark.at);
        self.login
            .host
            .time_limit()
            .is_none_or(|limit| taken + LAST_ROUND < limit)
    }
}

/// What the `answer` to a [`Given::Choice`] means.
pub(super) fn may_choose(answer: Answer) -> Result<(), Stop> {
    match answer {
        Answer::Refuse(Reason::CodeWord) => Err(challenge::Unsuitable::TooMany.into()),
        Answer::Refuse(reason) => Err(Stop::Refused(reason)),
        _ => Ok(()),
    }
}
