//! `evaluate --protocol logins` must report what the built module does with the same typing.
//!
//! The protocol has no challenge, and the module asks none if the code word is the password. So a
//! round here is two of a person's repetitions of one text. Without the data, people are synthetic.

use std::cell::Cell;

use kd_core::dialogue::ONCE_MORE;
use kd_core::enrollment::MIN_SAMPLES;
use kd_core::running::BUDGET;
use kd_core::sample::Timing;
use kd_tests::attempt::PASSWORD;
use kd_tests::host::SUCCESS;
use kd_tests::{Attempt, Cast, Host, OWNER, ROUNDS, Sandbox, Scene, people};

const ACCOUNTS: usize = 4;
const STRICTNESS: &str = "strict";

fn rounds_of(person: &[Attempt]) -> Vec<Attempt> {
    let round = |pair: &[Attempt]| Attempt {
        code_word: pair[1].password.clone(),
        fix: pair[1].password.clone(),
        ..pair[0].clone()
    };
    let rounds = person.chunks_exact(2).map(round);
    rounds
        .map(|round| round.seen_with(Timing::Presses).rounded())
        .collect()
}

/// One call, which takes its rounds from `rounds` at `next`, and hangs up if the rhythm closes.
fn client<'a>(
    scene: &'a Scene,
    rounds: &'a [Attempt],
    next: &'a Cell<usize>,
) -> impl FnMut(&str) -> Option<Vec<u8>> + 'a {
    move |prompt| {
        if prompt.ends_with(PASSWORD) {
            (next.get() < rounds.len() && scene.closed_until().is_none()).then_some(())?;
            next.set(next.get() + 1);
        }
        rounds[next.get() - 1].reply(prompt)
    }
}

/// The owner's next login: its rounds, and whether it took a recovery code.
fn log_in(scene: &Scene, rounds: &[Attempt], code: usize) -> Option<(usize, bool)> {
    let (next, gives_up) = (Cell::new(0), Cell::new(false));
    let mut typing = client(scene, rounds, &next);
    let mut host = Host::sshd_with(OWNER, |prompt| match gives_up.get() {
        true => Some(scene.recovery_line(code)),
        false => typing(prompt),
    });
    while host.log_in() != SUCCESS {
        assert!(!gives_up.get(), "a recovery code was refused");
        if next.get() == rounds.len() && next.get() < ROUNDS {
            return None;
        }
        gives_up.set(next.get() == rounds.len() || scene.closed_until().is_some());
    }
    assert!(host.times_said(ONCE_MORE) > 0 || next.get() == 1);
    Some((next.get(), gives_up.get()))
}

fn breaks_in(scene: &Scene, rounds: &[Attempt]) -> bool {
    let next = Cell::new(0);
    let mut calls = 0..rounds.len().div_ceil(ROUNDS);
    calls.any(|_| Host::sshd_with(OWNER, client(scene, rounds, &next)).log_in() == SUCCESS)
}

/// The logins, those of one round, all their rounds, the fallbacks, and the impostors who got in.
fn through_the_module(scene: &Scene, mut own: &[Attempt], impostors: &[&[Attempt]]) -> [usize; 5] {
    let (mut states, mut logins) = (vec![scene.snapshot()], Vec::<(usize, bool)>::new());
    let fallbacks = |logins: &[(usize, bool)]| logins.iter().filter(|login| login.1).count();
    while let Some(login) = log_in(scene, own, fallbacks(&logins)) {
        own = &own[login.0..];
        logins.push(login);
        states.push(scene.snapshot());
    }
    let break_ins = impostors.iter().filter(|rounds| {
        scene.restore(&states[logins.len() / 2]);
        breaks_in(scene, rounds)
    });
    [
        logins.len(),
        logins.iter().filter(|&&login| login == (1, false)).count(),
        logins.iter().map(|login| login.0).sum(),
        fallbacks(&logins),
        break_ins.count(),
    ]
}

fn through_evaluate(sandbox: &Sandbox, own: &[Attempt], impostors: &[&[Attempt]]) -> [usize; 5] {
    let typists = [own].into_iter().chain(impostors.iter().copied());
    let rows = typists
        .enumerate()
        .map(|(typist, rounds)| people::field_rows(0, typist, rounds));
    sandbox.write(
        "/root/people.csv",
        people::FIELD_HEADING.to_owned() + &rows.collect::<String>(),
    );
    let found = sandbox.json(&format!(
        "evaluate /root/people.csv --protocol logins --enroll {MIN_SAMPLES} --strictness {STRICTNESS}"
    ));
    let number = |key: &str| found[key].as_f64().unwrap();
    let logins = number("logins");
    [
        logins,
        number("first_round") * logins,
        number("rounds") * logins,
        number("fallback") * logins,
        number("break_in") * number("impostors"),
    ]
    .map(|count| count.round() as usize)
}

#[test]
#[ignore = "needs the sandbox"]
fn recorded_people_get_the_verdicts_that_evaluate_reports() {
    Sandbox::inside(Sandbox::installed, |sandbox| {
        let people: Vec<_> = people::usual()[..ACCOUNTS]
            .iter()
            .map(|it| rounds_of(it))
            .collect();
        sandbox.add_user(OWNER, people::PASSWORD);
        sandbox.configure(&format!("strictness = {STRICTNESS:?}"));
        let mut totals = [0; 5];
        for (account, rounds) in people.iter().enumerate() {
            // Each has no more rounds than the budget, so that no wait is needed. The owner's own
            // last rounds are among them, so that some get in.
            let impostors: Vec<_> = people.iter().map(|it| &it[it.len() - BUDGET..]).collect();
            let own = &rounds[..rounds.len() - BUDGET];
            let (enrollment, logins) = own.split_at(MIN_SAMPLES);
            sandbox.sh("rm -f /var/lib/pam_keystroke/owner.*");
            let codes = sandbox.enroll(OWNER, enrollment);
            let scene = Scene::enrolled(sandbox.here(), Cast::usual(), codes);

            let found = through_the_module(&scene, logins, &impostors);
            assert_eq!(
                found,
                through_evaluate(sandbox, own, &impostors),
                "account {account}"
            );
            totals = std::array::from_fn(|index| totals[index] + found[index]);
        }
        println!("Logins, first rounds, rounds, fallbacks and break-ins: {totals:?}");
        let [logins, first_round, _, _, break_ins] = totals;
        assert!((1..ACCOUNTS * ACCOUNTS).contains(&break_ins));
        assert!(first_round < logins || !people::have_data());
    });
}
