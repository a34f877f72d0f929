//! The authenticator's code at a login: when it is asked for, and which codes pass.

use std::sync::Barrier;
use std::thread;

use kd_core::ledger::Ledger;
use kd_core::time::Stamp;
use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::host::SUCCESS;
use kd_tests::{Door, Host, OWNER, Pty, Sandbox, Scene, undisturbed, wait_for};
use serde_json::Value;

use crate::phone::{self, AUTHENTICATOR, Phone, step};
use crate::recovery::change_password;
use crate::ssh::{self, CLIENT, HELPER};

fn inside(body: impl FnOnce(&Scene)) {
    Scene::inside_of(phone::sandbox, body);
}

/// Logs in as a client with no timing does. `code` is called at its prompt.
fn plain(password: &[u8], code_word: &[u8], code: impl Fn() -> String) -> bool {
    let answer = |prompt: &str| match prompt {
        _ if prompt.ends_with(AUTHENTICATOR) => Some(code().into_bytes()),
        _ if prompt.ends_with(CODE_WORD) => Some(code_word.into()),
        _ => Some(password.into()),
    };
    Host::sshd_with(OWNER, answer).log_in() == SUCCESS
}

fn takes(scene: &Scene, code: &str) -> bool {
    plain(scene.cast.password(), scene.cast.code_word(), || {
        code.into()
    })
}

