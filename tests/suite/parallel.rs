//! Many logins of one user at once, and a clock that jumps.

use std::sync::Barrier;
use std::thread;

use kd_core::running::BUDGET;
use kd_tests::attempt::FIX;
use kd_tests::host::{Item, SUCCESS};
use kd_tests::{Attempt, Host, OWNER, Pty, ROUNDS, Scene, TRIES, wait_for};

/// Runs each attempt from a host of its own, all ending their first round at the same moment.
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

#[test]
#[ignore = "needs the sandbox"]
fn fifty_at_once_count_exactly_and_good_ones_lock_nothing() {
    Scene::inside(|scene| {
        alone(scene);
        // With the right password, their rounds would rightly weigh on the owner's.
        let bad = (1..TRIES).map(|_| scene.cast.impostor().with_wrong_password());
        let good = scene.cast.owner.iter().cycle().cloned();
        let entered = together(&bad.chain(good).take(50).collect::<Vec<_>>());
        assert_eq!(
            entered,
            (0..50).map(|index| index >= TRIES - 1).collect::<Vec<_>>()
        );
        assert_eq!(
            (scene.refusals(), scene.verdicts().len()),
            ((TRIES - 1) * ROUNDS, 50)
        );
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn opening_many_prompts_first_wins_no_extra_rounds() {
    Scene::inside(|scene| {
        alone(scene);
        let attempts: Vec<_> = (0..25).map(|_| scene.cast.impostor()).collect();
        assert!(!together(&attempts).contains(&true));
        assert_eq!(scene.refusals(), BUDGET);
        assert!(scene.closed_until().is_some());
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
    const YEAR: i32 = 365 * 24 * 60;
    Scene::inside(|scene| {
        let enters = |minutes| {
            scene
                .sandbox
                .admits_after(minutes, OWNER, &scene.cast.owner())
        };
        scene.close_with(|| scene.cast.impostor().with_wrong_code_word());
        assert!(
            !enters(-YEAR),
            "setting the clock back must not end the lock"
        );
        assert!(!enters(14 - YEAR));
        assert!(enters(25 - YEAR), "nor make it last a year");
        assert!(enters(-2 * YEAR));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_stopped_process_that_holds_the_lock_keeps_nobody_out_and_undoes_nothing() {
    Scene::inside(|scene| {
        let sandbox = &scene.sandbox;
        assert!(scene.admits(&scene.cast.owner()));
        sandbox.write("/root/line", [&scene.recovery_line(0)[..], b"\n"].concat());
        let login = "echo $$-; exec strace -D -o /root/calls -e trace=fsync -e inject=fsync:signal=STOP:when=1 \
                     pamtester sshd owner authenticate </root/line";
        let mut stopped = Pty::spawn(sandbox, "root", login);
        let process = stopped.expect("-");
        wait_for("the login to stop", || {
            (sandbox.run("grep 'stopped by SIGSTOP' /root/calls").code == 0).then_some(())
        });
        sandbox.sh("! flock --nonblock /var/lib/pam_keystroke/owner.template true || exit 1");

        assert!(scene.admits(&scene.cast.owner()));
        assert!(!scene.admits(&scene.cast.impostor()));
        sandbox.sh(&format!("kill -CONT {process}"));
        assert_eq!(stopped.finish().code, 0);
        assert_eq!(scene.refusals(), ROUNDS);
        assert_eq!(scene.enrollment().samples, scene.cast.enrollment.len() + 2);
    });
}
