//! Installing with the real authselect, in a Debian that is arranged as Fedora is.

use kd_tests::scene::{Door, OWNER, PLAIN, PLAIN_PASSWORD};
use kd_tests::{Cast, Pty, Sandbox, Scene, undisturbed};

use crate::doctor::problems;
use crate::install::takes_password;
use crate::packages::package;

/// Services include authselect's stacks, `other` denies, and modules are in /usr/lib64.
fn with_profile(profile: &str) -> Sandbox {
    let sandbox = Sandbox::with_layers(&["authselect"]);
    sandbox.sh(&format!(
        r#"rm /usr/sbin/pam-auth-update /etc/pam.d/common-*
        ln -s /usr/lib/*-linux-*/security /usr/lib64/security
        mkdir -p /etc/authselect/custom /etc/dconf/db/distro.d/locks
        authselect select --force {profile}
        echo 'deny = 10' >/etc/security/faillock.conf
        cd /etc/pam.d
        for service in login su su-l sudo sudo-i doas passwd chpasswd; do
            printf '%s system-auth\n' 'auth substack' 'account include' 'password substack' >$service
            echo 'session required pam_permit.so' >>$service
        done
        sed -i '1i auth sufficient pam_rootok.so\naccount sufficient pam_succeed_if.so uid = 0 use_uid quiet' su su-l
        sed s/system-auth/password-auth/ login >sshd
        printf '%s required pam_deny.so\n' auth account password session >other"#
    ));
    sandbox
}

fn stacks(sandbox: &Sandbox) -> String {
    sandbox.sh(
        "authselect check; authselect current --raw; ls /etc/pam.d /etc/authselect/custom
        grep -v '^#' /etc/pam.d/system-auth /etc/pam.d/password-auth /etc/nsswitch.conf",
    )
}

#[test]
#[ignore = "needs the sandbox"]
fn each_stock_profile_is_extended_and_restored() {
    for profile in [
        "local",
        "local with-faillock with-pamaccess",
        "sssd with-faillock with-smartcard",
        "winbind",
        "nis",
    ] {
        let sandbox = with_profile(profile);
        let before = stacks(&sandbox);
        let sandbox = sandbox.install();
        assert_eq!(problems(&sandbox), [""; 0], "{profile}");
        let once = stacks(&sandbox);
        assert!(once.contains("custom/keystroke"), "{once}");
        assert_eq!(once.matches("pam_keystroke.so").count(), 4, "{once}");

        let sandbox = sandbox.install();
        assert_eq!(stacks(&sandbox), once);
        sandbox.sh("/src/install.sh --uninstall");
        assert_eq!(stacks(&sandbox), before, "{profile}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn local_edits_stop_an_install_but_not_an_uninstall() {
    const EDIT: &str = "echo 'session optional pam_echo.so' >>/etc/pam.d/system-auth";
    let sandbox = with_profile("local");
    sandbox.add_user(PLAIN, PLAIN_PASSWORD);
    let sandbox = sandbox.install();
    sandbox.sh(&format!(
        "{EDIT}; /src/install.sh --uninstall; grep pam_echo /etc/pam.d/system-auth"
    ));
    assert_eq!(
        sandbox
            .run("grep -R pam_keystroke /etc/pam.d /etc/authselect/custom")
            .code,
        1
    );
    assert!(takes_password(&sandbox, "sudo", PLAIN, PLAIN_PASSWORD));

    let sandbox = with_profile("local");
    let outcome = sandbox.run(&format!("{EDIT}; /src/install.sh --binaries /built"));
    assert!(
        outcome.code == 1 && outcome.text.contains("local edits"),
        "{outcome:?}"
    );
    assert_eq!(
        sandbox.sh("find /etc /usr/local /usr/lib -name '*keystroke*' -o -name kd-enroll"),
        ""
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn the_rpm_installs_guards_upgrades_and_is_erased() {
    let [first, second] = [1, 2].map(|revision| package("pam_keystroke", revision, ".rpm").1);
    undisturbed(|| {
        let sandbox = with_profile("sssd with-faillock");
        let before = stacks(&sandbox);
        // This machine's libraries are not in rpm's database.
        sandbox.sh(&format!(
            "rpm -i --nodeps {first}; rpm -U --nodeps {second}"
        ));
        crate::install::assert_folders_are_made(&sandbox);
        sandbox.sh(
            "rpm -qf /usr/lib/systemd/system/polkit-agent-helper@.service.d/pam_keystroke.conf",
        );
        let scene = Scene::on(sandbox, Cast::usual());
        let sandbox = &scene.sandbox;

        assert!(takes_password(sandbox, "sudo", PLAIN, PLAIN_PASSWORD));
        assert!(!scene.enters(Door::Su, &scene.cast.impostor()));
        assert!(!scene.enters(Door::Su, &scene.cast.owner().with_wrong_password()));
        let samples = || scene.enrollment().shelves.code_word.newest();
        let earlier = samples();
        assert!(scene.enters(Door::Sudo, &scene.cast.owner()));
        assert!(samples() > earlier, "the account line was reached");

        let mut enrolling = Pty::spawn(sandbox, "root", &format!("kd-enroll enroll {OWNER}"));
        enrolling.type_at("Password: ", &scene.cast.owner().password);
        enrolling.expect("Choose a code word");

        sandbox.sh("rpm -e pam_keystroke");
        assert_eq!(stacks(sandbox), before);
    });
}
