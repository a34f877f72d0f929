//! Two people on one account, under real programs.

use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::cast::Rule;
use kd_tests::{Attempt, Cast, Door, Pty, Sandbox, undisturbed};

use crate::feed::{doors, events};
use crate::phone::without_delay;
use crate::{invitation, ssh};

const SHARED: &str = "deploy";

/// Bo has a code word of his own. Who has which rhythm is tested in `kd-core`.
fn as_bo(attempt: Attempt) -> Attempt {
    attempt.with_wrong_code_word()
}

/// Invites a person, who enrolls by logging in, and gives one of their recovery codes.
fn join(sandbox: &Sandbox, user: &str, person: &str, rounds: &[Attempt]) -> String {
    let options = format!("--person {person} --samples {}", rounds.len());
    let letter = sandbox.json(&format!("invite {user} {options}"));
    let code = letter["invitation"].as_str().unwrap();
    invitation::take_up_unseen(sandbox, user, code, rounds);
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
        join(sandbox, SHARED, "ann", &cast.enrollment);
        let his_rounds: Vec<_> = cast.enrollment.iter().cloned().map(as_bo).collect();
        let his_code = join(sandbox, SHARED, "bo", &his_rounds);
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

#[test]
#[ignore = "needs the sandbox"]
fn a_second_person_enrolls_on_root_at_the_keyboard() {
    undisturbed(|| {
        let (sandbox, cast) = (Sandbox::installed(), Cast::by(&Rule::short()));
        let line = [b"root:", cast.password(), b"\n"].concat();
        sandbox.run_as("root", "chpasswd", &line);
        let her_rounds: Vec<_> = cast
            .enrollment
            .iter()
            .cloned()
            .map(|it| it.with_wrong_code_word())
            .collect();
        join(&sandbox, "root", "ann", &her_rounds);

        let command = format!(
            "kd-enroll enroll root --person bo --samples {} | cat",
            her_rounds.len()
        );
        let mut pty = Pty::spawn(&sandbox, "root", &command);
        for (prompt, text) in [
            (PASSWORD, cast.password()),
            (CODE_WORD, &her_rounds[0].code_word.text),
        ] {
            pty.expect(prompt);
            pty.send_line(text);
        }
        pty.expect("Someone else");
        for _ in 0..2 {
            pty.expect(CODE_WORD);
            pty.send_line(cast.code_word());
        }
        pty.type_enrollment(&cast.enrollment, "trial login");
        pty.log_in(&cast.owner());
        if pty.peek(&["is enrolled", "[y/N]"]) == 1 {
            pty.send_line("n");
        }
        pty.finish();

        let mut pty = Door::Su.knock(&sandbox, "root");
        pty.log_in(&cast.owner());
        assert!(pty.got_shell());
        assert!(sandbox.admits("root", &cast.owner[0].clone().with_wrong_code_word()));
        let seen = events(&sandbox, "root", &["event", "person"]);
        assert_eq!(seen[2..], ["enroll bo", "accepted bo", "accepted ann"]);
    });
}
