//! At a terminal, the module's prompts behave as the program's own would.

use std::thread::sleep;
use std::time::Duration;

use kd_core::dialogue::RECOVERY_HINT;
use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::{Cast, Door, OWNER, PLAIN, Pty, Sandbox, Scene, undisturbed};

/// What sudo prints after `keys` at its prompt, and its exit code.
fn after(scene: &Scene, user: &str, keys: &str) -> (String, i32) {
    let mut pty = Pty::shell(&scene.sandbox, user);
    pty.send_line("sudo id");
    pty.expect(PASSWORD);
    // sudo itself misses a Ctrl-C that comes between its prompt and its read.
    let is_reading = || scene.sandbox.run("pgrep --runstates S -x sudo").code == 0;
    kd_tests::wait_for("sudo to read", || is_reading().then_some(()));
    pty.send(keys);
    let ended = pty.prompt();
    let last_line = ended.text.lines().last().unwrap_or_default();
    assert!(!ended.text.contains("error"), "{ended:?}");
    (last_line.into(), ended.code)
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_keeps_its_prompt_and_ends_as_usual() {
    let scene = Scene::usual();
    let rule = "Defaults:plain targetpw\n";
    for defaults in ["", "Defaults pwfeedback\n"] {
        scene.sandbox.write("/etc/sudoers.d/test", defaults);
        for keys in ["\x03", "\x04"] {
            assert_eq!(after(&scene, OWNER, keys), after(&scene, PLAIN, keys));
        }
    }
    assert!(!scene.sandbox.syslog().contains("incorrect password"));

    scene.sandbox.write("/etc/sudoers.d/test", rule);
    let helper = "SUDO_ASKPASS=$(command -v kd-askpass) sudo -A";
    for (sudo, prompt) in [
        ("sudo", "[sudo] password for owner: "),
        (helper, "[sudo] password for owner: "),
        ("SUDO_PROMPT='%u as %U: ' sudo", "plain as owner: "),
        ("SUDO_PROMPT=no sudo -p '%p@%h> '", "owner@sandbox> "),
        ("sudo -p '\x1b]0;title\x07'", "?]0;title?"),
    ] {
        let mut pty = Pty::spawn(&scene.sandbox, PLAIN, &format!("{sudo} -u owner id"));
        pty.expect(prompt);
        pty.send_line(scene.cast.password());
        pty.expect("pasted");
        assert!(!pty.has_shown("kd1") && !pty.has_shown("\x07"), "{sudo}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn sudo_rs_keeps_its_prompt_and_ctrl_c_ends_it() {
    let scene = Scene::on(Sandbox::with_layers(&["trixie"]).install(), Cast::usual());
    let mut pty = Door::SudoRs.knock(&scene.sandbox, OWNER);
    pty.expect("[sudo: authenticate] Password: ");
    pty.send("\x03");
    let ended = pty.finish();
    assert!(ended.code != 0 && !ended.text.contains("fail"), "{ended:?}");
}

#[test]
#[ignore = "needs the sandbox"]
fn the_two_sudos_of_a_pipeline_take_turns() {
    undisturbed(|| {
        let scene = Scene::usual();
        // With a terminal of its own for each command, sudo itself competes for the keys.
        (scene.sandbox).write("/etc/sudoers.d/test", "Defaults !use_pty\n");
        let mut pty = Pty::shell(&scene.sandbox, OWNER);
        let before = pty.termios();
        pty.send_line("sudo -k id | sudo -k cat");
        pty.log_in(&scene.cast.owner());
        pty.log_in(&scene.cast.owner());
        assert!(pty.prompt().text.contains("uid=0"));
        assert_eq!(scene.verdicts(), ["accepted: rhythm"; 2]);
        assert_eq!(pty.termios(), before);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn each_answer_puts_off_the_time_limit_of_login() {
    const LIMIT: u64 = 8;
    let scene = Scene::usual();
    (scene.sandbox).sh(&format!(
        "sed -i 's/^LOGIN_TIMEOUT.*/LOGIN_TIMEOUT {LIMIT}/' /etc/login.defs"
    ));
    let mut pty = Door::Login.knock(&scene.sandbox, OWNER);
    pty.expect(PASSWORD);
    pty.send_line("pasted");
    sleep(Duration::from_secs(LIMIT + 1));
    pty.expect(PASSWORD);
    pty.send_line(scene.recovery_line(0));
    assert!(pty.got_shell());
}

#[test]
#[ignore = "needs the sandbox"]
fn half_a_line_in_an_open_pipe_is_not_waited_for_for_ever() {
    let scene = Scene::usual();
    crate::phone::Phone::paired(&scene);
    scene.sandbox.configure("timeout = \"1s\"");
    let input = [scene.cast.password(), b"\nhalf a line"].concat();
    for (user, command) in [(OWNER, "sudo -S id"), ("nobody", "su owner -c id")] {
        let script = format!("mkfifo /tmp/$$; exec 3<>/tmp/$$; cat >&3; {command} <&3");
        let ended = scene.sandbox.run_as(user, &script, &input);
        assert_eq!(ended.code, 1);
        let shown = [CODE_WORD, RECOVERY_HINT].map(|text| ended.text.contains(text));
        assert_eq!(shown, [true; 2], "{ended:?}");
    }
    assert_eq!(scene.refusals(), 0);
}
