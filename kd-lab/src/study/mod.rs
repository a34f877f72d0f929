//! `evaluate --study`: what a whole login is worth, beyond single tries by people.

mod attacks;
mod conditions;
pub mod correction;
mod following;
mod siege;
mod ways;

use std::collections::BTreeMap;

use anyhow::Result;
use kd_rhythm::sample::Rhythm;
use kd_rhythm::scoring::Verdict;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};

use super::metrics::Rate;
use super::protocol::{Account, Plan};
use super::template::Template;
use super::trial::{self, Setup, Verdicts};
use super::{data::Sample, progress_bar, report};

/// A question about whole logins.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Study {
    /// The owner's three tries and an impostor's five
    Tries,
    /// Impostors who hang up, change channel, or give a wrong password or code word
    Evasion,
    /// Impostors who try between the owner's logins
    BetweenLogins,
    /// Impostors who are judged on one text: after a password change, or under challenge_every
    OneText,
    /// Scripts that know the texts but not the owner, and extreme timings
    Scripts,
    /// Recordings of samples that the template has seen
    Replays,
    /// One impostor's attempt per login, learned from if it passes
    Poisoning,
    /// Impostors who hide their least typical intervals
    Withholding,
    /// A typo in a tenth of logins
    Typos,
    /// A channel with a 20 ms clock
    Clock,
    /// The code word alone, as after a password change
    CodeWord,
    /// Enrollments of 10, 20... samples, up to --enroll, before the same logins
    Enrollment,
    /// Quick and slow owners
    Pace,
    /// Real impostors' break-ins by the template's estimated strength
    Strength,
    /// The owners whose logins most often end in a fallback
    Fallbacks,
    /// Another keyboard: holds 19 ms longer on alternate runs of ten logins
    Keyboard,
    /// An owner who takes up another typist's rhythm, and goes back to their own
    NewRhythm,
    /// The challenge's correction alone; the file then holds corrections
    Correction,
}

/// The errors of one case.
#[derive(Clone, Copy, Default)]
struct Errors {
    /// Of single tries.
    frr: Rate,
    far: Rate,
    /// Of owners' whole logins.
    fallback: Rate,
    /// Of impostors who get in within a day, and within a week.
    day: Rate,
    week: Rate,
}

/// For each of [`Errors::rates`]: its heading, and the JSON keys of its count and its share.
const COLUMNS: [(&str, &str, &str); 5] = [
    ("owners refused", "genuine", "frr"),
    ("impostors accepted", "impostor", "far"),
    ("owners' fallbacks", "logins", "fallback"),
    ("break-ins in a day", "impostors", "break_in"),
    ("in a week", "impostors_week", "break_in_week"),
];

impl Errors {
    fn rates(&self) -> [Rate; 5] {
        [self.frr, self.far, self.fallback, self.day, self.week]
    }

    fn merge(&mut self, other: &Self) {
        let Self {
            frr,
            far,
            fallback,
            day,
            week,
        } = self;
        for (total, rate) in [frr, far, fallback, day, week]
            .into_iter()
            .zip(other.rates())
        {
            *total = total.plus(rate);
        }
    }

    fn owner(&mut self, verdict: &Verdict) {
        self.frr.count(verdict.refusal.is_some());
    }

    fn impostor(&mut self, verdict: &Verdict) {
        self.far.count(verdict.refusal.is_none());
    }

    fn add(&mut self, verdicts: &Verdicts) {
        verdicts
            .genuine
            .iter()
            .for_each(|verdict| self.owner(verdict));
        verdicts
            .impostor
            .iter()
            .for_each(|verdict| self.impostor(verdict));
    }
}

/// A study's cases, by rank and name.
#[derive(Default)]
struct Cases(BTreeMap<(usize, String), Errors>);

impl Cases {
    fn case(&mut self, rank: usize, name: &str) -> &mut Errors {
        self.0.entry((rank, name.into())).or_default()
    }

    fn merge(&mut self, other: Self) {
        for (key, errors) in other.0 {
            self.0.entry(key).or_default().merge(&errors);
        }
    }
}

/// One account under study.
struct Bench<'a> {
    account: &'a Account<'a>,
    setup: &'a Setup,
}

/// A login, with the template as it finds it.
struct Turn<'a> {
    /// Counted from 0.
    number: usize,
    login: &'a Sample,
    impostors: &'a [&'a Sample],
    template: &'a Template,
    setup: &'a Setup,
}

impl Turn<'_> {
    fn judge(&self, sample: &[Rhythm]) -> Verdict {
        self.template.weigh(sample).verdict(self.setup.strictness)
    }
}

