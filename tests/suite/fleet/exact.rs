//! While the database is up, the machines are as one.

use std::sync::Barrier;
use std::thread;

use kd_core::running::BUDGET;
use kd_tests::attempt::{FIX, PASSWORD};
use kd_tests::fleet::{self, Database, Machine, PATIENT};
use kd_tests::host::SUCCESS;
use kd_tests::{Door, OWNER, PLAIN, Sandbox, undisturbed};

use super::{inside, rounds, samples};
use crate::invitation::{GUEST, welcome};
use crate::ssh::{HELPER, client, serve};

#[test]
#[ignore = "needs the sandbox"]
fn someone_invited_centrally_enrolls_through_sshd_on_one_machine_and_passes_sudo_on_another() {
    undisturbed(|| {
        let scene = serve(Sandbox::with_layers(&fleet::LAYERS), "password-rhythm");
        let (sandbox, database) = (&scene.sandbox, Database::start(&scene.sandbox));
        let _machines = ["sshd", "sudo"].map(|service| {
            sandbox.sh(&format!(
                r"cd /etc/pam.d
                for kind in auth account; do
                    sed 's|pam_keystroke.so|& store=/srv/{service}|' common-$kind >{service}-$kind
                    sed -i s/common-$kind/{service}-$kind/ {service}
                done"
            ));
            database.machine(service)
        });
        let cast = welcome(sandbox);
        let invitation = database.json("invite guest")["invitation"].clone();
        let done = || database.json("status guest")["samples"].as_u64();
        // sshd's time limit may spread the rounds over several logins.
        while database.json("status guest")["state"] != "enrolled" {
            let rest = &cast.enrollment[done().unwrap_or(0) as usize..];
            let mut pty = client(&scene, &format!("{HELPER} ssh {GUEST}@localhost"));
            pty.take_up(invitation.as_str().unwrap(), rest);
            assert!(pty.got_shell());
        }
        assert!(scene.enters_on(Door::Sudo.knock(sandbox, GUEST), &cast.owner()));
        assert!(!scene.enters_on(Door::Sudo.knock(sandbox, GUEST), &cast.impostor()));

        let refused = kd_tests::wait_for("the feed", || database.events("refused").pop());
        assert_eq!([&refused["host"], &refused["user"]], ["sudo", GUEST]);
        assert_eq!(database.events("accepted")[0]["host"], "sshd");
        assert_eq!(database.events("invite")[0]["actor"], "root");
        assert!(database.sh("report").contains(GUEST));
    });
}

/// How many of `calls` at once get in, which all give their last answer of a round together.
fn together(
    machines: &[Machine<'_>],
    calls: usize,
    last: &str,
    answer: impl Fn(usize, &str) -> Option<Vec<u8>> + Sync,
) -> usize {
    let (barrier, answer) = (&Barrier::new(calls), &answer);
    thread::scope(|scope| {
        let call = |(index, machine): (usize, _)| {
            scope.spawn(move || {
                let answer = |prompt: &str| {
                    if prompt.contains(last.trim_end_matches(": ")) {
                        barrier.wait();
                    }
                    answer(index, prompt)
                };
                Machine::host(machine, OWNER, answer).log_in() == SUCCESS
            })
        };
        let calls: Vec<_> = (0..calls).zip(machines.iter().cycle()).map(call).collect();
        calls
            .into_iter()
            .map(|it| usize::from(it.join().unwrap()))
            .sum()
    })
}

#[test]
#[ignore = "needs the sandbox"]
fn five_machines_share_one_budget_one_use_of_a_code_and_each_act_at_once() {
    inside(|scene, database| {
        let machines = ["a", "b", "c", "d", "e"].map(|name| database.machine(name));
        let [a, b, c, d, e] = &machines;
        let impostors: Vec<_> = (0..50).map(|_| scene.cast.impostor()).collect();
        assert_eq!(
            together(&machines, 50, FIX, |call, it| impostors[call].reply(it)),
            0
        );
        assert_eq!(rounds(database), BUDGET);
        machines.iter().for_each(Machine::settle);
        let count = |kind| database.events(kind).len();
        assert_eq!((count("refused"), count("closed")), (50, 1));
        assert!(!a.admits(OWNER, &scene.cast.owner()));

        database.sh("unlock owner");
        let learned = scene.cast.owner();
        assert!(b.admits(OWNER, &learned));
        assert_eq!(samples(database), scene.cast.enrollment.len() + 1);
        assert!(
            !c.admits(OWNER, &learned),
            "another machine knows it for a replay"
        );

        let code = |_, _: &str| Some(scene.recovery_line(0));
        assert_eq!(together(&machines, 5, PASSWORD, code), 1);

        for user in [OWNER, PLAIN] {
            database.sh(&format!("suspend {user}"));
            assert!(!d.takes(user, &scene.recovery_line(1)));
            database.sh(&format!("suspend {user} --end"));
            assert!(e.takes(user, &scene.recovery_line(1)));
        }
        database.sh("remove owner");
        assert!(a.takes(OWNER, b"the password alone"));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_user_renews_their_own_codes_for_the_whole_fleet_and_root_on_a_machine_cannot() {
    kd_tests::Scene::inside_of(fleet::sandbox, |scene| {
        let (sandbox, database) = (&scene.sandbox, Database::start(&scene.sandbox));
        let mut own = Machine::new(sandbox, "own", kd_core::ledger::files::DEFAULT_PATH);
        own.join(&database, "", PATIENT);
        let other = database.machine("other");
        for act in [
            "recovery owner",
            "unlock owner",
            "exempt owner --for 1h",
            "remove owner",
            "invite plain",
            "enroll plain",
        ] {
            let refused = own.run(act);
            assert!(
                refused.code == 2 && refused.text.contains("--store postgresql://"),
                "{act}: {refused:?}"
            );
        }
        let refused = sandbox.run_as(PLAIN, "kd-enroll enroll", b"");
        assert!(refused.text.contains("takes an invitation"), "{refused:?}");

        let mut pty = kd_tests::Pty::spawn(sandbox, OWNER, "kd-enroll recovery");
        pty.expect(PASSWORD);
        pty.send_line(scene.recovery_line(0));
        let shown = pty.finish();
        assert_eq!(shown.code, 0, "{}", shown.text);
        let is_code = |word: &&str| word.len() == 24 && word.matches('-').count() == 4;
        let code = shown.text.split_whitespace().find(is_code).unwrap();
        assert!(!other.takes(OWNER, &scene.recovery_line(1)));
        assert!(other.takes(
            OWNER,
            &[code.as_bytes(), b" ", scene.cast.password()].concat()
        ));
    });
}
