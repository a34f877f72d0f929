//! A person's samples while they are open: how a round is weighed against them, and what a login
//! adds to them. Logins, `kd-enroll` and `evaluate` all go through here.

mod lesson;
mod placing;
mod retyped;
mod shelf;

use std::cell::RefCell;
use std::rc::Rc;

use zeroize::Zeroizing;

pub use lesson::{Lesson, Voucher};
pub use shelf::{GONE_ON, Label, RHYTHMS, RhythmId, Role, Shelf, UNUSED_FOR};

use crate::model::Models;
use crate::population::median;
use crate::sample::{Correction, Key, Rhythm, Timing, Typing};
use crate::scoring::{
    self, Basis, Deviations, Evidence, Memory, Part, Profile, Reason, Signs, Strength, Strictness,
    Text,
};

/// The fewest samples from which a text is judged.
pub const FIRST_VERDICT: usize = 5;
/// The fewest to which a model can be fitted.
const FEWEST: usize = 2;
/// The newest scores that make the owner's usual one.
const USUAL_SCORES: usize = 20;

/// Each further rhythm is a further target for an impostor. So someone who has several pays this
/// much of their score in the one that they used last,
const SHARING_COST: f32 = 0.12;
/// and this much in any other.
const SWITCHING_COST: f32 = 0.4;

/// One text, typed once by its owner.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// Its times.
    pub rhythm: Rhythm,
    /// How the challenge that followed it was fixed.
    pub correction: Option<Correction>,
    /// What its round scored, if that was weighed.
    pub scored: Option<(Basis, f32)>,
}

/// What is remembered of one text.
#[derive(Clone, Default)]
pub struct Habit {
    /// Its keys.
    pub keys: Zeroizing<Vec<Key>>,
    /// Its samples: none, for a password that is new or wrong.
    pub shelf: Shelf<Sample>,
}

/// The texts of a login, typed once each.
#[derive(Clone, Default)]
pub struct Round<'a> {
    /// One for each of the [`Habits`]' texts: `None` if it was not asked for.
    pub rhythms: Vec<Option<&'a Rhythm>>,
    /// The challenge, which is made from the last text.
    pub correction: Option<&'a Correction>,
}

impl<'a> Round<'a> {
    /// Every text, and no challenge.
    pub fn of(rhythms: &'a [Rhythm]) -> Self {
        Self {
            rhythms: rhythms.iter().map(Some).collect(),
            correction: None,
        }
    }
}

/// One rhythm of some of the texts, fitted.
struct Judge {
    rhythm: RhythmId,
    texts: Vec<usize>,
    timing: Timing,
    memories: Vec<Memory>,
    profile: Profile,
    basis: Basis,
    usual: Option<f32>,
    plainer: f32,
}

/// What is remembered of a person's texts, the password first.
#[derive(Clone)]
pub struct Habits {
    models: Models,
    texts: Vec<Habit>,
    /// Each rhythm, the one used last first, with how many samples each text has in it.
    rhythms: Vec<(RhythmId, Vec<usize>)>,
    /// Fitted when first needed, and dropped when the samples change.
    judges: RefCell<Vec<Rc<Judge>>>,
}

impl Habits {
    /// The `texts`, to be weighed by `models`.
    pub fn new(models: &Models, texts: Vec<Habit>) -> Self {
        let mut habits = Self {
            models: models.clone(),
            texts,
            rhythms: Vec::new(),
            judges: RefCell::default(),
        };
        habits.take_stock();
        habits
    }

    fn take_stock(&mut self) {
        // The code word outlasts passwords, so its shelf says which rhythms there are.
        let mut each = self.texts.iter().rev().map(|text| text.shelf.rhythms());
        let rhythms = each.find(|rhythms| !rhythms.is_empty()).unwrap_or_default();
        let counted = rhythms.into_iter().map(|rhythm| {
            let count = |text: &Habit| text.shelf.count(Some(rhythm), Timing::Presses);
            (rhythm, self.texts.iter().map(count).collect())
        });
        self.rhythms = counted.collect();
        self.judges.get_mut().clear();
    }

    /// The rhythms that can judge, the one used last first.
    pub fn rhythms(&self) -> impl Iterator<Item = RhythmId> {
        let least = self.least();
        let rhythms = self.rhythms.iter();
        rhythms
            .filter(move |(_, counts)| counts.iter().any(|&count| count >= least))
            .map(|&(rhythm, _)| rhythm)
    }

