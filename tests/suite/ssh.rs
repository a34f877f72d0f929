//! Real ssh and scp against a real sshd on the sandbox's loopback, with the shipped examples.

use kd_core::dialogue::RECOVERY_HINT;
use kd_core::reply::INTRODUCTION;
use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::{Attempt, Cast, OWNER, PLAIN_PASSWORD, Pty, Sandbox, Scene, undisturbed};

use crate::invitation::GUEST;

/// The documented line that sets up a client.
pub const HELPER: &str = "SSH_ASKPASS=kd-askpass SSH_ASKPASS_REQUIRE=force";

/// The client's account, whose key the owner and the plain user accept when it is asked for.
pub const CLIENT: &str = "client";
const WITH_KEY: &str = "-i key";

pub fn serve(sandbox: Sandbox, example: &str) -> Scene {
    let scene = Scene::on(sandbox.install(), Cast::usual());
    scene.sandbox.add_user(CLIENT, "unused");
    scene.sandbox.sh(&format!(
        r#"ssh-keygen -q -t ed25519 -N '' -f /home/client/key
        chown client /home/client/key
        for user in owner plain; do install -D -m 644 /home/client/key.pub /home/$user/.ssh/authorized_keys; done
        echo "localhost $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/etc/ssh/ssh_known_hosts
        echo 'NumberOfPasswordPrompts 1' >/etc/ssh/ssh_config.d/once.conf
        cp /src/packaging/sshd/{example}.conf /etc/ssh/sshd_config.d/10-pam_keystroke.conf
        /usr/sbin/sshd -o ListenAddress=127.0.0.1"#
    ));
    kd_tests::wait_for("sshd", || {
        scene
            .sandbox
            .syslog()
            .contains("Server listening")
            .then_some(())
    });
    scene
}

pub fn client(scene: &Scene, command: &str) -> Pty {
    Pty::spawn(&scene.sandbox, CLIENT, command)
}

pub fn enters(scene: &Scene, options: &str, attempt: &Attempt) -> bool {
    scene.enters_on(
        client(scene, &format!("{HELPER} ssh {options} owner@localhost")),
        attempt,
    )
}

/// Gives `line` to the one prompt of `command`, and says whether a shell follows.
fn enters_with_line(scene: &Scene, command: &str, line: impl AsRef<[u8]>) -> bool {
    let mut pty = client(scene, command);
    pty.expect(PASSWORD);
    pty.send_line(line);
    pty.got_shell()
}

