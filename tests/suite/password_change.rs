//! After a password change by any route, the code word decides alone. A password that only seems
//! to be new costs nothing that has been learned.

use kd_tests::host::SUCCESS;
use kd_tests::{OWNER, Pty, Scene};

use crate::recovery::change_password;

/// As long as the old one, so that the same rhythms fit it.
const NEW: &str = "Zu7&quokka";

/// Changes the password as a directory does: without PAM.
fn change_behind_pam(scene: &Scene, password: &str) {
    scene.sandbox.add_user("donor", password);
    scene
        .sandbox
        .sh(r#"usermod -p "$(getent shadow donor | cut -d: -f2)" owner; userdel -r donor"#);
}

/// How many samples the current password has.
fn password_samples(scene: &Scene) -> usize {
    scene.enrollment().password_samples[&scene.record().passwords.current().unwrap()]
}

fn still_guards(scene: &Scene) {
    let cast = &scene.cast;
    assert!(!scene.admits(&cast.impostor().with_password(NEW)));
    assert_eq!(scene.verdicts(), ["refused: rhythm"]);
    scene.unlock();
    assert!(scene.admits(&cast.owner().with_password(NEW)));
    assert_eq!(password_samples(scene), 1);

    assert!(!scene.admits(&cast.owner()));
    assert!(scene.admits(&cast.owner().with_password(NEW)));
    assert!(!scene.admits(&cast.impostor().with_password(NEW)));
}

#[test]
#[ignore = "needs the sandbox"]
fn after_passwd_the_owner_gets_in_and_an_impostor_does_not() {
    Scene::inside(|scene| {
        let mut pty = Pty::spawn(&scene.sandbox, OWNER, "passwd");
        change_password(&mut pty, scene.cast.password(), NEW.as_bytes());
        assert_eq!(pty.finish().code, 0);
        still_guards(scene);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn after_usermod_the_owner_gets_in_and_an_impostor_does_not() {
    Scene::inside(|scene| {
        change_behind_pam(scene, NEW);
        still_guards(scene);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn after_a_change_in_the_directory_a_stranger_costs_the_owner_one_code_at_most() {
    const NEWER: &str = "Ax3#wombat";
    Scene::inside(|scene| {
        let (cast, stranger) = (&scene.cast, || scene.cast.impostor().with_wrong_password());
        change_behind_pam(scene, NEW);
        for _ in 0..3 {
            scene.close_with(|| stranger().with_wrong_code_word());
        }
        assert!(scene.admits(&cast.owner().with_password(NEW)));

        // One who has the code word shares a running test with the password that is not known yet.
        change_behind_pam(scene, NEWER);
        scene.close_with(stranger);
        let attempt = cast.owner().with_password(NEWER);
        assert!(!scene.admits(&attempt));
        let line = format!("{} {NEWER}", scene.codes[0]);
        assert_eq!(scene.plain_login(OWNER, line.as_bytes()), SUCCESS);
        scene.close_with(stranger);
        assert!(scene.admits(&attempt));
        assert_eq!(scene.codes_left(), scene.codes.len() - 1);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_typo_or_a_one_time_code_that_a_later_module_accepts_erases_no_rhythm() {
    Scene::inside(|scene| {
        let ours = scene
            .sandbox
            .sh("grep '^auth.*pam_keystroke' /etc/pam.d/common-auth");
        // pam_permit stands for a fingerprint, or for a module that asks again.
        let stack = "auth sufficient pam_unix.so try_first_pass\nauth sufficient pam_permit.so\n";
        scene.sandbox.write("/etc/pam.d/common-auth", ours + stack);
        let (cast, fresh) = (&scene.cast, scene.snapshot());
        let mistyped = vec![cast.owner[0].clone().with_wrong_password()];
        let with_codes = (0..5).map(|number| {
            let code = format!("{:06}", 104_729 * number);
            cast.owner[number]
                .clone()
                .with_inserted(cast.password().len(), &code)
        });
        for attempts in [mistyped, with_codes.collect()] {
            scene.restore(&fresh);
            attempts
                .iter()
                .for_each(|attempt| assert!(scene.admits(attempt)));
            assert!(scene.admits(cast.owner.last().unwrap()));
            assert!(password_samples(scene) > cast.enrollment.len());
        }
    });
}
