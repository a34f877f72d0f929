//! Every way the module can end, under every control word an administrator might give it.

use std::fs;

use kd_tests::host::{AUTH_ERR, SUCCESS};
use kd_tests::{Attempt, Host, OWNER, PLAIN, Scene};

const SHIPPED: &str = "[success=ignore ignore=ignore conv_err=die default=bad]";
const CONTROLS: [&str; 6] = [
    SHIPPED,
    "required",
    "requisite",
    "sufficient",
    "optional",
    "[success=done default=ignore]",
];

fn write_stack(control: &str, rest: &str) {
    fs::create_dir_all("/etc/trial").unwrap();
    fs::write(
        "/etc/trial/sshd",
        format!("auth {control} pam_keystroke.so\n{rest}\n"),
    )
    .unwrap();
}

fn passes(user: &str, answer: impl FnMut(&str) -> Option<Vec<u8>>) -> bool {
    Host::start_in("/etc/trial".as_ref(), "sshd", user, answer).authenticate() == SUCCESS
}

#[test]
#[ignore = "needs the sandbox"]
fn under_no_control_word_does_a_refusal_or_an_error_let_anyone_in() {
    Scene::inside(|scene| {
        let typed = |attempt: Attempt| passes(OWNER, |prompt| attempt.reply(prompt));
        let password = |_: &str| Some(scene.cast.password().to_vec());
        let template = scene.sandbox.store().template_path(OWNER).unwrap();
        let intact = fs::read(&template).unwrap();
        for control in CONTROLS {
            write_stack(control, "auth required pam_unix.so try_first_pass");
            fs::write(&template, &intact).unwrap();
            assert!(typed(scene.cast.owner()), "{control}: the owner");
            assert!(
                !typed(scene.cast.owner[0].clone().with_wrong_password()),
                "{control}: a wrong password"
            );
            assert!(!typed(scene.cast.impostor()), "{control}: an impostor");
            assert!(!passes(OWNER, password), "{control}: no timing");

            let mut asked = false;
            let breaks_off_once =
                |prompt: &str| password(prompt).filter(|_| std::mem::replace(&mut asked, true));
            assert!(
                !passes(OWNER, breaks_off_once),
                "{control}: a broken conversation"
            );
            fs::write(&template, "").unwrap();
            assert!(!passes(OWNER, password), "{control}: a damaged template");
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn the_module_alone_grants_nothing() {
    Scene::inside(|scene| {
        for control in CONTROLS {
            write_stack(control, "");
            let attempt = scene.cast.owner();
            assert!(!passes(OWNER, |prompt| attempt.reply(prompt)), "{control}");
            assert!(!passes(PLAIN, |_| None), "{control}");
        }
        assert_eq!(scene.verdicts(), ["accepted: rhythm"; CONTROLS.len()]);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_emptied_password_does_not_let_an_impostor_through_nullok() {
    Scene::inside(|scene| {
        // Debian's pam_unix has `nullok`, and accepts such an account whatever was typed.
        scene.sandbox.sh("passwd -d owner");
        assert_eq!(Host::sshd(OWNER, &scene.cast.impostor()).log_in(), AUTH_ERR);
        assert_ne!(scene.plain_login(OWNER, b""), SUCCESS);
    });
}
