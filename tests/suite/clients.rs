//! Real programs that send no timing: a person with an authenticator gets in through each, and a
//! script that has only the password comes to an end.

use std::thread;

use kd_core::time::Stamp;
use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::sandbox::Outcome;
use kd_tests::{Cast, OWNER, Pty, Sandbox, Scene, undisturbed, wait_for};
use nix::sys::termios::LocalFlags;
use serde_json::Value;

use crate::phone::{self, AUTHENTICATOR, Phone};
use crate::ssh::{self, CLIENT};

/// Shows each of the server's prompts or, given a password, has only that.
const PARAMIKO: &str = r#"
import getpass, paramiko, sys
link = paramiko.Transport(("127.0.0.1", 22))
link.start_client(timeout=120)
link.auth_timeout = 120
if sys.argv[2:]:
    link.auth_password("owner", sys.argv[2])
else:
    link.auth_interactive("owner", lambda _, __, asks: [getpass.getpass(ask) for ask, _ in asks])
session = link.open_session()
session.exec_command(sys.argv[1])
print(session.makefile().read().decode())
"#;

/// What `id` prints, and so the sign of a login.
const ENTERED: &str = "uid=";

fn with_sshd() -> Scene {
    let scene = ssh::serve(Sandbox::with_layers(&["clients"]), "password-rhythm");
    phone::without_delay(&scene.sandbox);
    scene.sandbox.write("/tmp/client.py", PARAMIKO);
    scene
}

fn sudo_with(scene: &Scene, lines: &[&[u8]]) -> Outcome {
    let input = [&lines.join(&b'\n')[..], b"\n"].concat();
    scene.sandbox.run_as(OWNER, "sudo -kS cat", &input)
}

/// Whether `sudo -S` runs its command after the password, the code word and `code`, sent at once.
pub fn piped(scene: &Scene, code: &str) -> bool {
    let cast = &scene.cast;
    let lines = [cast.password(), cast.code_word(), code.as_bytes(), b"data"];
    let outcome = sudo_with(scene, &lines);
    outcome.code == 0 && outcome.text.ends_with("data\n")
}

/// Answers the prompts of one try, and says whether `command` then ran `id`.
fn enters(scene: &Scene, user: &str, command: &str, answers: [&[u8]; 3]) -> bool {
    let mut pty = Pty::spawn(&scene.sandbox, user, &format!("{command}; echo ended"));
    let answer = |pty: &Pty, prompt: usize| {
        // pkttyagent shows its prompt first, and then drops what was typed as it turns echo off.
        let is_deaf = || {
            command.contains("pkttyagent") && pty.termios().local_flags.contains(LocalFlags::ECHO)
        };
        wait_for("the client to listen", || (!is_deaf()).then_some(()));
        pty.send_line(answers[prompt]);
    };
    pty.expect(PASSWORD);
    answer(&pty, 0);
    loop {
        let next = [PASSWORD, CODE_WORD, AUTHENTICATOR, ENTERED, "ended"];
        match pty.expect_any(&next).0 {
            prompt @ (1 | 2) => answer(&pty, prompt),
            end => return next[end] == ENTERED,
        }
    }
}

fn needs_all_three(scene: &Scene, user: &str, command: &str) {
    for wrong in [Some(0), Some(1), Some(2), None] {
        let phone = Phone::paired(scene);
        let (code, wrong_code) = (phone.next_code(), phone.wrong_code());
        let mut answers = [
            scene.cast.password(),
            scene.cast.code_word(),
            code.as_bytes(),
        ];
        if let Some(index) = wrong {
            answers[index] = [
                b"a wrong password",
                b"a wrong code word" as &[u8],
                wrong_code.as_bytes(),
            ][index];
        }
        let entered = enters(scene, user, command, answers);
        assert_eq!(entered, wrong.is_none(), "{command}: {wrong:?}");
    }
    assert_eq!(scene.verdicts().last().unwrap(), "accepted: authenticator");
    scene.sandbox.sh("kd-enroll unlock owner");
}

#[test]
#[ignore = "needs the sandbox"]
fn ssh_clients_need_the_password_the_code_word_and_a_code() {
    let scene = with_sshd();
    let host_key = "$(ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub | cut -d' ' -f2)";
    for command in [
        "ssh owner@localhost id",
        &format!("plink -no-antispoof -hostkey {host_key} owner@127.0.0.1 id"),
        "dbclient -y owner@127.0.0.1 id",
        "python3 /tmp/client.py id",
    ] {
        needs_all_three(&scene, CLIENT, command);
    }
}

