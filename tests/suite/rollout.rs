//! Walks `docs/rollout.md` from the .deb, with the guide's own commands and a group of 50.

use std::fs;

use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::cast::Rule;
use kd_tests::scene::{Door, OWNER};
use kd_tests::{Attempt, Cast, Pty, Sandbox, built, undisturbed};
use serde_json::Value;

use crate::install::{snapshot, takes_password};
use crate::invitation::take_up_unseen;
use crate::packages::install_deb;
use crate::phone::without_delay;

const SAMPLES: usize = 10;

/// With the owner, they make up the group.
const COLLEAGUES: usize = 49;

fn guide() -> String {
    fs::read_to_string(built::checkout().join("docs/rollout.md")).unwrap()
}

/// The command of each numbered step, which must be one line in one block.
fn steps() -> Vec<String> {
    let guide = guide();
    let is_step = |section: &&str| section.starts_with(|first: char| first.is_ascii_digit());
    let command = |section: &str| {
        let [_, block, _] = section.split("```").collect::<Vec<_>>()[..] else {
            panic!("this step has not one block: {section}");
        };
        let command = block.strip_prefix("sh\n").unwrap().trim();
        assert!(!command.contains(['\n', ';', '&']), "{command}");
        command.into()
    };
    guide.split("\n## ").filter(is_step).map(command).collect()
}

/// Runs `command`, which must be in the guide, with `options` added.
#[track_caller]
fn follow(sandbox: &Sandbox, command: &str, options: &str) -> String {
    assert!(
        guide().contains(command),
        "the guide no longer says `{command}`"
    );
    sandbox.sh(&format!("{} {options}", command.replace("USER", OWNER)))
}

#[track_caller]
fn json(sandbox: &Sandbox, command: &str) -> Value {
    // Advice for people goes to standard error.
    serde_json::from_str(&follow(sandbox, command, "--json 2>/dev/null")).unwrap()
}

/// The invitation and the recovery codes in the file that `user` is sent.
fn letter(sandbox: &Sandbox, user: &str) -> Vec<String> {
    let text = fs::read_to_string(sandbox.path(&format!("/root/invitations/{user}.txt"))).unwrap();
    let codes = text.lines().filter_map(|line| line.strip_prefix("    "));
    codes.map(String::from).collect()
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

#[test]
#[ignore = "needs the sandbox"]
fn the_guide_takes_a_group_from_nothing_to_enforced_and_back() {
    let install = install_deb(1);
    undisturbed(|| {
        let cast = Cast::by(&Rule {
            enrolled: SAMPLES,
            ..Rule::default()
        });
        let (first, second) = (machine(cast.password()), machine(cast.password()));
        let untouched = snapshot(&second);
        let colleagues: Vec<_> = (0..COLLEAGUES).map(|it| format!("user{it}")).collect();
        first.sh(&format!(
            r#"usermod -aG staff owner
            hash=$(getent shadow owner | cut -d: -f2)
            for user in {}; do useradd -g staff -p "$hash" "$user"; done
            cp {} /root"#,
            colleagues.join(" "),
            install.rsplit(' ').next().unwrap()
        ));
        without_delay(&first);
        let [install_it, audit, doctor, invite, status, report, enforce] = &steps()[..] else {
            panic!("the guide has other steps");
        };

        for step in [install_it, audit, doctor] {
            first.sh(step);
        }
        let told = first.sh(invite);
        assert!(
            told.contains("Invited 50 of 50") && told.contains("Ansible"),
            "{told}"
        );
        let codes = letter(&first, OWNER);
        assert!(sudo(&first, |pty| pty.take_up(&codes[0], &cast.enrollment)).is_some());
        let enroll = |user: &String| {
            take_up_unseen(&first, user, &letter(&first, user)[0], &cast.enrollment);
        };
        colleagues[1..].iter().for_each(enroll);
        let seen = first.run(status);
        let missing = "49 of 50 in \"staff\" have enrolled.\nNot yet: \"user0\".";
        assert!(
            seen.code == 1 && seen.text.contains(missing),
            "{}",
            seen.text
        );
        assert!(first.sh(invite).contains("Invited 0 of 50"));
        enroll(&colleagues[0]);
        first.sh(status);

        // Audit lets the impostor in, and the report tells the two apart.
        assert!(log_in(&first, &cast.owner()).is_some());
        let no_authenticator = [cast.impostor().replies(), b"\n".into()].concat();
        let login = "pamtester sshd owner authenticate";
        assert_eq!(first.run_as("root", login, &no_authenticator).code, 0);
        let told = first.sh(report);
        assert!(told.contains("1 of 2 judged logins"), "{told}");

        first.sh(enforce);
        first.sh(doctor);
        for user in [OWNER, "user48"] {
            assert!(!first.admits(user, &cast.impostor()));
        }
        first.unlock(OWNER);
        assert!(log_in(&first, &cast.owner()).is_some());
        assert!(first.admits("user7", &cast.owner[0]));
        first.sh("useradd -g staff -p $(getent shadow owner | cut -d: -f2) late");
        assert!(!first.admits("late", &cast.owner[0]));
        assert!(first.sh(invite).contains("Invited 1 of 51"));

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
        let code = &codes[1];
        let recover = |pty: &mut Pty| {
            pty.expect(PASSWORD);
            pty.send_line([code.as_bytes(), b" ", &new_password].concat());
        };
        assert!(sudo(&second, recover).is_some());
        assert_eq!(second.json("status owner")["codes_left"], 7);
        let invited = json(&second, "kd-enroll invite USER");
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
