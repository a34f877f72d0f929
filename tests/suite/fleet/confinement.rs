//! What a machine's role can do with SQL of its own, and what TLS is insisted on.

use kd_core::decide::admin;
use kd_core::ledger::Ledger;
use kd_core::record::{Codes, Counter, Event, Latest, Mark, Record, SOLE, Token, Who};
use kd_core::running::Step;
use kd_core::time::{DAY, Period, Stamp};
use kd_fleet::Central;
use kd_tests::fleet::{CERTIFICATE, Database, Machine, PASSWORD, PATIENT};
use kd_tests::sandbox::Outcome;
use kd_tests::{OWNER, PLAIN};
use serde_json::{Value, json};

use super::{inside, person, record};

/// Offers a change to `user` as `machine`, on top of whatever the log has.
fn offer(
    database: &Database<'_>,
    machine: &Machine<'_>,
    user: &str,
    events: Value,
    shown: Value,
) -> Outcome {
    let head = format!(
        "select concat(max(number), ',', max(id)) from pam_keystroke.accounts where name = '{user}'"
    );
    let head = Some(database.sql(&head)).filter(|it| it != ",");
    let (head, id) = (head.unwrap_or("null,null".into()), rand_id());
    let standing = json!({ "is_guarded": false, "vouchers": [] });
    let offer = json!({ "id": id, "events": events, "shown": shown, "standing": standing });
    let sql =
        format!("select reply from pam_keystroke.exchange('{user}', {head}, $${offer}$$) limit 1");
    database.sql_as(&machine.url, &sql)
}

fn rand_id() -> i64 {
    kd_core::ledger::fleet::draw_id().unwrap()
}

