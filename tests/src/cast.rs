//! An owner and an impostor whom the current model tells apart with room to spare.
//!
//! These tests ask whether a verdict gets through real programs, not how often it is right. So the
//! people are chosen by rule, through the product's own scoring, and follow the model as it changes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use kd_core::model::Models;
use kd_core::sample::{Key, Timing};
use kd_core::scoring::{Memory, Profile, Reason, Strictness, Verdict};

use crate::attempt::Attempt;
use crate::people::{self, Person};

/// Seconds by which a chosen attempt's intervals may be off without changing its verdict.
const SLACK: f32 = 0.006;

/// Who must be told apart, and how.
#[derive(Clone)]
pub struct Rule {
    /// The judge.
    pub models: Models,
    /// What the channel sees.
    pub timing: Timing,
    /// How many of the owner's first attempts are enrolled.
    pub enrolled: usize,
    /// How many attempts each of the two must have in hand.
    pub attempts: usize,
    /// Whether each text must also decide alone, as after a password change.
    pub each_text_alone: bool,
}

impl Default for Rule {
    fn default() -> Self {
        Self {
            models: Models::default(),
            timing: Timing::Presses,
            enrolled: people::ENROLLMENT,
            attempts: 12,
            each_text_alone: true,
        }
    }
}

/// The people of one test. Each attempt is handed out once, since a repeat would be a replay.
pub struct Cast {
    /// The owner's enrollment.
    pub enrollment: Vec<Attempt>,
    /// The owner's later attempts, best first. Each passes even at `strict`.
    pub owner: Vec<Attempt>,
    /// Another person's attempts at the same texts. Each fails even at `lenient`, by rhythm alone.
    pub impostor: Vec<Attempt>,
    used: [AtomicUsize; 2],
}

impl Cast {
    /// For the default model on a plain terminal.
    pub fn usual() -> Self {
        static CHOSEN: OnceLock<Cast> = OnceLock::new();
        let chosen = CHOSEN.get_or_init(|| Self::by(&Rule::default()));
        Self {
            enrollment: chosen.enrollment.clone(),
            owner: chosen.owner.clone(),
            impostor: chosen.impostor.clone(),
            used: Default::default(),
        }
    }

    /// From the real people of the CMU set if the data is there, and else from synthetic typists.
    pub fn by(rule: &Rule) -> Self {
        if people::have_data() {
            Self::among(&people::cmu(), rule)
        } else {
            Self::among(
                &people::synthetic(people::PASSWORD, people::CODE_WORD),
                rule,
            )
        }
    }

    /// Synthetic typists, for texts that no real person typed.
    pub fn synthetic(password: &[u8], code_word: &[u8]) -> Self {
        Self::among(&people::synthetic(password, code_word), &Rule::default())
    }

    /// The fastest typist who meets `rule`, which keeps replays short, and the fastest impostor.
    pub fn among(people: &[Person], rule: &Rule) -> Self {
        let mut people: Vec<_> = people.iter().collect();
        people.sort_by_key(|person| milliseconds(person));
        let seen = |attempts: &[Attempt]| -> Vec<_> {
            attempts
                .iter()
                .map(|attempt| attempt.clone().seen_with(rule.timing))
                .collect()
        };
        let cast = people.iter().enumerate().find_map(|(index, person)| {
            let enrollment = seen(&person[..rule.enrolled]);
            let judge = Judge::new(&enrollment, rule);
            let owner = judge.pick(seen(&person[rule.enrolled..]), Strictness::Strict, None)?;
            let mut others = people
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != index);
            let impostor = others.find_map(|(_, other)| {
                judge.pick(
                    seen(&other[rule.enrolled..]),
                    Strictness::Lenient,
                    Some(Reason::Rhythm),
                )
            })?;
            let used = Default::default();
            Some(Self {
                enrollment,
                owner,
                impostor,
                used,
            })
        });
        cast.expect("the model tells no two of these people clearly apart")
    }

    /// The password.
    pub fn password(&self) -> &[u8] {
        &self.enrollment[0].password.text
    }

    /// The code word.
    pub fn code_word(&self) -> &[u8] {
        &self.enrollment[0].code_word.text
    }

    /// The owner's next attempt.
    pub fn owner(&self) -> Attempt {
        self.owner[self.used[0].fetch_add(1, Ordering::Relaxed)].clone()
    }

    /// The impostor's next attempt. These start over, since a refused one is not remembered.
    pub fn impostor(&self) -> Attempt {
        let count = self.used[1].fetch_add(1, Ordering::Relaxed);
        self.impostor[count % self.impostor.len()].clone()
    }
}

