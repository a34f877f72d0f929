//! A text's hash, with its samples sealed under a key that only the text gives. Timings leak the
//! text, so they are guarded as well as it is.

use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use data_encoding::BASE64_NOPAD;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::hash::{Derived, HashError, TextHash, Workspace};
use crate::random::{self, NoRandomness};
use crate::scoring::Memory;

const NONCE_BYTES: usize = 24;

/// Why a text could not be opened or sealed.
#[derive(Debug, thiserror::Error)]
pub enum SealError {
    /// The right text does not open the samples.
    #[error("the template's timing is damaged")]
    Damaged,
    /// The text could not be hashed.
    #[error(transparent)]
    Hash(#[from] HashError),
    /// There is no nonce to be had.
    #[error(transparent)]
    Nonce(#[from] NoRandomness),
}

/// Both texts of an enrolled user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SealedTexts {
    /// The password last seen to work.
    pub password: SealedText,
    /// The code word.
    pub code_word: SealedText,
}

/// One text, as stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SealedText {
    /// Its genetic hash.
    pub hash: TextHash,
    /// How many samples are inside.
    pub samples: usize,
    /// The nonce, then the padded memory under XChaCha20-Poly1305, in base64.
    sealed: String,
}

/// One text, while its key is at hand.
pub struct OpenText {
    /// Its genetic hash.
    pub hash: TextHash,
    /// Its samples.
    pub memory: Memory,
    cipher: XChaCha20Poly1305,
}

impl SealedText {
    /// Hashes `text`. If it is this text, the result has this hash and its samples; if not, another
    /// hash and none.
    pub fn open(&self, text: &[u8], workspace: &mut Workspace) -> Result<OpenText, SealError> {
        let mut open = OpenText::from(self.hash.derive(text, workspace)?);
        open.reload(self)?;
        Ok(open)
    }
}

impl From<Derived> for OpenText {
    fn from(Derived { hash, key, .. }: Derived) -> Self {
        Self {
            hash,
            memory: Memory::default(),
            cipher: XChaCha20Poly1305::new((&*key).into()),
        }
    }
}

impl OpenText {
    /// A text with no samples yet.
    pub fn new(text: &[u8]) -> Result<Self, SealError> {
        Ok(TextHash::create(text)?.into())
    }

    /// Takes the samples that `stored` holds for this text: none, if it is another text's.
    pub fn reload(&mut self, stored: &SealedText) -> Result<(), SealError> {
        let unseal = || {
            let bytes = BASE64_NOPAD.decode(stored.sealed.as_bytes()).ok()?;
            let (nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>()?;
            let plain = Zeroizing::new(self.cipher.decrypt(&XNonce::from(*nonce), sealed).ok()?);
            postcard::from_bytes(&plain).ok()
        };
        // Tried with any key, so that a wrong text takes as long as the right one.
        let memory = unseal();
        self.memory = if self.hash == stored.hash {
            memory.ok_or(SealError::Damaged)?
        } else {
            Memory::default()
        };
        Ok(())
    }

    /// The form to store.
    pub fn seal(&self) -> Result<SealedText, SealError> {
        // Room for a text of 32 keys with every time present. All shorter texts take this much, and
        // longer ones a multiple of it, so the size gives away no useful length.
        let unit = (self.memory.len() + Memory::UNLEARNED) * 340 + 8192;
        let plain = (1..=64).find_map(|units| {
            let mut padded = Zeroizing::new(vec![0; units * unit]);
            postcard::to_slice(&self.memory, &mut padded)
                .is_ok()
                .then_some(padded)
        });
        let nonce = random::bytes::<NONCE_BYTES>()?;
        let sealed = plain.and_then(|plain| {
            self.cipher
                .encrypt(&XNonce::from(nonce), plain.as_slice())
                .ok()
        });
        let sealed =
            BASE64_NOPAD.encode(&[&nonce[..], &sealed.ok_or(SealError::Damaged)?].concat());
        Ok(SealedText {
            hash: self.hash.clone(),
            samples: self.memory.len(),
            sealed,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::{Key, Timing};
    use crate::synthetic::Typist;

    fn typed(text: &[u8], samples: usize) -> OpenText {
        let (mut open, mut typist) = (OpenText::new(text).unwrap(), Typist::new(1));
        for _ in 0..samples {
            let rhythm = typist.type_text(&Key::of(text), Timing::Releases);
            open.memory
                .enroll(&rhythm, Some(&typist.correct(Timing::Releases)));
        }
        open
    }

    #[test]
    fn only_the_text_opens_its_samples() {
        let open = typed(b"velvet harbor", 10);
        let sealed = open.seal().unwrap();
        assert_eq!(
            sealed
                .open(b"velvet harbor", &mut Workspace::default())
                .unwrap()
                .memory,
            open.memory
        );
        let other = sealed
            .open(b"velvet harbour", &mut Workspace::default())
            .unwrap();
        assert!(other.hash != sealed.hash && other.memory.is_empty());
    }

    #[test]
    fn the_size_does_not_tell_the_length() {
        let size = |keys| typed(&vec![b'a'; keys], 100).seal().unwrap().sealed.len();
        assert_eq!(size(1), size(32));
        assert!(size(512) > size(32));
    }

    #[test]
    fn altered_samples_are_damage() {
        let mut sealed = typed(b"velvet harbor", 10).seal().unwrap();
        sealed.sealed.replace_range(40..48, "AAAAAAAA");
        assert!(matches!(
            sealed.open(b"velvet harbor", &mut Workspace::default()),
            Err(SealError::Damaged)
        ));
    }
}