#[test]
#[ignore = "needs the sandbox"]
fn three_doubtful_rounds_lead_to_the_code() {
    undisturbed(|| {
        let scene = ssh::serve(Sandbox::with_layers(&["clients"]), "password-rhythm");
        phone::without_delay(&scene.sandbox);
        let phone = Phone::paired(&scene);
        assert!(scene.enters(Door::Su, &scene.cast.owner()));

        let helper = format!("{HELPER} ssh owner@localhost");
        let at_terminal = || Door::Su.knock(&scene.sandbox, OWNER);
        let through_helper = || Pty::spawn(&scene.sandbox, CLIENT, &helper);
        let steps_up = |mut pty: Pty, code: &dyn Fn() -> String| {
            pty.log_in(&scene.cast.impostor());
            pty.expect(AUTHENTICATOR);
            let code = code();
            pty.send_line(&code);
            let entered = pty.got_shell();
            assert!(!pty.has_shown(&code));
            let rounds = scene
                .sandbox
                .store()
                .history(OWNER)
                .unwrap()
                .pop()
                .unwrap()
                .rounds;
            assert_eq!(rounds, Some(3));
            entered
        };
        assert!(!steps_up(at_terminal(), &|| phone.wrong_code()));
        assert!(steps_up(through_helper(), &|| phone.next_code()));

        scene.sandbox.enroll(OWNER, &scene.cast.enrollment);
        let phone = Phone::paired(&scene);
        assert!(steps_up(at_terminal(), &|| phone.next_code()));
        assert_eq!(scene.verdicts().last().unwrap(), "accepted: authenticator");
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_code_works_once_even_in_parallel() {
    const LOGINS: usize = 4;
    inside(|scene| {
        let (code, together) = (Phone::paired(scene).next_code(), Barrier::new(LOGINS));
        let at_once = || {
            together.wait();
            code.clone()
        };
        let log_in = || plain(scene.cast.password(), scene.cast.code_word(), at_once);
        let entered = thread::scope(|scope| {
            let logins = [(); LOGINS].map(|()| scope.spawn(log_in));
            logins.map(|login| login.join().unwrap())
        });
        assert_eq!(entered.into_iter().filter(|&it| it).count(), 1);
        assert!(!takes(scene, &code));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_code_may_be_one_step_off_and_have_a_space() {
    inside(|scene| {
        for off in -2..=2_i64 {
            let entered = wait_for("a login within one time step", || {
                let (phone, now) = (Phone::paired(scene), step());
                let mut code = phone.code_at(now.wrapping_add_signed(off));
                code.insert(3, ' ');
                Some(takes(scene, &code)).filter(|_| step() == now)
            });
            assert_eq!(entered, off.abs() <= 1, "{off}");
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn it_survives_a_password_change() {
    inside(|scene| {
        let (phone, code_word) = (Phone::paired(scene), scene.cast.code_word());
        let mut pty = Pty::spawn(&scene.sandbox, OWNER, "passwd");
        change_password(&mut pty, scene.cast.password(), b"Zu7&quokka");
        assert_eq!(pty.finish().code, 0);
        assert!(plain(b"Zu7&quokka", code_word, || phone.code()));

        // By a route that the module does not hear of.
        scene
            .sandbox
            .sh("echo 'owner:Yx8*wombat' | chpasswd --crypt-method SHA512");
        assert!(plain(b"Yx8*wombat", code_word, || phone.next_code()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn the_throttle_stops_a_guesser_and_not_the_owner() {
    inside(|scene| {
        let (phone, code_word) = (Phone::paired(scene), scene.cast.code_word());
        let wrong = phone.wrong_code();
        let guess = |password| (0..17).all(|_| !plain(password, code_word, || wrong.clone()));

        assert!(guess(b"not the password"));
        assert!(takes(scene, &phone.code()));

        assert!(guess(scene.cast.password()));
        assert!(!takes(scene, &phone.next_code()));
        assert!(scene.admits(&scene.cast.owner()));
        scene.sandbox.sh("kd-enroll unlock owner");
        assert!(takes(scene, &phone.next_code()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_bad_recovery_code_or_invitation_is_called_what_it_is() {
    inside(|scene| {
        let with_password = |code: &str| [code.as_bytes(), b" ", scene.cast.password()].concat();
        let is_told = |line: &[u8], message: &str| {
            let first_only = |prompt: &str| {
                Some(if prompt.ends_with(PASSWORD) {
                    line.into()
                } else {
                    Vec::new()
                })
            };
            let mut host = Host::sshd_with(OWNER, first_only);
            assert_ne!(host.log_in(), SUCCESS);
            assert!(host.times_said(message) > 0, "{:?}", host.messages());

            let input = [line, b"\n"].concat();
            let outcome = scene.sandbox.run_as(OWNER, "sudo -kS id", &input);
            assert!(
                outcome.code == 1 && outcome.text.contains(message),
                "{outcome:?}"
            );

            let mut pty = Door::Su.knock(&scene.sandbox, OWNER);
            pty.expect(PASSWORD);
            pty.send_line(line);
            pty.expect(message);
        };
        let invite = |options: &str| {
            let invited = scene.sandbox.sh(&format!(
                "kd-enroll invite owner --json {options} 2>/dev/null"
            ));
            let invited: Value = serde_json::from_str(&invited).unwrap();
            with_password(invited["invitation"].as_str().unwrap())
        };

        let mut mistyped = scene.recovery_line(0);
        mistyped[0] = if mistyped[0] == b'2' { b'3' } else { b'2' };
        is_told(&mistyped, "is wrong");
        Phone::paired(scene);
        is_told(&mistyped, "is wrong");
        assert_eq!(scene.plain_login(OWNER, &scene.recovery_line(0)), SUCCESS);
        is_told(&scene.recovery_line(0), "has been used");

        let expired = invite("--for 1ms");
        wait_for("the invitation to expire", || {
            scene
                .person()
                .open_invitation(Stamp::now())
                .is_none()
                .then_some(())
        });
        is_told(&expired, "has expired");

        let spent = invite("");
        is_told(&expired, "is wrong");
        let take_up = |prompt: &str| {
            Some(if prompt.ends_with(CODE_WORD) {
                b"another code word".into()
            } else {
                spent.clone()
            })
        };
        assert_eq!(Host::sshd_with(OWNER, take_up).log_in(), SUCCESS);
        scene.sandbox.enroll(OWNER, &scene.cast.enrollment);
        is_told(&spent, "has been used");
    });
}
