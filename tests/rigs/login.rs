//! On each terminal the owner enrolls and gets through sudo, and an impostor does not.

use kd_core::dialogue::ONCE_MORE;
use kd_core::sample::{Key, Timing};
use kd_core::synthetic::Typist;
use serde_json::Value;

use crate::keyboard::{CTRL, ENTER, Fingers, code};
use crate::{Kind, Rig, sandbox};

const PASSWORD: &str = "quiet7fjord";
const CODE_WORD: &str = "velvet harbor";
const OWNER: u64 = 3;
const IMPOSTOR: u64 = 4;

/// Runs `command` on the terminal, answers its prompts, and says whether it succeeded.
fn sit(rig: &mut dyn Rig, typist: &mut Typist, command: &str) -> bool {
    rig.start(&format!("{command}; echo \"[exit $?]\""));
    let mut screen = String::new();
    loop {
        // Until the next prompt appears, the last one is still the end of the screen.
        let answered = screen;
        let last_line = |screen: &str| screen.lines().last().unwrap_or_default().trim().to_owned();
        screen = rig.wait(&|screen| {
            let line = last_line(screen);
            let whole = ["Password:", "Code word:", "[y/N]"].map(|end| line.ends_with(end));
            let partial =
                ["letters: ", "[exit ", "[sudo] password for"].map(|part| line.contains(part));
            // Its Enter may have scrolled the screen.
            let is_new = !answered.trim().ends_with(screen.trim());
            is_new && (whole.contains(&true) || partial.contains(&true))
        });
        let mut line = |fingers: Fingers, text: &str| {
            fingers.line(
                text,
                &typist.type_text(&Key::of(text.as_bytes()), Timing::Releases),
            )
        };
        let fingers = Fingers::default();
        let fingers = match &last_line(&screen)[..] {
            sudo if sudo.starts_with("[sudo] password for") => line(fingers, PASSWORD),
            "Password:" => line(fingers, PASSWORD),
            "Code word:" => line(fingers, CODE_WORD),
            more if more.ends_with("[y/N]") => fingers.tap(ENTER),
            fix if fix.starts_with("Fix") => line(fingers.chord(CTRL, code('u')), CODE_WORD),
            exit => {
                println!("{screen}");
                assert!(!screen.contains(PASSWORD) && !screen.contains("^["));
                return exit.ends_with("[exit 0]");
            }
        };
        rig.play(fingers);
    }
}

fn enrolls_and_logs_in(kind: Kind) {
    let sandbox = sandbox().install();
    sandbox.add_user("owner", PASSWORD);
    sandbox.write("/etc/sudoers.d/rig", "Defaults passwd_tries=1, !lecture\n");
    sandbox.write("/home/owner/.profile", "touch /tmp/inside; exit\n");
    sandbox.sh("sed -i 's/^LOGIN_RETRIES.*/LOGIN_RETRIES 1/' /etc/login.defs");
    let rig = &mut *kind.rig(&sandbox);
    let owner = &mut Typist::new(OWNER);
    assert!(sit(rig, owner, "kd-enroll enroll owner --samples 10"));

    let status: Value = serde_json::from_str(&rig.sh("kd-enroll status owner --json")).unwrap();
    assert_eq!(status["channels"][0], kind.channel());
    let with_holds = status["samples_with_holds"].as_u64().unwrap();
    assert_eq!(with_holds >= 10, kind != Kind::Tmux, "{status}");

    // An owner may need more rounds than one call has, above all on a busy machine.
    let sudo = "setpriv --reuid owner --regid owner --init-groups sudo -k true";
    assert!((0..3).any(|_| sit(rig, owner, sudo)));
    if kind == Kind::Console {
        assert!((0..3).any(|_| sit(rig, owner, "login owner && rm /tmp/inside")));
    }
    // Last, since these rounds would weigh on the owner's.
    assert!(!sit(rig, &mut Typist::new(IMPOSTOR), sudo));
    assert!(rig.screen().contains(ONCE_MORE));

    let log = rig.sh("cat /run/syslog 2>/dev/null || true") + &sandbox.syslog();
    let ours = log.lines().filter(|line| line.contains("pam_keystroke"));
    let verdicts: Vec<_> = ours.filter(|line| line.contains(kind.channel())).collect();
    for verdict in ["accepted", "refused"] {
        assert!(verdicts.iter().any(|line| line.contains(verdict)), "{log}");
    }
}

#[test]
fn kitty_enrolls_and_logs_in() {
    enrolls_and_logs_in(Kind::Kitty);
}

#[test]
fn tmux_enrolls_and_logs_in() {
    enrolls_and_logs_in(Kind::Tmux);
}

#[test]
fn console_enrolls_and_logs_in() {
    enrolls_and_logs_in(Kind::Console);
}
