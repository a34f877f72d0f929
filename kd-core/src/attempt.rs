//! One try at an enrolled user's texts: the prompts after the password, the verdict, and what the
//! template learns from it. Nothing here touches the store.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::challenge;
use crate::config::Config;
use crate::console::Channel;
use crate::dialogue::{Dialogue, Stop};
use crate::hash::Workspace;
use crate::sample::{Correction, Typing};
use crate::scoring::{self, Evidence, Memory, Strictness, Text, Verdict};
use crate::secret::Secret;
use crate::template::{Enrollment, MIN_SAMPLES, OpenText, SealError, SealedTexts, Template, Texts};
use crate::time::Stamp;

/// What has been typed so far, with the parts of the template that it opened.
pub struct Attempt {
    /// Whether the template knows this password. If not, it is wrong or has been changed.
    pub known_password: bool,
    password: OpenText,
    /// `None` where the password may be pasted.
    password_typing: Option<Typing>,
    code_word: Option<(OpenText, Typing)>,
    correction: Option<Correction>,
    /// `None` while logins are still building the template.
    evidence: Option<Evidence>,
    /// The generation and revision of the texts that were opened.
    opened: (Stamp, Stamp),
    /// Kept from the password's hash for the code word's.
    workspace: Workspace,
    /// Stands in for the samples that a wrong password did not open, so that the time taken does
    /// not tell.
    decoy: Option<Memory>,
}

fn enrolled(template: &Template) -> Result<(&Enrollment, &SealedTexts), SealError> {
    match (&template.header.enrollment.value, &template.texts) {
        (Some(enrollment), Texts::Sealed(texts)) => Ok((enrollment, texts)),
        _ => Err(SealError::Damaged),
    }
}

impl Attempt {
    /// Starts from an answer to `Password:`.
    pub fn begin(
        template: &Template,
        password: &Secret,
        typing: Option<Typing>,
    ) -> Result<Self, SealError> {
        let (enrollment, texts) = enrolled(template)?;
        let mut workspace = Workspace::default();
        let password = texts.password.open(password, &mut workspace)?;
        let known_password = password.hash == texts.password.hash;
        let samples = enrollment.password_samples;
        let decoy = (typing.as_ref())
            .filter(|_| !known_password && samples >= MIN_SAMPLES)
            .map(|typing| decoy(typing, samples));
        Ok(Self {
            known_password,
            password,
            password_typing: typing,
            code_word: None,
            correction: None,
            evidence: None,
            opened: (template.header.enrollment.at, enrollment.revised),
            workspace,
            decoy,
        })
    }

    /// Asks for the code word and the challenge. All the heavy work is done between the two, so
    /// that little is left after the last Enter.
    pub fn complete(
        &mut self,
        dialogue: &mut Dialogue<'_>,
        template: &Template,
        password: &Secret,
        config: &Config,
    ) -> Result<(), Stop> {
        let stored = &enrolled(template)?.1.code_word;
        let (code_word, typing, open) = dialogue.code_word(|text| {
            Ok(Some(stored.open(text, &mut self.workspace)?)
                .filter(|open| open.hash == stored.hash))
        })?;
        self.code_word = Some((open, typing));
        self.weigh(template, config)?;
        // The password may have been changed to the code word, and must never be shown.
        if !challenge::resembles(&code_word, password) {
            self.correction = Some(dialogue.challenge(&code_word, template.header.local.swap)?);
        }
        Ok(())
    }

    /// Weighs what has been typed.
    pub fn weigh(&mut self, template: &Template, config: &Config) -> Result<(), SealError> {
        // The hashing is over.
        self.workspace = Workspace::default();
        let enrollment = enrolled(template)?.0;
        if enrollment.learning.is_some() {
            return Ok(());
        }
        if let (Some(memory), Some(typing)) = (&self.decoy, &self.password_typing) {
            std::hint::black_box(scoring::weigh(&config.models, &[Text { memory, typing }]));
        }
        let texts = self.texts();
        self.evidence = (!texts.is_empty()).then(|| scoring::weigh(&config.models, &texts));
        Ok(())
    }

