//! What the module adds to a login.

use kd_core::ledger::Ledger;
use std::fs;

use kd_core::config::Config;
use kd_core::model::Models;
use kd_core::sample::Timing;
use kd_core::scoring::Memory;
use kd_core::time::Stamp;
use kd_tests::host::{AUTH_ERR, SUCCESS};
use kd_tests::{Attempt, OWNER, PLAIN, ROUNDS, Sandbox, people, scene};

use crate::probe::{self, ASKPASS, Measured};
use crate::{against, median, table, typist};

const RUNS: usize = 15;

pub const COLUMNS: [&str; 4] = [
    "Login",
    "Last Enter to verdict",
    "All work",
    "Peak extra memory",
];

/// The owner's template, put back before each login so that none learns from another.
pub struct Template<'a> {
    sandbox: &'a Sandbox,
    bytes: Vec<u8>,
    samples: usize,
    /// The owner's later attempts.
    attempts: Box<dyn Iterator<Item = Attempt> + 'a>,
}

impl<'a> Template<'a> {
    pub fn new(
        sandbox: &'a Sandbox,
        samples: usize,
        mut attempts: impl Iterator<Item = Attempt> + 'a,
    ) -> Self {
        let enrollment: Vec<_> = attempts.by_ref().take(samples).collect();
        sandbox.enroll(OWNER, &enrollment);
        let bytes = fs::read(sandbox.store().template_path(OWNER).unwrap()).unwrap();
        Self {
            sandbox,
            bytes,
            samples,
            attempts: Box::new(attempts),
        }
    }

    /// Puts the template back, and gives the owner's next attempt.
    pub fn reset(&mut self) -> Attempt {
        let path = self.sandbox.store().template_path(OWNER).unwrap();
        fs::write(&path, &self.bytes).unwrap();
        fs::File::open(path).unwrap().sync_all().unwrap();
        self.attempts.next().unwrap()
    }

    /// Prints a row for the dearest kind of login: one that is accepted and learned from. `log_in`
    /// also gives the seconds from the last Enter to the verdict. Returns the work, in checks.
    pub fn row(
        &mut self,
        name: &str,
        runs: usize,
        most_work: f64,
        mut log_in: impl FnMut(&Attempt) -> (Measured, f64),
    ) -> f64 {
        let (mut logins, mut checks) = (Vec::new(), Vec::new());
        for _ in 0..10 * runs {
            let (measured, wait) = log_in(&self.reset());
            let record = self.sandbox.store().outline(OWNER).unwrap().unwrap();
            if measured.status == SUCCESS && record.local.confident.value {
                logins.push((measured, wait));
                checks.push(probe::password_check());
            }
            if logins.len() == runs {
                break;
            }
        }
        let name = format!("{name}, {} samples", self.samples);
        if logins.is_empty() {
            println!("| {name} | no login was learned from | | |");
            return f64::NAN;
        }
        let check = median(checks);
        let wait = median(logins.iter().map(|&(_, wait)| wait)) / check;
        let work = median(logins.iter().map(|(measured, _)| measured.work)) / check;
        let memory = logins
            .iter()
            .map(|(measured, _)| measured.memory)
            .fold(0.0, f64::max);
        let cells = [
            against(wait, 0.6, "×"),
            against(work, most_work, "×"),
            against(memory, 32.0, " MiB"),
        ];
        println!("| {name} | {} |", cells.join(" | "));
        work
    }

    /// A row for logins through `kd-askpass`.
    pub fn askpass_row(&mut self, name: &str, most_work: f64) -> f64 {
        self.row(name, RUNS, most_work, |attempt| {
            let measured = probe::log_in(ASKPASS, OWNER, attempt);
            let wait = *measured.waits.last().unwrap();
            (measured, wait)
        })
    }
}

