//! A typed text, in a buffer that never moves and wipes itself.

use std::fmt;
use std::ops::Deref;

use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

/// The longest password PAM hands on, in bytes.
pub const MAX_PASSWORD: usize = 512;

/// The longest line: a password after a recovery code.
pub const MAX_LINE: usize = MAX_PASSWORD + 32;

/// A line was longer than [`MAX_LINE`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the text is longer than {MAX_PASSWORD} bytes")]
pub struct TooLong;

/// Bytes of any encoding. The capacity is fixed, because a growing `Vec` leaves copies behind.
pub struct Secret(Zeroizing<Vec<u8>>);

impl Secret {
    /// Copies `bytes`.
    pub fn new(bytes: &[u8]) -> Result<Self, TooLong> {
        let mut secret = Self::default();
        secret.extend(bytes)?;
        Ok(secret)
    }

    /// Appends all of `bytes`, or none.
    pub fn extend(&mut self, bytes: &[u8]) -> Result<(), TooLong> {
        if self.0.len() + bytes.len() > MAX_LINE {
            return Err(TooLong);
        }
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

impl Default for Secret {
    fn default() -> Self {
        Self(Zeroizing::new(Vec::with_capacity(MAX_LINE)))
    }
}

impl Clone for Secret {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.0.extend_from_slice(self);
        copy
    }
}

impl Deref for Secret {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
