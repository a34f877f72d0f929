//! Five refusals with the right password lock the rhythm check for a while.

use std::thread;

use kd_core::time::Stamp;
use kd_tests::TRIES;
use kd_tests::attempt::PASSWORD;
use kd_tests::{Attempt, Door, OWNER, Pty, Scene, undisturbed};

/// Makes `count` tries at once, none of which may get in.
fn fail(scene: &Scene, count: usize, attempt: impl Fn() -> Attempt + Sync) {
    thread::scope(|scope| {
        for _ in 0..count {
            scope.spawn(|| assert!(!scene.enters(Door::Su, &attempt())));
        }
    });
}

fn is_locked(scene: &Scene) -> bool {
    scene
        .person()
        .tests
        .values()
        .any(|test| test.closed_until(Stamp::now()).is_some())
}

fn owner_enters_after(scene: &Scene, wait: &str) -> bool {
    // Without -p, login clears the environment that faketime reads.
    let command = format!("exec faketime -f +{wait} login -p owner");
    let pty = Pty::spawn(&scene.sandbox, "root", &command);
    scene.enters_on(pty, &scene.cast.owner())
}

#[test]
#[ignore = "needs the sandbox"]
fn the_lock_starts_at_the_fifth_refusal_and_ends_after_15_minutes() {
    undisturbed(|| {
        let scene = Scene::usual();
        fail(&scene, TRIES - 1, || scene.cast.impostor());
        assert_eq!(scene.refusals(), TRIES - 1);
        // From another terminal, so this forgives nothing.
        assert!(scene.enters(Door::Sudo, &scene.cast.owner()));
        fail(&scene, 1, || scene.cast.impostor());
        assert!(is_locked(&scene));

        assert!(!owner_enters_after(&scene, "10m"));
        assert_eq!(scene.verdicts().last().unwrap(), "refused: locked");
        assert!(owner_enters_after(&scene, "16m"));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_code_gets_past_the_lock_and_an_administrator_ends_it() {
    undisturbed(|| {
        let scene = Scene::usual();
        fail(&scene, TRIES, || scene.cast.impostor());
        assert!(!scene.enters(Door::Sudo, &scene.cast.owner()));

        let mut pty = Door::Sudo.knock(&scene.sandbox, OWNER);
        pty.expect(PASSWORD);
        pty.send_line(scene.recovery_line(0));
        assert!(pty.got_shell());
        pty.send_line("kd-enroll unlock owner; echo status-$?");
        pty.expect("status-0");
        assert!(scene.enters(Door::Sudo, &scene.cast.owner()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn strangers_without_the_password_cannot_lock_the_owner_out() {
    undisturbed(|| {
        let scene = Scene::usual();
        fail(&scene, TRIES + 1, || {
            scene.cast.impostor().with_wrong_password()
        });
        assert!(!is_locked(&scene));
        assert!(scene.enters(Door::Sudo, &scene.cast.owner()));
    });
}
