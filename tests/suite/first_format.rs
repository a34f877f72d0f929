//! A store that the last release of format 1 wrote, under the built module.

use kd_core::decide::admin;
use kd_core::ledger::Ledger;
use kd_core::ledger::files::DEFAULT_PATH;
use kd_core::record::{Record, SOLE};
use kd_core::sample::Timing;
use kd_core::time::{DAY, Period, Stamp};
use kd_tests::attempt::in_turn;
use kd_tests::fleet::{self, Database, Machine, PATIENT};
use kd_tests::host::SUCCESS;
use kd_tests::{Attempt, Host, ROUNDS, Sandbox, people};

/// These are in the fixtures' README.
const PASSWORD: &str = "orange window sill";
const CODE_WORD: &str = "velvet harbor lights at dusk";
const CODE: &str = "g58d-p6bx-nr6w-2bhh-73kb";
const INVITATION: &str = "sw5h-67mv-pfzb-dzrp-a6ef";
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

/// Rounds of the synthetic `typist` that the template has not seen, from those of this `login` on.
fn rounds(typist: u64, login: usize, count: usize) -> Vec<Attempt> {
    let attempts = people::typist(typist, PASSWORD.as_bytes(), CODE_WORD.as_bytes());
    let rounds = attempts.skip(100 + login * ROUNDS).take(count);
    rounds.map(|it| it.seen_with(Timing::Presses)).collect()
}

fn admits(user: &str, typist: u64, login: usize) -> bool {
    let rounds = rounds(typist, login, ROUNDS);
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

#[test]
#[ignore = "needs the sandbox"]
fn a_fleet_shares_templates_and_codes_of_format_1_but_takes_an_invitation_only_from_its_own_machine()
 {
    Sandbox::inside(fleet::sandbox, |sandbox| {
        upgraded(sandbox);
        sandbox.add_user("invited", PASSWORD);
        sandbox.sh(&format!(
            "usermod -u 2001 invited
            install -m 600 /src/kd-core/tests/fixtures/format-1/invited.template {DEFAULT_PATH}"
        ));
        // The same code, whose seven days are long over.
        let old = sandbox.store().read("invited").unwrap().unwrap();
        let reopen = &mut |record: &Record| {
            let mut invitation = old.people[SOLE].invitation.value.clone().unwrap();
            invitation.period = Period::new(Stamp::now(), DAY);
            vec![admin::invite(record, SOLE, invitation, Stamp::now())]
        };
        sandbox.add_user("stray", PASSWORD);
        for user in ["invited", "stray"] {
            sandbox.store().commit(user, reopen).unwrap();
        }

        let database = Database::start(sandbox);
        // One machine has removed a user whom the other, which joins later, still has.
        sandbox.sh(&format!(
            "cd /src/kd-core/tests/fixtures/format-1; mkdir -m 700 /srv/second
            install -m 600 removed.template /srv/second
            install -m 600 removed-before.template {DEFAULT_PATH}/removed.template"
        ));
        let second = database.machine("second");
        let mut first = Machine::new(sandbox, "first", DEFAULT_PATH);
        assert!(first.join(&database, "", PATIENT).contains("sent up 4"));
        assert!(!second.takes("removed", PASSWORD.as_bytes()));
        let enters = |machine: &Machine<'_>, user, rounds: &[Attempt]| {
            machine.host(user, in_turn(rounds)).log_in() == SUCCESS
        };
        assert!(enters(&second, "presses", &rounds(OWNER, 0, ROUNDS)));
        assert!(!enters(&second, "presses", &rounds(IMPOSTOR, 0, ROUNDS)));
        let line = format!("{CODE} {PASSWORD}");
        assert!(second.takes("presses", line.as_bytes()));
        assert!(!first.takes("presses", line.as_bytes()));

        let mut enrollment = rounds(OWNER, 1, 21);
        enrollment[0] = (enrollment[0].clone()).with_inserted(0, &format!("{INVITATION} "));
        // The database cannot check it, so it would be taking any machine's word.
        let mut host = second.host("stray", in_turn(&enrollment));
        assert!(host.log_in() == SUCCESS && host.times_said("could not be saved") == 1);
        assert_eq!(database.json("status stray")["samples"], 0);
        assert!(enters(&first, "invited", &enrollment));
        assert!(!second.takes("invited", PASSWORD.as_bytes()));
        assert!(enters(&second, "invited", &rounds(OWNER, 10, ROUNDS)));
    });
}
