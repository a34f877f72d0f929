//! Time-based one-time codes (RFC 6238), with the settings that every authenticator app takes:
//! SHA-1, six digits and 30 seconds.

use data_encoding::BASE32_NOPAD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use totp_rs::{Builder, Totp};
use zeroize::Zeroizing;

use crate::random::{self, NoRandomness};
use crate::seal::{SealError, SealKey, Sealed};
use crate::time::Stamp;

const DIGITS: usize = 6;
const ISSUER: &str = "pam_keystroke";

/// The secret that an authenticator shares.
pub struct Seed(Zeroizing<Vec<u8>>);

/// The digits of `answer`, if it is shaped like a code. Apps show a space in the middle.
pub fn digits(answer: &[u8]) -> Option<Zeroizing<String>> {
    let typed = answer.iter().filter(|byte| !b" -".contains(byte));
    let is_code = typed.clone().count() == DIGITS && typed.clone().all(u8::is_ascii_digit);
    is_code.then(|| Zeroizing::new(typed.copied().map(char::from).collect()))
}

impl Seed {
    /// A new seed, of the 160 bits that RFC 4226 recommends.
    pub fn new() -> Result<Self, NoRandomness> {
        Ok(Self(Zeroizing::new(
            Zeroizing::new(random::bytes::<20>()?).to_vec(),
        )))
    }

    /// The form to store.
    pub fn seal(&self, key: &SealKey) -> Result<Sealed, SealError> {
        key.seal(&self.0)
    }

    /// `None` if another key sealed it.
    pub fn open(sealed: &Sealed, key: &SealKey) -> Option<Self> {
        key.open(sealed).map(Self)
    }

    /// The key to type into an app.
    pub fn key(&self) -> Zeroizing<String> {
        BASE32_NOPAD.encode(&self.0).into()
    }

    /// The URI for a QR code. The app shows `account` beside the code.
    pub fn uri(&self, account: &str) -> Zeroizing<String> {
        let account = utf8_percent_encode(account, NON_ALPHANUMERIC);
        format!(
            "otpauth://totp/{ISSUER}:{account}?secret={}&issuer={ISSUER}",
            *self.key()
        )
        .into()
    }

    /// The code that an app shows at `now`.
    pub fn code(&self, now: Stamp) -> String {
        self.totp().generate(now.seconds()).to_string()
    }

    /// The time step whose code `digits` is, if that is the step of `now` or one next to it.
    pub fn step_of(&self, digits: &str, now: Stamp) -> Option<u64> {
        self.totp().check(digits, now.seconds())
    }

    fn totp(&self) -> Totp {
        Builder::new()
            .with_secret(&self.0[..])
            .with_skew(1)
            .build_noncompliant()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn at(seconds: u64) -> Stamp {
        Stamp::default().plus(Duration::from_secs(seconds))
    }

    fn published() -> Seed {
        Seed(b"12345678901234567890".to_vec().into())
    }

    /// The last six digits of those in RFC 6238, appendix B.
    #[test]
    fn the_published_vectors() {
        for (seconds, code) in [
            (59, "287082"),
            (1_111_111_109, "081804"),
            (1_111_111_111, "050471"),
            (1_234_567_890, "005924"),
            (2_000_000_000, "279037"),
            (20_000_000_000, "353130"),
        ] {
            assert_eq!(published().code(at(seconds)), code);
        }
    }

    #[test]
    fn a_clock_may_be_one_step_off_each_way() {
        let steps = [-2, -1, 0, 1, 2].map(|off: i64| {
            published().step_of(
                "005924",
                at(1_234_567_890_u64.wrapping_add_signed(30 * off)),
            )
        });
        let step = Some(1_234_567_890 / 30);
        assert_eq!(steps, [None, step, step, step, None]);
    }

    #[test]
    fn a_code_is_taken_as_apps_show_it() {
        for typed in ["123456", "123 456", " 123-456 "] {
            assert_eq!(*digits(typed.as_bytes()).unwrap(), "123456");
        }
        for typed in ["", "12345", "1234567", "12345a", "+12345"] {
            assert!(digits(typed.as_bytes()).is_none());
        }
    }
}
