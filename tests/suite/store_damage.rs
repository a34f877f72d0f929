//! A template that cannot be trusted refuses, with its cause in the log. It never means "not enrolled".

use std::fs;

use kd_core::ledger::files::DEFAULT_PATH;
use kd_core::record::Record;
use kd_tests::host::SUCCESS;
use kd_tests::{Host, OWNER, PLAIN, PLAIN_PASSWORD, Scene, wait_for};

const TEMPLATE: &str = "/var/lib/pam_keystroke/owner.template";

/// Neither the owner's rhythm nor the password alone gets in, and the log gains `cause`.
#[track_caller]
fn assert_refused(scene: &Scene, cause: &str) {
    let logged = || scene.sandbox.syslog().matches(cause).count();
    let before = logged();
    assert_ne!(Host::sshd(OWNER, &scene.cast.owner[0]).log_in(), SUCCESS);
    assert_ne!(scene.plain_login(OWNER, scene.cast.password()), SUCCESS);
    wait_for(cause, || (logged() > before).then_some(()));
}

/// `bytes` cut at `at`, and with the byte there changed.
fn damaged(bytes: &[u8], at: usize) -> [Vec<u8>; 2] {
    let mut changed = bytes.to_vec();
    changed[at] ^= 1 << (at % 8);
    [bytes[..at].to_vec(), changed]
}

