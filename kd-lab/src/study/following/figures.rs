//! What these studies count: not only the mean, but the owners who fare worst.

use serde_json::{Value, json};

use crate::logins::{Login, Totals};
use crate::metrics::Rate;

/// No owner should have more than one login in this many end in a fallback.
const LOGINS_PER_FALLBACK: usize = 10;
/// No new rhythm should take more step-ups than this.
const STEP_UPS: usize = 6;

/// One case, of one owner or of many.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    totals: Totals,
    /// The highest share of one owner's logins that were fallbacks, and the highest number.
    worst: (f64, usize),
    /// The owners beyond [`LOGINS_PER_FALLBACK`], and beyond [`STEP_UPS`].
    beyond: (usize, usize),
    /// The owners who have gained a rhythm.
    gained: Rate,
}

impl Figures {
    pub fn of(logins: &[Login], has_gained: bool) -> Self {
        let totals = Totals::of(logins);
        let Rate { hits, tries } = totals.fallback;
        let mut gained = Rate::default();
        gained.count(has_gained);
        Self {
            totals,
            worst: (totals.fallback.share(), hits),
            beyond: (
                usize::from(LOGINS_PER_FALLBACK * hits > tries),
                usize::from(hits > STEP_UPS),
            ),
            gained,
        }
    }

    pub fn count_impostor(&mut self, is_in: bool) {
        self.totals.break_in.count(is_in);
    }

    fn plus(self, other: Self) -> Self {
        let (ours, theirs) = (self.worst, other.worst);
        Self {
            totals: self.totals.plus(other.totals),
            worst: (ours.0.max(theirs.0), ours.1.max(theirs.1)),
            beyond: (
                self.beyond.0 + other.beyond.0,
                self.beyond.1 + other.beyond.1,
            ),
            gained: self.gained.plus(other.gained),
        }
    }

    fn break_in(&self) -> Option<f64> {
        let rate = self.totals.break_in;
        (rate.tries > 0).then(|| rate.share())
    }
}

/// A study's cases, in the order in which they first came.
#[derive(Default)]
pub struct Cases(Vec<(String, Figures)>);

impl Cases {
    pub(super) fn add(&mut self, case: String, figures: Figures) {
        match self.0.iter_mut().find(|(known, _)| *known == case) {
            Some((_, sum)) => *sum = sum.plus(figures),
            None => self.0.push((case, figures)),
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (case, figures) in other.0 {
            self.add(case, figures);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One object for each case.
    pub fn json(&self, study: &Value, model: &str) -> impl Iterator<Item = Value> {
        self.0.iter().map(move |(case, figures)| {
            let totals = figures.totals;
            json!({
                "study": study, "model": model, "case": case,
                "accounts": totals.accounts,
                "logins": totals.fallback.tries,
                "rounds": totals.rounds(),
                "fallback": totals.fallback.share(),
                "worst_fallback": figures.worst.0,
                "owners_over_a_tenth": figures.beyond.0,
                "most_step_ups": figures.worst.1,
                "owners_over_six": figures.beyond.1,
                "further_rhythm": figures.gained.share(),
                "impostors": totals.break_in.tries,
                "break_in": figures.break_in(),
            })
        })
    }

    pub fn table(&self, title: &str) -> String {
        const HEADINGS: [&str; 8] = [
            "rounds",
            "fallback",
            "worst owner",
            "over 10%",
            "most step-ups",
            "over six",
            "further rhythm",
            "break-in",
        ];
        let line = |case: &str, cells: [String; 8]| {
            let cells = HEADINGS.iter().zip(cells);
            let cells = cells.map(|(heading, cell)| format!("  {cell:>0$}", heading.len()));
            let line = format!("{case:52}{}", cells.collect::<String>());
            line.trim_end().to_owned() + "\n"
        };
        let percent = |share: f64| format!("{:.2}%", 100.0 * share);
        let rows = self.0.iter().map(|(case, figures)| {
            let cells = [
                format!("{:.2}", figures.totals.rounds()),
                percent(figures.totals.fallback.share()),
                percent(figures.worst.0),
                figures.beyond.0.to_string(),
                figures.worst.1.to_string(),
                figures.beyond.1.to_string(),
                percent(figures.gained.share()),
                figures.break_in().map(percent).unwrap_or_default(),
            ];
            line(&format!("  {case}"), cells)
        });
        line(title, HEADINGS.map(String::from)) + &rows.collect::<String>()
    }
}
