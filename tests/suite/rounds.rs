//! A login asks until it is sure, and its rounds form one running test.

use kd_core::dialogue::ONCE_MORE;
use kd_core::ledger::Ledger;
use kd_core::running::BUDGET;
use kd_tests::attempt::in_turn;
use kd_tests::host::{Item, Message, SUCCESS};
use kd_tests::{Door, Host, OWNER, Pty, Scene, undisturbed};

use crate::lookalike::{add_faillock, tally};

/// On a new template: the owner is asked once more at `pty`, sees no failure, and gets a shell.
#[track_caller]
pub fn takes_two_rounds(scene: &Scene, mut pty: Pty) {
    pty.log_in_by(&scene.cast.two_rounds());
    assert!(pty.got_shell() && pty.has_shown(ONCE_MORE));
    assert!(!pty.has_shown("refused"));
    let history = scene.sandbox.store().history(OWNER).unwrap();
    assert_eq!(history.last().unwrap().rounds, Some(2));
    assert!(history.iter().all(|entry| entry.is_accepted()));
    assert_eq!(scene.refusals(), 0);
}

#[test]
#[ignore = "needs the sandbox"]
fn an_owner_who_needs_a_second_round_gets_through_su_sudo_and_login() {
    undisturbed(|| {
        let scene = Scene::usual();
        let fresh = scene.snapshot();
        for door in [Door::Su, Door::Sudo, Door::Login] {
            scene.restore(&fresh);
            takes_two_rounds(&scene, door.knock(&scene.sandbox, OWNER));
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_doubtful_round_is_no_failure_and_needs_no_new_prompt() {
    Scene::inside(|scene| {
        add_faillock(scene);
        let rounds = scene.cast.two_rounds();
        let mut reply = in_turn(&rounds);
        let mut host = Host::sshd_with(OWNER, |prompt| {
            // The success at the end would clear pam_faillock's count.
            (tally(scene) == 0).then(|| reply(prompt))?
        });
        assert_eq!(host.log_in(), SUCCESS);
        assert!(!scene.sandbox.syslog().contains("authentication failure"));

        // Spelt out, since an installed kd-askpass knows no others.
        let expected = [
            &format!("{} \n[kd1] Password: ", kd_core::reply::INTRODUCTION),
            "[kd1] Code word: ",
            "[kd1] Fix the swapped letters: ",
            "Once more, please. \n[kd1] Password: ",
            "[kd1] Code word: ",
        ];
        assert_eq!(host.messages().len(), expected.len());
        for (message, start) in host.messages().iter().zip(expected) {
            assert!(
                matches!(message, Message::Prompt(text) if text.starts_with(start)),
                "{message:?}"
            );
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn hanging_up_or_changing_address_does_not_restart_the_test() {
    Scene::inside(|scene| {
        for call in 1..=BUDGET {
            assert_eq!(scene.closed_until(), None);
            let round = [scene.cast.impostor()];
            let mut host = Host::sshd_with(OWNER, in_turn(&round));
            host.set(Item::RemoteHost, &format!("192.0.2.{call}"));
            assert_ne!(host.log_in(), SUCCESS);
            assert_eq!((host.times_said(ONCE_MORE), scene.refusals()), (1, call));
        }
        assert!(!scene.admits(&scene.cast.owner()));
        assert_eq!(scene.verdicts().last().unwrap(), "refused: locked");
    });
}
