//! Typing that does not pass must look the same with any password, or it would confirm a stolen one.

use kd_tests::attempt::{FIX, PASSWORD};
use kd_tests::host::AUTH_ERR;
use kd_tests::{Attempt, Cast, Door, Host, OWNER, Sandbox, Scene, undisturbed};

/// The stack of pam_faillock(8), below our line as `install.sh` wrote it.
pub fn add_faillock(scene: &Scene) {
    let ours = scene
        .sandbox
        .sh("grep '^auth.*pam_keystroke' /etc/pam.d/common-auth");
    let stack = format!(
        "auth required pam_faillock.so preauth\n{ours}\
         auth [success=1 default=bad] pam_unix.so try_first_pass\n\
         auth [default=die] pam_faillock.so authfail\n\
         auth sufficient pam_faillock.so authsucc\n\
         auth required pam_deny.so\n"
    );
    scene.sandbox.write("/etc/pam.d/common-auth", stack);
    scene
        .sandbox
        .write("/etc/security/faillock.conf", "deny = 100\n");
}

pub fn tally(scene: &Scene) -> usize {
    let records = scene.sandbox.sh("faillock --user owner");
    records.lines().filter(|line| line.ends_with('V')).count()
}

/// A wrong rhythm, a wrong password, and both.
fn wrong_attempts(cast: &Cast) -> [Attempt; 3] {
    [
        cast.impostor(),
        cast.owner().with_wrong_password(),
        cast.impostor().with_wrong_password(),
    ]
}

/// Compares the code, the words and pam_faillock's count of the [`wrong_attempts`].
#[track_caller]
fn assert_alike([rhythm, password, both]: &[(i32, Vec<String>, usize); 3]) {
    assert_eq!(rhythm, both);
    // The owner is asked fewer rounds, and sees nothing else that differs.
    assert_eq!((rhythm.0, rhythm.2), (password.0, password.2));
    assert!(
        password.1.iter().all(|line| rhythm.1.contains(line)),
        "{password:?} {rhythm:?}"
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn pam_gives_the_same_code_messages_and_tally() {
    Scene::inside(|scene| {
        for with_faillock in [false, true] {
            if with_faillock {
                add_faillock(scene);
            }
            let results = wrong_attempts(&scene.cast).map(|attempt| {
                let before = tally(scene);
                let mut host = Host::sshd(OWNER, &attempt);
                let code = host.log_in();
                // The challenge is drawn afresh each time.
                let messages = host.messages().iter().map(|message| format!("{message:?}"));
                let messages: Vec<_> = messages
                    .map(|text| text.split(FIX).next().unwrap().to_owned())
                    .collect();
                (code, messages, tally(scene) - before)
            });
            assert_alike(&results);
            assert_eq!(
                (results[0].0, results[0].2),
                (AUTH_ERR, with_faillock.into())
            );
            scene.sandbox.sh("kd-enroll unlock owner");
        }
    });
}

fn shows_the_same(door: Door) {
    undisturbed(|| {
        let sandbox = match door {
            Door::SudoRs => Sandbox::with_layers(&["trixie"]),
            _ => Sandbox::bare(),
        };
        let scene = Scene::on(sandbox.install(), Cast::usual());
        add_faillock(&scene);
        let mut terminals = Vec::new();
        let results = wrong_attempts(&scene.cast).map(|attempt| {
            let before = tally(&scene);
            let mut pty = door.knock(&scene.sandbox, OWNER);
            pty.log_in(&attempt);
            assert!(!pty.got_shell());
            let code = match door {
                Door::Su | Door::Doas => pty.finish().code,
                Door::Login => pty.peek(&["login: "]) as i32,
                Door::Sudo | Door::SudoRs => pty.peek(&[PASSWORD]) as i32,
            };
            // The line of the challenge differs by chance; it is erased.
            let output = String::from_utf8(pty.output()).unwrap();
            let lines: Vec<_> = output
                .lines()
                .filter(|line| !line.contains(FIX))
                .map(String::from)
                .collect();
            terminals.push(pty);
            (code, lines, tally(&scene) - before)
        });
        assert_alike(&results);
        assert_eq!(results[0].2, 1);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn su_shows_the_same() {
    shows_the_same(Door::Su);
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_shows_the_same() {
    shows_the_same(Door::Sudo);
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_rs_shows_the_same() {
    shows_the_same(Door::SudoRs);
}

#[test]
#[ignore = "needs the sandbox"]
fn login_shows_the_same() {
    shows_the_same(Door::Login);
}
