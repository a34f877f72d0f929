//! The characters of the code word that were typed in order while the challenge was fixed.

use crate::sample::{Correction, Edit, Rhythm};

/// The fewest characters in a row that count as typing.
const SHORTEST_RUN: usize = 3;

/// `first`, the code word as it was typed at its prompt, with the times of those characters in
/// place of its own. `None` if there are none, or if it cannot be told which they were.
pub(super) fn overlay(first: &Rhythm, correction: &Correction) -> Option<Rhythm> {
    let strokes = &correction.strokes[..];
    let is_insert = |edit: Edit| edit == Edit::Insert;
    let characters = first.intervals.len();
    let (start, run) = match strokes {
        // The cursor has left the end of the line, for a place that is not recorded.
        _ if strokes.iter().any(|stroke| stroke.edit == Edit::Move) => return None,
        [typed @ .., last] if last.edit == Edit::Enter => {
            let run = typed.rsplit(|stroke| !is_insert(stroke.edit)).next()?;
            (characters.checked_sub(run.len())?, run)
        }
        // Too long to be recorded whole: the line was erased with one key, and begun again.
        [_, run @ ..] if run.iter().all(|stroke| is_insert(stroke.edit)) => (0, run),
        _ => return None,
    };
    if !(SHORTEST_RUN..=characters).contains(&run.len()) {
        return None;
    }
    let mut again = first.clone();
    for (key, stroke) in (start..).zip(run) {
        if key > start {
            again.intervals[key - 1] = Some(stroke.interval);
        }
        if let Some(hold) = again.holds.get_mut(key) {
            *hold = stroke.hold.or(*hold);
        }
    }
    Some(again)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::Stroke;

    /// The intervals of a six-letter text, which are 1 where `edits` has replaced them.
    fn replaced(edits: &str) -> Option<String> {
        let stroke = |letter| Stroke {
            edit: match letter {
                'i' => Edit::Insert,
                'x' => Edit::Erase,
                'm' => Edit::Move,
                _ => Edit::Enter,
            },
            interval: 1.0,
            hold: None,
        };
        let first = Rhythm {
            intervals: vec![Some(0.0); 6],
            holds: Vec::new(),
        };
        let strokes = edits.chars().map(stroke).collect();
        let again = overlay(&first, &Correction { strokes })?;
        Some(
            again
                .intervals
                .iter()
                .flatten()
                .map(f32::to_string)
                .collect(),
        )
    }

    #[test]
    fn only_characters_whose_place_is_known_count() {
        assert_eq!(replaced("xiiiiiie").unwrap(), "111110");
        assert_eq!(replaced("xxxixiiie").unwrap(), "000110");
        assert_eq!(replaced("xiiii").unwrap(), "111000");
        for edits in ["mxiiie", "xxiie", "xxiiii", "xiiiiiiie", "e", ""] {
            assert_eq!(replaced(edits), None, "{edits}");
        }
    }
}
