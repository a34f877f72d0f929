//! `kd-enroll doctor`: quiet on a healthy machine, and right about each way of breaking it.

use kd_tests::scene::{OWNER, PLAIN};
use kd_tests::{Sandbox, Scene};
use serde_json::Value;

const SSHD: &str = "/etc/ssh/sshd_config.d/10-pam_keystroke.conf";

/// The names of the errors and warnings.
#[track_caller]
pub fn problems(sandbox: &Sandbox) -> Vec<String> {
    let outcome = sandbox.run("kd-enroll doctor --json");
    let report: Value = serde_json::from_str(&outcome.text).expect(&outcome.text);
    let mut names = Vec::new();
    for finding in report["findings"].as_array().unwrap() {
        println!("{finding}");
        assert_ne!(finding["fix"], "");
        if finding["severity"] != "note" {
            names.push(finding["check"].as_str().unwrap().to_owned());
        }
    }
    assert_eq!(outcome.code, i32::from(!names.is_empty()));
    names
}

/// The only administrator is enrolled, and sshd carries prompts.
fn healthy() -> Scene {
    let scene = Scene::usual();
    scene.sandbox.sh(&format!(
        "gpasswd -d {PLAIN} sudo; cp /src/packaging/sshd/password-rhythm.conf {SSHD}"
    ));
    scene
}

