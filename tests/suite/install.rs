//! `install.sh`: installing, failing, and uninstalling.

use kd_tests::{Pty, Sandbox};

const INSTALL: &str = "/src/install.sh --binaries /built";
const UNINSTALL: &str = "/src/install.sh --uninstall";
const MODULE: &str = "/usr/lib/*/security/pam_keystroke.so";
const PASSWORD: &str = "plain password";

/// A digest of every file in the places that installing touches.
pub fn snapshot(sandbox: &Sandbox) -> String {
    sandbox.sh(
        "find /etc/pam.d /var/lib/pam /usr/share/pam-configs /usr/lib/*/security /usr/local \\
        /usr/lib/systemd/system /usr/lib/tmpfiles.d \\
        -type f -exec sha256sum {} + -printf '%p %m %u\\n' | sort",
    )
}

/// Whether `service` takes `password` from `user`, who has not enrolled.
pub fn takes_password(sandbox: &Sandbox, service: &str, user: &str, password: &str) -> bool {
    let script = format!("pamtester {service} {user} authenticate acct_mgmt");
    sandbox
        .run_as("root", &script, format!("{password}\n").as_bytes())
        .code
        == 0
}

#[track_caller]
fn assert_passwords_work(sandbox: &Sandbox) {
    assert!(takes_password(sandbox, "sudo", "admin", PASSWORD));
    assert!(!takes_password(sandbox, "sudo", "admin", "another"));
}

#[track_caller]
pub fn assert_folders_are_made(sandbox: &Sandbox) {
    let found = sandbox
        .sh("cd /var/lib/pam_keystroke; stat -c '%a %U' . store /run/pam_keystroke; cat store");
    assert_eq!(found, "700 root\n600 root\n700 root\npam_keystroke store\n");
}

fn with_admin() -> Sandbox {
    let sandbox = Sandbox::bare();
    sandbox.add_user("admin", PASSWORD);
    sandbox
}

fn is_enabled(sandbox: &Sandbox) -> bool {
    sandbox
        .run(&format!("grep -r pam_keystroke /etc/pam.d && ls {MODULE}"))
        .code
        == 0
}

/// Puts a script in front of the real `program`.
fn stand_in(sandbox: &Sandbox, program: &str, script: &str) {
    sandbox.write(program, format!("#!/bin/sh\n{script}\n"));
    sandbox.sh(&format!("chmod 755 {program}"));
}

/// A checkout in `admin`'s home, and a cargo there that "builds" by copying and notes who ran it.
fn give_admin_a_checkout(sandbox: &Sandbox, version: &str) {
    let build = format!(
        "[ $1 = --version ] && exec echo 'cargo {version} (0 0)'
        mkdir -p target/release && cp /built/libpam_keystroke.so /built/kd-enroll /built/kd-agent /built/kd-askpass target/release"
    );
    stand_in(sandbox, "/home/admin/.cargo/bin/cargo", &build);
    sandbox.sh(
        "cd /home/admin; mkdir checkout
        cp -r /src/install.sh /src/Cargo.toml /src/packaging /src/docs checkout; chown -R admin: .",
    );
}

fn give_a_linker(sandbox: &Sandbox) {
    stand_in(sandbox, "/usr/bin/cc", "echo /dev/null");
    sandbox.write("/etc/ssl/certs/any", "");
}

