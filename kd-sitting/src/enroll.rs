//! Building a template with the user at the keyboard.

use std::rc::Rc;

use anyhow::{Context as _, Result, bail};
use kd_core::authenticator::Seed;
use kd_core::console::Question;
use kd_core::decide::admin;
use kd_core::dialogue::{Dialogue, vet_password};
use kd_core::enrollment::{Draft, Terms};
use kd_core::feed::Kind;
use kd_core::hash::Workspace;
use kd_core::login::Stack;
use kd_core::opened::Text;
use kd_core::record::{Authenticator, Codes, Event, Record, SOLE};
use kd_core::scoring::Memory;
use kd_core::time::Stamp;

use crate::rounds::{self, Length};
use crate::{Desk, Offer, Shown, authenticator, trial};

/// Tries at the password, and at the closing proof.
const TRIES: usize = 3;

/// How many rounds are offered at a time, when more would help.
const MORE_ROUNDS: usize = 10;

/// What an enrollment is to be like.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    /// Whose it is.
    pub person: &'a str,
    /// How many rounds it has. Without a number, it ends once the template is good enough.
    pub samples: Option<usize>,
    /// The password may be pasted.
    pub code_word_only: bool,
}

impl Plan<'_> {
    fn length(self) -> Length {
        self.samples.map_or(Length::ENOUGH, Length::exactly)
    }
}

/// An enrollment that is ready to be saved.
type Built = (Draft, Vec<Event>);