fn began(now: Stamp) -> Event {
    Event::Began {
        who: Who {
            person: SOLE.into(),
            enrollment: now,
        },
        code_word: None,
        code_word_only: true,
        needed: 0,
        finished: true,
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_hosts_role_can_report_logins_and_nothing_more() {
    inside(|scene, database| {
        let (rogue, other) = (database.machine("rogue"), database.machine("other"));
        let invitation = database.json("invite plain")["invitation"].clone();
        let (before, now) = (record(database), Stamp::now());
        let send = |user, events: Value| offer(database, &rogue, user, events, Value::Null);
        let (codes, texts) = Codes::issue().unwrap();
        let (who, _) = before.enrollments().next().unwrap();
        let forbidden = [
            began(now),
            admin::exempt(&before, Some(Period::new(now, DAY)), now),
            admin::unlock(&before, None, now).remove(0),
            admin::remove(&before, None, now),
            admin::remove(&before, Some(SOLE), now),
            admin::suspend(&before, None, false, now),
            admin::issue_codes(&before, SOLE, codes.clone(), now),
            admin::set_authenticator(&before, &who, None, None, now),
            Event::Invited {
                person: SOLE.into(),
                invitation: Latest::default(),
            },
            Event::Marked {
                counter: Counter::WrongCodeWords {
                    known_password: true,
                },
                mark: Mark::default(),
                settled: true,
            },
            Event::Renamed(now),
            Event::Merged(before.clone().into()),
        ];
        let disguised = [
            json!({ "Learned": {}, "Removed": { "person": null, "at": now } }),
            json!({ "Tested": [SOLE, null, { "Unlock": now }] }),
            json!("Learned"),
        ];
        for event in forbidden.iter().map(|it| json!(it)).chain(disguised) {
            let refused = send(OWNER, json!([event]));
            assert!(refused.text.contains("ERROR"), "{event}: {refused:?}");
        }
        // Neither a new account, nor an invitation that it has not been given.
        let enrolled = Event::Merged(Record::clone(&before).into());
        for (user, event) in [("new", began(now)), ("new", enrolled), (PLAIN, began(now))] {
            let guess = json!([SOLE, "a guess"]);
            assert_ne!(offer(database, &rogue, user, json!([event]), guess).code, 0);
        }
        let invited = Central::open(&database.url)
            .unwrap()
            .read(PLAIN)
            .unwrap()
            .unwrap();
        let code = invited.find_code(invitation.as_str().unwrap().as_bytes());
        let shown = json!([SOLE, Token::of(&code.unwrap().key())]);
        assert_ne!(
            offer(database, &rogue, OWNER, json!([began(now)]), shown.clone()).code,
            0
        );
        assert_eq!(
            offer(database, &rogue, PLAIN, json!([began(now)]), shown).text,
            "taken\n"
        );

        // What the database cannot tell from a login, no other machine believes.
        let at = person(database).codes.at;
        let used = |at| Event::CodeUsed {
            person: SOLE.into(),
            codes: Latest {
                at,
                value: codes.clone(),
            },
        };
        let mut last = json!(Event::Tested {
            person: SOLE.into(),
            password: before.passwords.current(),
            step: Step::Admit(now),
        });
        last["Tested"]["step"]["Admit"] = u64::MAX.into();
        for events in [
            json!([used(at), used(now), last]),
            json!([{ "Learned": "nonsense" }]),
        ] {
            assert_eq!(send(OWNER, events).text, "taken\n");
        }
        assert_eq!(record(database), before);
        let line = [texts[0].as_bytes(), b" ", scene.cast.password()].concat();
        assert!(!other.takes(OWNER, &line) && other.admits(OWNER, &scene.cast.owner()));

        for table in [
            "accounts",
            "changes",
            "feed",
            "hosts",
            "settings",
            "vouchers",
            "migrations",
        ] {
            for verb in ["table", "delete from", "truncate", "drop table"] {
                let refused = database.sql_as(&rogue.url, &format!("{verb} pam_keystroke.{table}"));
                assert!(
                    refused.code != 0 && !refused.text.contains("does not exist"),
                    "{refused:?}"
                );
            }
        }
        for sql in [
            "update pam_keystroke.feed set entry = ''",
            "update pam_keystroke.hosts set users = null",
            "insert into pam_keystroke.changes (account, number, id, events) values ('owner', 99, 1, '[]')",
            "select pam_keystroke.prune_feed(1)",
            "select pam_keystroke.charge('other', 1, 1)",
            "select pam_keystroke.replace_vouchers('owner', null, null, '{}')",
            "create table pam_keystroke.mine ()",
            "set role admin",
        ] {
            let refused = database.sql_as(&rogue.url, sql);
            assert!(
                refused.text.contains("permission denied"),
                "{sql}: {refused:?}"
            );
        }
        assert_eq!(
            rogue
                .run(&format!("exempt owner --for 1h --store '{}'", rogue.url))
                .code,
            2
        );

        other.settle();
        let mut forged = database.events("accepted").remove(0);
        assert_eq!(forged["host"], "other");
        forged["service"] = "forged".into();
        let forward = format!(
            "select pam_keystroke.forward(feed_cursor, feed_cursor, array[{}], array[{}], '{{owner}}', '{{f}}', \
             array[$${forged}$$]) from pam_keystroke.check_in(0, '', false)",
            forged["id"],
            json!(Stamp::now())
        );
        assert_eq!(database.sql_as(&rogue.url, &forward).code, 0);
        let accepted = database.events("accepted");
        let written: Vec<_> = accepted
            .iter()
            .map(|it| [&it["host"], &it["service"]])
            .collect();
        assert_eq!(written, [["other", "sshd"], ["rogue", "forged"]]);

        database.sql("update pam_keystroke.settings set daily_bytes_per_host = 1");
        assert!(
            send(OWNER, json!([]))
                .text
                .contains("all that it may today")
        );
        database.sh("fleet remove-host rogue");
        assert!(
            database
                .sql_as(&rogue.url, "select")
                .text
                .contains("authentication failed")
        );
        assert_eq!(rogue.status()["online"], false);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_host_with_a_list_of_users_reads_no_other_and_lets_no_other_in_unchecked() {
    inside(|scene, database| {
        database.sh("invite plain");
        let mut machine = Machine::new(&scene.sandbox, "narrow", "/srv/narrow");
        machine.join(database, "--users plain,root", PATIENT);
        assert_eq!(machine.files().users().unwrap(), [PLAIN]);
        let sql = |sql| database.sql_as(&machine.url, sql).text;
        assert_eq!(
            sql("select account from pam_keystroke.heads(null)"),
            "plain\n"
        );
        assert!(
            sql("select pam_keystroke.exchange('owner', null, null, null)")
                .contains("does not let")
        );
        // It may also have a template that the fleet has never had.
        scene.sandbox.add_user("local", scene.cast.password());
        scene.sandbox.enroll("local", &scene.cast.enrollment);
        (scene.sandbox).sh("cp -a /var/lib/pam_keystroke/local.template /srv/narrow");
        for is_online in [true, false] {
            assert!(!machine.admits(OWNER, &scene.cast.owner()), "{is_online}");
            assert!(machine.admits("local", &scene.cast.owner()), "{is_online}");
            assert!(!machine.takes("local", scene.cast.password()));
            assert!(machine.takes("nobody", b"the password alone"));
            machine.kill();
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn the_servers_name_is_verified_unless_sslmode_says_otherwise_and_no_password_shows() {
    inside(|scene, database| {
        let status = |host: &str, query: &str| {
            let url = format!("postgresql://admin:{PASSWORD}@{host}/keystroke?{query}");
            let outcome = scene
                .sandbox
                .run(&format!("kd-enroll fleet status --store '{url}'"));
            assert!(!outcome.text.contains(PASSWORD), "{outcome:?}");
            outcome
        };
        let trusted = format!("sslrootcert={CERTIFICATE}");
        assert_eq!(status("localhost", &trusted).code, 0);
        assert!(status("localhost", "").text.contains("certificate"));
        assert!(
            status("127.0.0.1", &trusted)
                .text
                .contains("not valid for name")
        );
        assert_eq!(
            status("127.0.0.1", &format!("{trusted}&sslmode=verify-ca")).code,
            0
        );
        assert_eq!(status("localhost", "sslmode=require").code, 0);

        let machine = database.machine("a");
        database.as_postgres(
            "echo 'ssl = off' >>5432/postgresql.conf; sed -i s/hostssl/host/ 5432/pg_hba.conf
            pg_ctl -w -D 5432 -l 5432.log restart",
        );
        assert!(
            status("localhost", &trusted)
                .text
                .contains("does not support TLS")
        );
        assert_eq!(status("localhost", "sslmode=disable").code, 0);
        assert_eq!(machine.status()["online"], false);
        assert!(machine.admits(OWNER, &scene.cast.owner()));

        kd_tests::wait_for("the agent's log", || {
            machine.log().contains("TLS").then_some(())
        });
        let secret = machine.url.split([':', '@']).nth(2).unwrap();
        let shown = [
            machine.log(),
            machine.run("fleet status").text,
            machine.run("doctor").text,
            scene.sandbox.syslog(),
        ];
        assert!(secret.len() == 48 && !shown.concat().contains(secret));
        assert!(!database.as_postgres("cat 5432.log").contains(secret));
        assert_eq!(
            scene
                .sandbox
                .sh("stat -c %a /srv/a/fleet /srv/a/fleet/credentials"),
            "700\n600\n"
        );
    });
}
