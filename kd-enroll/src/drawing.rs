//! An attempt drawn against its template, key by key. Keys are numbered, never named.

use kd_core::login::Trial;
use kd_core::scoring::Deviations;

/// A track reaches this many of the owner's spreads each way, three characters to a spread.
const REACH: f32 = 4.0;
const TRACK: &str = "......[.....|.....]......";

/// Every text of a trial's last round that the template can judge.
pub fn draw(trial: &Trial) -> String {
    let texts = ["Password", "Code word"].into_iter().zip(&trial.deviations);
    let drawn = texts.filter_map(|(title, deviations)| Some(chart(title, deviations.as_ref()?)));
    drawn
        .chain(["o is this attempt, | the owner's usual time, and [ ] the usual range.".into()])
        .collect()
}

fn chart(title: &str, Deviations { intervals, holds }: &Deviations) -> String {
    let mut chart = format!("{title:<10} faster   interval  slower");
    chart += if holds.is_empty() {
        "\n"
    } else {
        "   shorter    hold    longer\n"
    };
    for key in 0..=intervals.len() {
        let name = if key == intervals.len() {
            "Enter".into()
        } else {
            format!("key {}", key + 1)
        };
        let interval = key
            .checked_sub(1)
            .map(|before| track(intervals[before]))
            .unwrap_or_default();
        let hold = holds.get(key).map(|&hold| track(hold)).unwrap_or_default();
        chart += format!("  {name:<8} {interval:<25}   {hold}").trim_end();
        chart += "\n";
    }
    chart + "\n"
}

fn track(deviation: Option<f32>) -> String {
    let Some(deviation) = deviation else {
        return format!("{:^25}", "not timed");
    };
    let at = (3.0 * (deviation.clamp(-REACH, REACH) + REACH)).round() as usize;
    let mark = if deviation < -REACH {
        '<'
    } else if deviation > REACH {
        '>'
    } else {
        'o'
    };
    format!("{}{mark}{}", &TRACK[..at], &TRACK[at + 1..])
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
        let chart = chart("Password", &deviations);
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
    }
}
