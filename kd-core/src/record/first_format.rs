//! Format 1, read as the events that would have made it.
//!
//! Its samples are sealed, and there is no key until their owner logs in. So each text's samples
//! stay as they are, as one batch on its shelf.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Deserialize;

use super::format::decode;
use super::{
    Code, Counter, Event, Invitation, Latest, Mark, Passwords, Record, SOLE, Shelves, Who,
};
use crate::console::Channel;
use crate::habits::{FIRST_VERDICT, Label, RhythmId, Role, Shelf};
use crate::hash::{TextHash, TextId, tagged};
use crate::running::{Counted, Sitting, Step, Wait};
use crate::scoring::Strength;
use crate::seal::Sealed;
use crate::time::{Period, Stamp};

const TICK: Duration = Duration::from_micros(1);

#[derive(Deserialize)]
struct Header {
    user: String,
    enrollment: Latest<Option<Enrollment>>,
    codes: Latest<Vec<Code>>,
    invitation: Latest<Option<Invitation>>,
    exemption: Latest<Option<Period>>,
    lockout: Lockout,
    local: Local,
}

#[derive(Deserialize)]
struct Enrollment {
    revised: Stamp,
    code_word_only: bool,
    samples: usize,
    samples_with_holds: usize,
    channels: BTreeSet<Channel>,
}

#[derive(Deserialize)]
struct Lockout {
    known_password: Refusals,
    unknown_password: Refusals,
}

#[derive(Deserialize)]
struct Refusals {
    cleared: Stamp,
    lock: Option<Lock>,
    refusals: Vec<Refusal>,
}

#[derive(Deserialize)]
struct Lock {
    at: Stamp,
    doublings: u8,
}

#[derive(Deserialize)]
struct Refusal {
    at: Stamp,
    score: Option<f32>,
    forgiven: bool,
}

#[derive(Deserialize)]
struct Local {
    serial: Stamp,
    uid: Option<u32>,
    swap: u32,
    confident_at: Option<Stamp>,
    unreported: u32,
    last: Option<Last>,
}

#[derive(Deserialize)]
struct Last {
    at: Stamp,
    accepted: bool,
}

#[derive(Deserialize)]
struct Texts {
    password: Text,
    code_word: Text,
}

#[derive(Deserialize)]
struct Text {
    hash: TextHash,
    samples: usize,
    sealed: Sealed,
}

/// The record in a template's two lines, and whether its samples are intact.
pub(super) fn parse(header: &[u8], texts: &[u8]) -> Option<(Record, bool)> {
    let header: Header = decode(header)?;
    let texts = decode::<Option<Texts>>(texts);
    let is_intact = texts.as_ref().map(Option::is_some) == Some(header.enrollment.value.is_some());
    let texts = texts.flatten().filter(|_| is_intact);
    let password = texts.as_ref().map(|texts| texts.password.hash.id());

    let mut events = header.enrollment_events(texts);
    events.extend(header.lockout.known_password.events(password));
    events.extend(header.lockout.unknown_password.events(None));
    events.extend(header.local_events());
    let codes = Latest {
        at: header.codes.at,
        value: header.codes.value.into_iter().collect(),
    };
    events.extend([
        Event::CodesIssued {
            person: SOLE.into(),
            codes,
        },
        Event::Invited {
            person: SOLE.into(),
            invitation: header.invitation,
        },
        Event::Exempted(header.exemption),
    ]);
    let mut record = Record::new(&header.user);
    record.apply(&events);
    Some((record, is_intact))
}

impl Header {
    /// The last moment that a removal can have had, given what has been set since.
    fn removal(&self) -> Stamp {
        let live = [
            (self.codes.at, !self.codes.value.is_empty()),
            (self.invitation.at, self.invitation.value.is_some()),
            (self.exemption.at, self.exemption.value.is_some()),
        ];
        let live = live.into_iter().filter(|&(_, is_set)| is_set);
        live.map(|(at, _)| at.minus(TICK))
            .fold(self.enrollment.at, Stamp::min)
    }

