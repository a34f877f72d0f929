//! However a prompt ends, the terminal is as it was and nothing typed reaches the shell.

use kd_tests::attempt::{CODE_WORD, FIX, PASSWORD};
use kd_tests::{Door, OWNER, Pty, Scene, undisturbed, wait_for};
use nix::sys::termios::Termios;

/// Half an answer, which the shell would show or run if it got it.
const HALF: &str = "xyzzy";

const DOORS: [Door; 3] = [Door::Sudo, Door::Su, Door::Doas];

/// A shell, in which a program waits at a prompt.
struct Waiting<'a> {
    scene: &'a Scene,
    pty: Pty,
    before: Termios,
    process: String,
}

impl<'a> Waiting<'a> {
    fn at(scene: &'a Scene, door: Door, prompt: &str) -> Self {
        let (caller, command) = door.command(OWNER);
        let mut pty = Pty::shell(&scene.sandbox, caller);
        let before = pty.termios();
        pty.send_line(format!("sh -c 'echo process-$$-; exec {command}'"));
        pty.expect("\nprocess-");
        let process = pty.expect("-");

        pty.type_up_to(prompt, &scene.cast.impostor());
        assert_ne!(pty.termios(), before);
        pty.play(
            &HALF
                .bytes()
                .map(|key| (0.05, vec![key]))
                .collect::<Vec<_>>(),
        );
        if prompt == FIX {
            pty.expect(HALF);
        }
        Self {
            scene,
            pty,
            before,
            process,
        }
    }

    fn signal(&self, name: &str) {
        self.scene
            .sandbox
            .sh(&format!("kill -{name} {}", self.process));
    }

    /// Checks the state in which the shell gets the terminal back, and gives what was shown.
    #[track_caller]
    fn hands_back(&mut self) -> String {
        let ended = self.pty.prompt();
        assert_ne!(ended.code, 0);
        assert_eq!(self.pty.termios(), self.before);
        self.pty.send_line("echo clean-$((6 * 7))");
        assert_eq!(
            self.pty.prompt().text,
            "echo clean-$((6 * 7))\r\nclean-42\r\n"
        );
        assert_eq!(self.scene.refusals(), 0);
        ended.text
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn ctrl_c_at_any_prompt_costs_nothing() {
    let scene = Scene::usual();
    for door in DOORS {
        for prompt in [PASSWORD, CODE_WORD, FIX] {
            let mut waiting = Waiting::at(&scene, door, prompt);
            waiting.pty.send("\x03");
            waiting.hands_back();
        }
    }
    assert!(scene.verdicts().is_empty());
    assert!(
        !scene.sandbox.syslog().contains("authentication failure;"),
        "it reached pam_unix"
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn ctrl_z_hands_the_terminal_back_and_fg_asks_again() {
    undisturbed(|| {
        for door in DOORS {
            let scene = Scene::usual();
            let mut waiting = Waiting::at(&scene, door, PASSWORD);
            waiting.pty.send("\x1a");
            waiting.hands_back();
            waiting.pty.send_line("fg");
            waiting.pty.log_in(&scene.cast.owner());
            assert!(waiting.pty.got_shell(), "{door:?}");
            assert!(!waiting.pty.has_shown(HALF));
            waiting.pty.send_line("exit");
            assert_eq!(waiting.pty.prompt().code, 0);
            assert_eq!(waiting.pty.termios(), waiting.before);
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_signal_ends_the_prompt_cleanly() {
    let scene = Scene::usual();
    for door in DOORS {
        for (signal, prompt) in [
            ("TERM", PASSWORD),
            ("TERM", FIX),
            ("HUP", PASSWORD),
            ("INT", PASSWORD),
        ] {
            let mut waiting = Waiting::at(&scene, door, prompt);
            waiting.signal(signal);
            waiting.hands_back();
        }
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_prompt_times_out_cleanly() {
    let scene = Scene::usual();
    scene.sandbox.configure("timeout = \"5s\"");
    for door in DOORS {
        let shown = Waiting::at(&scene, door, PASSWORD).hands_back();
        assert!(shown.contains("Timed out"), "{door:?}: {shown}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn login_ends_cleanly_at_its_own_time_limit() {
    let scene = Scene::usual();
    scene
        .sandbox
        .sh("sed -i 's/^LOGIN_TIMEOUT.*/LOGIN_TIMEOUT 5/' /etc/login.defs");
    let mut pty = Pty::spawn(
        &scene.sandbox,
        "root",
        "read go; login owner; echo ended; read rest; echo \"<$rest>\"",
    );
    let before = pty.termios();
    pty.send_line("");
    pty.expect(PASSWORD);
    pty.send(HALF);
    pty.expect("timed out");
    pty.expect("ended");
    assert_eq!(pty.termios(), before);
    pty.send_line("");
    pty.expect("<>");
}

/// The shipped module has no way to be told to panic. So strace makes one `write` to the terminal
/// claim more bytes than it was given, which fails a bounds check while the terminal is raw.
#[test]
#[ignore = "needs the sandbox"]
fn a_panic_restores_the_terminal_and_lets_nobody_in() {
    let scene = Scene::usual();
    for (round, door) in DOORS.into_iter().enumerate() {
        let mut waiting = Waiting::at(&scene, door, PASSWORD);
        let fault = "-e trace=write -e inject=write:retval=1000000:when=1";
        let mut tracer = Pty::spawn(
            &scene.sandbox,
            "root",
            &format!("strace {fault} -p {}", waiting.process),
        );
        tracer.expect("attached");
        waiting.pty.send(format!("\r{HALF}"));
        tracer.expect("INJECTED");

        let shown = waiting.hands_back();
        assert!(
            !shown.contains("panicked") && !shown.contains(HALF),
            "{shown}"
        );
        assert_eq!(scene.sandbox.syslog().matches("panic").count(), round + 1);
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_hang_up_ends_the_program() {
    let scene = Scene::usual();
    for door in DOORS {
        for trap in ["", "trap '' HUP;"] {
            let (caller, command) = door.command(OWNER);
            let mut pty = Pty::spawn(
                &scene.sandbox,
                caller,
                &format!("{trap} echo $$-; exec {command}"),
            );
            let process = pty.expect("-");
            pty.expect(PASSWORD);
            pty.send(HALF);
            let start = std::time::Instant::now();
            drop(pty);
            let folder = scene.sandbox.path(&format!("/proc/{process}"));
            wait_for("the program to end", || (!folder.exists()).then_some(()));
            assert!(start.elapsed().as_secs() < 45, "only the timeout ended it");
        }
    }
    assert_eq!(scene.refusals(), 0);
}
