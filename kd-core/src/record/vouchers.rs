//! How a fleet's database, which has no secret, can tell that a person has given one to a machine.
//!
//! A code and a code word each give a key, and the key gives a [`Token`]. The record holds only the
//! token's SHA-256, which PostgreSQL can work out too.

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Code, Event, GivenCode, Record};
use crate::hash::tagged;
use crate::seal::SealKey;
use crate::time::Stamp;

/// Shows that a key is known, and does not give it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Token(pub String);

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Token")
    }
}

/// Tells a [`Token`], and does not give it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Verifier(String);

impl Token {
    /// The token of `key`.
    pub fn of(key: &SealKey) -> Self {
        Self(HEXLOWER.encode(&tagged("token", &[&key.fingerprint()])))
    }

    /// The first half of its SHA-256.
    pub fn verifier(&self) -> Verifier {
        Verifier(HEXLOWER.encode(&Sha256::digest(&self.0)[..16]))
    }
}

/// A secret with which a machine may change one person's code word, codes or authenticator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Voucher {
    /// Whose it is.
    pub person: String,
    /// `None` for an invitation of format 1, which vouches only on the machine that brought it.
    pub verifier: Option<Verifier>,
    /// When it ends, if it does.
    pub until: Option<Stamp>,
}

impl Event {
    /// That `person` has given the secret whose key this is.
    pub fn shown(person: &str, key: &SealKey) -> Self {
        Self::Shown {
            person: person.into(),
            token: Token::of(key),
        }
    }
}

impl Record {
    /// Each open invitation, each recovery code that is not spent, and the code word of each
    /// authenticator, since that opens its seed.
    pub fn vouchers(&self, now: Stamp) -> Vec<Voucher> {
        let mut vouchers = Vec::new();
        let people = self.present().filter(|(_, it)| !it.suspended.value);
        for (name, person) in people.filter(|_| !self.suspended.value) {
            let voucher = |verifier: Option<&Verifier>, until| Voucher {
                person: name.into(),
                verifier: verifier.cloned(),
                until,
            };
            vouchers.extend(person.open_invitation(now).map(|invitation| {
                let until = invitation.period.until;
                let ends = person.open_invitation(until).is_none();
                voucher(invitation.code.verifier(), ends.then_some(until))
            }));
            let enrollments = person.enrollments.values();
            let paired = enrollments.filter_map(|it| it.authenticator.value.as_ref());
            let lasting = paired.filter_map(|it| it.verifier.as_ref());
            let lasting = lasting.chain(person.codes.value.verifiers());
            vouchers.extend(lasting.map(|verifier| voucher(Some(verifier), None)));
        }
        vouchers
    }

    /// Whether the recovery code that was `given` is among the [vouchers](Record::vouchers). Those
    /// of format 1 are not.
    pub fn is_voucher(&self, given: &GivenCode) -> bool {
        let person = self.people.get(&given.person);
        let code = person.and_then(|person| person.codes.value.find(given));
        code.and_then(Code::verifier).is_some()
    }

    /// Whose one-time code `event` charges, if this record shows that code as used already.
    pub fn has_charged<'a>(&self, event: &'a Event) -> Option<&'a str> {
        let (person, is_current) = match event {
            Event::CodeUsed { person, codes } => {
                let is_current = self.people.get(person)?.codes.at == codes.at;
                (person, is_current && !codes.value.has_spent())
            }
            Event::InvitationUsed { person, invitation } => (
                person,
                self.people.get(person)?.invitation.at == invitation.at,
            ),
            Event::AuthenticatorUsed { who, authenticator } => {
                let set = &self.enrollment(who)?.authenticator;
                (&who.person, set.at == authenticator.at)
            }
            _ => return None,
        };
        (is_current && self.news_among(vec![event.clone()], None).is_empty()).then_some(person)
    }
}
