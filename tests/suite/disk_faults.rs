//! Full disks, read-only disks, and a process killed in the middle of a write.

use std::fs;

use kd_core::dialogue::ONCE_MORE;
use kd_core::ledger::Ledger;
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

const FILL: &str = "cat /dev/zero >>/var/lib/pam_keystroke/filler 2>/dev/null || true";
const EMPTY: &str = "rm /var/lib/pam_keystroke/filler";
const READ_ONLY: &str = "mount -o remount,ro /var/lib/pam_keystroke";
const WRITABLE: &str = "mount -o remount,rw /var/lib/pam_keystroke";
const READ_ONLY_RUN: &str = "mount -o remount,ro /run";
const WRITABLE_RUN: &str = "mount -o remount,rw /run";

/// Runs `fault` again before each login, as whatever fills a disk takes any block that comes free.
fn still_lets_the_owner_in_and_counts(fault: &str, mend: &str) {
    Scene::inside(|scene| {
        break_disk(scene, fault);
        let stored = scene.snapshot();
        let code_works = || {
            scene.sandbox.sh(fault);
            scene.plain_login(OWNER, &scene.recovery_line(0)) == SUCCESS
        };
        assert!(scene.admits(&scene.cast.owner()));
        assert!(code_works() && !code_works());
        for _ in 0..TRIES {
            scene.sandbox.sh(fault);
            assert!(!scene.admits(&scene.cast.impostor()));
        }
        let is_locked = || !scene.admits(&scene.cast.owner()) && scene.closed_until().is_some();
        assert!(is_locked(), "the lock must hold");
        assert_eq!(scene.snapshot(), stored);

        scene.sandbox.sh(mend);
        assert!(is_locked(), "the lock must outlast the fault");
        assert_eq!(scene.sandbox.store().waiting(), [""; 0]);
        assert_eq!(scene.codes_left(), RECOVERY_CODES - 1);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_full_disk() {
    still_lets_the_owner_in_and_counts(FILL, EMPTY);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_full_disk_and_an_unwritable_run() {
    still_lets_the_owner_in_and_counts(
        &format!("{FILL}; {READ_ONLY_RUN}"),
        &format!("{EMPTY}; {WRITABLE_RUN}"),
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn a_full_disk_loses_no_event() {
    // Far more than the rest of a file's last block holds.
    const EVENTS: usize = 200;
    Scene::inside(|scene| {
        break_disk(scene, "true");
        assert!(scene.admits(&scene.cast.owner()));
        scene.sandbox.sh(FILL);
        let store = scene.sandbox.store();
        let verdict = store.history(OWNER).unwrap();
        (0..EVENTS).for_each(|_| store.append(&verdict).unwrap());
        assert!(!scene.admits(&scene.cast.impostor()));
        let verdicts = scene.verdicts();
        assert_eq!(verdicts.len(), EVENTS + 2);
        assert_eq!(verdicts[EVENTS + 1], "refused: rhythm");
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_read_only_disk() {
    still_lets_the_owner_in_and_counts(READ_ONLY, WRITABLE);
}

#[test]
#[ignore = "needs the sandbox"]
fn what_can_be_counted_nowhere_is_refused_and_shows_nothing() {
    Scene::inside(|scene| {
        break_disk(scene, &format!("{READ_ONLY}; {READ_ONLY_RUN}"));
        for _ in 0..3 {
            assert_ne!(scene.plain_login(OWNER, &scene.recovery_line(0)), SUCCESS);
        }
        let [owner, impostor] = [scene.cast.owner(), scene.cast.impostor()].map(|attempt| {
            let mut host = Host::sshd(OWNER, &attempt);
            assert_ne!(host.log_in(), SUCCESS);
            assert_eq!(host.times_said(ONCE_MORE), 0);
            host.messages().to_vec()
        });
        assert_eq!(owner, impostor);
        assert!(scene.sandbox.syslog().contains("Read-only file system"));

        scene.sandbox.sh(&format!("{WRITABLE}; {WRITABLE_RUN}"));
        assert_eq!(scene.plain_login(OWNER, &scene.recovery_line(0)), SUCCESS);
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
    let in_store = format!("-P {DEFAULT_PATH} -P {DEFAULT_PATH}/owner.template");

    let mut seen = std::collections::BTreeSet::new();
    for call in [
        "/^open", "flock", "/^unlink", "fchmod", "write", "fsync", "/^rename",
    ] {
        // The libraries are opened too.
        let paths = if call == "/^open" { &in_store } else { "" };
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
