//! What one copy of a record has and another lacks.

use super::claims::is_small;
use super::{Counter, Event, Record, Shelves, Who};
use crate::habits::Shelf;
use crate::seal::Sealed;
use crate::time::Stamp;

/// The samples that `other` lacks and that a machine may send. A batch of format 1 is too large,
/// and would have all that came with it refused.
fn to_send(shelf: &Shelf<Sealed>, other: Option<&Shelf<Sealed>>) -> Shelf<Sealed> {
    let lacking = shelf.less(other);
    lacking
        .iter()
        .filter(|it| is_small(&it.1))
        .cloned()
        .collect()
}

impl Record {
    /// What logins have left in this copy and not in `other`, as events that any machine may send.
    pub fn beyond(&self, other: &Self) -> Vec<Event> {
        let mut events = vec![Event::PasswordAccepted(self.passwords.clone())];
        let mut counters = Vec::new();
        for known_password in [true, false] {
            let counter = Counter::WrongCodeWords { known_password };
            counters.push((counter, self.wrong_code_words.with(known_password)));
        }
        for (name, it) in &self.people {
            let person = || name.clone();
            for (password, test) in it.all_tests() {
                events.extend(test.steps().map(|step| Event::Tested {
                    person: person(),
                    password,
                    step,
                }));
            }
            for known_password in [true, false] {
                let counter = Counter::WrongCodes {
                    person: person(),
                    known_password,
                };
                counters.push((counter, it.wrong_codes.with(known_password)));
            }
            counters.push((Counter::Refusals { person: person() }, &it.refusals));
            events.push(Event::CodeUsed {
                person: person(),
                codes: it.codes.clone(),
            });
            events.push(Event::InvitationUsed {
                person: person(),
                invitation: it.invitation.clone(),
            });
        }
        for (counter, marks) in counters {
            events.extend(marks.all().map(|(mark, settled)| Event::Marked {
                counter: counter.clone(),
                mark,
                settled,
            }));
        }
        for (who, enrollment) in self.enrollments() {
            events.push(Event::AuthenticatorUsed {
                who: who.clone(),
                authenticator: enrollment.authenticator.clone(),
            });
            events.push(Event::Learned {
                shelves: other.lacking(&who, &enrollment.shelves),
                channels: enrollment.channels.clone(),
                strength: enrollment.strength.clone(),
                who,
            });
        }
        other.news_among(events, None)
    }

    /// Those of a machine's `events` that it may send, and that this record does not have.
    pub fn news_among(&self, events: Vec<Event>, vouched: Option<&str>) -> Vec<Event> {
        let (mut before, mut news) = (self.clone(), Vec::new());
        let mut after = before.clone();
        for event in events {
            let allowed = before.allowed(event, vouched);
            after.apply(allowed.as_slice());
            if after != before {
                before.apply(allowed.as_slice());
                news.extend(allowed);
            }
        }
        news
    }

    /// All that logins cannot change, in a form that can be compared.
    pub fn grants(&self, now: Stamp) -> impl PartialEq + use<> {
        let people = self.present().map(|(name, person)| {
            let enrollments = person.enrollments.iter();
            let enrollments = enrollments.map(|(&at, it)| (at, it.authenticator.at));
            let dates = [person.suspended.at, person.codes.at, person.invitation.at];
            (name.to_owned(), dates, enrollments.collect::<Vec<_>>())
        });
        let exemption = self.exemption.value.filter(|_| self.is_exempt(now));
        (exemption, self.suspended.value, people.collect::<Vec<_>>())
    }

    /// The suspensions that are in force, as the events that made them.
    pub fn suspensions(&self) -> impl Iterator<Item = Event> {
        let people = self.people.iter();
        let people = people.map(|(name, person)| (Some(name), &person.suspended));
        let all = people.chain([(None, &self.suspended)]);
        all.filter(|(_, it)| it.value)
            .map(|(person, suspended)| Event::Suspended {
                person: person.cloned(),
                suspended: suspended.clone(),
            })
    }

    fn lacking(&self, who: &Who, shelves: &Shelves) -> Shelves {
        let ours = self.enrollment(who).map(|enrollment| &enrollment.shelves);
        let passwords = shelves.passwords.iter().map(|(id, shelf)| {
            let ours = ours.and_then(|ours| ours.passwords.get(id));
            (*id, to_send(shelf, ours))
        });
        Shelves {
            code_word: to_send(&shelves.code_word, ours.map(|ours| &ours.code_word)),
            passwords: passwords.collect(),
        }
    }
}