fn with_polkit() -> Scene {
    let scene = Scene::on(phone::sandbox(), Cast::usual());
    scene.sandbox.write(
        "/etc/polkit-1/rules.d/00-self.rules",
        "polkit.addRule(function () { return polkit.Result.AUTH_SELF; });",
    );
    scene.sandbox.sh("mkdir /run/dbus
        dbus-daemon --system
        /usr/lib/polkit-1/polkitd --no-debug &");
    wait_for("polkitd", || {
        scene
            .sandbox
            .syslog()
            .contains("Acquired the name")
            .then_some(())
    });
    scene
}

/// Runs `pkexec id` with `agent` asking for it.
fn pkexec_with(agent: &str) -> String {
    format!("mkfifo ready$$; {agent} --process $$ --notify-fd 3 3>ready$$ & cat ready$$; pkexec id")
}

#[test]
#[ignore = "needs the sandbox"]
fn pkexec_at_a_terminal_times_the_keys() {
    undisturbed(|| {
        let scene = with_polkit();
        for (command, attempt, end) in [
            (pkexec_with("pkttyagent"), scene.cast.owner(), ENTERED),
            // The owner could not be shown here: polkit 122 loses the session of this built-in agent.
            ("pkexec id; echo".into(), scene.cast.impostor(), "FAILED"),
        ] {
            let mut pty = Pty::spawn(&scene.sandbox, OWNER, &command);
            pty.log_in(&attempt);
            pty.expect(end);
        }
        assert_eq!(scene.verdicts(), ["accepted: rhythm", "refused: rhythm"]);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_su_and_pkexec_need_the_password_the_code_word_and_a_code() {
    let scene = with_polkit();
    // Under another name it stands for a desktop's agent, whose terminal is not to be read.
    (scene.sandbox).sh("cp /usr/bin/pkttyagent /usr/bin/not-pkttyagent");
    for (user, command) in [
        (OWNER, "sudo -kS id"),
        (OWNER, "cat | { sudo -kS id; echo ended; }"),
        ("nobody", "cat | { su owner -c id; echo ended; }"),
        (OWNER, &pkexec_with("not-pkttyagent")),
    ] {
        needs_all_three(&scene, user, command);
    }
}

/// Nothing has been counted against the owner, here or by the next module.
fn assert_unharmed(scene: &Scene) {
    assert_eq!(scene.refusals(), 0);
    assert!(!scene.sandbox.syslog().contains("authentication failure;"));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_script_with_only_the_password_ends_uncounted() {
    let scene = with_sshd();
    Phone::paired(&scene);
    scene
        .sandbox
        .write("/tmp/password", [scene.cast.password(), b"\n"].concat());
    scene
        .sandbox
        .sh("/usr/sbin/sshd -p 2222 -o ListenAddress=127.0.0.1 -o PasswordAuthentication=yes");
    wait_for("sshd", || {
        scene.sandbox.syslog().contains("port 2222").then_some(())
    });

    // A FIFO that is open for writing too never ends.
    let kept_open =
        |command| format!("mkfifo /tmp/$$; exec 3<>/tmp/$$; cat /tmp/password >&3; {command} <&3");
    let ansible = |way| {
        format!(
            "ansible all -i localhost, -c {way} -u owner --private-key key -T 60 --become \
         --become-password-file /tmp/password -m raw -a id"
        )
    };
    let scripts = [
        (OWNER, "cat /tmp/password | sudo -S id".into()),
        (OWNER, "yes $(cat /tmp/password) | sudo -S id".into()),
        (OWNER, kept_open("sudo -S id")),
        ("nobody", "cat /tmp/password | su owner -c id".into()),
        ("nobody", kept_open("su owner -c id")),
        (CLIENT, "sshpass -f /tmp/password ssh owner@localhost id".into()),
        (CLIENT, "sshpass -f /tmp/password ssh -p 2222 -o PreferredAuthentications=password owner@localhost id".into()),
        (CLIENT, "python3 /tmp/client.py id $(cat /tmp/password)".into()),
        (CLIENT, ansible("ssh")),
        (OWNER, ansible("local")),
    ];
    let run_all = |enters| {
        thread::scope(|scope| {
            for (user, script) in &scripts {
                let sandbox = &scene.sandbox;
                scope.spawn(move || {
                    let outcome = sandbox.run_as(user, script, b"");
                    let ended = (outcome.code == 0, outcome.text.contains(ENTERED));
                    assert_eq!(ended, (enters, enters), "{script}: {outcome:?}");
                });
            }
        });
    };
    let before = scene.record().people;
    run_all(false);
    assert_unharmed(&scene);
    assert_eq!(scene.record().people, before);

    // The same scripts do work once the module has no say.
    scene.sandbox.configure("exempt_groups = [\"owner\"]");
    run_all(true);
}

#[test]
#[ignore = "needs the sandbox"]
fn data_that_follows_the_password_does_not_lock_the_owner_out() {
    let scene = Scene::on(phone::sandbox(), Cast::usual());
    let phone = Phone::paired(&scene);
    let mut lines = vec![&b"a line of some file"[..]; 9];
    lines[0] = scene.cast.password();
    assert_ne!(sudo_with(&scene, &[lines[0], b"data"]).code, 0);
    // Enough for wrong code words to go untold, so that the data reaches the last prompt too.
    for _ in 0..8 {
        assert_ne!(sudo_with(&scene, &lines).code, 0);
    }
    assert!(kd_core::decide::hides_wrong_code_words(
        &scene.record(),
        Stamp::now()
    ));
    assert_unharmed(&scene);
    assert!(piped(&scene, &phone.next_code()));
}

#[test]
#[ignore = "needs the sandbox"]
fn an_invitation_with_an_authenticator_is_taken_up_by_plain_ssh() {
    let scene = with_sshd();
    let (password, code_word) = (scene.cast.password(), scene.cast.code_word());
    // Someone who has lost the phone and keeps the code word, and then a newcomer.
    for is_new in [false, true] {
        if is_new {
            scene.sandbox.sh("kd-enroll remove owner");
        }
        let invited = scene
            .sandbox
            .sh("kd-enroll invite owner --authenticator --json");
        let invited: Value = serde_json::from_str(&invited).unwrap();
        let text = |key: &str| invited[key].as_str().unwrap();
        let phone = Phone::given(&scene.sandbox, text("authenticator"));

        let (command, first) = (
            "ssh owner@localhost id",
            [text("invitation").as_bytes(), b" ", password].concat(),
        );
        assert!(enters(&scene, CLIENT, command, [&first, code_word, b""]));
        for (code, is_right) in [(phone.wrong_code(), false), (phone.next_code(), true)] {
            let answers = [password, code_word, code.as_bytes()];
            assert_eq!(enters(&scene, CLIENT, command, answers), is_right);
        }
    }
}
