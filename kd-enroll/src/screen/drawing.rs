//! An attempt drawn against its template, key by key. Keys are numbered, never named.

use kd_core::scoring::Deviations;

use super::style::{BAD, DOUBTFUL, GOOD, Style};

/// A track reaches this many of the owner's spreads each way, three characters to a spread.
const REACH: f32 = 4.0;
/// The brackets stand at this many.
const USUAL: f32 = 2.0;
const TRACK: &str = "......[.....|.....]......";
const INTERVAL: &str = "faster   interval  slower";
const HOLD: &str = "shorter    hold    longer";

const TITLES: [&str; 2] = ["Password", "Code word"];

/// The password and the code word, as far as the template could judge them.
pub fn draw(texts: &[Option<Deviations>; 2], style: Style) -> String {
    let charts = TITLES.into_iter().zip(texts);
    let drawn: String = charts
        .filter_map(|(title, deviations)| Some(chart(title, deviations.as_ref()?, style)))
        .collect();
    let legend = "o is this attempt, | the usual time, and [ ] the usual range.";
    match drawn.is_empty() {
        true => drawn,
        false => format!("\n{drawn}{}\n", style.wrap(legend)),
    }
}

/// The intervals of a text on one line: `<` is faster than usual, `>` slower, and `.` neither.
pub fn line(Deviations { intervals, .. }: &Deviations, style: Style) -> String {
    let mark = |deviation: &Option<f32>| match *deviation {
        None => " ".into(),
        Some(it) if it.abs() <= USUAL => paint('.', it, style),
        Some(it) => paint(if it < 0.0 { '<' } else { '>' }, it, style),
    };
    intervals.iter().map(mark).collect()
}

fn chart(title: &str, Deviations { intervals, holds }: &Deviations, style: Style) -> String {
    let keys = intervals.len() + 1;
    let interval = |key: usize| Some(track(intervals[key.checked_sub(1)?], style));
    let hold = |key: usize| Some(track(*holds.get(key)?, style));
    let mut columns = vec![(INTERVAL, (0..keys).map(interval).collect::<Vec<_>>())];
    if !holds.is_empty() {
        columns.push((HOLD, (0..keys).map(hold).collect()));
    }
    // On a narrow screen, the holds go below.
    let abreast = if style.width() >= 14 + 2 * TRACK.len() {
        2
    } else {
        1
    };
    let blank = " ".repeat(TRACK.len());
    let mut chart = String::new();
    for columns in columns.chunks(abreast) {
        let headings: Vec<_> = columns.iter().map(|(heading, _)| *heading).collect();
        chart += &format!("{title:<10} {}\n", headings.join("   "));
        for key in 1..=keys {
            let name = if key == keys {
                "Enter".into()
            } else {
                format!("key {key}")
            };
            let cells = columns
                .iter()
                .map(|(_, it)| it[key - 1].as_deref().unwrap_or(&blank));
            chart += format!("  {name:<8} {}", cells.collect::<Vec<_>>().join("   ")).trim_end();
            chart += "\n";
        }
        chart += "\n";
    }
    chart
}

fn track(deviation: Option<f32>, style: Style) -> String {
    let Some(deviation) = deviation else {
        return format!("{:^25}", "not timed");
    };
    let at = (3.0 * (deviation.clamp(-REACH, REACH) + REACH)).round() as usize;
    let mark = match deviation {
        _ if deviation < -REACH => '<',
        _ if deviation > REACH => '>',
        _ => 'o',
    };
    format!(
        "{}{}{}",
        &TRACK[..at],
        paint(mark, deviation, style),
        &TRACK[at + 1..]
    )
}

fn paint(mark: char, deviation: f32, style: Style) -> String {
    let colour = match deviation.abs() {
        ..=USUAL => GOOD,
        ..=REACH => DOUBTFUL,
        _ => BAD,
    };
    style.paint(&mark.to_string(), colour)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_interval_is_drawn_on_the_key_it_leads_to() {
        let deviations = Deviations {
            intervals: vec![Some(0.0), None, Some(-1.0), Some(9.0)],
            holds: Vec::new(),
        };
        let chart = chart("Password", &deviations, Style::default());
        let rows: Vec<_> = chart.lines().skip(1).map(str::trim).collect();
        let expected = [
            "key 1",
            "key 2    ......[.....o.....]......",
            "key 3            not timed",
            "key 4    ......[..o..|.....]......",
            "Enter    ......[.....|.....].....>",
            "",
        ];
        assert_eq!(rows, expected);
        assert_eq!(line(&deviations, Style::default()), ". .>");
    }

    #[test]
    fn holds_go_beside_the_intervals_or_on_a_narrow_screen_below() {
        let texts = [
            None,
            Some(Deviations {
                intervals: vec![Some(0.0)],
                holds: vec![Some(1.0); 2],
            }),
        ];
        for (columns, charts) in [(80, 1), (40, 2)] {
            let style = Style {
                columns: Some(columns),
                ..Style::default()
            };
            let drawn = draw(&texts, style);
            assert_eq!(drawn.matches("Code word").count(), charts);
            assert!(drawn.lines().all(|line| line.len() < columns));
        }
    }
}