impl Bench<'_> {
    /// Calls `visit` before each login, which is then learned from as usual.
    fn each_turn(&self, mut visit: impl FnMut(&Turn<'_>)) {
        let (setup, mut template) = (
            self.setup,
            Template::enroll(&self.setup.models, self.account),
        );
        for (number, (login, impostors)) in self.account.turns().enumerate() {
            let turn = Turn {
                number,
                login,
                impostors,
                template: &template,
                setup,
            };
            visit(&turn);
            let verdict = turn.judge(login);
            if setup.learns {
                template.learn(login, &verdict);
            }
        }
    }

    /// Adds the plain protocol as the first case, to compare the others with.
    fn baseline(&self, cases: &mut Cases) {
        cases
            .case(0, "as recorded")
            .add(&trial::single_tries(self.account, self.setup));
    }

    /// The same numbers for an account on every run.
    fn rng(&self) -> Pcg64Mcg {
        let bytes = self.account.name.bytes();
        Pcg64Mcg::seed_from_u64(
            bytes.fold(0, |seed: u64, byte| seed.rotate_left(8) ^ u64::from(byte)),
        )
    }

    fn run(&self, study: Study) -> Cases {
        let mut cases = Cases::default();
        match study {
            Study::Tries => attacks::tries(self, &mut cases),
            Study::Evasion => ways::evasion(self, &mut cases),
            Study::BetweenLogins => ways::between_logins(self, &mut cases),
            Study::OneText => ways::one_text(self, &mut cases),
            Study::Scripts => attacks::scripts(self, &mut cases),
            Study::Replays => attacks::replays(self, &mut cases),
            Study::Poisoning => attacks::poisoning(self, &mut cases),
            Study::Withholding => attacks::withholding(self, &mut cases),
            Study::Typos => conditions::typos(self, &mut cases),
            Study::Clock => conditions::clock(self, &mut cases),
            Study::CodeWord => conditions::code_word(self, &mut cases),
            Study::Enrollment => conditions::enrollment(self, &mut cases),
            Study::Pace => conditions::pace(self, &mut cases),
            Study::Strength => conditions::strength(self, &mut cases),
            // They count other things, in `following`.
            Study::Fallbacks | Study::Keyboard | Study::NewRhythm => {}
            // It has a file of its own, and no accounts.
            Study::Correction => {}
        }
        cases
    }
}

/// Runs each study with each setup, and returns what to print.
pub fn run(studies: &[Study], plan: &Plan<'_>, setups: &[Setup], as_json: bool) -> Result<String> {
    let progress = progress_bar(studies.len() * setups.len() * plan.account_count())?;
    let (mut objects, mut tables) = (Vec::new(), Vec::new());
    for setup in setups {
        let model = report::model_name(setup);
        for &study in studies {
            let name = json!(study);
            let title = format!(
                "{} ({model}, {})",
                name.as_str().unwrap_or_default(),
                setup.strictness
            );
            if let Some(cases) = following::run(study, plan, setup, &progress)? {
                tables.push(cases.table(&title));
                objects.extend(cases.json(&name, &model));
                continue;
            }
            let mut cases = Cases::default();
            let trial = |account: &Account<'_>| Bench { account, setup }.run(study);
            trial::each_account(plan, &progress, trial, |_, found| {
                cases.merge(found);
                Ok(())
            })?;
            tables.push(table(&title, &cases));
            objects.extend(cases.0.iter().map(|((_, case), errors)| {
                let mut row = json!({"study": name, "model": model, "case": case});
                for ((_, count, share), rate) in COLUMNS.into_iter().zip(errors.rates()) {
                    row[count] = json!(rate.tries);
                    row[share] = json!((rate.tries > 0).then(|| rate.share()));
                }
                row
            }));
        }
    }
    Ok(if as_json {
        format!("{:#}\n", Value::Array(objects))
    } else {
        tables.join("\n")
    })
}

/// Has only the columns that some case fills.
fn table(title: &str, cases: &Cases) -> String {
    let is_filled = |&column: &usize| {
        cases
            .0
            .values()
            .any(|errors| errors.rates()[column].tries > 0)
    };
    let line = |case: &str, cells: [String; 5]| {
        let cells = (0..COLUMNS.len())
            .filter(is_filled)
            .map(|column| format!("  {:19}", cells[column]));
        format!("{case:44}{}", cells.collect::<String>())
            .trim_end()
            .to_owned()
            + "\n"
    };
    let cell = |rate: Rate| match rate.tries {
        0 => String::new(),
        _ => report::percent(rate),
    };
    let rows = cases.0.iter();
    let rows = rows.map(|((_, case), errors)| line(&format!("  {case}"), errors.rates().map(cell)));
    line(title, COLUMNS.map(|(heading, ..)| heading.into())) + &rows.collect::<String>()
}
