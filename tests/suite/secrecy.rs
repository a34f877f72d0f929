//! What must never be shown, logged or stored.

use kd_tests::attempt::{CODE_WORD, FIX, PASSWORD};
use kd_tests::pty::find;
use kd_tests::{Attempt, Door, OWNER, Sandbox, Scene, undisturbed};

/// Checks the log, and every file written since the sandbox started, for each of `secrets`.
#[track_caller]
pub fn assert_kept_nowhere(sandbox: &Sandbox, secrets: &[&[u8]]) {
    let files = sandbox.sh("find / /run /dev/shm -xdev -type f -newer /run/sandbox");
    assert!(files.contains("/var/lib/pam_keystroke/"), "{files}");
    let files = files
        .lines()
        .map(|name| (name, std::fs::read(sandbox.path(name)).unwrap_or_default()));
    // The programs' own messages use the suggested code word as their example.
    let files = files.filter(|(name, _)| !name.starts_with("/usr/"));
    for (name, content) in files.chain([("syslog", sandbox.syslog().into())]) {
        for secret in secrets {
            let encodings = [data_encoding::HEXLOWER, data_encoding::BASE64_NOPAD];
            let encoded = encodings.map(|encoding| encoding.encode(&secret[..6]).into_bytes());
            for form in [&secret[..8], &encoded[0], &encoded[1]] {
                assert_eq!(
                    find(&content, form),
                    None,
                    "{} is in {name}",
                    secret.escape_ascii()
                );
            }
        }
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn no_secret_reaches_the_screen_the_log_or_a_file() {
    undisturbed(|| {
        let scene = Scene::usual();
        let cast = &scene.cast;
        scene.sandbox.configure("debug = true");
        for (door, attempt) in [
            (Door::Sudo, cast.owner()),
            (Door::Login, cast.owner()),
            (Door::Su, cast.impostor()),
        ] {
            let mut pty = door.knock(&scene.sandbox, OWNER);
            pty.log_in(&attempt);
            pty.got_shell();
            assert!(!pty.has_shown(&cast.password()[..3]) && !pty.has_shown("score"));
        }
        let mut pty = Door::Su.knock(&scene.sandbox, OWNER);
        pty.expect(PASSWORD);
        pty.send_line(scene.recovery_line(0));
        assert!(pty.got_shell());
        assert!(!pty.has_shown(&cast.password()[..3]) && !pty.has_shown(&scene.codes[0]));

        let mut secrets = vec![cast.password(), cast.code_word()];
        secrets.extend(scene.codes.iter().map(String::as_bytes));
        assert_kept_nowhere(&scene.sandbox, &secrets);
        let syslog = scene.sandbox.syslog();
        assert!(syslog.contains(r#"user="owner" service="sudo" channel=terminal accepted"#));
        assert!(syslog.contains(r#"user="owner" service="su" channel=terminal refused"#));
        assert!(!syslog.contains("score") && !syslog.contains("rhythm"));

        let modes = scene
            .sandbox
            .sh("find /var/lib/pam_keystroke ! -user root -o -perm /077");
        assert_eq!(modes, "");
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_password_typed_as_the_code_word_is_never_shown() {
    let scene = Scene::usual();
    let Attempt { password, .. } = scene.cast.owner();
    let mut pty = Door::Su.knock(&scene.sandbox, OWNER);
    for prompt in [PASSWORD, CODE_WORD, CODE_WORD, CODE_WORD] {
        pty.type_at(prompt, &password);
    }
    assert!(!pty.got_shell());
    assert!(!pty.has_shown(FIX) && !pty.has_shown(&password.text[..3]));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_recording_of_the_fix_does_not_fit_the_next_challenge() {
    let scene = Scene::usual();
    let challenge = |answered: bool| {
        let (mut pty, attempt) = (Door::Su.knock(&scene.sandbox, OWNER), scene.cast.impostor());
        pty.type_up_to(FIX, &attempt);
        pty.send("#");
        let shown = pty.expect("#");
        if answered {
            pty.play(&attempt.fix_presses());
            pty.expect(kd_core::dialogue::ONCE_MORE);
        }
        shown
    };
    // Giving up does not draw another. Answering does, though two draws may come out the same.
    let (first, swap) = (challenge(false), scene.record().local.swap.value);
    assert_eq!(challenge(true), first);
    assert_ne!(scene.record().local.swap.value, swap);
}