#[test]
#[ignore = "needs the sandbox"]
fn root_without_sudo_or_terminal_installs_twice_and_uninstalls_without_trace() {
    let sandbox = with_admin();
    sandbox.sh("rm /usr/bin/sudo /usr/bin/doas");
    let before = snapshot(&sandbox);

    let text = sandbox.sh(&format!("umask 077; {INSTALL}"));
    assert!(text.contains("No problems found"), "{text}");
    assert!(is_enabled(&sandbox));
    assert_passwords_work(&sandbox);
    assert_folders_are_made(&sandbox);
    let once = snapshot(&sandbox);
    for file in [
        "man8/kd-enroll-doctor.8",
        "man8/pam_keystroke.8",
        "man8/kd-agent.8",
        "system/kd-agent.socket",
        "man5/pam_keystroke.toml.5",
        "man1/kd-askpass.1",
        "completions/kd-enroll",
        "polkit-agent-helper@.service.d/pam_keystroke.conf",
        "tmpfiles.d/pam_keystroke.conf",
        "stacks/u2f",
    ] {
        assert!(
            once.contains(&format!("{file} 644 root")),
            "{file} in {once}"
        );
    }
    sandbox.sh(INSTALL);
    assert_eq!(snapshot(&sandbox), once);

    sandbox.sh("kd-enroll invite admin");
    for _ in 0..2 {
        sandbox.sh(UNINSTALL);
        assert_eq!(snapshot(&sandbox), before);
    }
    assert_passwords_work(&sandbox);
    assert!(
        sandbox.sh("/built/kd-enroll status").contains("admin"),
        "the template is kept"
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn an_upgrade_leaves_a_loaded_module_untouched() {
    let sandbox = Sandbox::installed();
    sandbox.sh(&format!(
        "mkdir /new; cd /built; cp libpam_keystroke.so kd-enroll kd-agent kd-askpass /new; echo >>/new/libpam_keystroke.so
        exec 3<\"$(ls {MODULE})\"
        /src/install.sh --binaries /new
        cmp /built/libpam_keystroke.so - <&3
        cmp /new/libpam_keystroke.so {MODULE}"
    ));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_module_that_does_not_load_changes_nothing() {
    let sandbox = Sandbox::installed();
    let before = snapshot(&sandbox);
    sandbox.sh("mkdir /new; cp /built/kd-enroll /built/kd-agent /built/kd-askpass /new");
    for module in [
        "echo text",
        "head -c 9000 /built/libpam_keystroke.so",
        "cat /usr/lib/*/libpam.so.0",
    ] {
        let outcome = sandbox.run(&format!(
            "{module} >/new/libpam_keystroke.so; /src/install.sh --binaries /new"
        ));
        assert_eq!(outcome.code, 1, "{module}");
        assert!(outcome.text.contains("does not load"), "{}", outcome.text);
        assert_eq!(snapshot(&sandbox), before);
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_failure_or_signal_after_the_stack_has_changed_is_rolled_back() {
    let sandbox = with_admin();
    for ending in [
        "exit 1",
        "kill -TERM $PPID",
        "kill -HUP $PPID",
        "kill -INT 0",
    ] {
        let script =
            format!("/usr/sbin/pam-auth-update \"$@\"; cp /etc/pam.d/common-auth /tmp; {ending}");
        stand_in(&sandbox, "/usr/local/sbin/pam-auth-update", &script);
        let before = snapshot(&sandbox);
        let outcome = sandbox.run(&format!("exec {INSTALL}"));
        assert!(
            outcome.code != 0 && outcome.text.contains("undone"),
            "{ending}: {outcome:?}"
        );
        sandbox.sh("grep pam_keystroke /tmp/common-auth; rm /tmp/common-auth");
        assert_eq!(snapshot(&sandbox), before, "{ending}");
    }
    assert_passwords_work(&sandbox);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_disk_that_fills_up_midway_is_rolled_back() {
    let sandbox = Sandbox::bare();
    sandbox.sh("mount -t tmpfs -o size=4k,mode=755 small /usr/local/share");
    let before = snapshot(&sandbox);
    let outcome = sandbox.run(INSTALL);
    assert!(
        outcome.code != 0 && outcome.text.contains("No space left"),
        "{outcome:?}"
    );
    assert_eq!(snapshot(&sandbox), before);
}

#[test]
#[ignore = "needs the sandbox"]
fn an_edited_stack_is_left_alone_and_the_printed_lines_work() {
    let sandbox = with_admin();
    sandbox.sh("sed -i '/^auth.*pam_unix/i auth required pam_env.so' /etc/pam.d/common-auth");
    let before = snapshot(&sandbox);
    let outcome = sandbox.run(INSTALL);
    assert!(
        outcome.code == 1 && outcome.text.contains("local edits"),
        "{outcome:?}"
    );
    assert_eq!(snapshot(&sandbox), before);

    sandbox.sh(&format!("{INSTALL} --no-enable"));
    assert!(!is_enabled(&sandbox));
    let line = |kind| {
        outcome
            .text
            .lines()
            .map(str::trim)
            .find(|line| line.starts_with(kind))
            .unwrap()
    };
    sandbox.sh(&format!(
        "sed -i '1i {}' /etc/pam.d/common-auth; echo '{}' >>/etc/pam.d/common-account; kd-enroll doctor",
        line("auth "),
        line("account ")
    ));
    sandbox.sh(INSTALL);
    sandbox.sh(UNINSTALL);
    assert_eq!(snapshot(&sandbox), before);
}

#[test]
#[ignore = "needs the sandbox"]
fn uninstalling_takes_the_module_out_of_edited_stacks_and_keeps_jumps_right() {
    let sandbox = with_admin().install();
    sandbox.sh("sed -i '/^auth.*pam_keystroke/i auth [success=1 default=ignore] pam_succeed_if.so user = admin' /etc/pam.d/common-auth
        printf 'auth required pam_keystroke.so \\\\\\n  debug\\n' >>/etc/pam.d/sudo");
    assert_passwords_work(&sandbox);
    sandbox.sh(UNINSTALL);
    assert_eq!(
        sandbox
            .run(&format!("grep -r pam_keystroke /etc/pam.d || ls {MODULE}"))
            .code,
        2
    );
    assert_passwords_work(&sandbox);
}

#[test]
#[ignore = "needs the sandbox"]
fn the_module_stays_if_a_stack_that_names_it_cannot_be_changed() {
    let sandbox = with_admin().install();
    sandbox.sh("echo 'auth required pam_keystroke.so' >/etc/pam.d/zz; mount --bind -o ro /etc/pam.d/zz /etc/pam.d/zz");
    let before = snapshot(&sandbox);
    assert_ne!(sandbox.run(UNINSTALL).code, 0);
    assert_eq!(snapshot(&sandbox), before);
}

#[test]
#[ignore = "needs the sandbox"]
fn the_user_builds_and_root_installs_with_or_without_sudo_in_front() {
    for command in ["checkout/install.sh", "sudo checkout/install.sh"] {
        let sandbox = with_admin();
        give_admin_a_checkout(&sandbox, "1.200.0");
        give_a_linker(&sandbox);
        let mut pty = Pty::spawn(&sandbox, "admin", command);
        pty.expect("password for admin");
        pty.send_line(PASSWORD);
        let outcome = pty.finish();
        assert_eq!(outcome.code, 0, "{}", outcome.text);
        assert!(is_enabled(&sandbox));
        let owners = sandbox.sh(&format!(
            "stat -c %U /home/admin/checkout/target/release/kd-enroll {MODULE}"
        ));
        assert_eq!(owners, "admin\nroot\n");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_user_with_no_terminal_installs_only_if_sudo_need_not_ask() {
    let sandbox = with_admin();
    let outcome = sandbox.run_as("admin", INSTALL, b"");
    assert!(
        outcome.code == 1 && outcome.text.contains("Run install.sh as root"),
        "{outcome:?}"
    );
    sandbox.write("/etc/sudoers.d/admin", "admin ALL=(ALL) NOPASSWD: ALL\n");
    assert_eq!(sandbox.run_as("admin", INSTALL, b"").code, 0);
    assert!(is_enabled(&sandbox));
}

#[test]
#[ignore = "needs the sandbox"]
fn each_missing_tool_gets_one_remedy() {
    let sandbox = with_admin();
    let remedy = |cause: &str, remedy: &str| {
        let outcome = sandbox.run_as("admin", "checkout/install.sh --try", b"");
        let lines: Vec<&str> = outcome.text.lines().collect();
        assert!(outcome.code == 1 && lines.len() == 2, "{outcome:?}");
        assert!(
            lines[0].contains(cause) && lines[1].contains(remedy),
            "{outcome:?}"
        );
    };
    give_admin_a_checkout(&sandbox, "1.200.0");
    remedy(
        "C compiler",
        "apt-get install -y --no-install-recommends gcc",
    );
    stand_in(
        &sandbox,
        "/home/admin/.cargo/bin/cargo",
        "echo 'cargo 1.9.0'",
    );
    remedy("admin has 1.9.0", "https://sh.rustup.rs");
    stand_in(&sandbox, "/home/admin/.cargo/bin/rustup", "");
    remedy("admin has 1.9.0", "rustup update stable");
    sandbox.sh("rm -r /home/admin/.cargo");
    remedy("admin has none", "https://sh.rustup.rs");
}

#[test]
#[ignore = "needs the sandbox"]
fn trying_needs_no_root_and_installs_nothing() {
    let sandbox = with_admin();
    give_admin_a_checkout(&sandbox, "1.200.0");
    give_a_linker(&sandbox);
    sandbox.sh("rm /usr/bin/sudo /usr/bin/doas");
    let before = snapshot(&sandbox);
    let outcome = sandbox.run_as("admin", "checkout/install.sh --try", b"");
    assert!(
        outcome.code == 0 && outcome.text.contains("synthetic"),
        "{outcome:?}"
    );
    assert_eq!(snapshot(&sandbox), before);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_mount_point_is_marked_as_the_store_only_while_it_is_mounted() {
    let sandbox = Sandbox::bare();
    let text = sandbox.sh(&format!(
        "mkdir -m700 /var/lib/pam_keystroke
        echo 'volume /var/lib/pam_keystroke tmpfs mode=700' >>/etc/fstab; {INSTALL}"
    ));
    assert!(text.contains("is not mounted"), "{text}");
    assert_eq!(sandbox.sh("ls /var/lib/pam_keystroke"), "");
    sandbox.sh(&format!("mount /var/lib/pam_keystroke; {INSTALL}"));
    assert_folders_are_made(&sandbox);
}