#[test]
#[ignore = "needs the sandbox"]
fn ssh_admits_only_the_owner() {
    undisturbed(|| {
        let scene = serve(Sandbox::bare(), "password-rhythm");
        assert!(enters(&scene, "", &scene.cast.owner()));
        assert_eq!(scene.enrollment().samples, scene.cast.enrollment.len() + 1);
        let mut pty = client(&scene, &format!("{HELPER} ssh owner@localhost"));
        pty.log_in(&scene.cast.impostor());
        assert!(!pty.got_shell() && pty.has_shown(RECOVERY_HINT));
        assert_eq!(scene.verdicts(), ["accepted: rhythm", "refused: rhythm"]);
        assert!(!enters(
            &scene,
            "",
            &scene.cast.owner().with_wrong_password()
        ));
        assert!(
            scene
                .sandbox
                .syslog()
                .contains(r#"service="sshd" channel=askpass accepted"#)
        );
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_owner_who_needs_a_second_round_gets_in() {
    undisturbed(|| {
        let scene = serve(Sandbox::bare(), "password-rhythm");
        let pty = client(&scene, &format!("{HELPER} ssh owner@localhost"));
        crate::rounds::takes_two_rounds(&scene, pty);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn an_invitation_is_completed_over_ssh() {
    undisturbed(|| {
        let scene = serve(Sandbox::bare(), "password-rhythm");
        let knock = || client(&scene, &format!("{HELPER} ssh {GUEST}@localhost"));
        crate::invitation::completes_at(&scene.sandbox, knock);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn scp_copies_only_for_the_owner() {
    undisturbed(|| {
        let scene = serve(Sandbox::bare(), "password-rhythm");
        for (name, attempt) in [
            ("by-owner", scene.cast.owner()),
            ("by-impostor", scene.cast.impostor()),
        ] {
            let mut pty = client(
                &scene,
                &format!("{HELPER} scp /etc/hosts owner@localhost:{name}"),
            );
            pty.log_in(&attempt);
            assert_eq!(pty.finish().code == 0, name == "by-owner");
        }
        assert_eq!(
            scene
                .sandbox
                .sh("cd /home/owner; cmp by-owner /etc/hosts; ls"),
            "by-owner\n"
        );
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_plain_client_needs_a_recovery_code() {
    let scene = serve(Sandbox::bare(), "password-rhythm");
    let mut pty = client(&scene, "ssh owner@localhost");
    pty.expect(INTRODUCTION);
    pty.expect(PASSWORD);
    pty.send_line(scene.cast.password());
    assert!(!pty.got_shell());
    assert!(
        pty.has_shown("ssh with kd-askpass"),
        "the refusal does not name the way in"
    );
    assert_eq!(scene.refusals(), 0);

    for (code, helper) in ["", HELPER].into_iter().enumerate() {
        let (command, line) = (
            format!("{helper} ssh owner@localhost"),
            scene.recovery_line(code),
        );
        assert!(enters_with_line(&scene, &command, &line));
        assert_eq!(scene.codes_left(), 7 - code);
        assert!(!enters_with_line(&scene, "ssh owner@localhost", &line));
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn the_password_method_is_no_way_round() {
    let scene = serve(Sandbox::bare(), "password-rhythm");
    // As Debian ships sshd: the password method alone.
    scene
        .sandbox
        .sh("/usr/sbin/sshd -p 2222 -o ListenAddress=127.0.0.1 -o PasswordAuthentication=yes");
    kd_tests::wait_for("sshd", || {
        scene.sandbox.syslog().contains("port 2222").then_some(())
    });
    let lines = [
        (OWNER, scene.cast.password().into(), false),
        (OWNER, scene.recovery_line(0), true),
        ("plain", PLAIN_PASSWORD.into(), true),
    ];
    for (user, line, enters) in lines {
        let mut pty = client(
            &scene,
            &format!("ssh -p 2222 -o PreferredAuthentications=password {user}@localhost"),
        );
        pty.expect("password: ");
        pty.send_line(line);
        assert_eq!(pty.got_shell(), enters);
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn unenrolled_and_nonexistent_names_look_alike() {
    let scene = serve(Sandbox::bare(), "password-rhythm");
    for helper in ["", HELPER] {
        assert!(enters_with_line(
            &scene,
            &format!("{helper} ssh plain@localhost"),
            PLAIN_PASSWORD
        ));
        let [unenrolled, nonexistent] = ["plain", "ghost"].map(|user| {
            let mut pty = client(&scene, &format!("{helper} ssh {user}@localhost"));
            pty.expect(PASSWORD);
            pty.send_line("a guess");
            assert_eq!(pty.finish().code, 255);
            String::from_utf8(pty.output())
                .unwrap()
                .replace(user, "USER")
        });
        assert_eq!(unenrolled, nonexistent);
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn with_keys_required_it_takes_key_password_and_rhythm() {
    undisturbed(|| {
        let scene = serve(Sandbox::bare(), "key-password-rhythm");
        assert!(enters(&scene, WITH_KEY, &scene.cast.owner()));
        assert!(!enters(&scene, WITH_KEY, &scene.cast.impostor()));
        assert!(enters_with_line(
            &scene,
            &format!("ssh {WITH_KEY} plain@localhost"),
            PLAIN_PASSWORD
        ));
        let key_alone = format!("ssh {WITH_KEY} -o BatchMode=yes owner@localhost true");
        assert_eq!(client(&scene, &key_alone).finish().code, 255);

        // Without the key, nothing tells who is enrolled.
        for user in [OWNER, "plain", "ghost"] {
            let outcome = client(&scene, &format!("{HELPER} ssh {user}@localhost")).finish();
            assert_eq!(
                outcome.text.trim(),
                format!("{user}@localhost: Permission denied (publickey).")
            );
        }
    });
}

fn sudo_inside_the_session(scene: &Scene, options: &str) -> Pty {
    let mut pty = client(scene, &format!("{HELPER} ssh {options} owner@localhost"));
    pty.log_in(&scene.cast.owner());
    assert!(pty.got_shell());
    pty.send_line("sudo -k id");
    pty.log_in(&scene.cast.owner());
    pty.expect("uid=0");
    pty.expect("$ ");
    pty.send_line("sudo -k id");
    pty.log_in(&scene.cast.impostor());
    pty.expect("Sorry, try again");
    pty
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_works_inside_the_session() {
    undisturbed(|| {
        drop(sudo_inside_the_session(
            &serve(Sandbox::bare(), "password-rhythm"),
            "",
        ))
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_works_inside_a_session_whose_keys_travel_on_a_20_ms_tick() {
    undisturbed(|| {
        let scene = serve(Sandbox::with_layers(&["trixie"]), "password-rhythm");
        sudo_inside_the_session(&scene, "-vvv -E /tmp/client.log");
        scene
            .sandbox
            .sh("grep 'obfuscate_keystroke_timing: starting: interval ~20ms' /tmp/client.log");
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn the_helper_serves_sudo_too() {
    undisturbed(|| {
        let scene = Scene::usual();
        let sudo = || {
            Pty::spawn(
                &scene.sandbox,
                OWNER,
                "SUDO_ASKPASS=$(command -v kd-askpass) sudo -A sh",
            )
        };
        assert!(scene.enters_on(sudo(), &scene.cast.owner()));
        assert!(!scene.enters_on(sudo(), &scene.cast.impostor()));
        assert!(
            scene
                .sandbox
                .syslog()
                .contains(r#"service="sudo" channel=askpass refused"#)
        );
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn giving_up_ends_ssh_uncounted_with_the_terminal_as_it_was() {
    let scene = serve(Sandbox::bare(), "password-rhythm");
    for (prompt, key) in [(PASSWORD, "\x03"), (CODE_WORD, "\x03"), (CODE_WORD, "\x04")] {
        let mut pty = Pty::shell(&scene.sandbox, CLIENT);
        let before = pty.termios();
        pty.send_line(format!(
            "{HELPER} ssh -o NumberOfPasswordPrompts=3 owner@localhost"
        ));
        pty.type_up_to(prompt, &scene.cast.owner());
        pty.send(key);
        assert_eq!(pty.prompt().code, 130);
        assert_eq!(pty.termios(), before);
        assert!(!pty.has_shown("kd1"));
    }
    assert!(scene.verdicts().is_empty());
    assert!(!scene.sandbox.syslog().contains("authentication failure;"));
}

#[test]
#[ignore = "needs the sandbox"]
fn an_answer_too_long_for_sudo_is_explained() {
    let scene = Scene::usual();
    let sudo = "SUDO_ASKPASS=$(command -v kd-askpass) sudo -A id";
    let mut pty = Pty::spawn(&scene.sandbox, OWNER, sudo);
    pty.expect(PASSWORD);
    pty.send_line("a".repeat(200));
    assert!(pty.finish().text.contains("64 through sudo -A"));
}