/// A login on an account that one person has, and then that twenty share.
pub fn shared(sandbox: &Sandbox) {
    table("A shared account", &COLUMNS);
    let store = sandbox.store();
    for samples in [20, Memory::WINDOW] {
        let owner = || Template::new(sandbox, samples, typist(1, Timing::Releases));
        owner().askpass_row("1 person", 2.0);
        for number in 2..=20 {
            let word = format!("a velvet harbor at 00{number:02}");
            let rounds = typist(number, Timing::Releases).map(|it| it.with_code_word(&word));
            let record = store.outline(OWNER).unwrap().unwrap();
            let draft = scene::draft(&record, &word, &rounds.take(samples).collect::<Vec<_>>());
            let events = draft.events(&Config::default(), Stamp::now()).unwrap();
            store.commit(OWNER, &mut |_| events.clone()).unwrap();
        }
        owner().askpass_row("20 people", 2.0);
        sandbox.sh("kd-enroll remove owner");
    }
}

/// Prints a row for each round after a call's first: an impostor's whole call, less its first round.
fn further_round(sandbox: &Sandbox) {
    let mut template = Template::new(sandbox, Memory::WINDOW, typist(1, Timing::Releases));
    let runs = typist(2, Timing::Releases).take(3 * RUNS).map(|attempt| {
        let [first, whole] = [probe::first_round, probe::log_in].map(|log_in| {
            template.reset();
            log_in(ASKPASS, OWNER, &attempt)
        });
        assert_eq!(
            (whole.status, whole.waits.len()),
            (AUTH_ERR, 2 * ROUNDS + 1)
        );
        let work = (whole.work - first.work) / (ROUNDS - 1) as f64;
        [whole.waits[2 * ROUNDS], work, probe::password_check()]
    });
    let runs: Vec<_> = runs.collect();
    let [wait, work, check] = [0, 1, 2].map(|figure| median(runs.iter().map(|run| run[figure])));
    println!(
        "| Each further round, {} samples | {} | {} | |",
        template.samples,
        against(wait / check, 0.6, "×"),
        against(work / check, 0.2, "×")
    );
}

pub fn bounds(sandbox: &Sandbox) {
    let check = median((0..RUNS).map(|_| probe::password_check()));
    println!("One check takes {:.1} ms.", check * 1e3);
    table("The default model", &COLUMNS);
    for samples in [10, 20, Memory::WINDOW] {
        Template::new(sandbox, samples, typist(1, Timing::Releases))
            .askpass_row("With releases", 2.0);
    }
    further_round(sandbox);
    let (password, code_word) = (
        crate::PASSWORD.repeat(10),
        b"forty keys is the most a code word holds",
    );
    let attempts = people::typist(1, &password, code_word);
    Template::new(sandbox, Memory::WINDOW, attempts).askpass_row("A tenfold password", 2.0);

    let attempt = typist(1, Timing::Presses).next().unwrap();
    let pairs = (0..RUNS).map(|_| {
        (
            probe::log_in(ASKPASS, PLAIN, &attempt),
            probe::password_check(),
        )
    });
    let (logins, checks): (Vec<_>, Vec<_>) = pairs.unzip();
    assert!(
        logins
            .iter()
            .all(|login| login.status == SUCCESS && login.waits.is_empty())
    );
    let work = median(logins.iter().map(|login| login.work)) / median(checks);
    let memory = against(logins[0].memory, 32.0, " MiB");
    println!(
        "| An unenrolled user | | {} | {memory} |",
        against(work, 0.05, "×")
    );
}

pub fn models(sandbox: &Sandbox) {
    table("Each model, with releases", &COLUMNS);
    for name in Models::all_names() {
        sandbox.configure(&format!("model = {name:?}"));
        let most_work = if ["network", "autoencoder"].contains(&name) {
            4.0
        } else {
            2.0
        };
        for samples in [10, Memory::WINDOW] {
            Template::new(sandbox, samples, typist(1, Timing::Releases))
                .askpass_row(&format!("`{name}`"), most_work);
        }
    }
    sandbox.configure("");
}
