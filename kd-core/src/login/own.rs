//! The two logins of self-service: a test of the rhythm, and the proof that a change takes.
//!
//! They are decided, counted and logged as any login is. Only typing or a code that has passed
//! brings the password to the rest of the stack, so neither is a way to try passwords.

use std::rc::Rc;

use zeroize::Zeroizing;

use super::attempt::Attempt;
use super::codes::may_choose;
use super::confirm::{Earned, Pending};
use super::trial::{Trial, typing_only};
use super::{Login, Sitting};
use crate::authenticator::{self, Seed};
use crate::config::{Config, Mode, StepUp};
use crate::console::Question;
use crate::decide::{self, Answer, Call, Decision, Evidence, Given, Proof};
use crate::dialogue::{Dialogue, Stop, vet_password};
use crate::history::Reason;
use crate::ledger::Ledger;
use crate::opened::Text;
use crate::record::{CodeKind, Event, GivenCode, Record, State, looks_like_code};
use crate::seal::SealKey;
use crate::secret::Secret;
use crate::time::Stamp;

/// Says whether the rest of the PAM stack accepts a password. It may ask for more.
pub type Stack<'a> = &'a dyn Fn(&mut Dialogue<'_>, &Secret) -> Result<bool, Stop>;

/// Whose codes will do.
#[derive(Clone, Copy)]
pub struct Vouchers<'a> {
    /// This person's or, with `None`, anyone's on the account.
    pub person: Option<&'a str>,
    /// Whether an invitation will, which is only for an enrollment.
    pub invitation: bool,
}

/// Someone who has given the password and a code.
pub struct Vouched {
    /// Whose code it was.
    pub person: String,
    /// What kind of code.
    pub proof: Proof,
    /// The password, which the stack has accepted.
    pub password: Rc<Text>,
    /// The code word, if it was needed to open their authenticator.
    pub code_word: Option<Rc<Text>>,
    /// The authenticator that came with their invitation.
    pub seed: Option<Seed>,
    /// Not charged yet: as at a login, an enrollment that is broken off leaves it open.
    invitation: Option<GivenCode>,
    /// That they have given the code, or the code word that opens their authenticator.
    shown: Event,
    call: Call,
}

impl Vouched {
    /// What must be committed with the change. `None` if their invitation is no longer open.
    pub fn charges(&self, record: &Record, config: &Config, now: Stamp) -> Option<Vec<Event>> {
        let Some(code) = &self.invitation else {
            return Some(vec![self.shown.clone()]);
        };
        let mut decision = self.decide(record, Given::Code(code), config, now);
        decision.events.push(self.shown.clone());
        matches!(decision.answer, Answer::Accept(_)).then_some(decision.events)
    }

    /// Counts a code word that they have chosen on a shared account, as a guess at the others'.
    pub fn count_choice(
        &self,
        ledger: &dyn Ledger,
        user: &str,
        config: &Config,
        now: Stamp,
    ) -> Result<(), Stop> {
        let mut answer = Answer::Refuse(Reason::Fault);
        ledger.commit(user, &mut |record| {
            let decision = self.decide(record, Given::Choice(&self.person), config, now);
            answer = decision.answer;
            decision.events
        })?;
        may_choose(answer)
    }

    fn decide(&self, record: &Record, given: Given<'_>, config: &Config, now: Stamp) -> Decision {
        let evidence = Evidence {
            call: self.call,
            password: self.password.hash.id(),
            given,
        };
        decide::decide(record, &evidence, &config.into(), now)
    }

    /// Says that the [charges](Vouched::charges) have been committed.
    pub fn mark_charged(&mut self) {
        self.invitation = None;
    }
}

/// What has come with a password.
enum Factor {
    Code(GivenCode),
    /// An authenticator's code, and when it came.
    Digits(Zeroizing<String>, Stamp),
}

