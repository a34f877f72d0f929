//! The rest of a round after its password: the code word, the challenge, and the weighing.

use std::rc::Rc;

use super::attempt::Attempt;
use crate::challenge;
use crate::console::{Answer as Line, Channel, Question, Times};
use crate::decide::{self, Answer, Given, ROUNDS_PER_CALL};
use crate::dialogue::{Dialogue, Stop};
use crate::hash::Workspace;
use crate::opened::{Opened, Text, Typed, weigh_decoy};
use crate::record::Who;
use crate::sample::Rhythm;
use crate::scoring::{Evidence, Part};

/// The most rounds of one login that are kept to be learned from.
const KEPT: usize = 3 * ROUNDS_PER_CALL;

/// A round that may yet be learned from.
pub(super) struct Kept {
    pub opened: Rc<Opened>,
    pub typed: Typed,
    pub channel: Channel,
    /// Whether all of the texts passed with room to spare.
    pub is_confident: bool,
}

/// A code word, and whose it is. That is nobody's while wrong ones go untold.
pub(super) struct CodeWord {
    pub text: Rc<Text>,
    pub who: Option<Who>,
}

/// Whose enrollment a code word opened, with that code word.
pub(super) type Owner = (Who, Rc<Text>);

impl CodeWord {
    pub fn owned(self) -> Option<Owner> {
        Some((self.who?, self.text))
    }
}

impl Attempt<'_> {
    /// Finishes a round, and has it decided.
    pub fn round(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        password: Option<Rhythm>,
    ) -> Result<(Answer, Option<Owner>), Stop> {
        let mut typed = Typed {
            password,
            ..Typed::default()
        };
        let text = self.hashed_password()?;
        self.expect_hang_up(dialogue.channel);
        if let Some(who) = self.password_suffices() {
            let opened = self.open(Some(&who), &text, None, &typed);
            let weight = self.keep(opened, typed, dialogue.channel);
            let answer = self.decide(Given::PasswordAlone(&who, weight))?;
            self.call.rounds += 1;
            return Ok((answer, None));
        }

        let (code_word, rhythm) =
            self.ask_code_word(dialogue, Given::WrongCodeWord, |dialogue, line| {
                dialogue.rhythm(line)
            })?;
        typed.code_word = Some(rhythm);
        // All the heavy work is done here, so that little is left after the last Enter.
        let opened = self.open(code_word.who.as_ref(), &text, Some(&code_word.text), &typed);
        // The password may have been changed to the code word, and must never be shown.
        let word = Some(code_word.text.hash.id());
        if self.challenged != word && challenge::vet(&code_word.text.secret, &text.secret).is_ok() {
            match dialogue.challenge(&code_word.text.secret, self.record.local.swap.value) {
                Err(Stop::Unfixed) => {
                    self.decide(Given::Unfixed(code_word.who.as_ref()))?;
                    return Err(Stop::Unfixed);
                }
                correction => (typed.correction, self.challenged) = (Some(correction?), word),
            }
        }
        let weight = self.keep(opened, typed, dialogue.channel);
        let answer = self.decide(Given::Round(code_word.who.as_ref(), weight))?;
        self.call.rounds += 1;
        if let Some(who) = &code_word.who {
            *self.tried.entry(who.person.clone()).or_default() += 1;
        }
        Ok((answer, code_word.owned()))
    }

    /// Whose password alone is to be judged in this round, if anyone's.
    pub fn password_suffices(&self) -> Option<Who> {
        decide::password_suffices(&self.record, &self.policy, self.login.host.now())
            .filter(|_| self.call.rounds == 0)
    }

    /// Asks for the code word, of which `vet` takes what else is wanted. Each wrong one is counted,
    /// as `wrong`, before the user is told.
    pub fn ask_code_word<T>(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        wrong: Given<'_>,
        mut vet: impl FnMut(&Dialogue<'_>, &Line) -> Result<T, Stop>,
    ) -> Result<(CodeWord, T), Stop> {
        dialogue.ask(Question::CodeWord, |dialogue, line| {
            if line.text.is_empty() && line.times != Times::None {
                return Err(Stop::WrongCodeWord);
            }
            let vetted = vet(dialogue, &line)?;
            let text = self.hashed_code_word(&line.text)?;
            let who = text.owners(&self.record).into_iter().next();
            self.person = who.as_ref().map(|who| who.person.clone());
            if who.is_none() && !decide::hides_wrong_code_words(&self.record, self.login.host.now())
            {
                match self.decide(wrong)? {
                    Answer::Retype => return Err(Stop::WrongCodeWord),
                    Answer::Refuse(reason) => return Err(Stop::Refused(reason)),
                    Answer::OnceMore | Answer::Accept(_) | Answer::StepUp(_) => {}
                }
            }
            Ok((CodeWord { text, who }, vetted))
        })
    }

    /// Opens the samples of `who` and fits the models, unless the last round has. A wrong text
    /// takes as long as a right one.
    fn open(
        &mut self,
        who: Option<&Who>,
        password: &Rc<Text>,
        code_word: Option<&Rc<Text>>,
        typed: &Typed,
    ) -> Option<Rc<Opened>> {
        // The hashing is over.
        self.workspace = Workspace::default();
        let is_same = |opened: &&Rc<Opened>| {
            Rc::ptr_eq(&opened.password, password)
                && opened.code_word.as_ref().map(Rc::as_ptr) == code_word.map(Rc::as_ptr)
        };
        if let Some(opened) = self
            .sitting
            .rounds
            .last()
            .map(|kept| &kept.opened)
            .filter(is_same)
        {
            return Some(Rc::clone(opened));
        }

        let (record, models) = (&self.record, &self.login.config.models);
        let (_, enrollment) = record
            .enrollments()
            .find(|(each, _)| who.is_none_or(|who| who == each))?;
        let opens_samples = who.is_some()
            && enrollment
                .shelves
                .passwords
                .contains_key(&password.hash.id());
        if let (Some(rhythm), current @ Some(_), false) =
            (&typed.password, record.passwords.current(), opens_samples)
        {
            weigh_decoy(password, rhythm, enrollment, current, models);
        }
        if let (None, Some(text), Some(rhythm)) = (who, code_word, &typed.code_word) {
            weigh_decoy(text, rhythm, enrollment, None, models);
        }
        let opened = Opened::new(
            who?.clone(),
            enrollment,
            Rc::clone(password),
            code_word.cloned(),
            models,
        );
        self.person = Some(opened.who.person.clone());
        opened.weigh(typed);
        Some(opened.into())
    }

    /// Weighs a round, and keeps it for whatever may vouch for it.
    fn keep(
        &mut self,
        opened: Option<Rc<Opened>>,
        typed: Typed,
        channel: Channel,
    ) -> Option<Evidence> {
        let opened = opened?;
        let weight = opened.weigh(&typed);
        let is_confident =
            weight.is_some_and(|weight| weight.is_confident() && weight.basis.part == Part::Whole);
        let rounds = &mut self.sitting.rounds;
        rounds.push(Kept {
            is_confident: is_confident && !opened.is_code_word_only(),
            opened,
            typed,
            channel,
        });
        rounds.drain(..rounds.len().saturating_sub(KEPT));
        weight
    }
}
