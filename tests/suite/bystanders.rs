//! Those who are not asked must not be able to tell that the module is there.

use kd_core::ledger::Ledger;
use kd_tests::{Cast, Door, OWNER, PLAIN, PLAIN_PASSWORD, Pty, Sandbox, Scene};

/// Every byte that `user` sees on giving `password` to each program.
fn transcripts(sandbox: &Sandbox, user: &str, password: &[u8]) -> Vec<String> {
    let su = format!("su {user} -c id");
    let typed = [
        (user, "sudo id"),
        (user, "sudo -p 'BECOME password: ' id"),
        (user, "doas id"),
        ("nobody", &su),
    ];
    let mut seen = Vec::new();
    for (caller, command) in typed {
        let mut pty = Pty::spawn(sandbox, caller, command);
        pty.expect("assword");
        pty.expect(": ");
        pty.send_line(password);
        let code = pty.finish().code;
        seen.push(format!("{code} {}", pty.output().escape_ascii()));
    }
    let input = [password, b"\n"].concat();
    for (caller, command) in [(user, "sudo -S id"), ("nobody", &su)] {
        let outcome = sandbox.run_as(caller, command, &input);
        seen.push(format!("{} {}", outcome.code, outcome.text));
    }
    assert!(
        seen.iter()
            .all(|seen| seen.starts_with("0 ") && seen.contains("uid=")),
        "{seen:#?}"
    );

    let mut pty = Door::Login.knock(sandbox, user);
    pty.expect("Password: ");
    pty.send_line("a wrong one");
    seen.push(pty.expect("Login incorrect"));
    let refused = sandbox.run_as(user, "sudo -S id", b"a wrong one\n");
    seen.push(format!("{refused:?}"));
    seen
}

fn without_the_module(user: &str) -> Vec<String> {
    let (sandbox, cast) = (Sandbox::bare(), Cast::usual());
    sandbox.add_user(OWNER, cast.password());
    sandbox.add_user(PLAIN, PLAIN_PASSWORD);
    transcripts(
        &sandbox,
        user,
        if user == OWNER {
            cast.password()
        } else {
            PLAIN_PASSWORD.as_bytes()
        },
    )
}

#[test]
#[ignore = "needs the sandbox"]
fn an_unenrolled_user_sees_no_difference() {
    let scene = Scene::usual();
    assert_eq!(
        transcripts(&scene.sandbox, PLAIN, PLAIN_PASSWORD.as_bytes()),
        without_the_module(PLAIN)
    );
    assert!(!scene.sandbox.syslog().contains("pam_keystroke("));
    assert_eq!(scene.sandbox.store().users().unwrap(), [OWNER]);
}

#[test]
#[ignore = "needs the sandbox"]
fn an_exempt_user_sees_no_difference() {
    let (scene, expected) = (Scene::usual(), without_the_module(OWNER));
    for setting in ["exempt_groups = [\"owner\"]", "services = [\"sshd\"]"] {
        scene.sandbox.configure(setting);
        assert_eq!(
            transcripts(&scene.sandbox, OWNER, scene.cast.password()),
            expected,
            "{setting}"
        );
    }
    scene.sandbox.configure("");
    scene.sandbox.sh("kd-enroll exempt owner --for 1d");
    assert_eq!(
        transcripts(&scene.sandbox, OWNER, scene.cast.password()),
        expected
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn an_unenrolled_member_of_a_required_group_is_refused() {
    let scene = Scene::usual();
    scene.sandbox.configure("required_groups = [\"sudo\"]");
    let outcome = scene.sandbox.run_as(
        PLAIN,
        "sudo -S id",
        format!("{PLAIN_PASSWORD}\n").as_bytes(),
    );
    assert_eq!(outcome.code, 1);
    assert!(outcome.text.contains("must be enrolled"), "{outcome:?}");
}
