//! A faulty configuration loosens nothing, and shuts out nobody who could mend it.

use kd_tests::{OWNER, PLAIN, PLAIN_PASSWORD, Sandbox, Scene};

use crate::install::takes_password;

const FILE: &str = "/etc/security/pam_keystroke.toml";
const COPIES: &str = "/var/lib/pam_keystroke/last-good-*";
/// An administrator who is not enrolled, and is in both the required group and the exempt one.
const ROBOT: &str = "robot";

const GOOD: &str = r#"
services = ["login", "doas", "sudo", "extra"]
required_groups = ["sudo"]
exempt_groups = ["robot"]

[service.login]
mode = "audit"
"#;

fn scene() -> Scene {
    let scene = Scene::usual();
    scene.sandbox.add_user(ROBOT, PLAIN_PASSWORD);
    scene
        .sandbox
        .sh("echo '@include common-auth' >/etc/pam.d/extra");
    scene
}

fn plain_passes(sandbox: &Sandbox, service: &str) -> bool {
    takes_password(sandbox, service, PLAIN, PLAIN_PASSWORD)
}

/// Which of the things that [`GOOD`] sets do not hold.
fn lost(Scene { sandbox, cast, .. }: &Scene) -> Vec<&'static str> {
    let owner_passes = |service| {
        takes_password(
            sandbox,
            service,
            OWNER,
            str::from_utf8(cast.password()).unwrap(),
        )
    };
    let held = [
        ("required", !plain_passes(sandbox, "doas")),
        ("extra service", !owner_passes("extra")),
        ("audit", owner_passes("login")),
        (
            "exempt",
            takes_password(sandbox, "sudo", ROBOT, PLAIN_PASSWORD),
        ),
    ];
    held.into_iter()
        .filter(|(_, holds)| !holds)
        .map(|(name, _)| name)
        .collect()
}

#[track_caller]
fn doctor_says(sandbox: &Sandbox, text: &str) {
    let outcome = sandbox.run("kd-enroll doctor --config-only");
    assert!(
        outcome.code == 1 && outcome.text.contains(text),
        "{outcome:?}"
    );
}

/// Ways to spoil [`GOOD`], and what `doctor` says of each.
const SLIPS: [(&str, &str); 7] = [
    ("echo 'timeout = 90s' >>$f", "line 8"),
    ("sed -i '1a required_groups = []' $f", "second time"),
    (
        r#"sed -i '/^services/c services = "doas sudo extra"' $f"#,
        "write a list",
    ),
    (
        "sed -i s/required_groups/required_group/ $f",
        "probably for \"required_groups\"",
    ),
    (
        r#"sed -i '/^required/c required_groups = "adm sudo"' $f"#,
        "[\"adm\", \"sudo\"]",
    ),
    ("sed -i '/^services/{h;d};$G' $f", "move it above"),
    ("chmod 664 $f", "others can write"),
];

fn spoil(sandbox: &Sandbox, slip: &str) {
    sandbox.sh(&format!("f={FILE}; {slip}"));
}