impl Login<'_> {
    /// A login in which only the rhythm counts. It is explained only if it has passed.
    pub fn test(
        &self,
        dialogue: &mut Dialogue<'_>,
        record: Record,
        stack: Stack<'_>,
    ) -> Result<Trial, Stop> {
        let config = &typing_only(self.config);
        let (login, mut sitting) = (Login { config, ..*self }, Sitting::default());
        let mut attempt = Attempt::new(&login, record, &mut sitting);
        attempt.takes_codes = false;
        let result = attempt.converse(dialogue);
        let trial = attempt.trial(&result);
        attempt.finish(result, dialogue, stack)?;
        Ok(Trial {
            // Whatever the record had, the stack has now accepted this one.
            known_password: true,
            tally: None,
            ..trial
        })
    }

    /// Asks for the password and a code. The caller must not show why they were refused.
    ///
    /// A first line that is shaped like a code and a password is taken for that, unless `is_plain`
    /// says that it is only a password.
    pub fn vouch(
        &self,
        dialogue: &mut Dialogue<'_>,
        record: Record,
        vouchers: Vouchers<'_>,
        is_plain: &mut dyn FnMut(&Secret) -> bool,
        stack: Stack<'_>,
    ) -> Result<Vouched, Stop> {
        let config = &mut self.config.clone();
        config.mode = Mode::Enforce;
        let (login, mut sitting) = (Login { config, ..*self }, Sitting::default());
        let mut attempt = Attempt::new(&login, record, &mut sitting);
        attempt.begin()?;
        let (mut code_word, mut key) = (None, None);
        let result = match attempt.ask_factor(dialogue, vouchers, is_plain) {
            Ok(Factor::Code(code)) if code.kind == CodeKind::Invitation => {
                return attempt.take_invitation(dialogue, code, stack);
            }
            Ok(Factor::Code(code)) => {
                key = Some(code.key());
                attempt.redeem(dialogue, code, false)
            }
            Ok(Factor::Digits(digits, at)) => {
                attempt.check_with_code_word(dialogue, vouchers, (&digits, at), &mut code_word)
            }
            Err(stop) => Err(stop),
        };
        attempt.finish(result, dialogue, stack)?;
        let vouched = match (&code_word, &key) {
            (Some(code_word), _) => attempt.vouched(Proof::Authenticator, &code_word.key)?,
            (None, Some(key)) => attempt.vouched(Proof::RecoveryCode, key)?,
            (None, None) => return Err(Stop::WrongCode),
        };
        Ok(Vouched {
            code_word,
            ..vouched
        })
    }
}

