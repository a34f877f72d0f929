//! A template firming up: a column for each key of the code word, which rises as it is learned.

use kd_sitting::rounds::{Progress, percent, worst};

use super::style::{DOUBTFUL, GOOD, Style};

const ROWS: usize = 3;
const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const LETTERS: [char; 9] = [' ', '.', '.', '.', ':', ':', ':', '#', '#'];

/// What stands above a round's prompts, or in their place after the last.
pub fn draw(progress: &Progress, style: Style) -> String {
    let Progress { done, most, .. } = progress;
    let title = match (progress.has_ended, progress.may_end_sooner) {
        (true, _) => format!("Learned from {done} rounds."),
        (false, true) => format!("Round {} of {most} at most", done + 1),
        (false, false) => format!("Round {} of {most}", done + 1),
    };
    let risk = worst(progress.strength).map_or(String::new(), |share| {
        let colour = if progress.strength.is_weak() {
            DOUBTFUL
        } else {
            GOOD
        };
        format!(
            "Break-in risk so far: {}\n",
            style.paint(&percent(share), colour)
        )
    });
    // Where it cannot be drawn over, a picture for each round would only be clutter.
    let picture = match style.has_cursor {
        true => columns(&progress.firmness, style) + &style.wrap(CAPTION) + "\n",
        false => String::new(),
    };
    format!("\n{picture}{risk}{title}\n")
}

const CAPTION: &str = "Each bar is a key of your code word, and rises as its timing is learned.";

fn columns(firmness: &[f32], style: Style) -> String {
    let room = style.width() - 2;
    // A narrow screen has one column for several keys, and a wide one has gaps.
    let keys = firmness.chunks(firmness.len().div_ceil(room).max(1));
    let levels: Vec<_> = keys
        .map(|it| it.iter().copied().fold(1.0, f32::min))
        .collect();
    let gap = if 2 * levels.len() <= room { " " } else { "" };
    let glyphs = if style.has_blocks { BLOCKS } else { LETTERS };
    let row = |row: usize| {
        let cells = levels.iter().map(|&level| {
            // Even an empty one shows where it will stand.
            let eighths = ((level * (8 * ROWS) as f32).round() as usize).max(1);
            let glyph = glyphs[eighths.saturating_sub(8 * row).min(8)];
            let colour = if level >= 0.8 { GOOD } else { DOUBTFUL };
            style.paint(&glyph.to_string(), colour)
        });
        format!("  {}\n", cells.collect::<Vec<_>>().join(gap))
    };
    (0..ROWS).rev().map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_rise_with_firmness_and_fit_any_screen() {
        let style = |columns| Style {
            columns: Some(columns),
            has_cursor: true,
            has_colour: false,
            has_blocks: true,
        };
        let drawn = columns(&[0.0, 0.5, 1.0], style(80));
        assert_eq!(drawn, "      █\n    ▄ █\n  ▁ █ █\n");
        for width in [10, 24, 40, 80, 200] {
            let drawn = columns(&[0.7; 40], style(width));
            assert!(drawn.lines().all(|line| line.chars().count() < width));
        }
    }
}
