//! An account's template in memory, judged and taught through the module's own scoring.

use std::cell::OnceCell;

use kd_rhythm::model::Models;
use kd_rhythm::sample::{Key, Rhythm, Timing, Typing};
use kd_rhythm::scoring::{self, Evidence, Memory, Profile, Strength, Strictness, Text, Verdict};

use super::protocol::Account;

/// What is remembered of an account's owner.
pub struct Template<'a> {
    models: &'a Models,
    texts: &'a [Vec<Key>],
    memories: Vec<Memory>,
    /// Fitted when first needed, without releases and with, and dropped when the memories change.
    profiles: [OnceCell<Profile>; 2],
}

impl<'a> Template<'a> {
    /// The template as the account's enrollment leaves it.
    pub fn enroll(models: &'a Models, account: &Account<'a>) -> Self {
        let mut memories = vec![Memory::default(); account.texts.len()];
        for sample in account.enrollment {
            for (memory, rhythm) in memories.iter_mut().zip(sample) {
                memory.enroll(rhythm, None);
            }
        }
        Self {
            models,
            texts: account.texts,
            memories,
            profiles: Default::default(),
        }
    }

    /// Weighs one attempt.
    pub fn weigh(&self, sample: &[Rhythm]) -> Evidence {
        let timing = scoring::timing(sample);
        let profile = self.profiles[usize::from(timing == Timing::Releases)].get_or_init(|| {
            let keys = self.texts.iter().map(Vec::as_slice);
            let texts: Vec<_> = keys.zip(&self.memories).collect();
            Profile::fit(self.models, &texts, timing)
        });
        profile.weigh(&sample.iter().collect::<Vec<_>>())
    }

    /// What `kd-enroll status` would report.
    pub fn strength(&self, strictness: Strictness) -> Strength {
        let typings = self.texts.iter().map(|keys| Typing {
            keys: keys.clone(),
            rhythm: Rhythm::default(),
        });
        let typings: Vec<_> = typings.collect();
        let texts = self
            .memories
            .iter()
            .zip(&typings)
            .map(|(memory, typing)| Text { memory, typing });
        scoring::strength(self.models, &texts.collect::<Vec<_>>(), strictness)
    }

    /// Does what the module does after a login with this verdict.
    pub fn learn(&mut self, sample: &[Rhythm], verdict: &Verdict) {
        if verdict.refusal.is_none() {
            for (memory, rhythm) in self.memories.iter_mut().zip(sample) {
                memory.learn(rhythm, None, verdict);
            }
            self.profiles = Default::default();
        }
    }
}
