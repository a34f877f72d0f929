//! When each key of one answer went down and came up, and which of those times can be trusted.

use kd_core::console::Unanswered;
use kd_core::sample::{Correction, Edit, Rhythm, Stroke};
use zeroize::{DefaultIsZeroes, Zeroizing};

use crate::keys::KeyId;

/// Enough to type the longest line three times over.
const MAX_PRESSES: usize = 2048;

/// Events closer than this many seconds travelled together, so their gap is not the typist's.
const TOGETHER: f64 = 0.001;

#[derive(Clone, Copy, Default)]
struct Press {
    /// `None` for a key that did nothing.
    edit: Option<Edit>,
    /// `None` for a key that was typed while nobody was reading.
    at: Option<f64>,
    hold: Option<f32>,
    /// Set until the key comes up.
    down: Option<KeyId>,
}

impl DefaultIsZeroes for Press {}

/// Every press of one answer, in order, erased ones included.
pub struct Timeline(Zeroizing<Vec<Press>>);

impl Timeline {
    pub fn new() -> Self {
        Self(Zeroizing::new(Vec::with_capacity(MAX_PRESSES)))
    }

    /// The index that the next press will get.
    pub fn next(&self) -> usize {
        self.0.len()
    }

    pub fn press(
        &mut self,
        edit: Option<Edit>,
        id: Option<KeyId>,
        at: Option<f64>,
    ) -> Result<(), Unanswered> {
        if self.0.len() == MAX_PRESSES {
            return Err(Unanswered::TooLong);
        }
        // If this key is still down, its release was lost.
        if let Some(id) = id {
            self.release(id, None);
        }
        self.0.push(Press {
            edit,
            at,
            hold: None,
            down: id,
        });
        Ok(())
    }

    pub fn release(&mut self, id: KeyId, at: Option<f64>) {
        if let Some(press) = self.0.iter_mut().rfind(|press| press.down == Some(id)) {
            press.down = None;
            press.hold = gap(press.at, at);
        }
    }

    /// Whether a key that was pressed after `since` is still down.
    pub fn is_held(&self, since: f64) -> bool {
        let mut recent = self
            .0
            .iter()
            .rev()
            .take_while(|press| press.at > Some(since));
        recent.any(|press| press.down.is_some())
    }

    /// Whether the next press arrived with this one, which was then held up on its way.
    fn is_late(&self, index: usize) -> bool {
        let time = |index: usize| self.0.get(index)?.at;
        (time(index).zip(time(index + 1))).is_some_and(|(this, next)| next - this < TOGETHER)
    }

    fn hold(&self, index: usize) -> Option<f32> {
        self.0.get(index)?.hold.filter(|_| !self.is_late(index))
    }

    /// The rhythm of the presses at `indices`. An interval counts only if no other key, such as a
    /// typo or its Backspace, came in between.
    pub fn rhythm(&self, indices: &[usize]) -> Rhythm {
        let interval = |(&from, &to): (&usize, &usize)| {
            let undisturbed = to == from + 1 && !self.is_late(to);
            gap(self.0.get(from)?.at, self.0.get(to)?.at).filter(|_| undisturbed)
        };
        let holds = indices.iter().map(|&index| self.hold(index));
        let any_hold = holds.clone().any(|hold| hold.is_some());
        Rhythm {
            intervals: (indices.iter().zip(indices.iter().skip(1)).map(interval)).collect(),
            holds: if any_hold { holds.collect() } else { vec![] },
        }
    }

    /// The first strokes of a challenge that was shown at `shown`.
    pub fn correction(&self, shown: f64) -> Correction {
        let mut previous = shown;
        let strokes = self.0.iter().enumerate().filter_map(|(index, press)| {
            let edit = press.edit?;
            let at = press.at.unwrap_or(previous).max(previous);
            Some(Stroke {
                edit,
                interval: (at - std::mem::replace(&mut previous, at)) as f32,
                hold: self.hold(index),
            })
        });
        Correction {
            strokes: strokes.take(Correction::MAX_STROKES).collect(),
        }
    }
}

fn gap(from: Option<f64>, to: Option<f64>) -> Option<f32> {
    let seconds = to? - from?;
    (seconds >= TOGETHER).then_some(seconds as f32)
}
