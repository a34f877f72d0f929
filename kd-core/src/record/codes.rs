//! One-time codes, for recovery and for invitations.
//!
//! When a code is given, the module cannot know whether the password beside it is right, and it may
//! never be told. So the code is at once barred for *that password*, and spent for good when the
//! stack confirms the login. It thus works once, and a wrong password does not burn it.

use std::collections::BTreeSet;

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::{Join, Record, Token, Verifier};
use crate::hash::{TextId, tagged};
use crate::random::{self, NoRandomness};
use crate::seal::SealKey;
use crate::secret::Secret;

/// How many recovery codes are issued together.
pub const RECOVERY_CODES: usize = 8;

/// Crockford's base 32, which has no letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// 100 bits, so a fast hash will do.
const SYMBOLS: usize = 20;
const GROUP: usize = 4;

/// A code that has been given in this many different ways is spent.
const MAX_TRIES: usize = 32;

/// The stored form of a code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    hash: String,
    spent: bool,
    /// A short tag for each password it has been given with. Without the code, they say nothing.
    tried: BTreeSet<u32>,
    /// Those passwords' ids, by which a code that is barred for the real one is counted as gone.
    #[serde(default)]
    passwords: BTreeSet<TextId>,
    /// By which a fleet knows it. Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    verifier: Option<Verifier>,
}

/// One issue of recovery codes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Codes(Vec<Code>);

/// What a code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeKind {
    /// It stands in for the rhythm once.
    Recovery,
    /// It lets a person choose a code word, and vouches for their first rounds.
    Invitation,
}

/// One of an account's codes, as someone gave it.
#[derive(Clone)]
pub struct GivenCode {
    /// What it is for.
    pub kind: CodeKind,
    /// Whose it is.
    pub person: String,
    symbols: Zeroizing<[u8; SYMBOLS]>,
    password: Secret,
}

fn hash(symbols: &[u8]) -> String {
    HEXLOWER.encode(&tagged("code", &[symbols])[..16])
}

fn key(symbols: &[u8]) -> SealKey {
    SealKey::new(&Zeroizing::new(tagged("code seal", &[symbols])))
}

impl Code {
    /// A new code, its text to show once, and the key that only the text gives.
    pub fn issue() -> Result<(Self, String, SealKey), NoRandomness> {
        let symbols = random::bytes::<SYMBOLS>()?.map(|byte| ALPHABET[usize::from(byte % 32)]);
        let groups: Vec<_> = symbols.chunks(GROUP).map(String::from_utf8_lossy).collect();
        let code = Self {
            hash: hash(&symbols),
            spent: false,
            tried: BTreeSet::new(),
            passwords: BTreeSet::new(),
            verifier: Some(Token::of(&key(&symbols)).verifier()),
        };
        Ok((code, groups.join("-"), key(&symbols)))
    }

    /// Names it without giving it away.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    pub(super) fn verifier(&self) -> Option<&Verifier> {
        self.verifier.as_ref()
    }

    /// Whether no password can use it any more.
    pub fn is_spent(&self) -> bool {
        self.spent
    }

    /// Whether this is the code that was `given`.
    pub fn is(&self, given: &GivenCode) -> bool {
        self.has_symbols(&*given.symbols)
    }

    fn has_symbols(&self, symbols: &[u8]) -> bool {
        self.hash.as_bytes().ct_eq(hash(symbols).as_bytes()).into()
    }

    /// This code, barred for the password that it was `given` with. `None` if it was already.
    ///
    /// An invitation works once at each `stage` of its enrollment.
    pub fn charged(
        &self,
        given: &GivenCode,
        password: TextId,
        stage: Option<usize>,
    ) -> Option<Self> {
        let stage = stage.map(|stage| (stage as u64).to_le_bytes());
        let mut parts = vec![&given.symbols[..], &given.password];
        parts.extend(stage.as_ref().map(|stage| &stage[..]));
        let [a, b, c, d, ..] = tagged("tried", &parts);
        let mut code = self.clone();
        code.passwords.insert(password);
        (!code.spent && code.tried.insert(u32::from_le_bytes([a, b, c, d]))).then_some(code)
    }

    /// This code, spent for good.
    #[must_use]
    pub fn spent(&self) -> Self {
        Self {
            hash: self.hash.clone(),
            spent: true,
            tried: BTreeSet::new(),
            passwords: BTreeSet::new(),
            verifier: None,
        }
    }
}

