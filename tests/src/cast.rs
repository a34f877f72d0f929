//! An owner and an impostor whom the current model tells apart with room to spare.
//!
//! These tests ask whether a verdict gets through real programs, not how often it is right. So the
//! people are chosen by rule, through the product's own scoring, and follow the model as it changes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use kd_core::habits::{Habit, Habits, Round, Voucher};
use kd_core::model::Models;
use kd_core::running::{BUDGET, Sitting, Test};
use kd_core::sample::{Correction, Key, Timing};
use kd_core::scoring::{Evidence, Part, Reason, Strictness};
use kd_core::time::Stamp;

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
    /// Whether each text must also decide alone, as after a password change. For the owner, that
    /// is at the default strictness.
    pub each_text_alone: bool,
    /// The strictness at which the owner must pass in one round.
    pub strictness: Strictness,
}

impl Default for Rule {
    fn default() -> Self {
        Self {
            models: Models::default(),
            timing: Timing::Presses,
            enrolled: people::ENROLLMENT,
            attempts: 12,
            each_text_alone: true,
            strictness: Strictness::Strict,
        }
    }
}

impl Rule {
    /// For a test that types the enrollment, and then a few logins.
    pub fn short() -> Self {
        Self {
            enrolled: kd_core::enrollment::MIN_SAMPLES,
            attempts: 6,
            each_text_alone: false,
            ..Self::default()
        }
    }
}

