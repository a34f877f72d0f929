//! Whether the time taken tells someone with the wrong rhythm that their password is right.

use kd_core::sample::Timing;
use kd_core::scoring::Memory;
use kd_tests::host::AUTH_ERR;
use kd_tests::{OWNER, ROUNDS, Sandbox};

use crate::logins::Template;
use crate::probe::{self, INSTALLED};
use crate::{median, table, typist};

const RUNS: usize = 150;

pub fn run(sandbox: &Sandbox) {
    let mut template = Template::new(sandbox, Memory::WINDOW, typist(1, Timing::Releases));
    let mut waits = [Vec::new(), Vec::new()];
    for (run, attempt) in typist(2, Timing::Releases).take(RUNS).enumerate() {
        let attempts = [attempt.clone(), attempt.with_wrong_password()];
        // Each goes first half of the time.
        for kind in [run % 2, 1 - run % 2] {
            template.reset();
            let measured = probe::log_in(INSTALLED, OWNER, &attempts[kind]);
            assert_eq!(measured.status, AUTH_ERR);
            waits[kind].push(measured.waits);
        }
    }

    let columns = [
        "Wait after",
        "Right password",
        "Wrong password",
        "Right is the slower in",
        "Told apart",
    ];
    table(
        &format!("An impostor's {RUNS} pairs of tries, through the whole stack"),
        &columns,
    );
    let steps = [
        (0, "the password"),
        (1, "the code word"),
        (2, "the challenge"),
        (3, "the password again"),
        (4, "the code word again"),
        (2 * ROUNDS, "the last Enter"),
    ];
    for (step, name) in steps {
        let [right, wrong] = waits
            .each_ref()
            .map(|logins| logins.iter().map(|waits| waits[step] * 1e3));
        let slower = right
            .clone()
            .zip(wrong.clone())
            .filter(|(right, wrong)| right > wrong)
            .count();
        let share = slower as f64 / RUNS as f64;
        // A sign test: chance stays within three standard errors of a half, 997 times in 1,000.
        let apart = (share - 0.5).abs() > 3.0 * 0.5 / (RUNS as f64).sqrt();
        println!(
            "| {name} | {:.2} ms | {:.2} ms | {:.0}% of pairs | {} |",
            median(right),
            median(wrong),
            share * 100.0,
            if apart { "**yes**" } else { "no" }
        );
    }
}
