//! A store that the last release of format 1 wrote, under the built module.

use kd_core::ledger::files::DEFAULT_PATH;
use kd_core::sample::Timing;
use kd_tests::attempt::in_turn;
use kd_tests::host::SUCCESS;
use kd_tests::{Host, ROUNDS, Sandbox, people};

/// These are in the fixtures' README.
const PASSWORD: &str = "orange window sill";
const CODE_WORD: &str = "velvet harbor lights at dusk";
const CODE: &str = "g58d-p6bx-nr6w-2bhh-73kb";
const OWNER: u64 = 0;
const IMPOSTOR: u64 = 1;

/// Makes the user `presses`, in a store that has nothing of a later format.
fn upgraded(sandbox: &Sandbox) {
    sandbox.add_user("presses", PASSWORD);
    sandbox.sh(&format!(
        "usermod -u 2006 presses; rm -rf {DEFAULT_PATH}/*
        install -m 600 /src/kd-core/tests/fixtures/format-1/presses.template {DEFAULT_PATH}"
    ));
}

/// Whether the synthetic `typist` gets in, with rounds that the template has not seen.
fn admits(user: &str, typist: u64, login: usize) -> bool {
    let attempts = people::typist(typist, PASSWORD.as_bytes(), CODE_WORD.as_bytes());
    let rounds = attempts.skip(100 + login * ROUNDS).take(ROUNDS);
    let rounds: Vec<_> = rounds
        .map(|round| round.seen_with(Timing::Presses))
        .collect();
    Host::sshd_with(user, in_turn(&rounds)).log_in() == SUCCESS
}

fn takes_line(user: &str, line: &str) -> bool {
    Host::sshd_with(user, |_| Some(line.into())).log_in() == SUCCESS
}

#[test]
#[ignore = "needs the sandbox"]
fn a_template_of_format_1_guards_learns_and_keeps_its_codes() {
    Sandbox::inside(Sandbox::installed, |sandbox| {
        upgraded(sandbox);
        assert!(admits("presses", OWNER, 0) && admits("presses", OWNER, 1));
        assert!(sandbox.json("status presses")["samples"].as_u64() >= Some(22));
        assert!(!admits("presses", IMPOSTOR, 0) && !takes_line("presses", PASSWORD));
        let line = format!("{CODE} {PASSWORD}");
        assert!(takes_line("presses", &line) && !takes_line("presses", &line));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_account_that_was_renamed_before_the_upgrade_is_guarded() {
    Sandbox::inside(Sandbox::installed, |sandbox| {
        upgraded(sandbox);
        sandbox.sh("usermod -l renamed presses");
        assert!(!takes_line("renamed", PASSWORD));
        assert!(admits("renamed", OWNER, 0) && !admits("renamed", IMPOSTOR, 0));
    });
}
