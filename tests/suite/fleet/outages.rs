//! The database or the agent goes away, and comes back with less than it had.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use kd_core::ledger::fleet::agent::Agent;
use kd_core::ledger::fleet::log::{Log, Request};
use kd_core::ledger::fleet::{Home, Member};
use kd_core::ledger::{Ledger, Store};
use kd_core::record::{Counter, Event, Mark, Record};
use kd_core::time::Stamp;
use kd_tests::attempt::in_turn;
use kd_tests::fleet::{Database, Machine, PRIMARY};
use kd_tests::host::SUCCESS;
use kd_tests::{OWNER, PLAIN, ROUNDS, wait_for};

use super::{inside, person, record, rounds, samples};
use crate::invitation::{GUEST, welcome};

const STANDBY: u16 = 5433;

fn codes_left(database: &Database<'_>) -> usize {
    let current = record(database).passwords.current();
    person(database).codes.value.left(current)
}

/// Gives `invitation` on `machine`, and types a whole enrollment.
fn enrolls(machine: &Machine<'_>, invitation: &str, cast: &kd_tests::Cast) -> bool {
    let opening = (cast.enrollment[0].clone()).with_inserted(0, &format!("{invitation} "));
    let answers = [&[opening], &cast.enrollment[..]].concat();
    machine.host(GUEST, in_turn(&answers)).log_in() == SUCCESS
}

fn invite(database: &Database<'_>) -> String {
    let invitation = &database.json("invite guest")["invitation"];
    invitation.as_str().unwrap().into()
}

