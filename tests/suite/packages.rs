//! The .deb and .rpm packages, made from the binaries under test.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use kd_tests::scene::{Door, OWNER, PLAIN, PLAIN_PASSWORD};
use kd_tests::{Cast, Sandbox, Scene, built};

use crate::install::{assert_folders_are_made, snapshot, takes_password};

/// Runs `command` outside any sandbox, and gives its output.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{command:?}: {text}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    text
}

/// Installs one of `packaging/tools.sh`'s tools, and gives the folder of those not from apt.
pub fn tool(name: &str) -> PathBuf {
    output_of(Command::new(built::checkout().join("packaging/tools.sh")).arg(name))
        .trim()
        .into()
}

/// The one package file whose name starts and ends so, outside and inside a sandbox. There are
/// revisions 1 and 2 of each.
pub fn package(start: &str, revision: u8, end: &str) -> (PathBuf, String) {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let folder = FOLDER.get_or_init(|| {
        let folder = built::binaries().join("packages");
        let _ = std::fs::remove_dir_all(&folder);
        for revision in ["1", "2"] {
            let mut build = Command::new(built::checkout().join("packaging/build.sh"));
            build.arg("--binaries").arg(built::binaries());
            output_of(
                build
                    .args(["--revision", revision, "--output"])
                    .arg(folder.join(revision)),
            );
        }
        folder
    });
    let folder = folder.join(revision.to_string());
    let mut names = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let name = names
        .find(|name| name.starts_with(start) && name.ends_with(end))
        .unwrap();
    (
        folder.join(&name),
        format!("/built/packages/{revision}/{name}"),
    )
}

/// The command that installs the server's .deb.
pub fn install_deb(revision: u8) -> String {
    let file = package("libpam-keystroke", revision, ".deb").1;
    format!("DEBIAN_FRONTEND=noninteractive apt-get install -y {file}")
}

