//! Setting an authenticator up, replacing it and removing it.

use kd_tests::attempt::CODE_WORD;
use kd_tests::{Cast, OWNER, Pty, Scene};
use serde_json::Value;

use crate::clients::piped;
use crate::phone::{self, AUTHENTICATOR, Phone, THEMES};

fn has_one(scene: &Scene) -> bool {
    let status = scene.sandbox.sh("kd-enroll status owner --json");
    let status: Value = serde_json::from_str(&status).unwrap();
    status["authenticator"].as_bool().unwrap()
}

/// Runs the command as sudo would for the owner, up to the prompt for a code.
fn begin(scene: &Scene) -> (Pty, Phone<'_>) {
    let command = "SUDO_USER=owner kd-enroll authenticator";
    let mut pty = Pty::spawn(&scene.sandbox, "root", command);
    for line in [b"not the code word", scene.cast.code_word()] {
        pty.expect(CODE_WORD);
        pty.send_line(line);
    }
    let screen = pty.expect(AUTHENTICATOR);
    let [dark, light] = THEMES.map(|theme| Phone::scanning(&scene.sandbox, &screen, theme));
    assert!(dark.key == light.key && screen.contains(&dark.key));
    (pty, dark)
}

#[test]
#[ignore = "needs the sandbox"]
fn a_scanned_seed_replaces_the_old_one_only_once_a_code_proves_it() {
    let scene = Scene::on(phone::sandbox(), Cast::usual());
    assert!(!has_one(&scene));
    let old = Phone::paired(&scene);

    let (mut pty, unproved) = begin(&scene);
    for _ in 0..2 {
        pty.send_line(unproved.wrong_code());
        pty.expect(AUTHENTICATOR);
    }
    pty.send_line(unproved.wrong_code());
    assert_eq!(pty.finish().code, 1);
    assert!(!piped(&scene, &unproved.code()));

    let (mut pty, new) = begin(&scene);
    assert!(piped(&scene, &old.code()));
    let proof = new.code();
    pty.send_line(&proof);
    assert_eq!(pty.finish().code, 0);
    assert!(!piped(&scene, &old.next_code()) && !piped(&scene, &proof));
    assert!(piped(&scene, &new.next_code()));
    let files = scene.sandbox.sh("cat /var/lib/pam_keystroke/owner*");
    assert!(!(files + &scene.sandbox.syslog()).contains(&new.key));

    assert!(has_one(&scene));
    let last = Phone::paired(&scene);
    scene.sandbox.sh("kd-enroll authenticator owner --remove");
    assert!(!has_one(&scene) && !piped(&scene, &last.code()));
    let outcome = scene.sandbox.run_as(OWNER, "kd-enroll authenticator", b"");
    assert!(outcome.code == 2 && outcome.text.contains("needs sudo, or kd-agent"));
}

#[test]
#[ignore = "needs the sandbox"]
fn an_invitation_lists_only_the_ways_in_that_will_stop() {
    let sandbox = phone::sandbox();
    sandbox.add_user(OWNER, "unused");
    for (option, step_up, stops) in [
        ("", "authenticator", true),
        ("--authenticator", "authenticator", false),
        ("--authenticator", "none", true),
    ] {
        sandbox.configure(&format!("step_up = {step_up:?}"));
        let text = sandbox.sh(&format!("kd-enroll invite owner {option}"));
        assert!(text.contains("Ansible"), "{text}");
        assert_eq!(text.contains("pkexec"), stops, "{text}");
    }
}