#[test]
#[ignore = "needs the sandbox"]
fn every_truncation_and_changed_byte_is_refused_and_logged() {
    Scene::inside(|scene| {
        let bytes = fs::read(TEMPLATE).unwrap();
        let header = bytes
            .split_inclusive(|&byte| byte == b'\n')
            .take(2)
            .map(<[u8]>::len)
            .sum::<usize>();
        // The reader sees every position; the module, which is slower to ask, the header and more.
        for version in (0..bytes.len()).flat_map(|at| damaged(&bytes, at)) {
            let read = Record::read(&mut &version[..]);
            assert!(!read.is_ok_and(|(_, is_intact)| is_intact));
        }

        let stack = format!("{DEFAULT_PATH}/../stack");
        fs::create_dir(&stack).unwrap();
        fs::write(
            format!("{stack}/sshd"),
            "auth required pam_keystroke.so\nauth required pam_permit.so\n",
        )
        .unwrap();
        let positions = (0..header + 200)
            .chain((header..bytes.len()).step_by(97))
            .chain([bytes.len() - 1]);
        let mut tries = 0;
        for version in positions.flat_map(|at| damaged(&bytes, at)) {
            fs::write(TEMPLATE, version).unwrap();
            let answer = |prompt: &str| scene.cast.owner[0].reply(prompt);
            assert_ne!(
                Host::start_in(stack.as_ref(), "sshd", OWNER, answer).authenticate(),
                SUCCESS
            );
            tries += 1;
        }
        wait_for("a cause for each refusal", || {
            let log = scene.sandbox.syslog();
            let causes = log.matches("fault: cannot read").count()
                + log.matches("only a recovery code").count();
            (causes == tries).then_some(())
        });
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_recovery_code_outlives_damaged_timing() {
    Scene::inside(|scene| {
        let bytes = fs::read(TEMPLATE).unwrap();
        fs::write(TEMPLATE, &bytes[..bytes.len() - 100]).unwrap();
        assert_refused(scene, "timing is damaged");
        assert_eq!(scene.plain_login(OWNER, &scene.recovery_line(0)), SUCCESS);
        assert_ne!(scene.plain_login(OWNER, &scene.recovery_line(0)), SUCCESS);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn links_wrong_owners_and_loose_modes_are_refused() {
    Scene::inside(|scene| {
        scene
            .sandbox
            .sh(&format!("cp -a {DEFAULT_PATH} /root/good"));
        for (damage, cause) in [
            ("chown owner owner.template", "not by root"),
            ("chmod 666 owner.template", "others can write"),
            ("ln -sf /root/good/owner.template .", "symbolic link"),
            ("ln -sf /nowhere owner.template", "symbolic link"),
            (
                "rm owner.template; mkdir owner.template",
                "not a regular file",
            ),
            ("chown owner .", "its folder cannot be trusted"),
            (
                "cd ..; rm -r pam_keystroke; ln -s /root/good pam_keystroke",
                "its folder cannot be trusted",
            ),
        ] {
            scene.sandbox.sh(&format!("rm -rf {DEFAULT_PATH}; cp -a /root/good {DEFAULT_PATH}; cd {DEFAULT_PATH}; {damage}"));
            assert_refused(scene, cause);
            assert_eq!(
                scene.plain_login(PLAIN, PLAIN_PASSWORD.as_bytes()),
                SUCCESS,
                "{damage}"
            );
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_untrusted_configuration_or_a_misspelt_group_exempts_nobody() {
    Scene::inside(|scene| {
        const FILE: &str = kd_core::config::DEFAULT_PATH;
        let exempt = || scene.plain_login(OWNER, scene.cast.password()) == SUCCESS;
        for (damage, cause) in [
            (format!("chown owner {FILE}"), "not by root"),
            (
                format!("mv {FILE} /root/real; ln -s /root/real {FILE}"),
                "symbolic link",
            ),
            (
                format!("sed -i s/sudo/sduo/ {FILE}"),
                "group \"sduo\" does not resolve",
            ),
            (
                format!("sed -i s/groups/gruops/ {FILE}"),
                "unknown key \"exempt_gruops\"",
            ),
        ] {
            scene.sandbox.sh(&format!("rm -f {FILE}"));
            scene.sandbox.configure("exempt_groups = ['sudo']\n");
            assert!(exempt());
            scene
                .sandbox
                .sh(&format!("rm {DEFAULT_PATH}/last-good-*; {damage}"));
            assert!(!exempt(), "{damage}");
            wait_for(cause, || {
                scene.sandbox.syslog().contains(cause).then_some(())
            });
            assert_eq!(
                Host::sshd(OWNER, &scene.cast.owner()).log_in(),
                SUCCESS,
                "{damage}"
            );
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_name_reused_under_a_new_uid_inherits_nothing() {
    Scene::inside(|scene| {
        assert_eq!(Host::sshd(OWNER, &scene.cast.owner[1]).log_in(), SUCCESS);
        scene.sandbox.sh("usermod -u 4321 owner");
        assert_refused(scene, "another uid");
        assert_ne!(scene.plain_login(OWNER, &scene.recovery_line(0)), SUCCESS);

        scene.sandbox.sh("kd-enroll unlock owner --adopt-uid");
        assert_eq!(Host::sshd(OWNER, &scene.cast.owner[2]).log_in(), SUCCESS);
        scene
            .sandbox
            .sh("usermod -u 4322 owner; kd-enroll remove owner");
        assert_eq!(scene.plain_login(OWNER, scene.cast.password()), SUCCESS);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_locker_without_root_is_left_alone_or_refused() {
    let scene = Scene::usual();
    scene.sandbox.write(
        "/etc/pam.d/locker",
        "auth required pam_keystroke.so\nauth required pam_permit.so\n",
    );
    let unlock = || {
        scene
            .sandbox
            .run_as(OWNER, "pamtester locker owner authenticate", b"\n")
            .code
    };
    assert_eq!(unlock(), 0);
    scene.sandbox.configure("services = ['locker']");
    assert_ne!(unlock(), 0);
    wait_for("the cause", || {
        scene
            .sandbox
            .syslog()
            .contains("Permission denied")
            .then_some(())
    });
    assert_eq!(
        scene
            .sandbox
            .sh(&format!("stat -c %a {DEFAULT_PATH} {TEMPLATE}"))
            .trim(),
        "700\n600"
    );
}