fn milliseconds(person: &Person) -> u64 {
    let intervals = person
        .iter()
        .flat_map(|attempt| &attempt.password.rhythm.intervals);
    (intervals.flatten().sum::<f32>() * 1000.0) as u64
}

/// What an enrollment leaves of the password and of the code word.
pub fn memories(enrollment: &[Attempt]) -> [Memory; 2] {
    let [mut password, mut code_word] = <[Memory; 2]>::default();
    for attempt in enrollment {
        password.enroll(&attempt.password.rhythm, None);
        code_word.enroll(&attempt.code_word.rhythm, Some(&attempt.correction()));
    }
    [password, code_word]
}

struct Judge {
    /// Each with the texts it covers: 0 is the password and 1 the code word.
    profiles: Vec<(Profile, &'static [usize])>,
    code_word: Memory,
    attempts: usize,
}

impl Judge {
    fn new(enrollment: &[Attempt], rule: &Rule) -> Self {
        let memories = memories(enrollment);
        let keys =
            [&enrollment[0].password, &enrollment[0].code_word].map(|line| Key::of(&line.text));
        let choices: &[&[usize]] = if rule.each_text_alone {
            &[&[0, 1], &[0], &[1]]
        } else {
            &[&[0, 1]]
        };
        let profiles = choices.iter().map(|&choice| {
            let texts: Vec<_> = choice
                .iter()
                .map(|&text| (&keys[text][..], &memories[text]))
                .collect();
            (Profile::fit(&rule.models, &texts, rule.timing), choice)
        });
        Self {
            profiles: profiles.collect(),
            code_word: memories[1].clone(),
            attempts: rule.attempts,
        }
    }

    /// The attempts that most clearly end in `refusal`, if there are enough of them.
    fn pick(
        &self,
        attempts: Vec<Attempt>,
        strictness: Strictness,
        refusal: Option<Reason>,
    ) -> Option<Vec<Attempt>> {
        let side = if refusal.is_none() { 1.0 } else { -1.0 };
        let clearness = |attempt: &Attempt| {
            let mut least = f32::MAX;
            for skew in [0.0, SLACK, -SLACK] {
                let skewed = attempt
                    .clone()
                    .retimed(|index, time| (time + [skew, -skew][index % 2]).max(0.0));
                for verdict in self.verdicts(&skewed, strictness) {
                    (verdict.refusal == refusal).then_some(())?;
                    least = least.min(side * verdict.score);
                }
            }
            Some(least)
        };
        let mut clear: Vec<_> = attempts
            .into_iter()
            .filter_map(|attempt| Some((clearness(&attempt)?, attempt)))
            .collect();
        clear.sort_by(|a, b| b.0.total_cmp(&a.0));
        (clear.len() >= self.attempts)
            .then(|| clear.into_iter().map(|(_, attempt)| attempt).collect())
    }

    fn verdicts(&self, attempt: &Attempt, strictness: Strictness) -> impl Iterator<Item = Verdict> {
        self.profiles.iter().map(move |(profile, texts)| {
            let lines = [&attempt.password, &attempt.code_word];
            let rhythms: Vec<_> = texts.iter().map(|&text| &lines[text].rhythm).collect();
            let correction = attempt.correction();
            let evidence = profile.weigh(&rhythms);
            match texts.contains(&1) {
                true => evidence.with_correction(&self.code_word, &correction),
                false => evidence,
            }
            .verdict(strictness)
        })
    }
}
