//! After a password change by any route, the code word decides alone.

use kd_tests::{Door, OWNER, Pty, Scene, undisturbed};

use crate::recovery::change_password;

/// As long as the old one, so that the same rhythms fit it.
const NEW: &str = "Zu7&quokka";

fn still_guards(scene: &Scene) {
    let cast = &scene.cast;
    assert!(!scene.enters(Door::Su, &cast.impostor().with_password(NEW)));
    assert_eq!(scene.verdicts(), ["refused: rhythm"]);
    assert!(scene.enters(Door::Sudo, &cast.owner().with_password(NEW)));
    assert_eq!(
        scene.enrollment().password_samples[&scene.record().passwords.current().unwrap()],
        1
    );

    assert!(!scene.enters(Door::Su, &cast.impostor().with_password(NEW)));
    assert!(!scene.enters(Door::Su, &cast.owner()));
    assert!(scene.enters(Door::Login, &cast.owner().with_password(NEW)));
}

#[test]
#[ignore = "needs the sandbox"]
fn after_passwd_the_owner_gets_in_and_an_impostor_does_not() {
    undisturbed(|| {
        let scene = Scene::usual();
        let mut pty = Pty::spawn(&scene.sandbox, OWNER, "passwd");
        change_password(&mut pty, scene.cast.password(), NEW.as_bytes());
        assert_eq!(pty.finish().code, 0);
        still_guards(&scene);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn after_usermod_the_owner_gets_in_and_an_impostor_does_not() {
    undisturbed(|| {
        let scene = Scene::usual();
        scene.sandbox.add_user("donor", NEW);
        scene
            .sandbox
            .sh(r#"usermod -p "$(getent shadow donor | cut -d: -f2)" owner"#);
        still_guards(&scene);
    });
}
