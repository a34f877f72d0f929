//! An administrator's acts, as events. Each is dated after all that the record has seen.

use crate::record::{Authenticator, Codes, Counter, Event, Invitation, Latest, Marks, Record, Who};
use crate::time::{Period, Stamp};

fn latest<T>(record: &Record, value: T, now: Stamp) -> Latest<T> {
    Latest {
        at: record.stamp(now),
        value,
    }
}

/// Ties the record to `uid` on this machine, and draws its first challenge from `random`.
pub fn bind(record: &Record, uid: Option<u32>, random: u32, now: Stamp) -> Vec<Event> {
    match uid {
        Some(_) if uid != record.local.uid.value => vec![
            Event::Bound(latest(record, uid, now)),
            Event::Challenged(record.local.swap.next(random, now)),
        ],
        _ => Vec::new(),
    }
}

/// Replaces a person's invitation.
pub fn invite(record: &Record, person: &str, invitation: Invitation, now: Stamp) -> Event {
    Event::Invited {
        person: person.into(),
        invitation: latest(record, Some(invitation), now),
    }
}

/// Replaces a person's recovery codes.
pub fn issue_codes(record: &Record, person: &str, codes: Codes, now: Stamp) -> Event {
    Event::CodesIssued {
        person: person.into(),
        codes: latest(record, codes, now),
    }
}

/// Replaces or removes an authenticator. The code of time step `used` has proved it.
pub fn set_authenticator(
    record: &Record,
    who: &Who,
    authenticator: Option<Authenticator>,
    used: Option<u64>,
    now: Stamp,
) -> Event {
    let authenticator = authenticator.map(|authenticator| Authenticator {
        used: used.into_iter().collect(),
        ..authenticator
    });
    Event::AuthenticatorSet {
        who: who.clone(),
        authenticator: latest(record, authenticator, now),
    }
}

/// Grants or ends an exemption.
pub fn exempt(record: &Record, period: Option<Period>, now: Stamp) -> Event {
    Event::Exempted(latest(record, period, now))
}

/// Suspends a person or, with `None`, the account; or ends that.
pub fn suspend(record: &Record, person: Option<&str>, suspended: bool, now: Stamp) -> Event {
    Event::Suspended {
        person: person.map(String::from),
        suspended: latest(record, suspended, now),
    }
}

/// Removes a person or, with `None`, the account.
pub fn remove(record: &Record, person: Option<&str>, now: Stamp) -> Event {
    Event::Removed {
        person: person.map(String::from),
        at: record.stamp(now),
    }
}

/// Gives `record` all of `old`, which is the same account under its former name.
pub fn rename(record: &Record, old: &Record, now: Stamp) -> Vec<Event> {
    let at = record.stamp(old.stamp(now));
    vec![Event::Renamed(at), Event::Merged(old.clone().into())]
}

/// Forgets the rounds and the wrong guesses of a person or, with `None`, of everyone.
pub fn unlock(record: &Record, only: Option<&str>, now: Stamp) -> Vec<Event> {
    let mut events = Vec::new();
    let mut counters: Vec<(Counter, &Marks)> = Vec::new();
    let people = record
        .people
        .iter()
        .filter(|(name, _)| only.is_none_or(|only| only == *name));
    for (name, person) in people {
        // Also those that have rounds only on other machines so far.
        let passwords = record
            .passwords
            .hashes()
            .into_iter()
            .map(|hash| Some(hash.id()));
        events.extend(passwords.chain([None]).map(|password| {
            Event::Tested {
                person: name.clone(),
                password,
                step: person
                    .test(password)
                    .cloned()
                    .unwrap_or_default()
                    .unlocking(now),
            }
        }));
        counters.extend([true, false].map(|known_password| {
            let counter = Counter::WrongCodes {
                person: name.clone(),
                known_password,
            };
            (counter, person.wrong_codes.with(known_password))
        }));
    }
    counters.extend([true, false].map(|known_password| {
        (
            Counter::WrongCodeWords { known_password },
            record.wrong_code_words.with(known_password),
        )
    }));
    for (counter, marks) in counters {
        events.extend(marks.standing().map(|mark| Event::Marked {
            counter: counter.clone(),
            mark,
            settled: true,
        }));
    }
    events
}
