//! Someone with the password, the code word and a script, but not the owner's hands.

use kd_core::sample::Timing;
use kd_core::scoring::Unusable;
use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::cast::Rule;
use kd_tests::{Cast, Door, OWNER, Pty, ROUNDS, Sandbox, Scene, undisturbed};

/// Each would run `id` with the password from the file /tmp/password, and who runs it.
const UNTIMED: [(&str, &str); 5] = [
    (OWNER, "setsid -w sudo -S id </tmp/password"),
    (OWNER, "cat /tmp/password | sudo -S id"),
    (OWNER, "cat /tmp/password | sudo -k --stdin -u root id"),
    (OWNER, "SUDO_ASKPASS=/tmp/askpass sudo -A id"),
    ("nobody", "cat /tmp/password | su owner -c id"),
];

fn with_password_file(content: &[u8]) -> Scene {
    let scene = Scene::usual();
    scene.sandbox.write("/tmp/password", content);
    scene
        .sandbox
        .write("/tmp/askpass", "#!/bin/sh\ncat /tmp/password\n");
    scene.sandbox.sh("chmod +x /tmp/askpass");
    scene
}

#[test]
#[ignore = "needs the sandbox"]
fn an_untimed_password_is_refused_uncounted_and_explained() {
    let scene = with_password_file(&[kd_tests::people::PASSWORD, b"\n"].concat());
    for (user, script) in UNTIMED {
        let on_a_terminal = Pty::spawn(&scene.sandbox, user, script).finish();
        let without = scene.sandbox.run_as(user, script, b"");
        for outcome in [on_a_terminal, without] {
            assert!(
                outcome.code != 0 && !outcome.text.contains("uid="),
                "{script}: {outcome:?}"
            );
            assert!(
                outcome.text.contains("no key timing"),
                "{script}: {outcome:?}"
            );
            assert!(
                outcome.text.contains("recovery code"),
                "{script}: {outcome:?}"
            );
        }
    }
    assert_eq!(scene.refusals(), 0);
    assert!(
        !scene.sandbox.syslog().contains("authentication failure;"),
        "it reached pam_unix"
    );

    // The same commands do work once the module has no say.
    scene.sandbox.configure("exempt_groups = [\"owner\"]");
    for (user, script) in UNTIMED {
        let outcome = Pty::spawn(&scene.sandbox, user, script).finish();
        assert!(outcome.text.contains("uid="), "{script}: {outcome:?}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_without_prompts_fails_at_once() {
    let scene = Scene::usual();
    for defaults in ["", "Defaults noninteractive_auth\n"] {
        scene.sandbox.write("/etc/sudoers.d/test", defaults);
        let mut pty = Pty::spawn(&scene.sandbox, OWNER, "sudo -n id");
        assert_eq!(pty.finish().code, 1);
        assert!(!pty.has_shown(PASSWORD), "{defaults}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn data_can_be_piped_through_sudo() {
    undisturbed(|| {
        let scene = Scene::usual();
        // The option -S here is the command's, not sudo's.
        for command in ["cat", "sort -S 1M"] {
            let script = format!("echo data-$((6 * 7)) | sudo {command}");
            let mut pty = Pty::spawn(&scene.sandbox, OWNER, &script);
            pty.log_in(&scene.cast.owner());
            pty.expect("data-42");
            assert_eq!(pty.finish().code, 0);
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn pasted_text_is_asked_for_again_and_then_refused() {
    let scene = Scene::usual();
    let bracketed = [b"\x1b[200~", scene.cast.password(), b"\x1b[201~"].concat();
    let mut pty = Pty::spawn(&scene.sandbox, "nobody", "su owner -c id");
    for paste in [scene.cast.password(), &bracketed, b"anything else"] {
        pty.expect(PASSWORD);
        pty.send_line(paste);
        pty.expect(&Unusable::Pasted.to_string());
    }
    assert_eq!(pty.finish().code, 1);

    let mut pty = Pty::spawn(&scene.sandbox, "nobody", "su owner -c id");
    pty.type_at(PASSWORD, &scene.cast.owner().password);
    for _ in 0..3 {
        pty.expect(CODE_WORD);
        pty.send_line(scene.cast.code_word());
        pty.expect(&Unusable::Pasted.to_string());
    }
    assert_eq!(pty.finish().code, 1);
    assert_eq!(scene.refusals(), 0);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_recording_of_the_owner_is_refused() {
    undisturbed(|| {
        let scene = Scene::usual();
        let recorded = scene.cast.owner();
        assert!(scene.enters(Door::Sudo, &recorded));
        assert!(!scene.enters(Door::Sudo, &recorded));
        assert!(
            !scene
                .sandbox
                .admits(OWNER, scene.cast.enrollment.last().unwrap())
        );
        assert_eq!(scene.verdicts()[1..], ["refused: replay"; 2]);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn very_long_pauses_and_a_metronome_are_refused() {
    Scene::inside(|scene| {
        let mut pausing = scene.cast.owner();
        pausing.password.rhythm.intervals[4] = Some(15.0);
        let metronomes = [0.012, 0.9].map(|beat| scene.cast.owner().retimed(|_, _| beat));
        for attempt in metronomes.iter().chain([&pausing]) {
            assert!(!scene.admits(attempt));
            assert_eq!(scene.refusals(), ROUNDS);
            scene.unlock();
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn one_release_per_text_does_not_meet_require_releases() {
    Sandbox::inside(Sandbox::installed, |sandbox| {
        let cast = Cast::by(&Rule {
            timing: Timing::Releases,
            ..Rule::short()
        });
        let scene = Scene::within(sandbox, cast);
        sandbox.configure("require_releases = true");
        let whole = scene.cast.owner();
        let mut stripped = whole.clone();
        for line in [&mut stripped.password, &mut stripped.code_word] {
            line.rhythm.holds[1..].fill(None);
        }
        assert!(!scene.admits(&stripped));
        assert!(scene.admits(&whole));
        assert_eq!(
            scene.verdicts(),
            ["refused: no-releases", "accepted: rhythm"]
        );
    });
}
