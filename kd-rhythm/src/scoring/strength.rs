//! How well a template protects, estimated by letting synthetic strangers try it.

use serde::{Deserialize, Serialize};

use super::profile::knows;
use super::{Profile, Strictness, Text};
use crate::model::Models;
use crate::sample::Timing;
use crate::synthetic::Typist;

/// How many strangers try.
const STRANGERS: usize = 200;
/// Long texts get fewer, so that all together type no more keys than this.
const MOST_KEYS: usize = 10_000;
/// Real impostors score about this much higher than synthetic ones.
const UNDERRATED: f32 = 0.45;
/// They are more varied too, so a score this near the threshold counts in part.
const BLUR: f32 = 0.3;
/// A template is weak if more of impostors' tries than this pass.
const WEAK: f32 = 0.2;

/// The estimated share of impostors' tries that pass, for each kind of timing the template knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Strength {
    /// On a channel that sees presses only.
    pub presses: Option<f32>,
    /// On a channel that sees releases too.
    pub releases: Option<f32>,
}

impl Strength {
    /// Whether some channel lets in too many impostors. It is the impostor who picks the channel.
    pub fn is_weak(&self) -> bool {
        [self.presses, self.releases]
            .into_iter()
            .flatten()
            .any(|share| share > WEAK)
    }
}

/// Estimates how well the memories protect their texts. Only the keys of each typing are used.
///
/// A login cannot afford to train the costliest models twice more, so the default model stands in
/// for them.
pub fn strength(models: &Models, texts: &[Text<'_>], strictness: Strictness) -> Strength {
    let is_costly = models.iter().any(|(_, model)| model.is_costly());
    let models = if is_costly {
        &Models::default()
    } else {
        models
    };
    let keys: usize = texts.iter().map(|text| text.typing.keys.len()).sum();
    let strangers = (MOST_KEYS / keys.max(1)).clamp(1, STRANGERS);

    let share = |timing| {
        let profile = Profile::fit(models, &super::known(texts), timing);
        let passes = (0..strangers as u64).map(|seed| {
            let mut stranger = Typist::stranger(seed);
            let rhythms: Vec<_> = texts
                .iter()
                .map(|text| stranger.type_text(&text.typing.keys, timing))
                .collect();
            let evidence = profile.weigh(&rhythms.iter().collect::<Vec<_>>());
            let margin = evidence.score + UNDERRATED - strictness.threshold();
            match evidence.objection {
                Some(_) => 0.0,
                None if evidence.needs_threshold => 1.0 / (1.0 + (-margin / BLUR).exp()),
                None => 1.0,
            }
        });
        passes.sum::<f32>() / strangers as f32
    };
    let estimate = |timing| {
        texts
            .iter()
            .any(|text| knows(text.memory, timing))
            .then(|| share(timing))
    };
    Strength {
        presses: estimate(Timing::Presses),
        releases: estimate(Timing::Releases),
    }
}
