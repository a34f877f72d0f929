//! From samples to a verdict.
//!
//! A [`Memory`] holds a text's raw samples. A [`Profile`] is the models fitted to an account's
//! memories and calibrated; it weighs an attempt into [`Evidence`], which gives the [`Verdict`].

mod calibration;
pub mod correction;
mod deviations;
mod guards;
mod memory;
mod profile;
mod replay;
mod strength;
mod strictness;
mod verdict;

pub use deviations::{Deviations, deviations};
pub use guards::{Unusable, check, is_human};
pub use memory::Memory;
pub use profile::Profile;
pub use strength::{Signs, Strength};
pub use strictness::Strictness;
pub use verdict::{Basis, Evidence, Part, Reason, Verdict};

use crate::model::Models;
use crate::sample::{Key, Rhythm, Timing, Typing};

/// One text as just typed, with what is remembered of it.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    /// The owner's samples.
    pub memory: &'a Memory,
    /// The attempt.
    pub typing: &'a Typing,
}

/// Weighs one attempt at one or two texts. This is all the heavy work of a login.
pub fn weigh(models: &Models, texts: &[Text<'_>]) -> Evidence {
    let rhythms: Vec<_> = texts.iter().map(|text| &text.typing.rhythm).collect();
    Profile::fit(models, &known(texts), timing(rhythms.iter().copied())).weigh(&rhythms)
}

/// Whether `rhythm` replays a sample in `memory`, for a text of `keys` keys that no model is fitted to.
pub fn is_replay(rhythm: &Rhythm, keys: usize, memory: &Memory) -> bool {
    *memory != Memory::default()
        && replay::Recordings::new(memory, keys).evidence(rhythm) > replay::CONCLUSIVE
}

/// The timing by which an attempt is judged: releases only if each text has them.
pub fn timing<'a>(rhythms: impl IntoIterator<Item = &'a Rhythm>) -> Timing {
    let each = rhythms.into_iter().map(Rhythm::timing);
    each.min().unwrap_or(Timing::Releases)
}

/// What a [`Profile`] is fitted to.
fn known<'a>(texts: &[Text<'a>]) -> Vec<(&'a [Key], &'a Memory)> {
    texts
        .iter()
        .map(|text| (&text.typing.keys[..], text.memory))
        .collect()
}

#[cfg(test)]
mod tests;