impl Desk<'_> {
    /// Says what is about to happen to `person`, before they type anything.
    pub fn announce_enrollment(&mut self, record: &Record, person: &str) -> Result<()> {
        let mut text = format!(
            "Enrolling {}. Nothing is saved until the end; Ctrl-C leaves.",
            self.name_of(person)
        );
        if (record.people.get(person)).is_some_and(|it| !it.enrollments.is_empty()) {
            text += "\nThis replaces the present template and recovery codes.";
            if authenticator::has_one(record, person) {
                text +=
                    "\nThe authenticator will stop working, and can be set up again at the end.";
            }
        }
        self.say(text)
    }

    /// Asks for the password until `stack` accepts it.
    pub fn checked_password(&mut self, record: &Record, stack: Stack<'_>) -> Result<Rc<Text>> {
        let mut dialogue = self.dialogue();
        for _ in 0..TRIES {
            let password = dialogue.ask(Question::Password, |_, answer| Ok(answer.text))?;
            vet_password(&password)?;
            if stack(&mut dialogue, &password)? {
                return Ok(Text::password(&password, record, &mut Workspace::default())?.into());
            }
            dialogue.notice = Some("That is not the password.".into());
        }
        bail!("PAM did not accept the password, so nothing was saved")
    }

    /// Enrolls someone whose `password` has been checked, with the authenticator of their
    /// invitation if it had a `seed`. Says whether they could pass their own template.
    pub fn enroll(
        &mut self,
        record: &Record,
        plan: Plan<'_>,
        password: &Rc<Text>,
        seed: Option<&Seed>,
    ) -> Result<bool> {
        let built = self.build(record, plan, password);
        let Some((draft, events)) = built.context("nothing was saved")? else {
            self.warn("Nothing was saved. A code word that is easier to type may help.")?;
            return Ok(false);
        };
        let (who, (codes, texts)) = (&draft.who, Codes::issue()?);
        let seed = seed
            .map(|it| Authenticator::new(it, &draft.code_word.key))
            .transpose()?;
        let (is_root, is_confined) = (self.licence.is_none(), self.ledger.is_confined());
        let record = self.commit(|record, now| {
            let mut forgotten = admin::unlock(record, Some(&who.person), now);
            // Only root has wrong guesses forgotten: they may have been at another's code word. A
            // machine of a fleet may not have rounds forgotten either.
            forgotten.retain(|it| !is_confined && (is_root || !matches!(it, Event::Marked { .. })));
            let mut all = [&events[..], &forgotten].concat();
            all.push(admin::issue_codes(record, &who.person, codes.clone(), now));
            if seed.is_some() {
                all.push(admin::set_authenticator(
                    record,
                    who,
                    seed.clone(),
                    None,
                    now,
                ));
            }
            match trial::with(record, &all).enrollment(who) {
                Some(_) if !draft.is_taken(record) => all,
                _ => Vec::new(),
            }
        });
        let record = record.context("nothing was saved")?;
        self.record(self.did(Kind::Enroll, &who.person));

        self.say(format!("\n{} is enrolled.", self.name_of(&who.person)))?;
        let strength = record.enrollment(who).map(|it| it.strength.value);
        self.screen
            .show(Shown::Strength(strength.unwrap_or_default()))?;
        self.show_codes(&who.person, texts)?;
        if seed.is_none() {
            self.offer_authenticator(&record, &who.person, &draft.code_word);
        }
        Ok(true)
    }

    fn name_of(&self, person: &str) -> String {
        match person {
            SOLE => self.account.name.clone(),
            _ => format!("{person} on {}", self.account.name),
        }
    }

    /// The whole sitting. `None` if the user could not pass their own template.
    fn build(
        &mut self,
        record: &Record,
        plan: Plan<'_>,
        password: &Rc<Text>,
    ) -> Result<Option<Built>> {
        let (config, mut length) = (self.config, plan.length());
        let mut draft = self.begin(record, plan, password)?;
        loop {
            rounds::ask(self.screen, &mut draft, length, config)?;
            let mut events = draft.events(config, Stamp::now())?;
            let built = trial::only(trial::with(record, &events), plan.person);
            let enrollment = built.enrollment(&draft.who);
            let strength = enrollment.map(|it| it.strength.value).unwrap_or_default();

            let lessons = self.prove(&built)?;
            let passed = lessons.is_some();
            events.extend(lessons.into_iter().flatten());
            let trouble = match rounds::worst(strength) {
                _ if !passed => "Your typing did not pass this template.".into(),
                Some(share) if strength.is_weak() => format!(
                    "This template is weak: of people who knew your password and code word, an estimated {} \
                     would get in within a day.",
                    rounds::percent(share)
                ),
                _ => return Ok(Some((draft, events))),
            };

            let longer = draft.longer_code_word(strength, config);
            let total = draft.rounds() + MORE_ROUNDS;
            let remedy = match longer {
                Some(length) => format!(
                    "The code word is too short. Start again with one of {length} characters or more?"
                ),
                None if total <= Memory::WINDOW => format!("Type {MORE_ROUNDS} more rounds?"),
                None => {
                    self.warn(format!("\n{trouble}"))?;
                    return Ok(passed.then_some((draft, events)));
                }
            };
            if !(self.screen).agrees(Offer::Remedy(format!("{trouble}\n{remedy}")))? {
                return Ok(passed.then_some((draft, events)));
            }
            if longer.is_some() {
                (draft, length) = (self.begin(record, plan, password)?, plan.length());
            } else {
                length = Length::exactly(total);
            }
        }
    }

    /// Has the code word chosen.
    fn begin(&mut self, record: &Record, plan: Plan<'_>, password: &Rc<Text>) -> Result<Draft> {
        let terms = Terms {
            person: plan.person,
            samples: plan.length().least,
            code_word_only: plan.code_word_only,
        };
        let vouched = self.licence.as_ref().and_then(|it| it.vouched.as_ref());
        let guesser = vouched.filter(|_| record.enrollments().any(|it| it.0.person != plan.person));
        let mut dialogue = Dialogue::new(self.screen, self.config.require_releases);
        let draft = dialogue.choose_code_word(&password.secret, |chosen| {
            if let Some(guesser) = guesser {
                guesser.count_choice(self.ledger, &record.user, self.config, Stamp::now())?;
            }
            Draft::new(record, terms, Rc::clone(password), chosen, Stamp::now())
        })?;
        dialogue.tell(rounds::ADVICE);
        Ok(draft)
    }

    /// Has the user log in against their new template, and gives what it learns from that.
    fn prove(&mut self, record: &Record) -> Result<Option<Vec<Event>>> {
        let config = self.config;
        let mut dialogue = self.dialogue();
        dialogue.tell("\nLast, a trial login, to prove that you can pass.");
        for _ in 0..TRIES {
            let trial = trial::run(&mut dialogue, record, config)?;
            dialogue.tell(&trial::outcome(&trial));
            if trial.passed() {
                return Ok(Some(trial.lessons));
            }
        }
        Ok(None)
    }
}