/// The people of one test. Each attempt is handed out once, since a repeat would be a replay.
pub struct Cast {
    /// The owner's enrollment.
    pub enrollment: Vec<Attempt>,
    /// Later attempts of the owner. Each passes in its first round: at the rule's strictness
    /// against the enrollment, and at the default one once those before it have been learned from.
    pub owner: Vec<Attempt>,
    /// Another person's attempts at the same texts. Each fails even at `lenient`, by rhythm alone,
    /// however often it is typed.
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
        Self::among(&people::usual(), rule)
    }

    /// Synthetic typists, for texts that no real person typed.
    pub fn synthetic(password: &[u8], code_word: &[u8]) -> Self {
        let rule = Rule {
            each_text_alone: false,
            ..Rule::default()
        };
        Self::among(&people::synthetic(password, code_word), &rule)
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
            let owner = judge.pick_owner(seen(&person[rule.enrolled..]))?;
            let mut others = people
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != index);
            let impostor =
                others.find_map(|(_, other)| judge.pick_impostor(seen(&other[rule.enrolled..])))?;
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

    /// Two rounds that let the owner into a new template only together. For the default rule.
    pub fn two_rounds(&self) -> [Attempt; 2] {
        let rule = Rule {
            each_text_alone: false,
            ..Rule::default()
        };
        let (judge, now) = (Judge::new(&self.enrollment, &rule), Stamp::now());
        let (usual, best) = (&self.owner[0], &self.owner[self.owner.len() - 1]);
        let unsteady = (1..200).map(|step| {
            let stretch = 1.0 + 0.02 * step as f32;
            let change = |index: usize, time: f32| time * [stretch, 1.0][index % 2];
            usual.clone().retimed(change)
        });
        let mut doubtful = unsteady.filter(|first| {
            judge.always(first, |evidence| {
                let tally = Test::default().tally(evidence, Strictness::Lenient, now);
                let mut test = Test::default();
                test.apply(&test.counting(Sitting::default(), Some(tally.margin), now));
                let passes =
                    |it: &Evidence| test.tally(it, Strictness::default(), now).doubt.is_none();
                tally.doubt == Some(Reason::Rhythm) && judge.always(best, passes)
            })
        });
        [
            doubtful
                .next()
                .expect("no round of the owner is just doubtful"),
            best.clone(),
        ]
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

/// Which texts of a round are weighed: the password, and the code word.
type Texts = [bool; 2];

const BOTH: Texts = [true, true];

/// An enrollment, as a login weighs rounds against it.
#[derive(Clone)]
struct Judge {
    habits: Habits,
    choices: &'static [Texts],
    attempts: usize,
    strictness: Strictness,
}

impl Judge {
    /// After the rounds of `enrollment`.
    fn new(enrollment: &[Attempt], rule: &Rule) -> Self {
        let texts = [&enrollment[0].password, &enrollment[0].code_word];
        let texts = texts.map(|line| Habit::new(Key::of(&line.text)));
        let mut habits = Habits::new(&rule.models, texts.into());
        let corrections: Vec<_> = enrollment.iter().map(Attempt::correction).collect();
        let rounds = enrollment.iter().zip(&corrections);
        let rounds = rounds.map(|(attempt, correction)| round(attempt, BOTH, Some(correction)));
        habits.enroll(&rounds.collect::<Vec<_>>(), Stamp::now());
        Self {
            habits,
            choices: match rule.each_text_alone {
                true => &[BOTH, [true, false], [false, true]],
                false => &[BOTH],
            },
            attempts: rule.attempts,
            strictness: rule.strictness,
        }
    }

    /// What `attempt` says as a first round.
    fn weigh(&self, attempt: &Attempt) -> Evidence {
        let correction = attempt.correction();
        let weighed = self.habits.weigh(&round(attempt, BOTH, Some(&correction)));
        weighed.unwrap()
    }

    /// Whether `holds` of all that `attempt` could say: in any round, a little off, and by each
    /// choice of texts.
    fn always(&self, attempt: &Attempt, holds: impl Fn(&Evidence) -> bool) -> bool {
        [0.0, SLACK, -SLACK].into_iter().all(|skew| {
            let skewed = attempt
                .clone()
                .retimed(|index, time| (time + [skew, -skew][index % 2]).max(0.0));
            let correction = skewed.correction();
            self.choices.iter().all(|&texts| {
                [Some(&correction), None].into_iter().all(|correction| {
                    let weighed = self.habits.weigh(&round(&skewed, texts, correction));
                    weighed.is_some_and(|evidence| holds(&evidence))
                })
            })
        })
    }

    /// `attempts`, the most like the owner's first.
    fn ranked(&self, attempts: Vec<Attempt>) -> Vec<Attempt> {
        let scored = attempts.into_iter().map(|it| (self.weigh(&it).score, it));
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, attempt)| attempt).collect()
    }

    fn pick_owner(&self, attempts: Vec<Attempt>) -> Option<Vec<Attempt>> {
        let passes = |evidence: &Evidence, strictness| {
            let tally = Test::default().tally(evidence, strictness, Stamp::now());
            tally.doubt.is_none()
        };
        let mut clear = self.ranked(attempts);
        clear.retain(|attempt| {
            self.always(attempt, |evidence| match evidence.basis.part {
                Part::Whole => passes(evidence, self.strictness),
                _ => passes(evidence, Strictness::default()),
            })
        });
        (clear.len() >= self.attempts).then_some(())?;
        clear.truncate(2 * self.attempts);

        // Each login changes the template, and a high score raises the bar: so the best come last.
        let mut later = Self {
            choices: &[BOTH],
            ..self.clone()
        };
        self.enough(clear.into_iter().rev().filter(|attempt| {
            let still_passes = later.always(attempt, |it| passes(it, Strictness::default()));
            if still_passes {
                later.learn(attempt);
            }
            still_passes
        }))
    }

    fn pick_impostor(&self, attempts: Vec<Attempt>) -> Option<Vec<Attempt>> {
        let never_passes = |evidence: &Evidence| {
            let (mut test, now) = (Test::default(), Stamp::now());
            (0..BUDGET).all(|_| {
                let tally = test.tally(evidence, Strictness::Lenient, now);
                test.apply(&test.counting(Sitting::default(), Some(tally.margin), now));
                tally.doubt == Some(Reason::Rhythm) && evidence.score < 0.0
            })
        };
        let worst_first = self.ranked(attempts).into_iter().rev();
        self.enough(worst_first.filter(|attempt| self.always(attempt, never_passes)))
    }

    fn enough(&self, attempts: impl Iterator<Item = Attempt>) -> Option<Vec<Attempt>> {
        Some(attempts.take(self.attempts).collect::<Vec<_>>())
            .filter(|it| it.len() == self.attempts)
    }

    fn learn(&mut self, attempt: &Attempt) {
        let correction = attempt.correction();
        let rounds = [round(attempt, BOTH, Some(&correction))];
        let lessons = self
            .habits
            .lessons(&rounds, Voucher::Verdict, 0, Stamp::now());
        self.habits.learn(lessons);
    }
}

fn round<'a>(attempt: &'a Attempt, texts: Texts, correction: Option<&'a Correction>) -> Round<'a> {
    let lines = [&attempt.password, &attempt.code_word]
        .into_iter()
        .zip(texts);
    Round {
        rhythms: lines
            .map(|(line, is_weighed)| is_weighed.then_some(&line.rhythm))
            .collect(),
        correction,
    }
}