    /// The samples that a text needs to be judged: [`FIRST_VERDICT`], unless an evaluation has
    /// enrolled on fewer.
    fn least(&self) -> usize {
        let counts = self.rhythms.iter().flat_map(|(_, counts)| counts.last());
        let most = counts.max().filter(|&&most| most > 0);
        most.map_or(FIRST_VERDICT, |&most| most.clamp(FEWEST, FIRST_VERDICT))
    }

    /// Weighs a round by the rhythm that it is most like. `None` if nothing in it can be judged.
    ///
    /// The first call does the heavy work of a login, and later ones reuse it.
    pub fn weigh(&self, round: &Round<'_>) -> Option<Evidence> {
        let mut each: Vec<_> = self
            .rhythms()
            .filter_map(|rhythm| self.weigh_as(rhythm, round, self.least()))
            .collect();
        let rhythms = each.len();
        if rhythms > 1 {
            let costs = [SHARING_COST].into_iter().chain([SWITCHING_COST; RHYTHMS]);
            for (evidence, cost) in each.iter_mut().zip(costs) {
                evidence.score -= cost;
                // A bar that follows the usual score is high already.
                evidence.usual = evidence.usual.map(|usual| usual - cost);
            }
        }
        let is_replay = |evidence: &Evidence| evidence.objection == Some(Reason::Replay);
        let is_replay = each.iter().any(is_replay) || self.replays_unjudged(round);
        let best = each.into_iter().max_by(|a, b| {
            let order = a.objection.is_none().cmp(&b.objection.is_none());
            order.then(a.score.total_cmp(&b.score))
        })?;
        Some(Evidence {
            objection: is_replay.then_some(Reason::Replay).or(best.objection),
            rhythms,
            ..best
        })
    }

    /// Weighs those texts of `round` that have `least` samples in `rhythm`, if any has.
    fn weigh_as(&self, rhythm: RhythmId, round: &Round<'_>, least: usize) -> Option<Evidence> {
        let (_, counts) = self.rhythms.iter().find(|(known, _)| *known == rhythm)?;
        let typed = round.rhythms.iter().zip(counts).enumerate();
        let (texts, typed): (Vec<_>, Vec<_>) = typed
            .filter(|(_, (_, count))| **count >= least)
            .filter_map(|(text, (typed, _))| Some((text, (*typed)?)))
            .unzip();
        let timing = scoring::timing(typed);
        (!texts.is_empty()).then(|| self.weigh_by(&self.judge(rhythm, texts, timing), round))
    }

    fn weigh_by(&self, judge: &Judge, round: &Round<'_>) -> Evidence {
        let typed = judge.texts.iter().filter_map(|&text| round.rhythms[text]);
        let mut rhythms: Vec<_> = typed.collect();
        let mut evidence = Evidence {
            basis: judge.basis,
            usual: judge.usual,
            plainer: judge.plainer,
            rhythm: judge.rhythm,
            ..judge.profile.weigh(&rhythms)
        };
        let judges_last = judge.texts.last() == Some(&(self.texts.len() - 1));
        if let (Some(correction), Some(memory), Some(first), true) = (
            round.correction,
            judge.memories.last(),
            rhythms.pop(),
            judges_last,
        ) {
            if let Some(again) = &retyped::overlay(first, correction) {
                // A mean leaves the scale as it is, and gives nothing for one typing sent twice.
                rhythms.push(again);
                let again = judge.profile.weigh(&rhythms);
                if again.objection != Some(Reason::Extreme) {
                    evidence.score = f32::midpoint(evidence.score, again.score);
                }
            }
            evidence = evidence.with_correction(memory, correction);
        }
        evidence
    }

    fn judge(&self, rhythm: RhythmId, texts: Vec<usize>, timing: Timing) -> Rc<Judge> {
        let mut judges = self.judges.borrow_mut();
        let is_it = |judge: &&Rc<Judge>| {
            (judge.rhythm, &judge.texts, judge.timing) == (rhythm, &texts, timing)
        };
        if let Some(judge) = judges.iter().find(is_it) {
            return Rc::clone(judge);
        }
        let habits = || texts.iter().map(|&text| &self.texts[text]);
        let memories: Vec<_> = habits().map(|habit| habit.memory(rhythm)).collect();
        let known: Vec<_> = habits()
            .map(|habit| &habit.keys[..])
            .zip(&memories)
            .collect();
        let has_holds = memories.iter().all(|memory| memory.knows(timing));
        let basis = Basis {
            timing: if has_holds { timing } else { Timing::Presses },
            part: match texts[..] {
                _ if texts.len() == self.texts.len() => Part::Whole,
                [0] => Part::Password,
                _ => Part::CodeWord,
            },
        };
        let judge = Rc::new(Judge {
            profile: Profile::fit(&self.models, &known, timing),
            usual: habits()
                .next_back()
                .and_then(|habit| habit.usual(rhythm, basis)),
            plainer: memories.last().map_or(0.0, |it| it.unused_to(timing)),
            rhythm,
            texts,
            timing,
            memories,
            basis,
        });
        judges.push(Rc::clone(&judge));
        judge
    }

