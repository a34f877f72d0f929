//! What a call leaves in the feed and in syslog besides its own verdict.

use super::Level;
use super::attempt::Attempt;
use crate::console::Channel;
use crate::decide::{Given, hides_wrong_code_words};
use crate::feed::{Entry, Kind};
use crate::history::Reason;
use crate::record::Event;
use crate::running::{Step, Test};

impl Attempt<'_> {
    /// Tells syslog. While wrong code words go untold, a person's name would give a right one away.
    pub fn log(&self, entry: &Entry) {
        let is_hidden = !entry.is_accepted() && hides_wrong_code_words(&self.record, entry.time);
        let told = Entry {
            person: entry.person.clone().filter(|_| !is_hidden),
            ..entry.clone()
        };
        self.login.host.log(Level::Verdict, &told.for_syslog());
    }

    /// The event that this call got no further than it is now.
    fn hang_up(&mut self, channel: Channel) -> Option<Entry> {
        self.password
            .as_ref()
            .and(self.record.passwords.current())?;
        self.hashed_password().ok()?;
        let person = self.person.as_deref().unwrap_or_default();
        Some(Entry {
            channel: Some(channel),
            reason: Some(Reason::HungUp),
            known_password: self.had_known_password(),
            rounds: Some(self.call.rounds),
            audit: self.login.audits(),
            ..self
                .login
                .entry(Kind::Refused, &self.record.user)
                .of(person)
        })
    }

    /// Someone who has stolen only the password leaves at the next prompt. So before that is shown,
    /// this sees to it that the feed hears of them however the call ends.
    pub fn expect_hang_up(&mut self, channel: Channel) {
        let entry = self.hang_up(channel);
        self.deposit = entry.and_then(|entry| self.login.ledger.deposit(&entry));
    }

    /// For a call that was broken off before anything was counted.
    pub fn write_hang_up(&mut self, channel: Channel) {
        if let Some(entry) = self.hang_up(channel) {
            self.login.append(entry);
        }
        self.deposit = None;
    }

    /// Writes down the closings among `events`, which have just been stored for what was `given`.
    pub fn write_closings(&self, events: &[Event], given: Given<'_>) {
        let (login, record) = (self.login, &self.record);
        for event in events {
            let Event::Tested {
                person,
                password,
                step: Step::Close(_),
                ..
            } = event
            else {
                continue;
            };
            let test = record.people.get(person).and_then(|it| it.test(*password));
            let closed_until = |test: &Test| test.closed_until(login.host.now());
            let is_typed = matches!(given, Given::Round(Some(_), _) | Given::Unfixed(Some(_)));
            let entry = Entry {
                reason: Some(match given {
                    Given::Round(Some(_), _) | Given::PasswordAlone(..) => Reason::Rhythm,
                    _ => Reason::CodeWord,
                }),
                known_password: self.known_password(),
                until: test.and_then(closed_until),
                ..login.entry(Kind::Closed, &record.user).of(person)
            };
            // Without the code word only a right password uses up rounds, which syslog must not tell.
            if is_typed && !hides_wrong_code_words(record, entry.time) {
                self.log(&entry);
            }
            login.append(entry);
        }
    }

    /// A call's `verdict` names one person, and nobody's rounds may hide behind another's. So each
    /// other person whose rounds were judged gets a refusal of their own.
    pub fn others_tried(&self, verdict: &Entry) -> Vec<Entry> {
        let others = self
            .tried
            .iter()
            .filter(|(name, _)| Some(*name) != self.person.as_ref());
        let refusal = |(name, &rounds): (&String, &usize)| Entry {
            channel: verdict.channel,
            reason: Some(Reason::Rhythm),
            known_password: self.had_known_password(),
            rounds: Some(rounds),
            audit: verdict.audit,
            ..self.login.entry(Kind::Refused, &verdict.user).of(name)
        };
        others.map(refusal).collect()
    }
}
