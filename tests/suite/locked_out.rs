//! The ways out that `docs/locked-out.md` gives.

use kd_tests::scene::{OWNER, PLAIN, PLAIN_PASSWORD};
use kd_tests::{Sandbox, Scene};

use crate::install::takes_password;

/// Runs `command`, which must be on the page.
#[track_caller]
fn follow(sandbox: &Sandbox, command: &str) {
    let page = sandbox.sh("cat /src/docs/locked-out.md");
    assert!(
        page.contains(command),
        "the page no longer says `{command}`"
    );
    sandbox.sh(&format!("cd /src; {}", command.replace("USER", OWNER)));
}

#[test]
#[ignore = "needs the sandbox"]
fn an_exemption_or_audit_mode_lets_the_owner_in() {
    for (damage, remedy) in [
        ("true", "kd-enroll exempt USER --for 1d"),
        (
            "echo >/var/lib/pam_keystroke/owner.template",
            "kd-enroll remove USER",
        ),
        (
            "chmod 777 /var/lib/pam_keystroke",
            "echo 'mode = \"audit\"' >/etc/security/pam_keystroke.toml",
        ),
    ] {
        let Scene { sandbox, cast, .. } = &Scene::usual();
        let gets_in = || {
            takes_password(
                sandbox,
                "sudo",
                OWNER,
                str::from_utf8(cast.password()).unwrap(),
            )
        };
        sandbox.sh(damage);
        assert!(!gets_in(), "{damage}");
        follow(sandbox, remedy);
        assert!(gets_in(), "{remedy}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_missing_module_can_be_taken_out_of_the_stack() {
    for remedy in [
        "./install.sh --uninstall",
        "rm /usr/share/pam-configs/keystroke; pam-auth-update --package",
    ] {
        let Scene { sandbox, .. } = &Scene::usual();
        sandbox.sh("rm /usr/lib/*/security/pam_keystroke.so");
        assert!(!takes_password(sandbox, "sudo", PLAIN, PLAIN_PASSWORD));
        follow(sandbox, remedy);
        assert!(
            takes_password(sandbox, "sudo", PLAIN, PLAIN_PASSWORD),
            "{remedy}"
        );
    }
}
