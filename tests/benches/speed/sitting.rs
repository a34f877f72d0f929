//! How much typing an enrollment takes. People answer `enroll`'s own dialogue, and their times are
//! added up instead of waited for.

use anyhow::Result;
use kd_core::account::Account;
use kd_core::config::Config;
use kd_core::console::{Answer, Channel, Console, Question, Times, Unanswered};
use kd_core::feed::Actor;
use kd_core::ledger::InMemory;
use kd_core::record::{Record, SOLE};
use kd_core::sample::Timing;
use kd_core::secret::Secret;
use kd_sitting::enroll::Plan;
use kd_sitting::{Desk, Offer, Screen, Shown};
use kd_tests::{Attempt, OWNER, people};

use crate::{CODE_WORD, PASSWORD, median, table};

/// Seconds before the first key at each prompt. No data set records this.
const PAUSE: f32 = 0.7;

/// Takes their next attempt at each `Password:`, and retypes each challenge in full.
struct Sitter {
    attempts: std::vec::IntoIter<Attempt>,
    attempt: Option<Attempt>,
    rounds: usize,
    keys: usize,
    seconds: f32,
}

impl Console for Sitter {
    fn ask(&mut self, _: Option<&str>, question: Question<'_>) -> Result<Answer, Unanswered> {
        if question == Question::Password {
            self.attempt = self.attempts.next();
        }
        let attempt = self.attempt.as_ref().ok_or(Unanswered::Interrupted)?;
        let line = match question {
            Question::Password => &attempt.password,
            _ => &attempt.code_word,
        };
        let (presses, times) = match question {
            Question::Fix(_) => (
                attempt.fix_presses(),
                Times::Correction(attempt.correction()),
            ),
            _ => (line.presses(), Times::Text(line.rhythm.clone())),
        };
        self.keys += presses.len();
        self.seconds += PAUSE + presses[1..].iter().map(|press| press.0).sum::<f32>();
        let (text, channel) = (Secret::new(&line.text).unwrap(), Channel::Terminal);
        Ok(Answer {
            text,
            times,
            channel,
        })
    }

    fn tell(&mut self, _: &str) {}
}

impl Screen for Sitter {
    fn show(&mut self, shown: Shown) -> Result<()> {
        if let Shown::Progress(progress) = shown {
            self.rounds = progress.done;
        }
        Ok(())
    }

    fn agrees(&mut self, _: Offer) -> Result<bool> {
        Ok(false)
    }
}

/// What it took, and whether they were enrolled.
fn sit(person: &[Attempt], timing: Timing, samples: Option<usize>) -> (Sitter, bool) {
    let attempts: Vec<_> = person
        .iter()
        .map(|it| it.clone().seen_with(timing))
        .collect();
    let mut sitter = Sitter {
        attempts: attempts.into_iter(),
        attempt: None,
        rounds: 0,
        keys: 0,
        seconds: 0.0,
    };
    let (record, account, config) = (
        Record::new(OWNER),
        Account::unknown(OWNER),
        Config::default(),
    );
    let (ledger, actor) = (InMemory::new(record.clone()), Actor::of_uid(0, "bench"));
    let mut desk = Desk::new(&ledger, &config, &account, actor, &mut sitter);
    let password = desk.checked_password(&record, &|_, _| Ok(true)).unwrap();
    let plan = Plan {
        person: SOLE,
        samples,
        code_word_only: false,
    };
    let is_enrolled = desk.enroll(&record, plan, &password, None).unwrap();
    (sitter, is_enrolled)
}

pub fn run() {
    let columns = [
        "Typists",
        "Timing",
        "`--samples`",
        "Rounds",
        "Keys",
        "Seconds",
        "Under 150 s",
        "Enrolled",
    ];
    table("The typing of an enrollment (medians)", &columns);
    let real = people::have_data().then(|| ("CMU", people::cmu()));
    for (name, people) in real
        .into_iter()
        .chain([("Synthetic", people::synthetic(PASSWORD, CODE_WORD))])
    {
        for (timing, samples) in [
            (Timing::Presses, Some(20)),
            (Timing::Presses, Some(10)),
            (Timing::Presses, None),
            (Timing::Releases, None),
        ] {
            let sat: Vec<_> = people.iter().map(|it| sit(it, timing, samples)).collect();
            let of = |figure: fn(&Sitter) -> f64| median(sat.iter().map(|it| figure(&it.0)));
            println!(
                "| {} {name} | {timing:?} | {} | {} | {} | {:.0} | {} | {} |",
                sat.len(),
                samples.map_or("none".into(), |it| it.to_string()),
                of(|it| it.rounds as f64),
                of(|it| it.keys as f64),
                of(|it| it.seconds.into()),
                sat.iter().filter(|it| it.0.seconds < 150.0).count(),
                sat.iter().filter(|it| it.1).count(),
            );
        }
    }
}
