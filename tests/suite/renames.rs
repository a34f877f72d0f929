//! A template follows its account's name, and no change of name or uid unguards or deletes it.

use kd_core::ledger::Ledger;
use kd_tests::host::SUCCESS;
use kd_tests::{Host, Scene};

#[test]
#[ignore = "needs the sandbox"]
fn a_renamed_account_stays_guarded_and_its_template_follows() {
    Scene::inside(|scene| {
        let (sandbox, cast) = (&scene.sandbox, &scene.cast);
        assert!(scene.admits(&cast.owner()));
        sandbox.sh("usermod -l renamed owner");
        assert_ne!(scene.plain_login("renamed", cast.password()), SUCCESS);
        assert_eq!(Host::sshd("renamed", &cast.owner()).log_in(), SUCCESS);
        assert_ne!(Host::sshd("renamed", &cast.impostor()).log_in(), SUCCESS);
        assert_eq!(sandbox.store().users().unwrap(), ["renamed"]);
        assert_eq!(sandbox.store().history("renamed").unwrap().len(), 4);

        // Whoever gets the old name is another person.
        sandbox.sh("mv /home/owner /home/renamed; groupmod -n renamed owner");
        sandbox.add_user("owner", "their own");
        assert_eq!(scene.plain_login("owner", b"their own"), SUCCESS);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_invitation_after_a_change_of_uid_deletes_nothing() {
    Scene::inside(|scene| {
        assert!(scene.admits(&scene.cast.owner()));
        let before = scene.snapshot();
        scene.sandbox.sh("usermod -u 4321 owner");
        let outcome = scene.sandbox.run("kd-enroll invite owner");
        assert!(
            outcome.code == 2 && outcome.text.contains("another uid"),
            "{outcome:?}"
        );
        assert_eq!(scene.snapshot(), before);

        scene
            .sandbox
            .sh("kd-enroll unlock owner --adopt-uid; kd-enroll invite owner");
        assert!(scene.admits(&scene.cast.owner()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn whoever_gets_a_deleted_users_uid_is_not_taken_for_them() {
    Scene::inside(|scene| {
        assert!(scene.admits(&scene.cast.owner()));
        let uid = scene.sandbox.sh("id -u owner");
        scene.sandbox.sh(&format!(
            "userdel owner; useradd -u {} newcomer; echo 'newcomer:their own' | chpasswd",
            uid.trim()
        ));
        assert_eq!(scene.plain_login("newcomer", b"their own"), SUCCESS);
        assert_eq!(scene.sandbox.store().users().unwrap(), ["owner"]);
    });
}
