//! Input that no person types: refused or ignored, in bounded time and memory.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use kd_tests::attempt::{CODE_WORD, FIX, PASSWORD};
use kd_tests::{Door, OWNER, Pty, Scene, undisturbed};

/// Enough address space for su and a login, in KiB, and seconds of CPU. Past either, su is killed.
const CAPS: &str = "ulimit -v 65536; ulimit -t 10";

/// su under the caps. Then whatever is left over for the shell is read and counted.
fn capped_su(scene: &Scene, prompt: &str) -> Pty {
    let script = format!(
        "({CAPS}; su owner -c id); echo status-$?; stty -icanon -echo min 0 time 10; echo left-$(wc -c)-"
    );
    let mut pty = Pty::spawn(&scene.sandbox, "nobody", &script);
    pty.type_up_to(prompt, &scene.cast.owner());
    pty
}

#[test]
#[ignore = "needs the sandbox"]
fn a_megabyte_at_any_prompt_is_refused_and_kept_from_the_shell() {
    let scene = Scene::usual();
    for prompt in [PASSWORD, CODE_WORD, FIX] {
        let mut pty = capped_su(&scene, prompt);
        pty.send(vec![b'a'; 1 << 20]);
        pty.expect("too long");
        pty.expect("status-1\r");
        pty.expect("left-");
        assert_eq!(pty.expect("-"), "0");
    }
    let piped = scene.sandbox.run_as(
        "nobody",
        &format!("{CAPS}; su owner -c id"),
        &vec![b'a'; 1 << 20],
    );
    assert_eq!(piped.code, 1);
    assert_eq!(scene.refusals(), 0);
}

#[test]
#[ignore = "needs the sandbox"]
fn endless_escape_sequences_end_the_prompt() {
    let scene = Scene::usual();
    // So that the timeout cannot be what ends them.
    scene.sandbox.configure("timeout = \"1h\"");
    let floods = [
        ("\x1b[", "1;"),
        ("\x1b]", "title"),
        ("", "\x1b[D"),
        ("", "\x1b"),
        ("\x1b[200~", "\x1b[97;1:3u"),
        ("", "\0"),
    ];
    for (index, (start, endless)) in floods.into_iter().enumerate() {
        let mut pty = capped_su(&scene, if index == 2 { FIX } else { PASSWORD });
        let (mut keyboard, ended) = (pty.keyboard(), AtomicBool::new(false));
        pty.send(start);
        thread::scope(|scope| {
            scope.spawn(|| {
                let start = std::time::Instant::now();
                while !ended.load(Ordering::Relaxed) && start.elapsed() < kd_tests::PATIENCE {
                    keyboard.write_all(endless.repeat(200).as_bytes()).unwrap();
                    thread::sleep(std::time::Duration::from_millis(2));
                }
            });
            pty.expect("status-");
            ended.store(true, Ordering::Relaxed);
        });
        assert!(pty.has_shown("too long"), "{endless:?}");
        pty.expect("left-");
        assert!(pty.has_shown("status-1"), "{endless:?}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_nul_cannot_cut_a_password_short() {
    undisturbed(|| {
        let scene = Scene::usual();
        // As a C string, this would be the right password.
        let mut attempt = scene.cast.owner();
        attempt.password.text.extend(b"\0x");
        attempt.password.rhythm.intervals.extend([Some(0.1); 2]);
        let mut pty = Door::Su.knock(&scene.sandbox, OWNER);
        pty.type_at(PASSWORD, &attempt.password);
        pty.expect("NUL");
        assert!(!pty.got_shell());

        let mut pty = Door::Su.knock(&scene.sandbox, OWNER);
        pty.expect(PASSWORD);
        pty.send_line([&scene.recovery_line(0)[..], b"\0x"].concat());
        assert!(!pty.got_shell());

        let mut pty = Door::Su.knock(&scene.sandbox, OWNER);
        pty.expect(PASSWORD);
        pty.send_line("");
        pty.expect("empty");
        assert!(!pty.got_shell());
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_tiny_or_changing_window_does_no_harm() {
    undisturbed(|| {
        let scene = Scene::usual();
        for (columns, rows) in [(10, 4), (1, 1), (0, 0)] {
            let pty = Pty::spawn(&scene.sandbox, OWNER, "read go; sudo sh");
            pty.resize(columns, rows);
            pty.send_line("");
            assert!(
                scene.enters_on(pty, &scene.cast.owner()),
                "{columns} columns"
            );
        }

        let (mut pty, attempt) = (Door::Sudo.knock(&scene.sandbox, OWNER), scene.cast.owner());
        pty.expect(PASSWORD);
        pty.resize(10, 4);
        pty.replay(&attempt.password.text, &attempt.password.rhythm);
        pty.type_at(CODE_WORD, &attempt.code_word);
        pty.expect(FIX);
        for (index, keys) in attempt.fix_presses().chunks(4).enumerate() {
            pty.resize([200, 10, 37][index % 3], 24);
            pty.play(keys);
        }
        assert!(pty.got_shell());
    });
}