impl Attempt<'_> {
    fn ask_factor(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        vouchers: Vouchers<'_>,
        is_plain: &mut dyn FnMut(&Secret) -> bool,
    ) -> Result<Factor, Stop> {
        let now = self.login.host.now();
        let is_theirs = |name: &str| vouchers.person.is_none_or(|only| only == name);
        let people = || self.record.people.iter().filter(|it| is_theirs(it.0));
        let has_app = self.policy.step_up == StepUp::Authenticator
            && people().any(|(_, it)| it.guard().is_some() && it.has_authenticator(now));
        let is_invited =
            vouchers.invitation && people().any(|(_, it)| it.state(now) == State::Invited);
        let (question, code) = match has_app {
            true => (Question::Authenticator, "an authenticator or recovery code"),
            false => (Question::RecoveryCode, "one of your recovery codes"),
        };
        dialogue.notice.get_or_insert(match is_invited {
            true => "If you were invited, type your invitation, a space and your password.".into(),
            false => format!("This takes your password, and then {code}."),
        });

        let line = dialogue.ask(Question::Password, |_, answer| Ok(answer.text))?;
        let found = self.record.find_code(&line);
        let code = if (found.is_some() || looks_like_code(&line)) && !is_plain(&line) {
            found
        } else {
            vet_password(&line)?;
            self.password = Some(line);
            let answer = dialogue.ask(question, |_, answer| Ok(answer.text))?;
            match authenticator::digits(&answer).filter(|_| has_app) {
                Some(digits) => return Ok(Factor::Digits(digits, self.login.host.now())),
                None => self.code_after_password(&answer),
            }
        };
        let will_do = |code: &GivenCode| {
            let is_fit = match code.kind {
                // It must not be spent on a change that the fleet will then refuse.
                CodeKind::Recovery => {
                    !self.login.ledger.is_confined() || self.record.is_voucher(code)
                }
                // One that has been taken up is tied to the code word that was chosen then.
                CodeKind::Invitation => {
                    vouchers.invitation && self.record.people[&code.person].taken_up().is_none()
                }
            };
            is_fit && is_theirs(&code.person)
        };
        let code = code.filter(will_do).ok_or(Stop::WrongCode)?;
        vet_password(code.password()).map_err(|_| Stop::WrongCode)?;
        self.password = Some(code.password().clone());
        Ok(Factor::Code(code))
    }

    /// The code word says whose authenticator it is, and opens its seed.
    fn check_with_code_word(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        vouchers: Vouchers<'_>,
        (digits, at): (&str, Stamp),
        opened_by: &mut Option<Rc<Text>>,
    ) -> Result<Earned, Stop> {
        let (mut code_word, ()) =
            self.ask_code_word(dialogue, Given::WrongUntimedCodeWord, |_, _| Ok(()))?;
        (code_word.who).take_if(|who| vouchers.person.is_some_and(|only| only != who.person));
        *opened_by = Some(Rc::clone(&code_word.text));
        match self.decide(Given::Untimed(code_word.who.as_ref()))? {
            Answer::StepUp(_) => self.check_digits(dialogue, code_word.owned(), digits, at),
            Answer::Refuse(Reason::Suspended) => Err(Stop::Refused(Reason::Suspended)),
            _ => Err(Stop::Refused(Reason::Authenticator)),
        }
    }

    fn take_invitation(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        code: GivenCode,
        stack: Stack<'_>,
    ) -> Result<Vouched, Stop> {
        self.check_that_it_is_live(&code)?;
        check_password(dialogue, code.password(), stack)?;
        let invitation = &self.record.people[&code.person].invitation.value;
        let sealed = invitation.as_ref().and_then(|it| it.authenticator.as_ref());
        Ok(Vouched {
            seed: sealed.and_then(|sealed| Seed::open(sealed, &code.key())),
            invitation: Some(code.clone()),
            ..self.vouched(Proof::Invitation, &code.key())?
        })
    }

    fn vouched(&mut self, proof: Proof, key: &SealKey) -> Result<Vouched, Stop> {
        let person = self.person.clone().unwrap_or_default();
        Ok(Vouched {
            shown: Event::shown(&person, key),
            person,
            proof,
            password: self.hashed_password()?,
            code_word: None,
            seed: None,
            invitation: None,
            call: self.call,
        })
    }

    /// What the end of the module's call, the rest of the stack and the `account` stage would do.
    fn finish(
        &mut self,
        result: Result<Earned, Stop>,
        dialogue: &mut Dialogue<'_>,
        stack: Stack<'_>,
    ) -> Result<(), Stop> {
        self.report(&result, dialogue);
        let pending = Pending {
            earned: result?,
            user: self.record.user.clone(),
            is_enforced: true,
        };
        let password = self.password.clone().unwrap_or_default();
        check_password(dialogue, &password, stack)?;
        for notice in self.login.try_confirm(&pending)? {
            dialogue.tell(&notice);
        }
        Ok(())
    }
}

fn check_password(
    dialogue: &mut Dialogue<'_>,
    password: &Secret,
    stack: Stack<'_>,
) -> Result<(), Stop> {
    let is_right = stack(dialogue, password)?;
    is_right
        .then_some(())
        .ok_or(Stop::Refused(Reason::Password))
}
