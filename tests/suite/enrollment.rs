//! From nothing to a guarded account, with every sample typed into the real programs.

use kd_core::ledger::Ledger;
use kd_tests::attempt::{CODE_WORD, FIX, PASSWORD};
use kd_tests::cast::Rule;
use kd_tests::{Cast, Door, OWNER, Pty, Sandbox, Scene, undisturbed};

use crate::clients::piped;
use crate::phone::{self, AUTHENTICATOR, Phone, THEMES};
use crate::secrecy::assert_kept_nowhere;

/// Starts `kd-enroll enroll` and takes it up to the first round.
fn begin(sandbox: &Sandbox, cast: &Cast) -> Pty {
    let command = format!("kd-enroll enroll owner --samples {}", cast.enrollment.len());
    let mut pty = Pty::spawn(sandbox, "root", &command);
    pty.expect(PASSWORD);
    pty.send_line("not the password");
    pty.choose_texts(cast.password(), cast.code_word());
    pty
}

#[test]
#[ignore = "needs the sandbox"]
fn a_person_enrolls_and_then_only_they_get_in() {
    undisturbed(|| {
        let cast = Cast::by(&Rule::short());
        let sandbox = phone::sandbox();
        sandbox.add_user(OWNER, cast.password());

        let mut pty = begin(&sandbox, &cast);
        pty.type_at(
            PASSWORD,
            &cast.enrollment[0].clone().with_wrong_password().password,
        );
        pty.expect("That is not the password");
        pty.type_enrollment(&cast.enrollment, "trial login");
        assert_eq!(sandbox.run("kd-enroll status owner").code, 1);
        pty.log_in(&cast.owner());
        if pty.peek(&["is enrolled", "[y/N]"]) == 1 {
            pty.send_line("n");
        }
        let printed = pty.expect("Set one up now?");
        sandbox.sh("kd-enroll status owner");
        pty.send_line("y");
        let phone = Phone::scanning(&sandbox, &pty.expect(AUTHENTICATOR), THEMES[0]);
        pty.send_line(phone.code());
        assert_eq!(pty.finish().code, 0);
        let next_code = phone.next_code();
        assert!(!pty.has_shown(&cast.password()[..3]));

        let is_code = |word: &&str| word.split('-').map(str::len).eq([4; 5]);
        let codes: Vec<_> = printed
            .split_whitespace()
            .filter(is_code)
            .map(String::from)
            .collect();
        assert_eq!(codes.len(), 8);
        let scene = Scene::enrolled(sandbox, cast, codes);
        let cast = &scene.cast;
        assert!(piped(&scene, &next_code));
        scene.sandbox.sh("kd-enroll authenticator owner --remove");

        for door in [Door::Su, Door::Sudo, Door::Login] {
            assert!(scene.enters(door, &cast.owner()), "{door:?}");
        }
        assert!(!scene.enters(Door::Su, &cast.impostor()));
        assert_eq!(
            scene.verdicts()[3..],
            ["accepted: rhythm", "refused: rhythm"]
        );
        assert!(!scene.enters(Door::Sudo, &cast.owner().with_wrong_password()));

        let line = [&scene.recovery_line(7)[..], b"\n"].concat();
        assert_eq!(scene.sandbox.run_as(OWNER, "sudo -S true", &line).code, 0);
        assert_kept_nowhere(&scene.sandbox, &[cast.password(), cast.code_word()]);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_template_that_is_weak_for_its_length_asks_for_a_longer_code_word() {
    let (sandbox, cast) = (Sandbox::installed(), Cast::by(&Rule::short()));
    sandbox.add_user(OWNER, cast.password());
    sandbox.configure("strictness = 'lenient'");
    let mut pty = Pty::spawn(&sandbox, "root", "kd-enroll enroll owner --code-word-only");
    pty.choose_texts(cast.password(), cast.code_word());
    let mut rounds = cast.enrollment.iter().chain(&cast.owner).cycle();
    while pty.peek(&[PASSWORD, "[y/N]"]) == 0 {
        let round = rounds.next().unwrap();
        pty.expect(PASSWORD);
        pty.send_line(cast.password());
        pty.type_at(CODE_WORD, &round.code_word);
        if pty.peek(&[FIX, PASSWORD, "[y/N]"]) == 0 {
            pty.fix(round);
        }
    }
    assert!(pty.expect("[y/N]").contains("The code word is too short"));
    pty.send_line("y");
    for _ in 0..2 {
        pty.expect(CODE_WORD);
        pty.send_line("a much longer code word");
    }
    pty.expect("Round 1 of 10");
    assert_eq!(sandbox.run("kd-enroll status owner").code, 1);
}

#[test]
#[ignore = "needs the sandbox"]
fn an_interrupted_enrollment_leaves_the_old_template() {
    let scene = Scene::usual();
    let stored = || scene.sandbox.store().read(OWNER).unwrap();
    let before = stored();
    let mut pty = begin(&scene.sandbox, &scene.cast);
    pty.type_enrollment(&scene.cast.impostor[..1], "Round 2");
    pty.expect(PASSWORD);
    pty.send("\x03");
    assert_ne!(pty.finish().code, 0);
    assert_eq!(stored(), before);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_trial_gives_the_verdict_and_changes_nothing() {
    undisturbed(|| {
        let scene = Scene::usual();
        let files = || {
            scene
                .sandbox
                .sh("find /var/lib/pam_keystroke -name '*.template' | sort | xargs sha256sum")
        };
        let before = files();
        for (attempt, code, word) in [
            (scene.cast.owner(), 0, "Accepted"),
            (scene.cast.impostor(), 1, "Refused"),
        ] {
            let mut pty = Pty::spawn(&scene.sandbox, "root", "kd-enroll test owner");
            pty.log_in(&attempt);
            pty.expect(word);
            assert_eq!(pty.finish().code, code);
            assert!(pty.has_shown(FIX) && !pty.has_shown(&scene.cast.password()[..3]));
        }
        assert_eq!(files(), before);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn anyone_can_try_it_with_a_friend_and_nothing_is_kept() {
    undisturbed(|| {
        let cast = Cast::by(&Rule::short());
        let sandbox = Sandbox::bare();
        let mut pty = Pty::spawn(&sandbox, "nobody", "/built/kd-enroll try");
        pty.choose_texts(cast.password(), cast.code_word());
        pty.type_enrollment(&cast.enrollment, "Enrolled");
        for (attempt, verdict) in [(cast.owner(), 0), (cast.impostor(), 1)] {
            pty.log_in(&attempt);
            pty.expect("key 2");
            assert_eq!(pty.expect_any(&["Accepted", "Refused"]).0, verdict);
        }
        pty.expect(PASSWORD);
        pty.send_line("");
        assert_eq!(pty.finish().code, 0);
        assert!(!pty.has_shown(&cast.password()[..3]));
        let written = "find / /run /dev/shm -xdev -type f -user nobody";
        assert_eq!(sandbox.sh(written), "");
    });
}
