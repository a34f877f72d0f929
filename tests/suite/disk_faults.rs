//! Full disks, read-only disks, and a process killed in the middle of a write.

use kd_core::ledger::Ledger;
use std::fs;

use kd_core::ledger::files::DEFAULT_PATH;
use kd_core::record::{RECOVERY_CODES, SOLE};
use kd_tests::host::SUCCESS;
use kd_tests::{Host, OWNER, Scene, TRIES};

/// Moves the store to a small disk of its own, and runs `fault` there.
fn break_disk(scene: &Scene, fault: &str) {
    scene.sandbox.sh(&format!(
        "cp -a {DEFAULT_PATH} /root/store; mount -t tmpfs -o size=1m,mode=700 none {DEFAULT_PATH}
         cp -a /root/store/. {DEFAULT_PATH}; {fault}"
    ));
}

fn still_lets_the_owner_in_and_counts(fault: &str, mend: &str) {
    Scene::inside(|scene| {
        break_disk(scene, fault);
        let path = scene.sandbox.store().template_path(OWNER).unwrap();
        let stored = fs::read(&path).unwrap();
        let owner_enters = || Host::sshd(OWNER, &scene.cast.owner()).log_in() == SUCCESS;

        assert!(owner_enters());
        assert_eq!(scene.plain_login(OWNER, &scene.recovery_line(0)), SUCCESS);
        assert_ne!(scene.plain_login(OWNER, &scene.recovery_line(0)), SUCCESS);
        for _ in 0..TRIES {
            assert_ne!(Host::sshd(OWNER, &scene.cast.impostor()).log_in(), SUCCESS);
        }
        assert!(!owner_enters(), "the lock must hold");
        assert_eq!(fs::read(&path).unwrap(), stored);

        scene.sandbox.sh(mend);
        assert!(!owner_enters(), "the lock must outlast the fault");
        assert_eq!(scene.sandbox.sh("find /run/pam_keystroke -type f"), "");
        assert_eq!(scene.codes_left(), RECOVERY_CODES - 1);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_full_disk() {
    let filler = format!("{DEFAULT_PATH}/filler");
    still_lets_the_owner_in_and_counts(
        &format!("! cat /dev/zero > {filler}"),
        &format!("rm {filler}"),
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn a_read_only_disk() {
    let remount = |mode| format!("mount -o remount,{mode} {DEFAULT_PATH}");
    still_lets_the_owner_in_and_counts(&remount("ro"), &remount("rw"));
}

#[test]
#[ignore = "needs the sandbox"]
fn with_nowhere_at_all_to_write_the_owner_still_gets_in() {
    Scene::inside(|scene| {
        let no_spill =
            "mkdir /run/pam_keystroke; mount -t tmpfs -o ro,mode=700 none /run/pam_keystroke";
        break_disk(
            scene,
            &format!("mount -o remount,ro {DEFAULT_PATH}; {no_spill}"),
        );
        assert_eq!(Host::sshd(OWNER, &scene.cast.owner()).log_in(), SUCCESS);
        assert_ne!(Host::sshd(OWNER, &scene.cast.impostor()).log_in(), SUCCESS);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn sigkill_at_any_step_of_a_write_leaves_a_whole_template() {
    let scene = Scene::usual();
    let store = scene.sandbox.store();
    let (path, original) = (
        store.template_path(OWNER).unwrap(),
        store.read(OWNER).unwrap().unwrap(),
    );
    let line = [&scene.recovery_line(0)[..], b"\n"].concat();
    let paths = ["", "/owner.template", "/owner.template.new"]
        .map(|file| format!("-P {DEFAULT_PATH}{file}"))
        .join(" ");

    let mut seen = std::collections::BTreeSet::new();
    for call in [
        "/^open", "flock", "/^unlink", "fchmod", "write", "fsync", "/^rename",
    ] {
        // A login with a recovery code writes twice: to charge the code, and to spend it.
        let kills = (1..).take_while(|nth| {
            fs::write(&path, original.to_bytes().unwrap()).unwrap();
            let strace =
                format!("strace -o /dev/null {paths} -e inject={call}:signal=KILL:when={nth}");
            let login = format!("{strace} pamtester sshd owner authenticate acct_mgmt");
            let outcome = scene.sandbox.run_as("root", &login, &line);
            let left = store.read(OWNER).unwrap().unwrap();
            assert_eq!(
                left.people[SOLE].enrollments, original.people[SOLE].enrollments,
                "{call} {nth}"
            );
            seen.insert((
                left.people[SOLE].codes != original.people[SOLE].codes,
                left.people[SOLE].codes.value.left(None),
            ));
            outcome.code != 0
        });
        assert!((2..50).contains(&kills.take(50).count()), "{call}");
    }
    let stages = [
        (false, RECOVERY_CODES),
        (true, RECOVERY_CODES),
        (true, RECOVERY_CODES - 1),
    ];
    assert_eq!(seen, stages.into(), "untouched, charged and spent");
}