#[test]
#[ignore = "needs the sandbox"]
fn a_healthy_machine_gets_one_line() {
    let scene = healthy();
    crate::self_service::start_agent(&scene.sandbox, "", crate::self_service::SOCKET);
    assert_eq!(scene.sandbox.sh("kd-enroll doctor"), "No problems found.\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_machine_without_the_module_or_without_pam_is_told_so() {
    let sandbox = Sandbox::bare();
    for before in ["", "rm -r /etc/pam.d /etc/security /usr/lib/*/security;"] {
        let outcome = sandbox.run(&format!("{before} /built/kd-enroll doctor"));
        assert!(
            outcome.code == 1
                && outcome
                    .text
                    .starts_with("Error: pam_keystroke is not installed"),
            "{outcome:?}"
        );
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_user_is_told_what_only_root_can_check() {
    let outcome = healthy().sandbox.run_as(PLAIN, "kd-enroll doctor", b"");
    assert!(
        outcome.code == 1 && outcome.text.starts_with("Warning: Only root"),
        "{outcome:?}"
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn each_broken_set_up_gets_its_own_finding() {
    let before_ours =
        |line| format!("sed -i '/^auth.*pam_keystroke/i {line}' /etc/pam.d/common-auth");
    let configure = |toml| format!("echo '{toml}' >/etc/security/pam_keystroke.toml");
    let module = "/usr/lib/*/security/pam_keystroke.so";
    let template = format!("/var/lib/pam_keystroke/{OWNER}.template");
    let cases: &[(&str, &[&str])] = &[
        (&format!("rm {module}"), &["module"]),
        (&format!("truncate -s 9000 {module}"), &["module"]),
        (&format!("chmod 666 {module}"), &["permissions"]),
        ("chmod 755 /var/lib/pam_keystroke", &["permissions"]),
        (&format!("chown {PLAIN} /etc/pam.d/sudo"), &["permissions"]),
        (
            "sed -i 's/^@include common-auth/auth required pam_unix.so/' /etc/pam.d/sudo",
            &["not-in-stack"],
        ),
        (
            r"sed -i '/pam_keystroke/s/\[.*\]/optional/' /etc/pam.d/common-auth",
            &["control-word"],
        ),
        (
            "sed -i '/pam_keystroke/{h;d};${p;x}' /etc/pam.d/common-auth",
            &["order"],
        ),
        (&before_ours("auth sufficient pam_unix.so"), &["bypass"]),
        (
            "sed -i 's/^# *\\(auth.*pam_wheel.so trust\\)/\\1/' /etc/pam.d/su",
            &["bypass"],
        ),
        (
            "sed -i /pam_keystroke/d /etc/pam.d/common-account",
            &["account-hook"],
        ),
        (
            "sed -i 's|pam_keystroke.so|& store=/elsewhere|' /etc/pam.d/common-password",
            &["locations"],
        ),
        (
            "sed -i 's|pam_keystroke.so|& store=/var/lib/pam_keystroke|' /etc/pam.d/common-auth /etc/pam.d/common-password",
            &[],
        ),
        (
            "sed -i 's/pam_keystroke.so/& nullok/' /etc/pam.d/common-auth",
            &["configuration"],
        ),
        (
            "echo 'auth required pam_deny.so' >/etc/pam.d/other",
            &["enroll-service"],
        ),
        (
            &before_ours("auth required pam_faillock.so preauth"),
            &["failure-limit"],
        ),
        (
            &format!(
                "echo 'deny = 10' >>/etc/security/faillock.conf; {}",
                before_ours("auth required pam_faillock.so preauth")
            ),
            &[],
        ),
        (&configure("strictnes = \"strict\""), &["configuration"]),
        (
            &configure("exempt_groups = [\"whele\"]"),
            &["unknown-group"],
        ),
        (
            &configure("services = \"login,su,su-l,sudo,doas,sshd\""),
            &["unguarded-service"],
        ),
        (
            &configure("services = \"login,su,su-l,sudo,sudo-i,doas,sshd,ssh\""),
            &["unknown-service"],
        ),
        (&format!("echo 'UsePAM no' >{SSHD}"), &["sshd-without-pam"]),
        (&format!("rm {SSHD}"), &["sshd-without-prompts"]),
        ("echo root:shared | chpasswd", &["root-password"]),
        (&format!("gpasswd -a {PLAIN} sudo"), &["unenrolled-admin"]),
        (&format!("usermod -g sudo {PLAIN}"), &["unenrolled-admin"]),
        (
            "echo '%sudo ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/easy",
            &["no-password-rule"],
        ),
        (
            "echo 'Defaults:%sudo !authenticate' >/etc/sudoers-rs",
            &["no-password-rule"],
        ),
        (
            "echo 'Defaults pam_login_service=other' >/etc/sudoers.d/service",
            &["sudo-service"],
        ),
        (
            "echo 'Defaults targetpw' >/etc/sudoers.d/whose",
            &["sudo-root-password"],
        ),
        (
            "echo '@include common-auth' >/etc/pam.d/gdm-password",
            &["unguarded-desktop"],
        ),
        (&format!("userdel {OWNER}"), &["deleted-user"]),
        (
            &format!("kd-enroll invite {PLAIN}; usermod -u 4000 {PLAIN}"),
            &["reused-name"],
        ),
        (&format!("truncate -s -9 {template}"), &["template-damaged"]),
        (
            &format!("echo >{template}"),
            &["template-unreadable", "no-way-back"],
        ),
        (
            &format!(
                "kd-enroll remove {OWNER}; {}",
                configure("required_groups = [\"sudo\"]")
            ),
            &["no-way-back"],
        ),
    ];
    for (breakage, expected) in cases {
        let scene = healthy();
        scene.sandbox.sh(breakage);
        assert_eq!(problems(&scene.sandbox), *expected, "after: {breakage}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn an_invitation_lists_the_ways_in_that_will_stop() {
    let sandbox = Sandbox::installed();
    sandbox.add_user(PLAIN, "any");
    let invite = || sandbox.sh(&format!("kd-enroll invite {PLAIN}"));
    let text = invite();
    assert!(
        text.contains("sudo -S") && text.contains("every ssh login by password"),
        "{text}"
    );
    assert!(!text.contains("polkit"), "{text}");

    sandbox.sh(&format!(
        "cp /src/packaging/sshd/password-rhythm.conf {SSHD}; touch /usr/bin/pkexec"
    ));
    sandbox.configure("[service.sudo]\nmode = 'audit'\n[service.sudo-i]\nmode = 'audit'");
    let text = invite();
    assert!(
        text.contains("without kd-askpass") && text.contains("polkit"),
        "{text}"
    );
    assert!(text.contains("sudo -S"), "an audit will end: {text}");

    sandbox.configure("services = ['sshd']");
    assert!(!invite().contains("sudo -S"));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_sandboxed_polkit_needs_the_shipped_drop_in() {
    let Scene { sandbox, .. } = &healthy();
    sandbox.sh("cp /etc/pam.d/sudo /etc/pam.d/polkit-1");
    sandbox.write(
        "/usr/lib/systemd/system/polkit-agent-helper@.service",
        "[Service]\nProtectSystem=strict\n",
    );
    assert_eq!(problems(sandbox), [""; 0]);
    sandbox.sh("rm -r /usr/local/lib/systemd");
    assert_eq!(problems(sandbox), ["polkit-sandbox"]);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_store_that_is_absent_full_or_read_only_is_named() {
    const STORE: &str = "/var/lib/pam_keystroke";
    let scene = healthy();
    let sandbox = &scene.sandbox;
    let after = |script: &str| {
        sandbox.sh(&script.replace("STORE", STORE));
        problems(sandbox)
    };
    let volume = "mv STORE /root/store; mkdir -m700 STORE; echo 'volume STORE tmpfs mode=700,size=2m' >>/etc/fstab";
    assert_eq!(after(volume), ["store-missing"]);
    assert_eq!(after("mount STORE"), ["store-missing"]);
    assert_eq!(after("cp -aT /root/store STORE"), [""; 0]);
    assert_eq!(
        after("umask 077; cat /dev/zero >STORE/filler || true"),
        ["store-full"]
    );
    assert_eq!(
        after("rm STORE/filler; mount -o remount,ro STORE"),
        ["store-read-only"]
    );

    let recover = |code| {
        let line = [&scene.recovery_line(code)[..], b"\n"].concat();
        assert_eq!(sandbox.run_as(OWNER, "sudo -kS true", &line).code, 0);
    };
    recover(0);
    assert_eq!(after("mount -o remount,rw STORE"), ["changes-waiting"]);
    recover(1);
    assert_eq!(problems(sandbox), [""; 0]);
}
