//! Two people on one account, under real programs.

use kd_tests::attempt::PASSWORD;
use kd_tests::{Attempt, Sandbox, Scene, undisturbed};

use crate::feed::{doors, events};
use crate::phone::without_delay;
use crate::{invitation, ssh};

const SHARED: &str = "deploy";

/// Bo has a code word of his own. Who has which rhythm is tested in `kd-core`.
fn as_bo(attempt: Attempt) -> Attempt {
    attempt.with_wrong_code_word()
}

/// Invites a person, who enrolls by logging in, and gives one of their recovery codes.
fn join(scene: &Scene, person: &str, rounds: &[Attempt]) -> String {
    let options = format!("--person {person} --samples {}", rounds.len());
    let letter = scene.sandbox.json(&format!("invite {SHARED} {options}"));
    let code = letter["invitation"].as_str().unwrap();
    invitation::take_up_unseen(&scene.sandbox, SHARED, code, rounds);
    letter["recovery_codes"][0].as_str().unwrap().into()
}

#[test]
#[ignore = "needs the sandbox"]
fn the_logs_say_who_used_a_shared_account_and_one_leaves_alone() {
    undisturbed(|| {
        let scene = ssh::serve(Sandbox::bare(), "password-rhythm");
        let (sandbox, cast) = (&scene.sandbox, &scene.cast);
        without_delay(sandbox);
        sandbox.add_user(SHARED, cast.password());
        join(&scene, "ann", &cast.enrollment);
        let his_rounds: Vec<_> = cast.enrollment.iter().cloned().map(as_bo).collect();
        let his_code = join(&scene, "bo", &his_rounds);
        let (mut hers, mut his) = (
            cast.owner.iter().cloned(),
            cast.owner.iter().cloned().map(as_bo),
        );

        for (door, pty) in doors(&scene, SHARED).enumerate() {
            let attempt = if door == 1 { hers.next() } else { his.next() };
            assert!(scene.enters_on(pty, &attempt.unwrap()));
        }
        assert!(!sandbox.admits(SHARED, &as_bo(cast.impostor())));
        let expected = [
            "kd-enroll invite ann",
            "sshd accepted invitation ann",
            "kd-enroll invite bo",
            "sshd accepted invitation bo",
            "sudo accepted rhythm bo",
            "su accepted rhythm ann",
            "sshd accepted rhythm bo",
            "sshd refused rhythm bo",
        ];
        let keys = ["service", "event", "reason", "person"];
        assert_eq!(events(sandbox, SHARED, &keys), expected);
        let line = r#"service="sshd" channel=askpass accepted origin="127.0.0.1" person="bo""#;
        assert!(sandbox.syslog().contains(line));

        // A password change works for both.
        sandbox.sh("kd-enroll unlock deploy --person bo");
        let changed: Vec<u8> = cast.password().iter().rev().copied().collect();
        sandbox.run_as(
            "root",
            "chpasswd",
            &[b"deploy:", &changed[..], b"\n"].concat(),
        );
        let admits = |attempt: Option<Attempt>| {
            sandbox.admits(SHARED, &attempt.unwrap().with_password(&changed))
        };
        assert!(admits(hers.next()) && admits(his.next()));

        sandbox.sh("kd-enroll suspend deploy --person bo");
        for mut pty in doors(&scene, SHARED) {
            pty.expect(PASSWORD);
            pty.send_line([his_code.as_bytes(), b" ", &changed].concat());
            pty.expect("suspended");
            assert!(!pty.got_shell());
        }
        assert!(!admits(his.next()) && admits(hers.next()));
        sandbox.sh("kd-enroll remove deploy --person bo");
        assert!(!admits(his.next()) && admits(hers.next()));
    });
}
