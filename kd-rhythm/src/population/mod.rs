//! How people in general type, on the logarithmic scale that suits typing times.

pub mod keyboard;

use zeroize::Zeroizing;

use crate::sample::{Key, Rhythm};

/// How much of a text's mean effort still shows in its pace once it is practised.
pub const PRACTISED_EFFORT: f32 = 0.4;

/// A kind of time that a sample shows once per key or pair of keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// From a press to the next press.
    Interval,
    /// From a press to its release.
    Hold,
    /// From a release to the next press. Negative when the keys overlap.
    Gap,
}

/// Round figures for one kind of time across practised typists. Spreads are on the log scale.
#[derive(Clone, Copy)]
pub struct Norms {
    /// Seconds added before the logarithm, so that the shortest times do not dominate.
    offset: f32,
    /// The shortest time that is told apart from others, in seconds.
    shortest: f32,
    /// The usual time, in seconds.
    pub typical: f32,
    /// The spread of typists' overall pace.
    pub between: f32,
    /// The spread of typists' habits on one key, around their pace.
    pub within: f32,
    /// The spread of one typist's repetitions of one key.
    pub repeat: f32,
}

impl Kind {
    /// The figures for this kind.
    pub const fn norms(self) -> Norms {
        let (offset, shortest, typical, between, within, repeat) = match self {
            Self::Interval => (0.015, 0.0, 0.19, 0.25, 0.28, 0.18),
            Self::Hold => (0.025, 0.0, 0.085, 0.18, 0.12, 0.10),
            Self::Gap => (0.12, -0.085, 0.11, 0.2, 0.25, 0.15),
        };
        Norms {
            offset,
            shortest,
            typical,
            between,
            within,
            repeat,
        }
    }

    /// Seconds on the log scale.
    pub fn scale(self, seconds: f32) -> f32 {
        const HOUR: f32 = 3600.0;
        let norms = self.norms();
        (seconds.clamp(norms.shortest, HOUR) + norms.offset).ln()
    }

    /// The inverse of [`Kind::scale`].
    pub fn seconds(self, scaled: f32) -> f32 {
        scaled.exp() - self.norms().offset
    }

    /// The time at `position` of a sample, in seconds, if it was seen.
    pub fn time(self, rhythm: &Rhythm, position: usize) -> Option<f32> {
        let at = |times: &[Option<f32>]| times.get(position).copied().flatten();
        let time = match self {
            Self::Interval => at(&rhythm.intervals)?,
            Self::Hold => at(&rhythm.holds)?,
            Self::Gap => at(&rhythm.intervals)? - at(&rhythm.holds)?,
        };
        time.is_finite().then_some(time)
    }

    /// [`Kind::time`] on the log scale.
    pub fn scaled(self, rhythm: &Rhythm, position: usize) -> Option<f32> {
        self.time(rhythm, position).map(|time| self.scale(time))
    }

    /// How many times of this kind a text has.
    pub fn count(self, keys: &[Key]) -> usize {
        keys.len().saturating_sub(usize::from(self != Self::Hold))
    }

    /// For each time of a text, how much longer than on plain letters people take, on the log
    /// scale.
    pub fn effort(self, keys: &[Key]) -> Zeroizing<Vec<f32>> {
        let pairs = keys.windows(2);
        Zeroizing::new(match self {
            _ if keyboard::may_be_keypad(keys) => vec![0.0; self.count(keys)],
            Self::Hold => keys.iter().map(|&key| keyboard::hold_effort(key)).collect(),
            _ => pairs
                .map(|pair| keyboard::interval_effort(pair[0], pair[1]))
                .collect(),
        })
    }

    /// The times of a text for the average person who has practised it, on the log scale.
    pub fn usual(self, keys: &[Key]) -> Zeroizing<Vec<f32>> {
        let mut times = self.effort(keys);
        let mean_effort = times.iter().sum::<f32>() / times.len() as f32;
        let pace = self.scale(self.norms().typical) - (1.0 - PRACTISED_EFFORT) * mean_effort;
        times.iter_mut().for_each(|time| *time += pace);
        times
    }
}

/// The middle of `values`, or `None` if there are none.
pub fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    let mut values = Zeroizing::new(values.into_iter().collect::<Vec<_>>());
    let middle = values.len().checked_sub(1)? / 2;
    let is_even = values.len() % 2 == 0;
    let (_, &mut low, above) = values.select_nth_unstable_by(middle, f32::total_cmp);
    let high = above.iter().copied().reduce(f32::min).filter(|_| is_even);
    Some(high.map_or(low, |high| low.midpoint(high)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn medians() {
        assert_eq!(median([]), None);
        assert_eq!(median([3.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([9.0, 1.0, 2.0, 4.0]), Some(3.0));
    }

    #[test]
    fn reaching_for_a_digit_is_slower_than_a_letter_or_another_digit() {
        let effort = Kind::Interval.effort(&Key::of(b"an42"));
        assert!(effort[1] > effort[0] + 0.3 && effort[1] > effort[2] + 0.2);
    }

    #[test]
    fn unknown_keys_all_look_alike_and_so_do_those_of_a_number() {
        let number = [Key::Char('1'), Key::Char('1'), Key::Char('9'), Key::Enter];
        for kind in [Kind::Interval, Kind::Hold] {
            for keys in [[Key::Unknown; 4], number] {
                assert_eq!(*kind.effort(&keys), vec![0.0; kind.count(&keys)]);
            }
        }
    }
}
