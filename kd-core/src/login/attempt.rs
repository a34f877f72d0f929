//! One call's dialogue, from the first prompt to an acceptance or a refusal.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::confirm::Earned;
use super::rounds::Owner;
use super::{Login, Sitting};
use crate::config::Offline;
use crate::console::{Question, Times};
use crate::decide::{self, Answer, Call, Evidence, Given, Groups, Policy, Proof, admin};
use crate::dialogue::{Dialogue, ONCE_MORE, Stop, vet_password};
use crate::hash::{TextId, Workspace};
use crate::history::Reason;
use crate::ledger::Deposit;
use crate::opened::Text;
use crate::random;
use crate::record::{Counter, Event, GivenCode, Mark, Record, looks_like_code};
use crate::running::{self, Tally};
use crate::sample::Rhythm;
use crate::seal::SealError;
use crate::secret::Secret;

/// An answer to `Password:`.
enum First {
    /// The password, and its timing unless it may be pasted.
    Typed(Option<Rhythm>),
    /// The password, with this reason why its typing cannot be judged.
    Untimed(Stop),
    /// A recovery code or an invitation, and whether its channel can be judged.
    Code(GivenCode, bool),
}

/// One call, as far as it has come.
pub(super) struct Attempt<'a> {
    pub login: &'a Login<'a>,
    pub policy: Policy,
    /// As of the last commit.
    pub record: Record,
    pub sitting: &'a mut Sitting,
    pub call: Call,
    /// The last answer to `Password:`, less any code.
    pub password: Option<Secret>,
    /// The last person whose code word or code was given.
    pub person: Option<String>,
    /// How many rounds each person has had judged.
    pub tried: BTreeMap<String, usize>,
    /// What the feed gets if the program is killed.
    pub deposit: Option<Deposit>,
    /// Where the last round that was weighed left the running test.
    pub tally: Option<Tally>,
    /// Whether anything has been decided.
    pub has_counted: bool,
    /// The code word whose challenge has been fixed.
    pub challenged: Option<TextId>,
    /// Whether a recovery code or an invitation may stand in for the typing.
    pub takes_codes: bool,
    /// The passwords and the code words so far, so that none is hashed twice.
    hashed: [Vec<Rc<Text>>; 2],
    /// Kept from the password's hash for the code word's.
    pub workspace: Workspace,
    /// What an audit has counted for this call alone.
    unrecorded: Vec<Event>,
}

impl<'a> Attempt<'a> {
    pub fn new(login: &'a Login<'a>, record: Record, sitting: &'a mut Sitting) -> Self {
        Self {
            policy: login.config.into(),
            call: Call::default(),
            login,
            record,
            sitting,
            password: None,
            person: None,
            tried: BTreeMap::new(),
            deposit: None,
            tally: None,
            has_counted: false,
            challenged: None,
            takes_codes: true,
            hashed: Default::default(),
            workspace: Workspace::default(),
            unrecorded: Vec::new(),
        }
    }

    /// Asks until it is sure, steps up, or refuses.
    pub fn converse(&mut self, dialogue: &mut Dialogue<'_>) -> Result<Earned, Stop> {
        self.begin()?;
        loop {
            if self.code_word_is_certain() {
                dialogue.foretell_code_word();
            }
            let rhythm = match self.ask_password(dialogue)? {
                First::Code(..) if !self.takes_codes => return Err(Stop::WrongCode),
                First::Code(code, is_timed) => return self.redeem(dialogue, code, is_timed),
                First::Untimed(why) => return self.without_timing(dialogue, why),
                First::Typed(rhythm) => rhythm,
            };
            self.check_that_rounds_can_help()?;
            match self.round(dialogue, rhythm)? {
                (Answer::OnceMore, _) => dialogue.notice = Some(ONCE_MORE.into()),
                (answer, who) => return self.settle(dialogue, answer, who),
            }
        }
    }

    /// Takes an invitation if one is given.
    pub fn converse_with_invited(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        groups: Groups,
    ) -> Result<Earned, Stop> {
        self.begin()?;
        match self.ask_password(dialogue)? {
            First::Code(code, is_timed) => self.redeem(dialogue, code, is_timed),
            First::Untimed(Stop::WrongCode) => Err(Stop::WrongCode),
            _ if groups.required => Err(Stop::Refused(Reason::NotEnrolled)),
            _ => vet_password(self.password.as_deref().unwrap_or_default())
                .map(|()| Earned::Reminder),
        }
    }