#[test]
#[ignore = "needs the sandbox"]
fn the_last_good_file_stays_in_force() {
    let scene = scene();
    let sandbox = &scene.sandbox;
    sandbox.configure(GOOD);
    assert_eq!(lost(&scene), [""; 0]);
    assert_eq!(
        sandbox.sh(&format!("stat -c '%U %a' {COPIES}")),
        "root 600\n"
    );
    let more = [
        ("sed -i s/service.login/services.login/ $f", "line 7"),
        ("rm $f; mkfifo $f", "regular file"),
    ];
    for (slip, told) in SLIPS.into_iter().chain(more) {
        spoil(sandbox, "rm $f");
        sandbox.configure(GOOD);
        spoil(sandbox, slip);
        assert_eq!(lost(&scene), [""; 0], "{slip}");
        doctor_says(sandbox, told);
    }
    assert!(
        sandbox
            .syslog()
            .contains("the last good configuration is in force")
    );
    assert!(
        sandbox
            .run("kd-enroll doctor")
            .text
            .contains("or copy /var/lib/pam_keystroke/last-good-")
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn with_no_good_file_only_what_a_fault_would_loosen_is_lost() {
    let scene = scene();
    for (slip, _) in SLIPS {
        scene.sandbox.configure(GOOD);
        spoil(&scene.sandbox, slip);
        let is_untrusted = slip.contains("chmod");
        assert_eq!(
            lost(&scene),
            Vec::from_iter(is_untrusted.then_some("audit")),
            "{slip}"
        );
    }
    assert_ne!(scene.sandbox.run(&format!("ls {COPIES}")).code, 0);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_requirement_outlasts_a_slip_and_the_renaming_of_its_group() {
    let Scene { sandbox, .. } = &Scene::usual();
    sandbox.sh(&format!("groupadd typists; gpasswd -a {PLAIN} typists"));
    let good = "required_groups = ['typists']";
    for (slip, told) in [
        (
            "[service.sudo]\ntimeout = 5\nrequired_groups = ['typists']",
            "move it above",
        ),
        ("required_groups = ['typist']", "probably \"typists\""),
    ] {
        sandbox.configure(good);
        assert!(!plain_passes(sandbox, "doas"));
        sandbox.configure(slip);
        assert!(
            !plain_passes(sandbox, "doas") && !plain_passes(sandbox, "sudo"),
            "{slip}"
        );
        doctor_says(sandbox, told);
    }
    sandbox.configure(good);
    sandbox.sh("groupmod -n clerks typists");
    assert!(!plain_passes(sandbox, "doas"));
    sandbox.sh(&format!("gpasswd -d {PLAIN} clerks"));
    assert!(plain_passes(sandbox, "doas"));
}

#[test]
#[ignore = "needs the sandbox"]
fn deleting_the_file_brings_the_defaults_and_a_candidate_is_never_kept() {
    let Scene { sandbox, .. } = &Scene::usual();
    sandbox.configure("required_groups = ['sudo']");
    assert!(!plain_passes(sandbox, "doas"));
    sandbox.sh(&format!("mv {FILE} /root/candidate"));
    assert!(plain_passes(sandbox, "doas"));
    sandbox.configure("timeout = 90s");
    assert!(plain_passes(sandbox, "doas"));

    for command in [
        "doctor --config-only",
        "doctor",
        "try --simulate",
        "evaluate /dev/null",
    ] {
        sandbox.run(&format!("kd-enroll {command} --config /root/candidate"));
        assert_ne!(sandbox.run(&format!("ls {COPIES}")).code, 0, "{command}");
    }
    sandbox.sh(&format!("mv /root/candidate {FILE}"));
    sandbox.run("kd-enroll doctor");
    spoil(sandbox, "echo junk >$f");
    assert!(!plain_passes(sandbox, "doas"));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_good_file_counts_where_no_copy_can_be_written() {
    let Scene { sandbox, .. } = &Scene::usual();
    sandbox.configure("required_groups = ['sudo']");
    assert!(!plain_passes(sandbox, "doas"));
    sandbox.configure("debug = false");
    let line = format!("{PLAIN_PASSWORD}\n");
    let limited = format!("(ulimit -f 0; su {PLAIN} -c id 2>&1) | cat");
    assert!(
        sandbox
            .run_as("nobody", &limited, line.as_bytes())
            .text
            .contains("uid=")
    );
    sandbox.sh("mount --bind -o ro /var/lib/pam_keystroke /var/lib/pam_keystroke");
    assert!(plain_passes(sandbox, "doas"));
}

#[test]
#[ignore = "needs the sandbox"]
fn faulty_arguments_loosen_nothing() {
    let Scene { sandbox, .. } = &Scene::usual();
    sandbox.write("/root/required", "required_groups = ['sudo']");
    sandbox.sh("cp /etc/pam.d/common-auth /root/common-auth");
    for arguments in [
        "services=sudo doas required_groups=sudo",
        "required_group=sudo",
        "required_groups=adm, sudo",
        "required_groups=sudo exempt_group=adm mode=enfroce",
    ] {
        sandbox.sh(&format!(
            "sed 's|pam_keystroke.so|& {arguments}|' /root/common-auth >/etc/pam.d/common-auth"
        ));
        assert!(!plain_passes(sandbox, "doas"), "{arguments}");
    }
}
