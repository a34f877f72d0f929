//! Past its budget of rounds with the right password, the rhythm is closed for a while.

use kd_core::running::BUDGET;
use kd_core::time::{DAY, Stamp};
use kd_tests::host::SUCCESS;
use kd_tests::{Host, OWNER, ROUNDS, Scene, TRIES};

#[test]
#[ignore = "needs the sandbox"]
fn the_rhythm_closes_at_its_budget_and_the_owners_login_forgives_nobody_else() {
    Scene::inside(|scene| {
        for call in 1..TRIES {
            assert!(!scene.admits(&scene.cast.impostor()));
            assert_eq!(
                scene.plain_login(OWNER, &scene.recovery_line(call)),
                SUCCESS
            );
            assert_eq!(
                (scene.refusals(), scene.closed_until()),
                (call * ROUNDS, None)
            );
        }
        assert!(!scene.admits(&scene.cast.impostor()));
        assert_eq!(scene.refusals(), BUDGET);
        assert!(!scene.admits(&scene.cast.owner()));
        assert_eq!(scene.verdicts().last().unwrap(), "refused: locked");
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn the_first_wait_ends_after_15_minutes() {
    Scene::inside(|scene| {
        scene.close_with(|| scene.cast.owner[0].clone().with_wrong_code_word());
        assert!(!scene.sandbox.admits_after(10, OWNER, &scene.cast.owner()));
        assert_eq!(scene.verdicts().last().unwrap(), "refused: locked");
        assert!(scene.sandbox.admits_after(16, OWNER, &scene.cast.owner()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_recovery_code_or_an_administrator_opens_it_at_once() {
    Scene::inside(|scene| {
        let remedies: [&dyn Fn(); 2] = [
            &|| drop(scene.sandbox.sh("kd-enroll unlock owner")),
            &|| assert_eq!(scene.plain_login(OWNER, &scene.recovery_line(0)), SUCCESS),
        ];
        for remedy in remedies {
            scene.close_with(|| scene.cast.impostor());
            let attempt = scene.cast.owner();
            assert!(!scene.admits(&attempt));
            remedy();
            assert!(scene.admits(&attempt));
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn strangers_without_the_password_cannot_lock_the_owner_out() {
    Scene::inside(|scene| {
        let stranger = || scene.cast.impostor().with_wrong_password();
        scene.close_with(stranger);
        scene.close_with(|| stranger().with_wrong_code_word());
        assert_eq!(scene.closed_until(), None);
        assert!(scene.admits(&scene.cast.owner()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn each_wrong_code_word_counts_though_the_caller_hangs_up() {
    Scene::inside(|scene| {
        let guess = scene.cast.impostor().with_wrong_code_word();
        let counted = || {
            scene
                .record()
                .wrong_code_words
                .with(true)
                .within(DAY, Stamp::now())
        };
        let mut told = 0;
        for call in 1..=15 {
            // The password and two guesses.
            let mut answers = 0..3;
            let mut host = Host::sshd_with(OWNER, |prompt| answers.next().and(guess.reply(prompt)));
            assert_ne!(host.log_in(), SUCCESS);
            told += host.times_said("That is not the code word.");
            assert!(counted() >= told);
            assert!(call > 10 || counted() == 2 * call, "call {call}");
        }
        assert_eq!(
            told, 20,
            "from then on, a wrong one looks like the right one"
        );
        assert!(scene.closed_until().is_some());
    });
}
