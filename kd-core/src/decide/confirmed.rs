//! What follows once the rest of the stack has accepted the password. That may never be reported,
//! so nothing that protects depends on it.

use super::{Call, Proof};
use crate::hash::TextHash;
use crate::record::{Counter, Event, GivenCode, Latest, Passwords, Record};
use crate::time::Stamp;

/// A call that was accepted.
pub struct Admission {
    /// The call.
    pub call: Call,
    /// Who it was.
    pub person: String,
    /// What let them in.
    pub proof: Proof,
    /// The password that went to the next module.
    pub password: TextHash,
    /// The recovery code or the invitation, if it was one.
    pub code: Option<GivenCode>,
    /// Whether both texts and the challenge passed with room to spare.
    pub is_confident: bool,
}

/// Adopts the password, spends the code, and ends what the owner's own attempts left behind.
pub fn confirmed(record: &Record, admission: &Admission, now: Stamp) -> Vec<Event> {
    let Admission {
        call,
        person: name,
        proof,
        password,
        ..
    } = admission;
    let Some(person) = record.people.get(name).filter(|person| !person.is_blank()) else {
        return Vec::new();
    };
    let mut events = vec![Event::PasswordAccepted(Passwords::accepted(
        password,
        1,
        record.stamp(now),
    ))];

    events.extend(
        admission
            .code
            .iter()
            .map(|it| Event::shown(name, &it.key())),
    );
    if let Some(code) = admission
        .code
        .as_ref()
        .and_then(|given| person.codes.value.find(given))
    {
        let codes = Latest {
            at: person.codes.at,
            value: [code.spent()].into_iter().collect(),
        };
        events.push(Event::CodeUsed {
            person: name.clone(),
            codes,
        });
    }
    // The decision has seen to this password's own test, unless it left the login to the stack.
    let is_done = |tested| tested == Some(password.id()) && *proof != Proof::SiteFactor;
    for (password, test) in person.all_tests().filter(|&(tested, _)| !is_done(tested)) {
        let steps = test
            .admitting(call.sitting, *proof != Proof::Rhythm, now)
            .into_iter();
        events.extend(steps.map(|step| Event::Tested {
            person: name.clone(),
            password,
            step,
        }));
    }
    events.extend(person.refusals.standing().map(|mark| Event::Marked {
        counter: Counter::Refusals {
            person: name.clone(),
        },
        mark,
        settled: true,
    }));
    let is_changed = record.passwords.current() != Some(password.id());
    if admission.is_confident || is_changed && record.local.confident.value {
        events.push(Event::Confident(
            record.local.confident.next(admission.is_confident, now),
        ));
    }
    events
}