#[test]
#[ignore = "needs the sandbox"]
fn lintian_finds_no_errors() {
    tool("lintian");
    let debs = ["libpam-keystroke", "kd-askpass"].map(|name| package(name, 1, ".deb").0);
    output_of(
        Command::new("lintian")
            .args(["--allow-root", "--fail-on", "error"])
            .args(debs),
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn the_deb_installs_upgrades_is_removed_and_is_purged() {
    let (install, upgrade) = (install_deb(1), install_deb(2));
    kd_tests::undisturbed(|| {
        let sandbox = Sandbox::bare();
        let before = snapshot(&sandbox);
        sandbox.sh(&format!("{install}; kd-enroll doctor"));
        assert_folders_are_made(&sandbox);
        sandbox.sh("ls /usr/lib/systemd/system/polkit-agent-helper@.service.d/pam_keystroke.conf");
        let scene = Scene::on(sandbox, Cast::usual());
        let sandbox = &scene.sandbox;
        sandbox.configure("strictness = 'balanced'");

        sandbox.sh(&format!(
            "{upgrade}; dpkg-query -W libpam-keystroke | grep -- -2$"
        ));
        assert!(!scene.enters(Door::Sudo, &scene.cast.impostor()));
        assert!(scene.enters(Door::Su, &scene.cast.owner()));

        sandbox.sh("apt-get remove -y libpam-keystroke");
        assert_eq!(snapshot(sandbox), before);
        assert!(takes_password(
            sandbox,
            "sudo",
            OWNER,
            str::from_utf8(scene.cast.password()).unwrap()
        ));

        sandbox.sh(&install);
        assert!(
            !scene.enters(Door::Sudo, &scene.cast.impostor()),
            "the template outlives removal"
        );

        sandbox.sh("apt-get purge -y libpam-keystroke");
        assert_eq!(snapshot(sandbox), before);
        assert_eq!(sandbox.sh("find /etc /var/lib -name '*keystroke*'"), "");
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_upgrade_leaves_a_disabled_module_disabled() {
    let (install, upgrade, sandbox) = (install_deb(1), install_deb(2), Sandbox::bare());
    sandbox.sh(&format!(
        "{install}; DEBIAN_FRONTEND=noninteractive pam-auth-update --disable keystroke; {upgrade}"
    ));
    assert_eq!(sandbox.run("grep -r pam_keystroke /etc/pam.d").code, 1);
}

#[test]
#[ignore = "needs the sandbox"]
fn neither_route_enables_the_module_above_a_line_that_never_asks() {
    // As the profiles of SSSD and LDAP are: they ask only when they come first.
    const PROFILE: &str = "Name: Directory\nDefault: yes\nPriority: 128\nAuth-Type: Primary\n\
        Auth:\n\t[success=end default=ignore] pam_unix.so use_first_pass\n\
        Auth-Initial:\n\t[success=end default=ignore] pam_unix.so\n";
    const UPDATE: &str = "DEBIAN_FRONTEND=noninteractive pam-auth-update";
    for install in ["/src/install.sh --binaries /built".into(), install_deb(1)] {
        let sandbox = Sandbox::bare();
        sandbox.add_user(PLAIN, PLAIN_PASSWORD);
        sandbox.write("/usr/share/pam-configs/directory", PROFILE);
        sandbox.sh(&format!(
            "{UPDATE} --enable directory; {UPDATE} --disable unix"
        ));
        let outcome = sandbox.run(&install);
        assert!(outcome.text.contains("has use_first_pass"), "{outcome:?}");
        sandbox.sh(&format!("{UPDATE} --package"));
        assert_eq!(sandbox.run("grep -r pam_keystroke /etc/pam.d").code, 1);
        assert_eq!(
            sandbox
                .run_as(
                    "root",
                    &format!("pamtester sudo {PLAIN} authenticate"),
                    format!("{PLAIN_PASSWORD}\n").as_bytes()
                )
                .code,
            0
        );
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn removing_the_deb_takes_it_out_of_an_edited_stack() {
    let (install, sandbox) = (install_deb(1), Sandbox::bare());
    sandbox.add_user(PLAIN, PLAIN_PASSWORD);
    sandbox.sh(&format!(
        "{install}
        sed -i '/^auth.*pam_keystroke/i auth required pam_env.so' /etc/pam.d/common-auth
        apt-get remove -y libpam-keystroke"
    ));
    assert_eq!(sandbox.run("grep -r pam_keystroke /etc/pam.d").code, 1);
    assert!(takes_password(&sandbox, "sudo", PLAIN, PLAIN_PASSWORD));
    assert!(
        sandbox
            .sh(&install)
            .contains("is not in /etc/pam.d/common-auth")
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn the_deb_and_the_script_do_not_install_over_each_other() {
    let (install, sandbox) = (install_deb(1), Sandbox::installed());
    let refused = sandbox.run(&install);
    assert!(
        refused.code != 0 && refused.text.contains("install.sh --uninstall"),
        "{refused:?}"
    );
    sandbox.sh(&format!(
        "kd-enroll doctor; /src/install.sh --uninstall; {install}"
    ));
    for option in ["--uninstall", "--binaries /built"] {
        let refused = sandbox.run(&format!("/src/install.sh {option}"));
        assert!(
            refused.code == 1 && refused.text.contains("package manager"),
            "{refused:?}"
        );
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn the_client_packages_hold_the_helper_and_nothing_of_pam() {
    let (deb, rpm) = (
        package("kd-askpass", 1, ".deb").1,
        package("kd-askpass", 1, ".rpm").1,
    );
    let sandbox = Sandbox::with_layers(&["managed"]);
    let before = snapshot(&sandbox);
    sandbox.sh(&format!(
        "dpkg -i {deb}; kd-askpass --version; rpm -qpl {rpm} | grep /usr/bin/kd-askpass"
    ));
    assert_eq!(snapshot(&sandbox), before);
    let needs = sandbox.sh(&format!(
        "dpkg-deb -f {deb} Depends; rpm -qpR {rpm}; ldd /usr/bin/kd-askpass"
    ));
    assert!(needs.contains("libc") && !needs.contains("pam"), "{needs}");
}
