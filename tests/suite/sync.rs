//! Two machines that exchange exports: nothing is lost, and no check loosens.

use kd_core::ledger::files::DEFAULT_PATH;
use kd_tests::host::SUCCESS;
use kd_tests::{Host, OWNER, Sandbox, Scene, TRIES};

use crate::invitation;

const MACHINES: [&str; 2] = ["a", "b"];

/// Gives each machine a store, which `b` fills by an import.
fn split(sandbox: &Sandbox) {
    sandbox.sh(&format!(
        "cp -a {DEFAULT_PATH} /var/lib/a; mkdir -m 700 /var/lib/b"
    ));
    sync(sandbox);
}

/// From now on, this is `machine`.
fn go_to(sandbox: &Sandbox, machine: &str) {
    sandbox.sh(&format!("mount --bind /var/lib/{machine} {DEFAULT_PATH}"));
}

#[track_caller]
fn sync(sandbox: &Sandbox) {
    sandbox.sh(
        "for machine in a b; do kd-enroll --store /var/lib/$machine export -o /root/$machine; done
        for machine in a b; do kd-enroll --store /var/lib/$machine import /root/a /root/b; done",
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn every_login_on_either_machine_survives_and_cannot_be_replayed_on_the_other() {
    Scene::inside(|scene| {
        let (sandbox, cast) = (&scene.sandbox, &scene.cast);
        split(sandbox);
        for _day in 0..3 {
            for machine in MACHINES {
                go_to(sandbox, machine);
                assert!(scene.admits(&cast.owner()));
            }
            sync(sandbox);
        }
        for (machine, from_the_other) in MACHINES.into_iter().zip([5, 4]) {
            go_to(sandbox, machine);
            assert_eq!(scene.enrollment().samples, cast.enrollment.len() + 6);
            assert!(!scene.admits(&cast.owner[from_the_other]));
            assert_eq!(scene.verdicts().last().unwrap(), "refused: replay");
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn the_longer_wait_holds_on_both_and_the_owner_is_told_of_every_refusal() {
    Scene::inside(|scene| {
        let (sandbox, cast) = (&scene.sandbox, &scene.cast);
        split(sandbox);
        // On `a` the first wait is over, and a second one has begun.
        go_to(sandbox, "a");
        (0..TRIES).for_each(|_| assert!(!sandbox.admits_after(-20, OWNER, &cast.impostor())));
        assert!(!scene.admits(&cast.impostor()));
        let longer = scene.closed_until().unwrap();
        go_to(sandbox, "b");
        scene.close_with(|| cast.impostor());
        assert!(scene.closed_until().unwrap() < longer);

        sync(sandbox);
        for machine in MACHINES {
            go_to(sandbox, machine);
            assert!(scene.closed_until() >= Some(longer), "{machine}");
        }
        let mut host = Host::sshd_with(OWNER, |_| Some(scene.recovery_line(0)));
        assert_eq!(host.log_in(), SUCCESS);
        let notice = format!("{} attempts with your password", 2 * TRIES + 1);
        assert_eq!(host.times_said(&notice), 1, "{:?}", host.messages());
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_later_start_on_the_same_invitation_undoes_no_enrollment() {
    Sandbox::inside(Sandbox::installed, |sandbox| {
        let (cast, code) = (invitation::welcome(sandbox), invitation::invite(sandbox));
        split(sandbox);
        for (machine, rounds) in MACHINES.into_iter().zip([cast.enrollment.len(), 1]) {
            go_to(sandbox, machine);
            assert!(invitation::take_up(&code, &cast.enrollment[..rounds]));
        }
        sync(sandbox);
        for machine in MACHINES {
            go_to(sandbox, machine);
            assert_eq!(invitation::state(sandbox), "enrolled");
            assert!(sandbox.admits(invitation::GUEST, &cast.owner()));
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_import_mends_a_damaged_template_and_one_bad_user_blocks_no_other() {
    Scene::inside(|scene| {
        let (sandbox, cast) = (&scene.sandbox, &scene.cast);
        // It comes before the other user in an export.
        const FIRST: &str = "first";
        sandbox.add_user(FIRST, cast.password());
        sandbox.enroll(FIRST, &cast.enrollment);
        split(sandbox);
        go_to(sandbox, "b");
        let mut code = scene.codes[0].clone();
        for (damage, is_mended) in [
            ("echo junk >first.template", true),
            ("truncate -s -100 first.template", true),
            ("rm first.template; mkdir first.template", false),
        ] {
            let line = [code.as_bytes(), b" ", cast.password()].concat();
            let issued = sandbox.json("--store /var/lib/a recovery owner");
            code = issued["recovery_codes"][0].as_str().unwrap().into();
            sandbox.sh(&format!("cd {DEFAULT_PATH}; {damage}"));
            assert_ne!(
                Host::sshd(FIRST, &cast.owner[0]).log_in(),
                SUCCESS,
                "{damage}"
            );

            let outcome = sandbox.run("kd-enroll --store /var/lib/a export | kd-enroll import");
            assert_eq!(outcome.code, i32::from(!is_mended), "{outcome:?}");
            assert_ne!(scene.plain_login(OWNER, &line), SUCCESS, "a revoked code");
            let is_admitted = Host::sshd(FIRST, &cast.owner()).log_in() == SUCCESS;
            assert_eq!(is_admitted, is_mended, "{damage}");
            assert_ne!(scene.plain_login(FIRST, cast.password()), SUCCESS);
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_transfer_that_cannot_work_ends_with_its_cause() {
    let scene = Scene::usual();
    for (script, cause) in [
        (
            "kd-enroll export --store /var/lib/pam_keystorke",
            "No such file",
        ),
        ("kd-enroll export --store /var/lib", "not a store"),
        ("kd-enroll export >/dev/full", "No space left"),
        ("kd-enroll status >/dev/full", "No space left"),
        ("kd-enroll status --json >/dev/full", "No space left"),
        (
            "ulimit -t 5; yes '' | kd-enroll import",
            "nothing was imported",
        ),
        (
            "ulimit -t 5; (kd-enroll export; yes '') | kd-enroll import",
            "nothing was imported",
        ),
    ] {
        let outcome = scene.sandbox.run(script);
        assert!(
            outcome.code == 2 && outcome.text.contains(cause),
            "{script}: {outcome:?}"
        );
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn an_import_needs_less_memory_than_its_export_is_long() {
    const KIB: usize = 6 * 1024;
    let Scene { sandbox, .. } = &Scene::usual();
    sandbox.populate("/root/many", 400);
    sandbox.sh("kd-enroll --store /root/many export -o /root/export");
    let length = std::fs::metadata(sandbox.path("/root/export"))
        .unwrap()
        .len();
    assert!(length as usize > KIB * 1024, "{length}");
    let imported = sandbox.sh(&format!(
        "cat /root/export | (ulimit -d {KIB}; kd-enroll import)"
    ));
    assert!(imported.contains("Changed 400 of 400"), "{imported}");
}
