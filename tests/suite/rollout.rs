//! Walks `docs/rollout.md` from the .deb, with the guide's own commands.

use std::fs;

use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::cast::Rule;
use kd_tests::scene::{Door, OWNER};
use kd_tests::{Attempt, Cast, Pty, Sandbox, built, undisturbed};
use serde_json::Value;

use crate::install::{snapshot, takes_password};
use crate::packages::install_deb;

const SAMPLES: usize = 10;

/// Runs `command`, which must be in the guide, with `options` added.
#[track_caller]
fn follow(sandbox: &Sandbox, command: &str, options: &str) -> String {
    let guide = fs::read_to_string(built::checkout().join("docs/rollout.md")).unwrap();
    assert!(
        guide.contains(command),
        "the guide no longer says `{command}`"
    );
    sandbox.sh(&format!("{} {options}", command.replace("USER", OWNER)))
}

#[track_caller]
fn json(sandbox: &Sandbox, command: &str, options: &str) -> Value {
    // Advice for people goes to standard error.
    serde_json::from_str(&follow(
        sandbox,
        command,
        &format!("{options} --json 2>/dev/null"),
    ))
    .unwrap()
}

fn machine(password: &[u8]) -> Sandbox {
    let sandbox = Sandbox::bare();
    sandbox.add_user(OWNER, password);
    sandbox.sh("cp /src/packaging/sshd/password-rhythm.conf /etc/ssh/sshd_config.d");
    sandbox
}

/// What sudo showed, if it gave a shell.
#[track_caller]
fn sudo(sandbox: &Sandbox, answer: impl FnOnce(&mut Pty)) -> Option<String> {
    let mut pty = Door::Sudo.knock(sandbox, OWNER);
    answer(&mut pty);
    pty.got_shell()
        .then(|| String::from_utf8_lossy(&pty.output()).into())
}

#[track_caller]
fn log_in(sandbox: &Sandbox, attempt: &Attempt) -> Option<String> {
    sudo(sandbox, |pty| pty.log_in(attempt))
}

/// Checks that the impostor is refused, and has their rounds forgotten.
#[track_caller]
fn refuses(sandbox: &Sandbox, attempt: &Attempt) {
    assert!(!sandbox.admits(OWNER, attempt));
    sandbox.unlock(OWNER);
}

/// The logins and the refusals that the report counts.
fn reported(sandbox: &Sandbox) -> [u64; 2] {
    let report = json(sandbox, "kd-enroll report", "");
    let lines = report.as_array().unwrap();
    ["logins", "refused"].map(|key| lines.iter().map(|line| line[key].as_u64().unwrap()).sum())
}

#[test]
#[ignore = "needs the sandbox"]
fn the_guide_works_from_invitation_to_purge() {
    let install = install_deb(1);
    undisturbed(|| {
        let cast = Cast::by(&Rule {
            enrolled: SAMPLES,
            ..Rule::default()
        });
        let (first, second) = (machine(cast.password()), machine(cast.password()));
        let state = |sandbox| json(sandbox, "kd-enroll status", OWNER)["state"].clone();
        let untouched = snapshot(&second);

        // Install in audit mode, and invite.
        first.sh(&install);
        follow(
            &first,
            "echo 'mode = \"audit\"' >/etc/security/pam_keystroke.toml",
            "",
        );
        follow(&first, "kd-enroll doctor", "");
        let invited = json(
            &first,
            "kd-enroll invite USER",
            &format!("--samples {SAMPLES}"),
        );
        let invitation = invited["invitation"].as_str().unwrap();
        assert!(sudo(&first, |pty| pty.take_up(invitation, &cast.enrollment)).is_some());
        assert_eq!(state(&first), "enrolled");

        // Audit lets the impostor in, and the report tells the two apart.
        let [logins, refused] = reported(&first);
        assert!(log_in(&first, &cast.owner()).is_some());
        assert!(first.admits(OWNER, &cast.impostor()));
        assert_eq!(reported(&first), [logins + 2, refused + 1]);

        follow(
            &first,
            "echo 'mode = \"enforce\"' >/etc/security/pam_keystroke.toml",
            "",
        );
        follow(&first, "kd-enroll doctor", "");
        refuses(&first, &cast.impostor());
        assert!(log_in(&first, &cast.owner()).is_some());

        // The second machine knows the owner from an export.
        second.sh(&install);
        let export = follow(&first, "kd-enroll export", "");
        assert_eq!(
            second
                .run_as("root", "kd-enroll import", export.as_bytes())
                .code,
            0
        );
        refuses(&second, &cast.impostor());
        assert!(log_in(&second, &cast.owner()).is_some());

        // The owner changes their password there.
        let new_password: Vec<u8> = cast.password().iter().rev().copied().collect();
        let change = [cast.password(), &new_password, &new_password, b""].join(&b'\n');
        second.sh("sed -i 's/ obscure//' /etc/pam.d/common-password");
        assert_eq!(second.run_as(OWNER, "passwd", &change).code, 0);
        second.sh("sed -i 's/pam_unix.so/& obscure/' /etc/pam.d/common-password");
        refuses(&second, &cast.impostor().with_password(&new_password));
        assert!(log_in(&second, &cast.owner().with_password(&new_password)).is_some());

        // They forget the code word, get in with a recovery code, and are invited again.
        let forgetful = cast
            .owner()
            .with_password(&new_password)
            .with_wrong_code_word();
        let guess = |pty: &mut Pty| {
            pty.type_at(PASSWORD, &forgetful.password);
            (0..3).for_each(|_| pty.type_at(CODE_WORD, &forgetful.code_word));
        };
        assert!(sudo(&second, guess).is_none());
        let code = invited["recovery_codes"][0].as_str().unwrap();
        let recover = |pty: &mut Pty| {
            pty.expect(PASSWORD);
            pty.send_line([code.as_bytes(), b" ", &new_password].concat());
        };
        assert!(sudo(&second, recover).is_some());
        assert_eq!(json(&second, "kd-enroll status", OWNER)["codes_left"], 7);
        let invited = json(&second, "kd-enroll invite USER", "");
        let anew = |round: &Attempt| {
            round
                .clone()
                .with_password(&new_password)
                .with_code_word("quiet meadows")
        };
        let rounds: Vec<_> = cast.enrollment.iter().map(anew).collect();
        let invitation = invited["invitation"].as_str().unwrap();
        let shown = sudo(&second, |pty| pty.take_up(invitation, &rounds)).unwrap();
        assert!(shown.contains("Your typing is learned"), "{shown}");

        follow(&second, "apt-get purge libpam-keystroke", "-y");
        assert_eq!(snapshot(&second), untouched);
        assert_eq!(second.sh("find /etc /var/lib /run -name '*keystroke*'"), "");
        assert!(takes_password(
            &second,
            "sudo",
            OWNER,
            str::from_utf8(&new_password).unwrap()
        ));
    });
}