    fn enrollment_events(&self, texts: Option<Texts>) -> Vec<Event> {
        let Some(enrollment) = &self.enrollment.value else {
            return vec![Event::Removed {
                person: None,
                at: self.removal(),
            }];
        };
        let who = Who {
            person: SOLE.into(),
            enrollment: self.enrollment.at,
        };
        let mut events = vec![Event::Began {
            who: who.clone(),
            code_word: texts.as_ref().map(|texts| texts.code_word.hash.clone()),
            code_word_only: enrollment.code_word_only,
            // A template that logins were still building is judged as soon as it can be.
            needed: FIRST_VERDICT,
            finished: enrollment.samples >= FIRST_VERDICT,
        }];
        let mut shelves = Shelves::default();
        if let Some(Texts {
            password,
            code_word,
        }) = texts
        {
            let accepted =
                Passwords::accepted(&password.hash, password.samples, enrollment.revised);
            events.push(Event::PasswordAccepted(accepted));
            shelves
                .passwords
                .insert(password.hash.id(), enrollment.batch(password));
            shelves.code_word = enrollment.batch(code_word);
        }
        events.push(Event::Learned {
            who,
            shelves,
            channels: enrollment.channels.clone(),
            // Its estimate was of another thing. The next login makes a new one.
            strength: Latest::<Strength>::default(),
        });
        events
    }

    fn local_events(&self) -> Vec<Event> {
        let local = &self.local;
        let at = local.serial.max(self.enrollment.at.plus(TICK));
        let mut events = vec![
            Event::Bound(Latest {
                at,
                value: local.uid,
            }),
            Event::Challenged(Latest {
                at,
                value: local.swap,
            }),
        ];
        events.extend(
            local
                .confident_at
                .map(|at| Event::Confident(Latest { at, value: true })),
        );
        if let Some(Last { at, accepted }) = local.last {
            events.push(Event::Judged(Latest {
                at,
                value: Some(accepted),
            }));
            events.extend((0..local.unreported.min(100)).map(|nonce| Event::Marked {
                counter: Counter::Refusals {
                    person: SOLE.into(),
                },
                mark: Mark { at, nonce },
                settled: false,
            }));
        }
        events
    }
}

impl Enrollment {
    fn batch(&self, text: Text) -> Shelf<Sealed> {
        let [a, b, c, d, ..] = tagged("batch", &[text.sealed.as_bytes()]);
        let label = Label {
            at: self.revised,
            nonce: u32::from_le_bytes([a, b, c, d]),
            rhythm: RhythmId::default(),
            role: Role::Batch {
                samples: text.samples,
                with_holds: self.samples_with_holds.min(text.samples),
            },
        };
        (text.samples > 0)
            .then_some((label, text.sealed))
            .into_iter()
            .collect()
    }
}

impl Refusals {
    fn events(&self, password: Option<TextId>) -> impl Iterator<Item = Event> {
        let rounds = self.refusals.iter().map(
            |&Refusal {
                 at,
                 score,
                 forgiven,
             }| {
                Step::Count(Counted {
                    at,
                    sitting: Sitting::default(),
                    score,
                    forgiven,
                })
            },
        );
        let wait = self.lock.iter().map(|&Lock { at, doublings }| {
            Step::Close(Wait {
                at,
                from: at,
                doublings,
            })
        });
        // They were to lapse after a day, as those from before the owner's last login do.
        let dates = self.refusals.iter().map(|refusal| refusal.at);
        let last = dates.chain(self.lock.iter().map(|lock| lock.at)).max();
        let steps = rounds
            .chain(wait)
            .chain(last.map(Step::Admit))
            .chain([Step::Unlock(self.cleared)]);
        steps.map(move |step| Event::Tested {
            person: SOLE.into(),
            password,
            step,
        })
    }
}
