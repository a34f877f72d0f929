//! The main job: the owner gets a shell, and nobody else does.

use std::thread;

use kd_core::console::Channel;
use kd_core::dialogue::ONCE_MORE;
use kd_tests::attempt::{CODE_WORD, FIX, PASSWORD};
use kd_tests::{Attempt, Cast, Door, OWNER, Pty, Sandbox, Scene, undisturbed};

fn guards(door: Door, scene: &Scene) {
    let cast = &scene.cast;
    assert!(scene.enters(door, &cast.owner()));
    assert!(!scene.enters(door, &cast.impostor()));
    assert_eq!(scene.verdicts(), ["accepted: rhythm", "refused: rhythm"]);
    scene.unlock();
    assert!(!scene.enters(door, &cast.owner().with_wrong_password()));
    assert!(scene.enters(door, &cast.owner()));
}

fn debian_13() -> Scene {
    Scene::on(Sandbox::with_layers(&["trixie"]).install(), Cast::usual())
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_admits_only_the_owner() {
    undisturbed(|| guards(Door::Sudo, &Scene::usual()));
}

#[test]
#[ignore = "needs the sandbox"]
fn su_admits_only_the_owner() {
    undisturbed(|| guards(Door::Su, &Scene::usual()));
}

#[test]
#[ignore = "needs the sandbox"]
fn login_admits_only_the_owner() {
    undisturbed(|| guards(Door::Login, &Scene::usual()));
}

#[test]
#[ignore = "needs the sandbox"]
fn doas_admits_only_the_owner() {
    undisturbed(|| guards(Door::Doas, &Scene::usual()));
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_rs_admits_only_the_owner() {
    undisturbed(|| guards(Door::SudoRs, &debian_13()));
}

#[test]
#[ignore = "needs the sandbox"]
fn both_sudos_offer_another_try_after_a_refusal() {
    undisturbed(|| {
        let scene = debian_13();
        let fresh = scene.snapshot();
        for door in [Door::Sudo, Door::SudoRs] {
            scene.restore(&fresh);
            let mut pty = door.knock(&scene.sandbox, OWNER);
            pty.log_in(&scene.cast.impostor());
            assert!(!pty.got_shell() && pty.has_shown("recovery code"));
            pty.expect(PASSWORD);
            pty.send_line(scene.recovery_line(door as usize));
            assert!(pty.got_shell());
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn the_login_shells_of_su_and_sudo_are_guarded_too() {
    undisturbed(|| {
        let scene = Scene::usual();
        for (caller, command) in [(OWNER, "sudo -i"), ("nobody", "su - owner")] {
            let mut pty = Pty::spawn(&scene.sandbox, caller, command);
            pty.log_in(&scene.cast.impostor());
            pty.expect(ONCE_MORE);
        }
        assert_eq!(scene.refusals(), 2);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_typo_is_forgiven_and_the_swap_can_be_fixed_in_place() {
    undisturbed(|| {
        let scene = Scene::usual();
        let attempt = scene.cast.owner();
        let mut pty = Door::Sudo.knock(&scene.sandbox, OWNER);
        let mut keys = attempt.password.presses();
        keys.splice(3..3, [(0.1, b"x".into()), (0.4, b"\x7f".into())]);
        pty.expect(PASSWORD);
        pty.play(&keys);
        pty.type_at(CODE_WORD, &attempt.code_word);

        let right = scene.cast.code_word();
        let swap = scene.record().local.swap.value;
        let shown = kd_core::challenge::swapped(str::from_utf8(right).unwrap(), swap);
        pty.expect(FIX);
        pty.expect(&shown);
        let mut keys = vec![(0.7, b"\x1b[H".to_vec())];
        let pairs: Vec<_> = right.iter().zip(shown.bytes()).collect();
        let last = pairs
            .iter()
            .rposition(|&(&right, shown)| right != shown)
            .unwrap();
        for &(&right, shown) in &pairs[..=last] {
            if right == shown {
                keys.push((0.13, b"\x1b[C".into()));
            } else {
                keys.extend([(0.25, b"\x1b[3~".into()), (0.2, vec![right])]);
            }
        }
        keys.push((0.3, b"\r".into()));
        pty.play(&keys);
        assert!(pty.got_shell());
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn only_a_login_that_the_whole_stack_accepts_is_learned_from() {
    undisturbed(|| {
        let scene = Scene::usual();
        let enrollment = || scene.enrollment();
        let before = enrollment();
        assert!(!scene.enters(Door::Su, &scene.cast.impostor()));
        let best = scene.cast.owner();
        assert!(!scene.enters(Door::Su, &best.clone().with_wrong_password()));
        assert_eq!(enrollment(), before);
        scene.unlock();

        let mut pty = Door::Su.knock(&scene.sandbox, OWNER);
        pty.log_in(&best);
        pty.expect("1 attempt with your password was refused");
        assert!(pty.got_shell());
        assert_eq!(enrollment().samples, before.samples + 1);
        assert!(enrollment().channels.contains(&Channel::Terminal));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn after_a_confident_login_the_password_can_suffice_until_it_fails() {
    undisturbed(|| {
        let scene = Scene::usual();
        scene.sandbox.configure("challenge_every = \"8h\"");
        assert!(scene.enters(Door::Sudo, &scene.cast.owner()));
        let with_password = |attempt: Attempt| {
            let mut pty = Door::Sudo.knock(&scene.sandbox, OWNER);
            pty.type_at(PASSWORD, &attempt.password);
            pty
        };
        assert!(with_password(scene.cast.owner()).got_shell());
        with_password(scene.cast.impostor()).expect(ONCE_MORE);
        with_password(scene.cast.owner()).expect(CODE_WORD);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_prompt_left_open_blocks_no_other() {
    undisturbed(|| {
        let scene = Scene::usual();
        scene.sandbox.configure("timeout = \"10m\"");
        let attempt = scene.cast.owner();
        let [mut first, mut second, mut third] =
            [(); 3].map(|()| Door::Su.knock(&scene.sandbox, OWNER));
        first.expect(PASSWORD);
        thread::scope(|scope| {
            for pty in [&mut second, &mut third] {
                scope.spawn(|| {
                    pty.type_at(PASSWORD, &attempt.password);
                    pty.peek(&[CODE_WORD]);
                });
            }
        });
        third.type_at(CODE_WORD, &attempt.code_word);
        third.peek(&[FIX]);

        assert!(scene.enters(Door::Sudo, &scene.cast.owner()));
        scene.sandbox.sh("kd-enroll unlock owner");
        first.send_line(scene.recovery_line(0));
        assert!(first.got_shell());
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_user_needs_no_home() {
    undisturbed(|| {
        let scene = Scene::usual();
        scene.sandbox.sh("rm -r /home/owner");
        assert!(scene.enters(Door::Login, &scene.cast.owner()));
        assert!(!scene.sandbox.admits(OWNER, &scene.cast.impostor()));
        scene.sandbox.sh("test ! -e /home/owner");
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_latin_1_password_works() {
    undisturbed(|| {
        let cast = Cast::synthetic(b"d\xe9j\xe0 vu \xa3 9", b"velvet harbor");
        guards(Door::Su, &Scene::on(Sandbox::installed(), cast));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn backspace_erases_a_whole_character() {
    undisturbed(|| {
        let cast = Cast::synthetic("naïve café 42".as_bytes(), "grüne Wiesen im Mai".as_bytes());
        let scene = Scene::on(Sandbox::installed(), cast);
        let attempt = scene.cast.owner();
        let mut pty = Door::Su.knock(&scene.sandbox, OWNER);
        let mut keys = attempt.password.presses();
        keys.splice(5..5, [(0.1, "€".into()), (0.4, b"\x7f".into())]);
        pty.expect(PASSWORD);
        pty.play(&keys);
        pty.type_at(CODE_WORD, &attempt.code_word);
        pty.fix(&attempt);
        assert!(pty.got_shell());
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_remote_session_never_looks_for_the_local_keyboard() {
    let scene = Scene::usual();
    let calls = |tracing: &str, options: &str| {
        let strace = format!("strace -D -o /tmp/calls -e trace=ioctl,openat {tracing}");
        let command = format!("exec {strace} login {options} owner");
        Pty::spawn(&scene.sandbox, "root", &command).expect(PASSWORD);
        scene.sandbox.sh("cat /tmp/calls")
    };
    for (options, looks) in [("", true), ("-h localhost", false)] {
        // A sandbox has no console, so strace makes the terminal's device number that of tty1.
        let plain = calls("", options);
        let requests = plain.lines().filter(|call| call.starts_with("ioctl"));
        let asking: Vec<_> = (1..)
            .zip(requests)
            .filter(|(_, call)| call.contains("TIOCGDEV"))
            .collect();
        let (first, last) = (asking[0].0, asking[asking.len() - 1].0);
        let pretence = format!("-e inject=ioctl:poke_exit=@arg3=01040000:when={first}..{last}");
        let on_console = calls(&pretence, options);
        assert!(on_console.contains("INJECTED"), "{on_console}");
        assert_eq!(on_console.contains("/input"), looks, "{on_console}");
    }
}