#[test]
#[ignore = "needs the sandbox"]
fn while_the_database_is_down_the_check_goes_on_and_all_of_it_arrives_once() {
    inside(|scene, database| {
        let guest = welcome(&scene.sandbox);
        let invitation = invite(database);
        let machines = ["a", "b"].map(|name| database.machine(name));
        let [a, b] = &machines;
        machines.iter().for_each(Machine::settle);
        database.crash(PRIMARY);
        assert!(a.admits(OWNER, &scene.cast.owner()) && a.takes(PLAIN, b"the password alone"));
        assert!(
            a.takes(OWNER, &scene.recovery_line(0)) && !a.takes(OWNER, &scene.recovery_line(0))
        );
        assert!(b.takes(OWNER, &scene.recovery_line(0)) && b.takes(OWNER, &scene.recovery_line(1)));
        assert!(enrolls(a, &invitation, &guest));
        assert!(!b.admits(OWNER, &scene.cast.impostor()));
        assert_eq!(a.status()["online"], false);
        // Two accounts and four events.
        wait_for("the backlog", || (a.status()["backlog"] == 6).then_some(()));
        assert!(a.run("doctor").text.contains("cannot reach its fleet"));

        scene.sandbox.configure("offline = 'step-up'");
        let attempt = scene.cast.owner();
        let mut host = a.host(OWNER, |prompt| attempt.reply(prompt));
        assert!(host.log_in() != SUCCESS && host.times_said("cannot reach its fleet") == 1);
        assert!(a.takes(OWNER, &scene.recovery_line(2)));

        database.resume(PRIMARY);
        machines.iter().for_each(Machine::settle);
        assert_eq!((codes_left(database), rounds(database)), (5, ROUNDS));
        assert_eq!(samples(database), scene.cast.enrollment.len() + 1);
        let count = |kind| database.events(kind).len();
        assert_eq!((count("accepted"), count("refused")), (6, 3));
        let [conflict] = &database.events("conflict")[..] else {
            panic!("{}", database.sh("events"));
        };
        assert_eq!(
            [&conflict["user"], &conflict["reason"]],
            [OWNER, "spent-twice"]
        );
        assert!(b.admits(GUEST, &guest.owner()) && !b.admits(GUEST, &guest.impostor()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_enrollment_waits_for_as_long_as_the_fleets_record_cannot_be_read() {
    inside(|scene, database| {
        let guest = welcome(&scene.sandbox);
        let invitation = invite(database);
        let mut machine = database.machine("a");
        machine.kill();
        assert!(enrolls(&machine, &invitation, &guest));
        let set = |events| {
            database.sql(&format!(
                "update pam_keystroke.changes set events = {events}"
            ))
        };
        set("'?' || events");
        machine.start();
        wait_for("the fault", || {
            machine.log().contains("damaged").then_some(())
        });
        set("substr(events, 2)");
        machine.settle();
        assert_eq!(database.json("status guest")["state"], "enrolled");
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_queue_of_logins_that_outlasts_their_patience_is_no_outage() {
    const PATIENCE: Duration = Duration::from_secs(8);
    inside(|scene, database| {
        let mut machine = Machine::new(&scene.sandbox, "a", "/srv/a");
        machine.join(database, "", "--patience 8s");
        machine.settle();
        database.sql(
            "create or replace function pam_keystroke.caller(may_be_administrator boolean)
            returns pam_keystroke.hosts language sql as 'select pg_sleep(0.2); table pam_keystroke.hosts'",
        );
        let folder = machine.files().folder().to_owned();
        let ask = || {
            let request = Request {
                user: OWNER.into(),
                known: None,
                offer: None,
            };
            let (home, patience) = (Home::of(&folder), PATIENCE);
            Agent { home, patience }.exchange(request).unwrap();
        };
        thread::scope(|scope| (0..45).for_each(|_| _ = scope.spawn(ask)));
        assert!(!machine.log().contains("decides alone"));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn nothing_that_hangs_holds_a_login_and_a_machine_that_never_synced_lets_nobody_in_unchecked() {
    inside(|scene, database| {
        let mut machine = Machine::new(&scene.sandbox, "a", "/srv/a");
        machine.join(database, "", "");
        let agent = |signal| {
            scene
                .sandbox
                .sh(&format!("kill -{signal} {}", machine.process()))
        };
        let stalls: [&dyn Fn(&'static str); 2] =
            [&|it| database.signal(PRIMARY, it), &|it| drop(agent(it))];
        for (code, stall) in stalls.into_iter().enumerate() {
            stall("STOP");
            assert!(machine.admits(OWNER, &scene.cast.owner()));
            assert!(machine.takes(OWNER, &scene.recovery_line(code)));
            assert!(!machine.takes(OWNER, &scene.recovery_line(code)));
            stall("CONT");
            machine.settle();
            assert_eq!(codes_left(database), 7 - code);
        }
        assert!(database.events("conflict").is_empty());

        // As if its join had been cut short.
        machine.kill();
        let home = Home::of(machine.files().folder());
        let unfilled = Member {
            is_filled: false,
            patience: Duration::from_secs(30),
            ..home.member().unwrap()
        };
        home.set_member(Some(&unfilled)).unwrap();
        scene
            .sandbox
            .sh("kd-enroll exempt owner --for 1h; rm /srv/a/owner.template");
        assert!(!machine.takes(OWNER, scene.cast.password()));
        assert!(
            machine
                .run("doctor")
                .text
                .contains("never had the fleet's records")
        );
        // Its own copy from before, with an exemption that the fleet never granted.
        scene
            .sandbox
            .sh("cp -p /var/lib/pam_keystroke/owner.template /srv/a");
        machine.start();
        wait_for("the records", || home.member().filter(|it| it.is_filled));
        machine.kill();
        assert!(!machine.takes(OWNER, scene.cast.password()));
        assert!(machine.admits(OWNER, &scene.cast.owner()) && machine.takes(PLAIN, b"any"));

        machine.start();
        scene.sandbox.write("/srv/a/owner.template", "damaged");
        assert!(machine.admits(OWNER, &scene.cast.owner()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_invitation_that_was_replaced_during_a_partition_enrolls_nobody_for_good() {
    inside(|scene, database| {
        let guest = welcome(&scene.sandbox);
        let leaked = invite(database);
        let (mut cut_off, other) = (database.machine("a"), database.machine("b"));
        cut_off.kill();
        assert!(enrolls(&other, &invite(database), &guest));
        let thief = kd_tests::Cast::synthetic(guest.password(), b"another code word");
        assert!(enrolls(&cut_off, &leaked, &thief));

        cut_off.start();
        cut_off.settle();
        wait_for("the dispute's end", || {
            (cut_off.status()["apart"] == serde_json::json!([])).then_some(())
        });
        assert_eq!(
            database.events("conflict").pop().unwrap()["reason"],
            "revoked"
        );
        assert!(cut_off.admits(GUEST, &guest.owner()) && !cut_off.admits(GUEST, &thief.owner()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn killing_agents_and_the_database_at_any_point_loses_no_commit() {
    inside(|_, database| {
        let users: Vec<_> = (0..40).map(|number| format!("user{number}")).collect();
        let central = kd_fleet::Central::open(&database.url).unwrap();
        for user in &users {
            let suspend = &mut |it: &Record| {
                vec![kd_core::decide::admin::suspend(
                    it,
                    None,
                    true,
                    Stamp::now(),
                )]
            };
            central.commit(user, suspend).unwrap();
        }
        let mut machines = ["a", "b"].map(|name| database.machine(name));
        let (is_over, users) = (&AtomicBool::new(false), &users);
        let acknowledged = thread::scope(|scope| {
            let callers = [0, 1].map(|index| {
                let folder = machines[index].files().folder().to_owned();
                scope.spawn(move || {
                    // A record keeps only so many marks.
                    let turns = users.iter().cycle().take(users.len() * 30);
                    let turns = turns.take_while(|_| !is_over.load(Ordering::Relaxed));
                    let commit = |user: &String| {
                        let event = Event::Marked {
                            counter: Counter::WrongCodeWords {
                                known_password: false,
                            },
                            mark: Mark {
                                at: Stamp::now(),
                                nonce: index as u32,
                            },
                            settled: false,
                        };
                        let store = Store::new(kd_core::ledger::Files::new(Some(&folder)));
                        store.commit(user, &mut |_| vec![event.clone()]).unwrap();
                        thread::sleep(Duration::from_millis(4));
                    };
                    turns.map(commit).count()
                })
            });
            for turn in 0..8 {
                thread::sleep(Duration::from_millis(37 * turn as u64 + 100));
                if turn % 4 == 3 {
                    database.crash(PRIMARY);
                    database.resume(PRIMARY);
                }
                machines[turn % 2].kill();
                machines[turn % 2].start();
            }
            is_over.store(true, Ordering::Relaxed);
            callers
                .map(|caller| caller.join().unwrap())
                .iter()
                .sum::<usize>()
        });
        let marks = |user: &String| {
            let record = central.read(user).unwrap().unwrap();
            record.wrong_code_words.with(false).standing().count()
        };
        assert!(acknowledged > 0);
        wait_for("every commit", || {
            (users.iter().map(marks).sum::<usize>() == acknowledged).then_some(())
        });
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn promoting_a_standby_that_lags_loses_nothing_that_a_machine_was_told() {
    inside(|scene, database| {
        database.add_standby(STANDBY);
        let database = &database.at(&[STANDBY, PRIMARY]);
        let guest = welcome(&scene.sandbox);
        let invitation = invite(database);
        let machines = ["a", "b"].map(|name| database.machine(name));
        let [a, b] = &machines;
        // The standby has all of that, and gets none of what follows.
        wait_for("the standby", || {
            (!database.sh("fleet init").contains("does not have it")).then_some(())
        });
        database.crash(STANDBY);
        assert!(a.admits(OWNER, &scene.cast.owner()) && a.takes(OWNER, &scene.recovery_line(0)));
        assert!(enrolls(a, &invitation, &guest));
        assert!(!b.admits(OWNER, &scene.cast.impostor()));
        assert!(
            database
                .sh("suspend plain")
                .contains("localhost:5433 does not have it yet")
        );
        machines.iter().for_each(Machine::settle);

        database.crash(PRIMARY);
        database.resume(STANDBY);
        assert!(a.takes(OWNER, &scene.recovery_line(1)));
        database.as_postgres(&format!("pg_ctl -w -D {STANDBY} promote"));
        assert!(!b.admits(OWNER, &scene.cast.impostor()));
        wait_for("all to be back", || {
            let is_back = codes_left(database) == 6
                && database.json("status guest")["state"] == "enrolled"
                && database.events("accepted").len() == 4
                && database.events("refused").len() == 2;
            is_back.then_some(())
        });
        assert_eq!(samples(database), scene.cast.enrollment.len() + 1);
        assert!(database.events("conflict").is_empty());
        machines.iter().for_each(Machine::settle);
        assert!(
            !b.takes(OWNER, &scene.recovery_line(1)) && b.takes(OWNER, &scene.recovery_line(2))
        );
        assert!(b.admits(GUEST, &guest.owner()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_restore_revives_no_code_that_a_machine_remembers() {
    inside(|scene, database| {
        let (mut spender, mut witness) = (database.machine("a"), database.machine("b"));
        let url = &database.url;
        scene.sandbox.sh(&format!(
            "pg_dump --format custom --file /root/dump '{url}'"
        ));
        assert!(spender.takes(OWNER, &scene.recovery_line(0)));
        assert!(witness.admits(OWNER, &scene.cast.owner()));
        database.sh("suspend plain");
        assert!(!witness.takes(PLAIN, b"any"));
        spender.kill();
        witness.kill();

        scene.sandbox.sh(&format!(
            "pg_restore --clean --single-transaction --dbname '{url}' /root/dump"
        ));
        assert_eq!(codes_left(database), 8);
        witness.start();
        wait_for("the spent code", || {
            (codes_left(database) == 7).then_some(())
        });
        assert!(!database.machine("c").takes(OWNER, &scene.recovery_line(0)));
        witness.settle();
        assert_eq!(database.events("accepted").len(), 1);

        // No machine may repeat an administrator's act, so the page has an export do that.
        assert!(!witness.takes(PLAIN, b"any"));
        (scene.sandbox).sh(&format!(
            "kd-enroll export --store /srv/b | kd-enroll import --store '{url}'"
        ));
        assert_eq!(database.json("status plain")["suspended"], true);
    });
}
