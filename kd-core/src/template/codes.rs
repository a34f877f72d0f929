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

use super::Header;
use crate::hash::tagged;
use crate::random::{self, NoRandomness};
use crate::secret::Secret;
use crate::time::Stamp;

/// How many recovery codes are issued together.
pub const RECOVERY_CODES: usize = 8;

/// Crockford's base 32, which has no letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// 100 bits, so a fast hash will do.
const SYMBOLS: usize = 20;

/// A code given with this many different passwords is spent.
const MAX_PASSWORDS: usize = 32;

/// The stored form of a code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    hash: String,
    spent: bool,
    /// A short tag for each password it has been given with. Without the code, they say nothing.
    tried: BTreeSet<u32>,
}

/// What a code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeKind {
    /// It skips the rhythm once.
    Recovery,
    /// It lets the user choose a code word.
    Invitation,
}

/// One of a user's codes, found at the start of a line.
#[derive(Clone, Debug)]
pub struct GivenCode {
    /// What it is for.
    pub kind: CodeKind,
    hash: String,
    tag: u32,
}

fn hash(symbols: &[u8]) -> String {
    HEXLOWER.encode(&tagged("code", &[symbols])[..16])
}

impl Code {
    /// A new code, and its text to show once.
    pub fn issue() -> Result<(Self, String), NoRandomness> {
        let symbols = random::bytes::<SYMBOLS>()?.map(|byte| ALPHABET[usize::from(byte % 32)]);
        let groups: Vec<_> = symbols.chunks(4).map(String::from_utf8_lossy).collect();
        Ok((
            Self {
                hash: hash(&symbols),
                spent: false,
                tried: BTreeSet::new(),
            },
            groups.join("-"),
        ))
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.tried.extend(&other.tried);
        if self.spent || other.spent || self.tried.len() >= MAX_PASSWORDS {
            self.spend();
        }
    }

    fn spend(&mut self) {
        self.spent = true;
        self.tried.clear();
    }
}

/// Splits a line into a code's symbols and what follows its space. Case does not matter, nor the
/// dashes, which may also be typed as spaces.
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
    Some((symbols, rest.as_slice().strip_prefix(b" ")?))
}

/// Whether `line` starts with anything shaped like a code and its space.
pub(crate) fn starts_with_code(line: &[u8]) -> bool {
    split(line).is_some_and(|(symbols, _)| symbols.iter().all(|symbol| ALPHABET.contains(symbol)))
}

impl Header {
    /// Replaces the recovery codes, and returns the new ones to show once.
    pub fn issue_codes(&mut self, now: Stamp) -> Result<Vec<String>, NoRandomness> {
        let (codes, texts) = (0..RECOVERY_CODES)
            .map(|_| Code::issue())
            .collect::<Result<_, _>>()?;
        self.codes.replace(codes, now);
        Ok(texts)
    }

    /// How many recovery codes are not spent.
    pub fn codes_left(&self) -> usize {
        self.codes.value.iter().filter(|code| !code.spent).count()
    }

    /// If `line` is one of the user's codes, a space and a password: the code and the password.
    pub fn find_code(&self, line: &[u8], now: Stamp) -> Option<(GivenCode, Secret)> {
        let (symbols, password) = split(line)?;
        let hash = hash(&*symbols);
        let is_it = |code: &Code| bool::from(code.hash.as_bytes().ct_eq(hash.as_bytes()));
        let kind = if self.codes.value.iter().any(is_it) {
            CodeKind::Recovery
        } else {
            self.open_invitation(now)
                .filter(|invitation| is_it(&invitation.code))
                .map(|_| CodeKind::Invitation)?
        };
        let [a, b, c, d, ..] = tagged("tried", &[&*symbols, password]);
        Some((
            GivenCode {
                kind,
                hash,
                tag: u32::from_le_bytes([a, b, c, d]),
            },
            Secret::new(password).ok()?,
        ))
    }

    /// Bars the code for the password it came with. False if it was barred or spent already.
    pub fn charge_code(&mut self, given: &GivenCode) -> bool {
        let Some(code) = self.code_mut(given).filter(|code| !code.spent) else {
            return false;
        };
        let fresh = code.tried.insert(given.tag);
        if code.tried.len() >= MAX_PASSWORDS {
            code.spend();
        }
        fresh
    }

    /// Spends the code, whose password was right. False if it has been replaced meanwhile.
    pub fn spend_code(&mut self, given: &GivenCode) -> bool {
        self.code_mut(given).map(Code::spend).is_some()
    }

    fn code_mut(&mut self, given: &GivenCode) -> Option<&mut Code> {
        let invitation = self
            .invitation
            .value
            .as_mut()
            .map(|invitation| &mut invitation.code);
        self.codes
            .value
            .iter_mut()
            .chain(invitation)
            .find(|code| code.hash == given.hash)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn issued() -> (Header, String) {
        let mut header = Header::default();
        let code = header.issue_codes(Stamp::now()).unwrap().remove(3);
        (header, code)
    }

    fn given(header: &Header, line: &str) -> GivenCode {
        header.find_code(line.as_bytes(), Stamp::now()).unwrap().0
    }

    #[test]
    fn a_code_is_found_however_people_copy_it() {
        let (header, code) = issued();
        let misread = code.replace('0', "O").replace('1', "l");
        for form in [
            code.to_uppercase(),
            code.replace('-', ""),
            code.replace('-', " "),
            format!(" {code}"),
            misread,
        ] {
            let (_, password) = header
                .find_code(format!("{form}  pass word").as_bytes(), Stamp::now())
                .unwrap();
            assert_eq!(&*password, b" pass word");
        }
        for line in [
            code.clone(),
            format!("{code}password"),
            format!("{} password", &code[1..]),
        ] {
            assert!(header.find_code(line.as_bytes(), Stamp::now()).is_none());
        }
    }

    #[test]
    fn a_code_works_once_even_if_the_login_is_never_confirmed() {
        let (mut header, code) = issued();
        let (wrong, right) = (
            given(&header, &format!("{code} wrong")),
            given(&header, &format!("{code} right")),
        );
        assert!(header.charge_code(&wrong));
        assert!(header.charge_code(&right));
        assert!(!header.charge_code(&right));
        assert_eq!(header.codes_left(), RECOVERY_CODES);

        assert!(header.spend_code(&right));
        assert!(!header.charge_code(&given(&header, &format!("{code} changed"))));
        assert_eq!(header.codes_left(), RECOVERY_CODES - 1);
    }

    #[test]
    fn a_code_cannot_guess_passwords_for_ever() {
        let (mut header, code) = issued();
        let guesses =
            (0..100).filter(|n| header.charge_code(&given(&header, &format!("{code} {n}"))));
        assert_eq!(guesses.count(), MAX_PASSWORDS);
    }
}
