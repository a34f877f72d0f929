//! Many logins of one user at once, and a clock that jumps.

use std::sync::Barrier;
use std::thread;

use kd_tests::TRIES;
use kd_tests::attempt::FIX;
use kd_tests::host::{Item, SUCCESS};
use kd_tests::{Attempt, Host, OWNER, Scene};

/// Runs each attempt from a host of its own, all with their last Enter at the same moment.
fn together(attempts: &[Attempt]) -> Vec<bool> {
    let last_enter = &Barrier::new(attempts.len());
    thread::scope(|scope| {
        let start = |(index, attempt): (usize, &Attempt)| {
            let attempt = attempt.clone();
            scope.spawn(move || {
                let mut host = Host::start_in("/etc/alone".as_ref(), "sshd", OWNER, |prompt| {
                    if prompt.contains(FIX.trim_end_matches(": ")) {
                        last_enter.wait();
                    }
                    attempt.reply(prompt)
                });
                host.set(Item::RemoteHost, &format!("127.0.0.{index}"))
                    .authenticate()
                    == SUCCESS
            })
        };
        let logins: Vec<_> = attempts.iter().enumerate().map(start).collect();
        logins
            .into_iter()
            .map(|login| login.join().unwrap())
            .collect()
    })
}

/// pam_unix is not safe in threads, so the module stands before pam_permit.
fn alone(scene: &Scene) {
    scene.sandbox.write(
        "/etc/alone/sshd",
        "auth required pam_keystroke.so\nauth required pam_permit.so\n",
    );
}

fn mixed(scene: &Scene, bad: usize) -> Vec<Attempt> {
    let good = scene.cast.owner.iter().cycle().take(50 - bad).cloned();
    (0..bad)
        .map(|_| scene.cast.impostor())
        .chain(good)
        .collect()
}

#[test]
#[ignore = "needs the sandbox"]
fn fifty_at_once_count_exactly_and_good_ones_lock_nothing() {
    Scene::inside(|scene| {
        alone(scene);
        let entered = together(&mixed(scene, TRIES - 1));
        assert_eq!(
            entered,
            (0..50).map(|index| index >= TRIES - 1).collect::<Vec<_>>()
        );
        assert_eq!((scene.refusals(), scene.verdicts().len()), (TRIES - 1, 50));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn opening_many_prompts_first_wins_no_extra_tries() {
    Scene::inside(|scene| {
        alone(scene);
        assert!(!together(&mixed(scene, 25))[..25].contains(&true));
        let judged = scene
            .verdicts()
            .iter()
            .filter(|verdict| *verdict == "refused: rhythm")
            .count();
        assert_eq!(judged, TRIES);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn one_recovery_code_given_ten_times_at_once_works_once() {
    let scene = Scene::usual();
    scene
        .sandbox
        .write("/root/line", [&scene.recovery_line(0)[..], b"\n"].concat());
    let login = "pamtester sshd owner authenticate < /root/line > /dev/null 2>&1 && echo in";
    assert_eq!(
        scene
            .sandbox
            .sh(&format!("for _ in $(seq 10); do ({login}) & done; wait"))
            .trim(),
        "in"
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn a_clock_set_back_or_forward_neither_frees_an_impostor_nor_bars_the_owner_for_long() {
    let scene = Scene::usual();
    let enters = |offset: &str, attempt: &Attempt| {
        let login = format!("faketime -f {offset} pamtester sshd owner authenticate");
        scene
            .sandbox
            .run_as("root", &login, &attempt.replies())
            .code
            == 0
    };
    for _ in 0..TRIES {
        assert!(!enters("+365d", &scene.cast.impostor()));
    }
    assert!(
        !enters("+0", &scene.cast.owner()),
        "setting the clock back must not end the lock"
    );
    assert!(!enters("+14m", &scene.cast.owner()));
    assert!(
        enters("+25m", &scene.cast.owner()),
        "nor make it last a year"
    );
    assert!(enters("-365d", &scene.cast.owner()));
}