    /// Whether `round` replays a text's sample in a rhythm that has too few of them to judge it.
    fn replays_unjudged(&self, round: &Round<'_>) -> bool {
        self.rhythms.iter().any(|(rhythm, counts)| {
            let texts = self.texts.iter().zip(counts).zip(&round.rhythms);
            texts
                .filter(|((_, count), _)| **count < self.least())
                .filter_map(|((habit, _), typed)| Some((habit, (*typed)?)))
                .any(|(habit, typed)| {
                    scoring::is_replay(typed, habit.keys.len(), &habit.memory(*rhythm))
                })
        })
    }

    /// How far each time of `round` lies from the owner's usual one in `rhythm`, text by text.
    pub fn deviations(&self, round: &Round<'_>, rhythm: RhythmId) -> Vec<Option<Deviations>> {
        let of = |(habit, typed): (&Habit, &Option<&Rhythm>)| {
            let memory = &Some(habit.memory(rhythm)).filter(|memory| !memory.is_empty())?;
            let typing = &habit.typing((*typed)?.clone());
            Some(scoring::deviations(&Text { memory, typing }))
        };
        self.texts.iter().zip(&round.rhythms).map(of).collect()
    }

    /// How well the samples protect: as well as the weakest rhythm that can judge does.
    pub fn strength(&self, strictness: Strictness) -> Strength {
        Strength::of(|timing| self.signs(timing), strictness)
    }

    /// What [`Habits::strength`] rests on, for each rhythm that knows `timing`.
    pub fn signs(&self, timing: Timing) -> Vec<Signs> {
        let of = |rhythm| {
            let texts = self.texts.iter();
            let texts = texts.map(|habit| (&habit.keys[..], habit.memory(rhythm)));
            let texts: Vec<_> = texts
                .filter(|(_, memory)| memory.len() >= FIRST_VERDICT)
                .collect();
            let texts: Vec<_> = texts.iter().map(|(keys, memory)| (*keys, memory)).collect();
            Signs::of(&self.models, &texts, timing)
        };
        self.rhythms().filter_map(of).collect()
    }
}

impl Habit {
    /// A text with no samples yet.
    pub fn new(keys: Vec<Key>) -> Self {
        Self {
            keys: keys.into(),
            shelf: Shelf::default(),
        }
    }

    fn samples(&self, rhythm: RhythmId) -> impl DoubleEndedIterator<Item = &(Label, Sample)> {
        self.shelf
            .iter()
            .filter(move |(label, _)| label.rhythm == rhythm)
    }

    /// The samples of one rhythm, as the models take them.
    fn memory(&self, rhythm: RhythmId) -> Memory {
        let mut memory = Memory::default();
        for (label, sample) in self.samples(rhythm) {
            match label.role {
                Role::Seen => memory.note(&sample.rhythm),
                _ => memory.enroll(&sample.rhythm, sample.correction.as_ref()),
            }
        }
        memory
    }

    /// The median of the owner's recent scores on the same `basis`.
    fn usual(&self, rhythm: RhythmId, basis: Basis) -> Option<f32> {
        let scored = self
            .samples(rhythm)
            .rev()
            .filter_map(|(_, sample)| sample.scored);
        let scored: Vec<_> = scored.collect();
        // Two assumed scores keep the first few of the owner's from swinging the bar.
        let middle = |only: Option<Basis>, assumed| {
            let wanted = scored
                .iter()
                .filter(|(theirs, _)| only.is_none_or(|only| only == *theirs));
            let scores = wanted.map(|&(_, score)| score);
            median(scores.take(USUAL_SCORES).chain([assumed; 2]))
        };
        // Otherwise a channel or a text that the owner never uses would have the lowest bar.
        let on_any_basis = middle(None, crate::running::ORDINARY)?;
        middle(Some(basis), on_any_basis)
    }

    fn typing(&self, rhythm: Rhythm) -> Typing {
        Typing {
            keys: self.keys.to_vec(),
            rhythm,
        }
    }
}

#[cfg(test)]
mod tests;
