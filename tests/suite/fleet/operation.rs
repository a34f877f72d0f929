//! Joining, leaving, pruning and the other chores.

use kd_core::ledger::Ledger;
use kd_tests::fleet::{Machine, PATIENT};
use kd_tests::{Cast, OWNER, PLAIN, wait_for};

use super::{inside, record, samples};

#[test]
#[ignore = "needs the sandbox"]
fn joining_brings_new_accounts_up_and_overrules_nothing_and_leaving_keeps_all() {
    inside(|scene, database| {
        let sandbox = &scene.sandbox;
        assert!(database.sh("fleet init").contains("up to date already"));
        // This machine has spent a code of the owner's, and enrolled and exempted another user.
        let mut first = Machine::new(sandbox, "first", "/srv/first");
        let other = Cast::synthetic(b"other password", b"another code word");
        sandbox.enroll(PLAIN, &other.enrollment);
        sandbox.sh("kd-enroll exempt plain --for 1h; cp -a /var/lib/pam_keystroke /srv/first");
        assert!(first.takes(OWNER, &scene.recovery_line(0)));
        let refused = sandbox.run(
            "echo postgresql://x:y@localhost/keystroke?sslmode=require | kd-enroll fleet join",
        );
        assert!(
            refused.code == 2
                && sandbox
                    .run("kd-enroll fleet status")
                    .text
                    .contains("in no fleet")
        );
        let said = first.join(database, "", PATIENT);
        assert!(
            said.contains("sent up 1 template") && said.contains(r#"for "plain""#),
            "{said}"
        );

        // This one has an enrollment of its own for the owner.
        sandbox.enroll(OWNER, &other.enrollment);
        sandbox.sh("cp -a /var/lib/pam_keystroke /srv/second");
        let mut second = Machine::new(sandbox, "second", "/srv/second");
        assert!(second.join(database, "", PATIENT).contains(r#""owner""#));
        assert!(sandbox.path("/srv/second/owner.superseded").exists());
        assert!(second.admits(OWNER, &scene.cast.owner()));
        assert!(!second.takes(OWNER, &scene.recovery_line(0)));
        assert!(!second.takes(PLAIN, other.password()) && second.admits(PLAIN, &other.owner()));

        assert_eq!(database.run("fleet add-host first").code, 2);
        database.sh("fleet add-host third");
        first.settle();
        let status = database.json("fleet status");
        let state = |index: usize| &status["hosts"][index]["state"];
        assert_eq!(
            [state(0), state(1), state(2)],
            ["online", "online", "not joined"]
        );
        assert!(status["hosts"][0]["last_contact"].is_string() && status["accounts"] == 2);
        first.kill();
        database.sql("update pam_keystroke.hosts set last_contact = now() - interval '1 day', backlog = 7 where name = 'first'");
        let doctor = database.run("doctor");
        assert!(
            doctor.code == 1 && doctor.text.contains(r#""first" is out of touch"#),
            "{doctor:?}"
        );
        assert!(doctor.text.contains("Backlog: 7."));

        assert_eq!(first.run("fleet leave").code, 0);
        database.sh("fleet remove-host first");
        database.sh("suspend owner");
        assert!(!sandbox.path("/srv/first/fleet/credentials").exists());
        let kept = first.files().read(OWNER).unwrap().unwrap();
        assert_eq!(
            kept.enrollments().next().unwrap().1.samples,
            samples(database)
        );
        assert!(first.admits(OWNER, &scene.cast.owner()) && first.run("unlock owner").code == 0);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn through_pgbouncer_pruning_changes_no_record_and_a_rename_loosens_nothing() {
    inside(|scene, database| {
        database.add_pooler(6432);
        let database = &database.at(&[6432]);
        let (a, b) = (database.machine("a"), database.machine("b"));
        assert!(a.admits(OWNER, &scene.cast.owner()) && a.takes(OWNER, &scene.recovery_line(0)));
        a.settle();
        let before = record(database);
        database
            .sql("update pam_keystroke.feed set time = time - interval '3 days' where host = 'a'");
        database.sh("fleet init --keep-events 2d");
        assert!(database.sh("fleet prune").contains("changes of 1 account"));
        assert_eq!(
            database.sql("select count(*) from pam_keystroke.changes"),
            "1"
        );
        assert!(record(database) == before && database.events("accepted").is_empty());
        assert!(!b.takes(OWNER, &scene.recovery_line(0)) && b.admits(OWNER, &scene.cast.owner()));

        scene.sandbox.sh("usermod --login renamed owner");
        for is_told in [false, true] {
            assert!(!a.takes("renamed", scene.cast.password()), "{is_told}");
            assert!(a.admits("renamed", &scene.cast.owner()));
            assert_eq!(
                database.run("fleet rename owner renamed").code,
                i32::from(is_told)
            );
        }
        scene.sandbox.sh("usermod --uid 4000 renamed");
        assert!(!a.admits("renamed", &scene.cast.owner()) && a.run("unlock renamed").code == 2);
        assert_eq!(a.run("unlock renamed --adopt-uid").code, 0);
        assert!(a.admits("renamed", &scene.cast.owner()));
        // Someone whom the administrator's own machine does not know.
        assert!(
            database
                .sh("invite elsewhere")
                .contains("no user \"elsewhere\"")
        );
        database.sh("suspend leaver");
        assert!(!a.takes("leaver", b"the password alone"));
        let export = database.sh("export");
        assert!(export.ends_with("end 4\n"), "{export:.200}");
        wait_for("the feed", || database.events("rename").pop());
    });
}