impl Join for Code {
    fn join(&mut self, other: &Self) {
        self.tried.extend(&other.tried);
        self.passwords.extend(&other.passwords);
        if self.spent || other.spent || self.tried.len().max(self.passwords.len()) >= MAX_TRIES {
            *self = self.spent();
        }
    }
}

impl Codes {
    /// New codes, and their texts to show once.
    pub fn issue() -> Result<(Self, Vec<String>), NoRandomness> {
        let issued = (0..RECOVERY_CODES).map(|_| Code::issue().map(|(code, text, _)| (code, text)));
        let (codes, texts): (Vec<_>, _) = issued.collect::<Result<_, _>>()?;
        Ok((codes.into_iter().collect(), texts))
    }

    /// How many are known to work with `password`.
    pub fn left(&self, password: Option<TextId>) -> usize {
        let works = |code: &&Code| {
            let is_barred = password.is_some_and(|id| code.passwords.contains(&id));
            !code.spent && !is_barred && code.tried.len() <= code.passwords.len()
        };
        self.0.iter().filter(works).count()
    }

    pub(super) fn verifiers(&self) -> impl Iterator<Item = &Verifier> {
        self.0.iter().filter_map(Code::verifier)
    }

    pub(super) fn has_spent(&self) -> bool {
        self.0.iter().any(Code::is_spent)
    }

    /// Those of these that are among the `issued`.
    pub(super) fn among(&self, issued: &Self) -> Self {
        let is_issued = |code: &&Code| issued.0.iter().any(|it| it.hash == code.hash);
        self.0.iter().filter(is_issued).cloned().collect()
    }

    /// The one that was `given`.
    pub fn find(&self, given: &GivenCode) -> Option<&Code> {
        self.0.iter().find(|code| code.is(given))
    }
}

impl FromIterator<Code> for Codes {
    fn from_iter<I: IntoIterator<Item = Code>>(codes: I) -> Self {
        let mut codes: Vec<_> = codes.into_iter().collect();
        codes.sort_by(|a, b| a.hash.cmp(&b.hash));
        codes.dedup_by(|later, kept| {
            let is_copy = later.hash == kept.hash;
            if is_copy {
                kept.join(later);
            }
            is_copy
        });
        Self(codes)
    }
}

impl Join for Codes {
    fn join(&mut self, other: &Self) {
        *self = self.0.iter().chain(&other.0).cloned().collect();
    }
}

impl GivenCode {
    /// The password that followed it.
    pub fn password(&self) -> &Secret {
        &self.password
    }

    /// The key that only this code gives.
    pub fn key(&self) -> SealKey {
        key(&*self.symbols)
    }
}

/// Splits a line into a code's symbols and what follows them. Case does not matter, nor the dashes,
/// which may also be typed as spaces.
fn split(line: &[u8]) -> Option<(Zeroizing<[u8; SYMBOLS]>, &[u8])> {
    let mut symbols = Zeroizing::new([0; SYMBOLS]);
    let mut rest = line.iter();
    for symbol in symbols.iter_mut() {
        *symbol = match rest
            .find(|byte| !b"- ".contains(byte))?
            .to_ascii_lowercase()
        {
            b'o' => b'0',
            b'i' | b'l' => b'1',
            other => other,
        };
    }
    Some((symbols, rest.as_slice()))
}

/// Whether `line` starts with anything shaped like a code and its space.
pub(crate) fn starts_with_code(line: &[u8]) -> bool {
    split(line).is_some_and(|(symbols, rest)| {
        rest.starts_with(b" ") && symbols.iter().all(|symbol| ALPHABET.contains(symbol))
    })
}

