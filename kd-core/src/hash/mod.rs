//! The genetic hash, in which each text is stored.
//!
//! The search of Pryimak et al. (2021) is not a vetted hash, so it rests on one. Argon2id of the
//! salted text seeds the search, and the digest binds the winner *and* the Argon2id output: it is
//! never weaker than Argon2id alone.

mod evolution;
mod statistics;
mod workspace;

use std::fmt;
use std::str::FromStr;

use blake2::{Blake2b256, Digest};
use data_encoding::BASE64_NOPAD;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

pub use evolution::Evolution;
pub use statistics::Statistics;
pub use workspace::Workspace;

use crate::random::{self, NoRandomness};

/// Version 1 fixes Argon2id's cost at OWASP's minimum: 19 MiB, two passes, one lane.
pub(crate) const PREFIX: &str = "$kd-genetic$v=1$m=19456,t=2,p=1$";

/// Why a hash could not be read or made.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HashError {
    /// Another algorithm, version or cost.
    #[error("not a genetic hash of version 1, which starts with {PREFIX}")]
    Version,
    /// The right prefix, and then something else.
    #[error("the hash must end in a 16-byte salt and a 32-byte digest, in unpadded base64")]
    Malformed,
    /// Argon2id could not have its memory.
    #[error("out of memory for Argon2id")]
    Memory,
    /// There is no salt to be had.
    #[error(transparent)]
    Salt(#[from] NoRandomness),
}

/// The stored form of a text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TextHash {
    salt: [u8; 16],
    digest: [u8; 32],
}

/// All that one run of the hash yields.
pub struct Derived {
    /// What may be stored.
    pub hash: TextHash,
    /// Seals the text's samples. It follows from the text, and not from `hash`.
    pub key: Zeroizing<[u8; 32]>,
    /// How the search went.
    pub evolution: Evolution,
}

/// Names a hash in few bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TextId(u64);

impl TextHash {
    /// The hash of no known text, for evaluations, which type nothing. Each `number` gives another.
    pub fn stand_in(number: u8) -> Self {
        Self {
            salt: [0; 16],
            digest: [number; 32],
        }
    }

    /// The hash of no known text, under a salt that follows from `seed` and its `purpose`.
    pub(crate) fn salted(purpose: &str, seed: &[u8]) -> Self {
        let drawn = tagged(purpose, &[seed]);
        Self {
            salt: std::array::from_fn(|at| drawn[at]),
            digest: [0; 32],
        }
    }

    /// Its name.
    pub fn id(&self) -> TextId {
        let [a, b, c, d, e, f, g, h, ..] = self.digest;
        TextId(u64::from_le_bytes([a, b, c, d, e, f, g, h]))
    }

    /// Whether one hash of a text can be compared with both.
    pub fn has_salt_of(&self, other: &Self) -> bool {
        self.salt == other.salt
    }

    /// Hashes `text` under a fresh salt.
    pub fn create(text: &[u8]) -> Result<Derived, HashError> {
        derive(text, random::bytes()?, &mut Workspace::default())
    }

    /// Hashes `text` under this hash's salt. The two hashes are equal if the texts are.
    pub fn derive(&self, text: &[u8], workspace: &mut Workspace) -> Result<Derived, HashError> {
        derive(text, self.salt, workspace)
    }
}

fn derive(text: &[u8], salt: [u8; 16], workspace: &mut Workspace) -> Result<Derived, HashError> {
    let root = workspace.argon2id(text, &salt).ok_or(HashError::Memory)?;
    Ok(from_root(&root, salt))
}

fn from_root(root: &[u8; 32], salt: [u8; 16]) -> Derived {
    let evolution = evolution::evolve(&tagged("seed", &[root]));
    let digest = tagged("digest", &[root, &evolution.winner.to_le_bytes()]);
    Derived {
        hash: TextHash { salt, digest },
        key: Zeroizing::new(tagged("seal", &[root])),
        evolution,
    }
}

/// BLAKE2b-256 of `parts`, kept apart from its other uses by `purpose`.
pub(crate) fn tagged(purpose: &str, parts: &[&[u8]]) -> [u8; 32] {
    let mut hasher = Blake2b256::new();
    for part in [purpose.as_bytes()].iter().chain(parts) {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

impl PartialEq for TextHash {
    fn eq(&self, other: &Self) -> bool {
        (self.salt.ct_eq(&other.salt) & self.digest.ct_eq(&other.digest)).into()
    }
}

impl fmt::Display for TextHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{PREFIX}{}${}",
            BASE64_NOPAD.encode(&self.salt),
            BASE64_NOPAD.encode(&self.digest)
        )
    }
}