    pub fn begin(&mut self) -> Result<(), SealError> {
        let drawn = running::Sitting(u64::from_le_bytes(random::bytes()?));
        self.call = Call {
            sitting: *self.sitting.id.get_or_insert(drawn),
            mark: Mark {
                at: self.login.host.now(),
                nonce: u32::from_le_bytes(random::bytes()?),
            },
            rounds: 0,
        };
        Ok(())
    }

    fn ask_password(&mut self, dialogue: &mut Dialogue<'_>) -> Result<First, Stop> {
        let mut enrollments = self.record.enrollments().peekable();
        let may_paste =
            enrollments.peek().is_none() || enrollments.any(|(_, it)| it.code_word_only);
        let mut mistyped = None;
        let first = dialogue.ask(Question::Password, |dialogue, answer| {
            if let Some(code) = self.record.find_code(&answer.text) {
                self.password = Some(code.password().clone());
                return match vet_password(code.password()) {
                    Err(_) if code.password().is_empty() && answer.times != Times::None => {
                        Err(Stop::CodeAlone)
                    }
                    vetted => vetted.map(|()| First::Code(code, dialogue.times(&answer).is_ok())),
                };
            }
            self.password = Some(answer.text.clone());
            // The same line twice is a password after all.
            if looks_like_code(&answer.text)
                && mistyped.replace(answer.text.clone()).as_ref() != Some(&answer.text)
            {
                return match answer.times {
                    Times::None => Ok(First::Untimed(Stop::WrongCode)),
                    _ => Err(Stop::WrongCode),
                };
            }
            dialogue
                .password_rhythm(&answer, may_paste)
                .map(First::Typed)
        });
        match first {
            Err(why @ (Stop::NoTiming | Stop::NoReleases | Stop::Unusable(_))) => {
                Ok(First::Untimed(why))
            }
            first => first,
        }
    }

    /// Whether nothing can end the call between a typed password and the code word.
    fn code_word_is_certain(&self) -> bool {
        !self.login.audits()
            && !self.login.config.require_releases
            && self.check_that_rounds_can_help().is_ok()
            && self.password_suffices().is_none()
    }

    fn check_that_rounds_can_help(&self) -> Result<(), Stop> {
        let enrollments = || self.record.enrollments().map(|(_, enrollment)| enrollment);
        if enrollments().any(|it| it.can_judge())
            || self.policy.can_step_up(&self.record, None)
                && enrollments().any(|it| it.code_word.is_some())
        {
            Ok(())
        } else if enrollments().any(|it| it.is_damaged()) {
            Err(Stop::Fault(super::conclude::DAMAGED.into()))
        } else {
            Err(Stop::Refused(Reason::NeedsInvitation))
        }
    }

    /// Acts on an answer that asks for no further round.
    pub fn settle(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        answer: Answer,
        who: Option<Owner>,
    ) -> Result<Earned, Stop> {
        match answer {
            Answer::Accept(proof) => self.earn(proof, None),
            Answer::StepUp(reason) => self.ask_authenticator(dialogue, who, reason),
            Answer::Refuse(reason) => Err(Stop::Refused(reason)),
            Answer::OnceMore | Answer::Retype => Err(Stop::Refused(Reason::Rhythm)),
        }
    }

    /// The last password, hashed.
    pub fn hashed_password(&mut self) -> Result<Rc<Text>, SealError> {
        let secret = self.password.clone().unwrap_or_default();
        self.hashed(0, &secret, Text::password)
    }

    /// A code word, hashed.
    pub fn hashed_code_word(&mut self, secret: &Secret) -> Result<Rc<Text>, SealError> {
        self.hashed(1, secret, Text::code_word)
    }

    /// Whether the last password is the current one, if it has been hashed.
    pub fn known_password(&self) -> Option<bool> {
        let text = self.hashed[0]
            .iter()
            .find(|text| Some(&text.secret) == self.password.as_ref())?;
        Some(self.record.passwords.current() == Some(text.hash.id()))
    }