    /// The password, once its rhythm has been learned.
    pub fn password(&self) -> Option<Text<'_>> {
        let typing = self
            .password_typing
            .as_ref()
            .filter(|_| self.password.memory.len() >= MIN_SAMPLES)?;
        Some(Text {
            memory: &self.password.memory,
            typing,
        })
    }

    /// The code word, once it has been typed.
    pub fn code_word(&self) -> Option<Text<'_>> {
        self.code_word.as_ref().map(|(open, typing)| Text {
            memory: &open.memory,
            typing,
        })
    }

    fn texts(&self) -> Vec<Text<'_>> {
        self.password()
            .into_iter()
            .chain(self.code_word())
            .collect()
    }

    /// Whether the challenge was shown and fixed.
    pub fn answered_challenge(&self) -> bool {
        self.correction.is_some()
    }

    /// The strictness that applies: `strict` while the code word stands in for a changed password.
    pub fn strictness(&self, config: &Config) -> Strictness {
        if self.password_typing.is_some() && self.password().is_none() {
            Strictness::Strict
        } else {
            config.strictness
        }
    }

    /// The verdict, or `None` if there is no rhythm to go by. `earlier` holds the scores of the
    /// refusals just before.
    pub fn verdict(&self, earlier: &[f32], config: &Config) -> Option<Verdict> {
        let correction = self
            .code_word()
            .map(|text| text.memory)
            .zip(self.correction.as_ref());
        Some(
            self.evidence
                .as_ref()?
                .verdict(correction, earlier, self.strictness(config)),
        )
    }

    /// Whether `template` is still the enrollment that this attempt opened.
    pub fn is_against(&self, template: &Template) -> bool {
        template.header.enrollment.at == self.opened.0
    }

    /// Learns from an accepted attempt whose password the stack has confirmed. An unknown password
    /// thereby becomes the known one.
    pub fn teach(
        &mut self,
        template: &mut Template,
        verdict: Option<&Verdict>,
        channel: Channel,
        config: &Config,
        now: Stamp,
    ) -> Result<(), SealError> {
        let (enrollment, texts) = enrolled(template)?;
        if enrollment.revised != self.opened.1 {
            // Another login has learned meanwhile.
            self.password.reload(&texts.password)?;
            self.code_word
                .as_mut()
                .map(|(open, _)| open.reload(&texts.code_word))
                .transpose()?;
        }
        let learn = |memory: &mut Memory, typing: &Typing, correction| match verdict {
            Some(verdict) if memory.len() >= MIN_SAMPLES => {
                memory.learn(&typing.rhythm, correction, verdict)
            }
            _ => memory.enroll(&typing.rhythm, correction),
        };
        if let Some(typing) = &self.password_typing {
            learn(&mut self.password.memory, typing, None);
        }
        if let Some((open, typing)) = &mut self.code_word {
            learn(&mut open.memory, typing, self.correction.as_ref());
        }

        // A cautious login leaves the samples, and so the strength, as they were.
        let changed = verdict.is_none_or(|verdict| verdict.confident)
            || self.password.memory.len() <= MIN_SAMPLES;
        let measurable = self
            .code_word()
            .is_some_and(|text| text.memory.len() >= MIN_SAMPLES);
        if let Some(enrollment) = &mut template.header.enrollment.value {
            enrollment.channels.insert(channel);
            if changed && measurable {
                enrollment.strength =
                    scoring::strength(&config.models, &self.texts(), self.strictness(config));
            }
        }
        template.revise(
            self.password.seal()?,
            self.code_word.as_ref().map(|(open, _)| open),
            now,
        )
    }
}

/// Made-up samples shaped like `typing`, which cost about as much to make as stored ones do to open.
fn decoy(typing: &Typing, samples: usize) -> Memory {
    let (mut memory, mut rng) = (Memory::default(), Pcg64Mcg::seed_from_u64(0));
    let mut rhythm = typing.rhythm.clone();
    for _ in 0..samples.min(Memory::CAPACITY) {
        let times = rhythm.intervals.iter_mut().chain(&mut rhythm.holds);
        for time in times.flatten() {
            *time = 0.5 * *time + rng.random_range(0.02..0.12);
        }
        memory.enroll(&rhythm, None);
    }
    memory
}
