//! Sealing under a key that only a text gives. Timings leak the text they came from, so they are
//! guarded as well as it is.

use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use data_encoding::BASE64_NOPAD;
use serde::{Deserialize, Serialize};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::habits::{Label, Role, Sample, Shelf};
use crate::hash::HashError;
use crate::random::{self, NoRandomness};
use crate::sample::{Correction, Edit, Rhythm, Stroke};
use crate::scoring::{self, Basis};

const NONCE_BYTES: usize = 24;

/// Room for a password of 32 keys with every time present. All shorter ones take this much, and
/// longer ones a multiple of it, so the size gives away no useful length.
pub(crate) const PASSWORD_ROOM: usize = 144;
/// Room for the longest code word and its correction.
pub(crate) const CODE_WORD_ROOM: usize = 304;

/// Why a text could not be hashed, or something sealed under it.
#[derive(Debug, thiserror::Error)]
pub enum SealError {
    /// It does not fit.
    #[error("a sample is too large to seal")]
    TooLarge,
    /// The text could not be hashed.
    #[error(transparent)]
    Hash(#[from] HashError),
    /// There is no nonce to be had.
    #[error(transparent)]
    Random(#[from] NoRandomness),
}

/// A nonce, then bytes under XChaCha20-Poly1305, in base64.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sealed(String);

impl Sealed {
    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// What seals and opens. It wipes itself.
pub struct SealKey(XChaCha20Poly1305);

/// A time in eighths of a millisecond, from 1; 0 is a time that was not seen.
#[derive(Clone, Copy, Serialize, Deserialize, Zeroize)]
struct Time([u8; 2]);

impl Time {
    const PER_SECOND: f32 = 8000.0;

    fn new(seconds: Option<f32>) -> Self {
        let ticks = seconds.map_or(0, |seconds| {
            ((seconds * Self::PER_SECOND).round() as u16).saturating_add(1)
        });
        Self(ticks.to_le_bytes())
    }

    fn seconds(self) -> Option<f32> {
        Some(f32::from(u16::from_le_bytes(self.0).checked_sub(1)?) / Self::PER_SECOND)
    }
}

/// A [`Sample`] as it is stored, in postcard.
#[derive(Serialize, Deserialize, ZeroizeOnDrop)]
struct Stored {
    intervals: Vec<Time>,
    holds: Vec<Time>,
    strokes: Vec<StoredStroke>,
    #[zeroize(skip)]
    scored: Option<(Basis, f32)>,
}

#[derive(Serialize, Deserialize, Zeroize)]
struct StoredStroke(#[zeroize(skip)] Edit, Time, Time);

/// A batch as format 1 stored it, in postcard.
#[derive(Deserialize, ZeroizeOnDrop)]
struct Batch {
    samples: Vec<Rhythm>,
    unlearned: Vec<Rhythm>,
    corrections: Vec<Correction>,
}

impl SealKey {
    pub(crate) fn new(key: &[u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(key.into()))
    }

    /// Bytes that only this key gives, and that do not give it: its stream for a nonce that is
    /// never drawn.
    pub(crate) fn fingerprint(&self) -> Vec<u8> {
        let nonce = XNonce::from([0; NONCE_BYTES]);
        self.0.encrypt(&nonce, &[0; 16][..]).unwrap_or_default()
    }

    /// Seals `plain`.
    pub fn seal(&self, plain: &[u8]) -> Result<Sealed, SealError> {
        let nonce = random::bytes::<NONCE_BYTES>()?;
        let sealed = self
            .0
            .encrypt(&XNonce::from(nonce), plain)
            .map_err(|_| SealError::TooLarge)?;
        Ok(Sealed(BASE64_NOPAD.encode(&[&nonce[..], &sealed].concat())))
    }

    /// `None` if another key sealed it.
    pub fn open(&self, sealed: &Sealed) -> Option<Zeroizing<Vec<u8>>> {
        let bytes = BASE64_NOPAD.decode(sealed.as_bytes()).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        self.0
            .decrypt(&XNonce::from(*nonce), sealed)
            .ok()
            .map(Zeroizing::new)
    }

    /// Seals `sample`, padded to a multiple of `room` bytes.
    pub(crate) fn seal_sample(&self, sample: &Sample, room: usize) -> Result<Sealed, SealError> {
        let times = |times: &[Option<f32>]| times.iter().copied().map(Time::new).collect();
        let strokes = sample
            .correction
            .iter()
            .flat_map(|correction| &correction.strokes);
        let stored = Stored {
            intervals: times(&sample.rhythm.intervals),
            holds: times(&sample.rhythm.holds),
            strokes: strokes
                .map(|stroke| {
                    StoredStroke(
                        stroke.edit,
                        Time::new(Some(stroke.interval)),
                        Time::new(stroke.hold),
                    )
                })
                .collect(),
            scored: sample.scored,
        };
        let plain = (1..=32).find_map(|units| {
            let mut padded = Zeroizing::new(vec![0; units * room]);
            postcard::to_slice(&stored, &mut padded)
                .is_ok()
                .then_some(padded)
        });
        self.seal(&plain.ok_or(SealError::TooLarge)?)
    }

    /// The samples on `shelf` that this key opens.
    pub fn open_shelf(&self, shelf: &Shelf<Sealed>) -> Shelf<Sample> {
        let mut samples: Vec<(Label, Sample)> = Vec::new();
        for (label, sealed) in shelf.iter() {
            let Some(plain) = self.open(sealed) else {
                continue;
            };
            if let Role::Batch { .. } = label.role {
                let batch = postcard::from_bytes(&plain).map(|batch| unpack(&batch, *label));
                let earlier = samples.len();
                for (label, sample) in batch.unwrap_or_default() {
                    if samples[..earlier]
                        .iter()
                        .all(|(_, known)| known.rhythm != sample.rhythm)
                    {
                        samples.push((label, sample));
                    }
                }
            } else if let Ok(stored) = postcard::from_bytes(&plain) {
                samples.push((*label, sample(&stored)));
            }
        }
        samples.into_iter().collect()
    }
}

fn sample(stored: &Stored) -> Sample {
    let times = |times: &[Time]| times.iter().map(|time| time.seconds()).collect();
    let strokes = stored
        .strokes
        .iter()
        .map(|&StoredStroke(edit, interval, hold)| Stroke {
            edit,
            interval: interval.seconds().unwrap_or_default(),
            hold: hold.seconds(),
        });
    Sample {
        rhythm: Rhythm {
            intervals: times(&stored.intervals),
            holds: times(&stored.holds),
        },
        correction: (strokes.len() > 0).then(|| Correction {
            strokes: strokes.collect(),
        }),
        scored: stored.scored,
    }
}

/// The samples of a batch, in their order. Its corrections belong to the last of them.
fn unpack(batch: &Batch, label: Label) -> Vec<(Label, Sample)> {
    let uncorrected = batch.samples.len().saturating_sub(batch.corrections.len());
    let learned = batch.samples.iter().enumerate().map(|(index, rhythm)| {
        let correction = index
            .checked_sub(uncorrected)
            .and_then(|index| batch.corrections.get(index));
        (Role::Learned(scoring::timing([rhythm])), rhythm, correction)
    });
    let seen = batch
        .unlearned
        .iter()
        .map(|rhythm| (Role::Seen, rhythm, None));
    let all = (0..)
        .zip(learned.chain(seen))
        .map(|(nonce, (role, rhythm, correction))| {
            let sample = Sample {
                rhythm: rhythm.clone(),
                correction: correction.cloned(),
                scored: None,
            };
            (
                Label {
                    nonce,
                    role,
                    ..label
                },
                sample,
            )
        });
    all.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::habits::RhythmId;
    use crate::sample::{Key, Timing};
    use crate::synthetic::Typist;
    use crate::time::Stamp;

    fn typed(keys: usize, corrected: bool) -> Sample {
        let mut typist = Typist::new(1);
        let stroke = typist.correct(Timing::Releases).strokes[0];
        Sample {
            rhythm: typist.type_text(&Key::of(&vec![b'a'; keys]), Timing::Releases),
            correction: corrected.then(|| Correction {
                strokes: vec![stroke; Correction::MAX_STROKES],
            }),
            scored: Some((Basis::default(), 1.5)),
        }
    }

    #[test]
    fn only_its_key_opens_a_sample_and_the_times_survive() {
        let (key, sample) = (SealKey::new(&[1; 32]), typed(20, true));
        let label = Label {
            at: Stamp::now(),
            nonce: 0,
            rhythm: RhythmId::default(),
            role: Role::Seen,
        };
        let shelf = [(label, key.seal_sample(&sample, CODE_WORD_ROOM).unwrap())]
            .into_iter()
            .collect();
        assert_eq!(SealKey::new(&[2; 32]).open_shelf(&shelf), Shelf::default());

        let opened = key.open_shelf(&shelf);
        let (_, opened) = opened.iter().next().unwrap();
        assert_eq!(opened.scored, sample.scored);
        assert_eq!(
            opened.correction.as_ref().unwrap().strokes.len(),
            Correction::MAX_STROKES
        );
        let times = |sample: &Sample| [&sample.rhythm.intervals[..], &sample.rhythm.holds].concat();
        assert_eq!(times(opened).len(), 41);
        for (opened, typed) in times(opened).into_iter().zip(times(&sample)) {
            assert!((opened.unwrap() - typed.unwrap()).abs() < 0.0001);
        }
    }

    #[test]
    fn the_size_does_not_tell_the_length() {
        let key = SealKey::new(&[1; 32]);
        let size = |sample, room| key.seal_sample(&sample, room).unwrap().0.len();
        assert_eq!(
            size(typed(1, false), PASSWORD_ROOM),
            size(typed(32, false), PASSWORD_ROOM)
        );
        assert!(size(typed(512, false), PASSWORD_ROOM) > size(typed(32, false), PASSWORD_ROOM));
        assert_eq!(
            size(typed(12, false), CODE_WORD_ROOM),
            size(typed(40, true), CODE_WORD_ROOM)
        );
    }
}