/// Whether `line` is more likely a mistyped code and a password than a password alone.
pub fn looks_like_code(line: &[u8]) -> bool {
    let words: Vec<_> = line
        .trim_ascii_start()
        .split(|&byte| byte == b' ')
        .collect();
    let is_code = |groups: &[&[u8]], needs_digit: bool| {
        let symbols = || groups.iter().copied().flatten();
        symbols().count().abs_diff(SYMBOLS) <= GROUP
            && symbols().all(u8::is_ascii_alphanumeric)
            && (!needs_digit || symbols().any(u8::is_ascii_digit))
    };
    let [first, _, ..] = words[..] else {
        return false;
    };
    let dashed: Vec<_> = first.split(|&byte| byte == b'-').collect();
    let spaced = words[..words.len() - 1].get(..SYMBOLS / GROUP);
    match dashed.len() {
        groups @ 4..=6 => is_code(&dashed, groups != SYMBOLS / GROUP),
        1 if first.len().abs_diff(SYMBOLS) <= 1 => is_code(&dashed, true),
        _ => spaced.is_some_and(|groups| {
            groups.iter().all(|group| group.len() == GROUP) && is_code(groups, true)
        }),
    }
}

impl Record {
    /// The code that `line` starts with, if it is one of the account's, open or not. Its password
    /// is empty unless a space and a password follow.
    pub fn find_code(&self, line: &[u8]) -> Option<GivenCode> {
        let (symbols, rest) = split(line)?;
        let is_it = |code: &Code| code.has_symbols(&*symbols);
        let (person, kind) = self.people.iter().find_map(|(name, person)| {
            let invitation = person.invitation.value.as_ref();
            if person.codes.value.0.iter().any(is_it) {
                Some((name.clone(), CodeKind::Recovery))
            } else {
                is_it(&invitation?.code).then(|| (name.clone(), CodeKind::Invitation))
            }
        })?;
        Some(GivenCode {
            kind,
            person,
            password: Secret::new(rest.strip_prefix(b" ").unwrap_or_default()).ok()?,
            symbols,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::TextHash;
    use crate::record::SOLE;

    fn issued() -> (Record, String) {
        let (mut record, (codes, mut texts)) = (Record::default(), Codes::issue().unwrap());
        record.people.entry(SOLE.into()).or_default().codes.value = codes;
        (record, texts.remove(3))
    }

    #[test]
    fn a_code_is_found_however_people_copy_it() {
        let (record, code) = issued();
        let misread = code.replace('0', "O").replace('1', "l");
        for form in [
            code.to_uppercase(),
            code.replace('-', ""),
            code.replace('-', " "),
            format!(" {code}"),
            misread,
        ] {
            let given = record
                .find_code(format!("{form}  pass word").as_bytes())
                .unwrap();
            assert_eq!(&**given.password(), b" pass word");
        }
        for line in [code.clone(), format!("{code}password")] {
            assert!(
                record
                    .find_code(line.as_bytes())
                    .unwrap()
                    .password()
                    .is_empty()
            );
        }
        assert!(
            record
                .find_code(format!("{} password", &code[1..]).as_bytes())
                .is_none()
        );
    }

    #[test]
    fn a_mistyped_code_is_told_from_a_passphrase() {
        for line in [
            "7a3g-c9r1-8cng-56v5-e3bu secret",
            "7a3g-c9r1-8cn-56v5-e3bp two words",
            "7a3g-c9r1-56v5-e3bp secret",
            "7a3gc9r18cng56v5e3b secret",
            "7a3g c9r1 8cng 56v5 e3bp secret",
        ] {
            assert!(looks_like_code(line.as_bytes()), "{line}");
        }
        for line in [
            "blue fish swim fast down here",
            "7a3g-c9r1-8cng-56v5-e3bp",
            "correct-horse-battery staple",
            " ",
            "",
        ] {
            assert!(!looks_like_code(line.as_bytes()), "{line}");
        }
    }

    #[test]
    fn a_code_cannot_guess_passwords_for_ever() {
        let (record, text) = issued();
        let given = |n| record.find_code(format!("{text} {n}").as_bytes()).unwrap();
        let mut code = record.people[SOLE]
            .codes
            .value
            .find(&given(0))
            .unwrap()
            .clone();
        let guesses = (0..100).filter_map(|n| {
            let charged = code.charged(&given(n), TextHash::stand_in(n).id(), None)?;
            code.join(&charged);
            Some(())
        });
        assert_eq!(guesses.count(), MAX_TRIES);
    }
}
