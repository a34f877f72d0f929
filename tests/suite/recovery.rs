//! Recovery codes: each skips the rhythm once, and never the password.

use kd_tests::attempt::PASSWORD;
use kd_tests::host::SUCCESS;
use kd_tests::{Door, OWNER, Pty, Scene};

fn enters(scene: &Scene, door: Door, line: &[u8]) -> bool {
    let mut pty = door.knock(&scene.sandbox, OWNER);
    pty.expect(PASSWORD);
    pty.send_line(line);
    // A line that holds no good code is taken for a pasted password.
    pty.peek(&[
        "$ ",
        "# ",
        "Sorry",
        "fail",
        "incorrect",
        "pasted",
        "has been used",
    ]) < 2
        && pty.got_shell()
}

fn enters_without_terminal(scene: &Scene, line: &[u8]) -> bool {
    let outcome = scene
        .sandbox
        .run_as(OWNER, "sudo -k -S id", &[line, b"\n"].concat());
    assert_eq!(outcome.code == 0, outcome.text.contains("uid=0"));
    outcome.code == 0
}

#[test]
#[ignore = "needs the sandbox"]
fn a_code_works_exactly_once() {
    let scene = Scene::usual();
    for (code, door) in [Door::Sudo, Door::Su, Door::Login, Door::Doas]
        .into_iter()
        .enumerate()
    {
        let line = scene.recovery_line(code);
        assert!(enters(&scene, door, &line), "{door:?}");
        assert!(!enters(&scene, door, &line), "{door:?}");
        assert!(!enters_without_terminal(&scene, &line), "{door:?}");
    }
    assert_eq!(scene.codes_left(), 4);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_code_works_exactly_once_without_a_terminal() {
    let scene = Scene::usual();
    assert!(enters_without_terminal(&scene, &scene.recovery_line(0)));
    assert!(!enters_without_terminal(&scene, &scene.recovery_line(0)));

    let input = [&scene.recovery_line(1)[..], b"\n"].concat();
    let su = || {
        scene
            .sandbox
            .run_as("nobody", "su owner -c id", &input)
            .code
    };
    assert_eq!([su(), su()], [0, 1]);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_wrong_password_neither_gets_in_nor_burns_the_code() {
    let scene = Scene::usual();
    for wrong in [" not the password", " ", ""] {
        assert!(!enters_without_terminal(
            &scene,
            format!("{}{wrong}", scene.codes[0]).as_bytes()
        ));
    }
    assert!(enters(&scene, Door::Su, &scene.recovery_line(0)));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_code_works_exactly_once_with_an_expired_password() {
    const NEW: &str = "Quite another 1";
    let scene = Scene::usual();
    scene.sandbox.sh("passwd --expire owner");
    let mut pty = Door::Login.knock(&scene.sandbox, OWNER);
    pty.expect(PASSWORD);
    pty.send_line(scene.recovery_line(0));
    change_password(&mut pty, scene.cast.password(), NEW.as_bytes());
    assert!(pty.got_shell());

    // The password is new, so only a spent code can keep this out.
    assert!(!enters_without_terminal(
        &scene,
        format!("{} {NEW}", scene.codes[0]).as_bytes()
    ));
    assert_eq!(scene.codes_left(), 7);
    assert!(enters_without_terminal(
        &scene,
        format!("{} {NEW}", scene.codes[1]).as_bytes()
    ));
}

#[test]
#[ignore = "needs the sandbox"]
fn the_owner_is_told_when_codes_run_low_and_new_ones_void_the_old() {
    let scene = Scene::usual();
    for code in 0..5 {
        assert!(enters_without_terminal(&scene, &scene.recovery_line(code)));
    }
    let mut pty = Door::Sudo.knock(&scene.sandbox, OWNER);
    pty.expect(PASSWORD);
    pty.send_line(scene.recovery_line(5));
    pty.expect("Recovery codes left: 2");

    scene.sandbox.sh("kd-enroll recovery owner");
    assert_eq!(scene.codes_left(), 8);
    assert!(!enters_without_terminal(&scene, &scene.recovery_line(6)));
}

/// Answers the prompts of pam_unix.
pub fn change_password(pty: &mut Pty, old: &[u8], new: &[u8]) {
    for (prompt, line) in [
        ("Current password: ", old),
        ("New password: ", new),
        ("new password: ", new),
    ] {
        pty.expect(prompt);
        pty.send_line(line);
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn codes_that_were_tried_on_a_locked_account_are_counted_as_they_work() {
    Scene::inside(|scene| {
        let works = |code: &usize| scene.plain_login(OWNER, &scene.recovery_line(*code)) == SUCCESS;
        let counted = || scene.sandbox.json("status owner")["codes_left"].clone();
        scene.sandbox.sh("usermod -L owner");
        assert_eq!((0..6).filter(works).count(), 0);
        scene.sandbox.sh("usermod -U owner");
        let promised = counted();
        assert_eq!(promised, (0..8).filter(works).count());
        assert!(promised.as_u64() >= Some(2) && counted() == 0);
    });
}