impl FromStr for TextHash {
    type Err = HashError;

    fn from_str(text: &str) -> Result<Self, HashError> {
        fn field<const N: usize>(text: &str) -> Result<[u8; N], HashError> {
            let bytes = BASE64_NOPAD.decode(text.as_bytes()).ok();
            bytes
                .and_then(|bytes| bytes.try_into().ok())
                .ok_or(HashError::Malformed)
        }
        let fields = text.strip_prefix(PREFIX).ok_or(HashError::Version)?;
        let (salt, digest) = fields.split_once('$').ok_or(HashError::Malformed)?;
        Ok(Self {
            salt: field(salt)?,
            digest: field(digest)?,
        })
    }
}

impl TryFrom<String> for TextHash {
    type Error = HashError;

    fn try_from(text: String) -> Result<Self, HashError> {
        text.parse()
    }
}

impl From<TextHash> for String {
    fn from(hash: TextHash) -> Self {
        hash.to_string()
    }
}

#[cfg(test)]
mod tests {
    use data_encoding::HEXLOWER;

    use super::*;

    const SALT: [u8; 16] = *b"0123456789abcdef";

    #[test]
    fn the_root_is_argon2id() {
        // From Argon2's reference implementation, with the same salt and cost.
        assert_eq!(
            HEXLOWER.encode(
                &*Workspace::default()
                    .argon2id(b"velvet harbor", &SALT)
                    .unwrap()
            ),
            "6fcd8065a26695d663b6b13f509fe95d7aa9b7e3c492b129ae0487b8c9e9a71a"
        );
    }

    #[test]
    fn fixed_vectors() {
        for (text, digest) in [
            (
                &b"velvet harbor"[..],
                "GS1xgwxwEtag3YynBe7fTT2a+xgZDJUS90gEzoutMlo",
            ),
            (b"", "L/TW8wwikqMea8IBtWGsJNSB1ltsCGiZ2RjjEwn8Uuc"),
            (b"caf\xe9", "gHxYzM4EFYCmJi87wnE1yGsJBDlPDLSWQ9M5alzXIlM"),
        ] {
            let hash = derive(text, SALT, &mut Workspace::default()).unwrap().hash;
            assert_eq!(
                hash.to_string(),
                format!("{PREFIX}MDEyMzQ1Njc4OWFiY2RlZg${digest}")
            );
        }
    }

    #[test]
    fn only_the_same_text_matches_and_gives_the_same_key() {
        let mut workspace = Workspace::default();
        let made = TextHash::create(b"velvet harbor").unwrap();
        let stored: TextHash = made.hash.to_string().parse().unwrap();
        let (right, wrong) = (
            stored.derive(b"velvet harbor", &mut workspace).unwrap(),
            stored.derive(b"velvet hrabor", &mut workspace).unwrap(),
        );
        assert!(right.hash == stored && right.key == made.key);
        assert!(wrong.hash != stored && wrong.key != made.key);
        assert_ne!(*made.key, stored.digest);
        assert_ne!(TextHash::create(b"velvet harbor").unwrap().hash, stored);
    }

    #[test]
    fn one_flipped_bit_flips_half_the_digest() {
        let digest = |text: [u8; 3]| {
            derive(&text, SALT, &mut Workspace::default())
                .unwrap()
                .hash
                .digest
        };
        let base = digest(*b"abc");
        let flipped: u32 = (0..24)
            .map(|bit| {
                let mut text = *b"abc";
                text[bit / 8] ^= 1 << (bit % 8);
                digest(text)
                    .iter()
                    .zip(base)
                    .map(|(a, b)| (a ^ b).count_ones())
                    .sum::<u32>()
            })
            .sum();
        let share = f64::from(flipped) / (24.0 * 256.0);
        assert!((0.48..0.52).contains(&share), "{share}");
    }

    #[test]
    fn malformed_strings_name_their_fault() {
        let good = from_root(&[1; 32], SALT).hash.to_string();
        assert_eq!(
            good.replace("m=19456", "m=8").parse::<TextHash>(),
            Err(HashError::Version)
        );
        assert_eq!(
            good[..good.len() - 1].parse::<TextHash>(),
            Err(HashError::Malformed)
        );
        assert_eq!(
            format!("{good}$").parse::<TextHash>(),
            Err(HashError::Malformed)
        );
    }
}