    /// Whether any of the call's passwords was, so that a wrong one cannot cover for it.
    pub fn had_known_password(&self) -> Option<bool> {
        let is_current = |text: &Rc<Text>| self.record.passwords.current() == Some(text.hash.id());
        self.hashed[0].iter().map(is_current).max()
    }

    fn hashed(
        &mut self,
        kind: usize,
        secret: &Secret,
        hash: fn(&Secret, &Record, &mut Workspace) -> Result<Text, SealError>,
    ) -> Result<Rc<Text>, SealError> {
        if let Some(text) = self.hashed[kind].iter().find(|text| text.secret == *secret) {
            return Ok(Rc::clone(text));
        }
        let text = Rc::new(hash(secret, &self.record, &mut self.workspace)?);
        if self.login.host.is_shared() {
            self.workspace = Workspace::default();
        }
        self.hashed[kind].push(Rc::clone(&text));
        Ok(text)
    }

    /// What was `given`, with the password and the call.
    pub fn evidence<'b>(&mut self, given: Given<'b>) -> Result<Evidence<'b>, SealError> {
        Ok(Evidence {
            call: self.call,
            password: self.hashed_password()?.hash.id(),
            given,
        })
    }

    /// Decides on the record as it stands, and stores the events. Only then is there an answer.
    pub fn decide(&mut self, given: Given<'_>) -> Result<Answer, Stop> {
        let evidence = self.evidence(given)?;
        let (login, now) = (self.login, self.login.host.now());
        let swap = u32::from_le_bytes(random::bytes().map_err(SealError::from)?);
        let (mut decided, mut stored) = (None, Vec::new());
        self.record = login.commit(&self.record.user, |record| {
            self.policy.trusts_rhythm =
                login.config.offline == Offline::Check || !login.ledger.is_offline();
            let mut decision = if self.unrecorded.is_empty() {
                decide::decide(record, &evidence, &self.policy, now)
            } else {
                let mut record = record.clone();
                record.apply(&self.unrecorded);
                decide::decide(&record, &evidence, &self.policy, now)
            };
            let is_unrecorded = |event: &mut Event| login.audits() && is_penalty(event);
            let unrecorded: Vec<_> = decision.events.extract_if(.., is_unrecorded).collect();
            decided = Some((decision.answer, decision.tally, unrecorded));

            let uid = record.local.uid.value.or(login.account.uid);
            decision.events.extend(admin::bind(record, uid, swap, now));
            if self.challenged.is_some() {
                decision
                    .events
                    .push(Event::Challenged(record.local.swap.next(swap, now)));
            }
            stored.clone_from(&decision.events);
            decision.events
        })?;
        self.write_closings(&stored, given);
        let (answer, tally, unrecorded) =
            decided.ok_or_else(|| Stop::Fault("nothing was decided".into()))?;
        self.unrecorded.extend(unrecorded);
        (self.tally, self.has_counted) = (tally.or(self.tally), true);
        Ok(answer)
    }

    /// What an acceptance leaves for the `account` stage.
    pub fn earn(&mut self, proof: Proof, code: Option<GivenCode>) -> Result<Earned, Stop> {
        let password = self.hashed_password()?.hash.clone();
        let person = self.person.clone().unwrap_or_default();
        let mut rounds = std::mem::take(&mut self.sitting.rounds);
        rounds.retain(|kept| {
            kept.opened.password.hash == password && kept.opened.who.person == person
        });
        let is_confident = proof == Proof::Rhythm
            && self.challenged.is_some()
            && rounds.last().is_some_and(|kept| kept.is_confident);
        let admission = decide::Admission {
            call: self.call,
            person,
            proof,
            password,
            code,
            is_confident,
        };
        Ok(Earned::Admission {
            admission,
            rounds,
            gathered: None,
        })
    }
}

/// Whether `event` could close the rhythm or alarm the owner, which an audit must not.
fn is_penalty(event: &Event) -> bool {
    use running::Step::{Close, Count};
    matches!(
        event,
        Event::Tested {
            step: Close(_)
                | Count(running::Counted {
                    forgiven: false,
                    ..
                }),
            ..
        } | Event::Marked {
            counter: Counter::Refusals { .. },
            settled: false,
            ..
        }
    )
}
