//! Whoever runs a setuid program chooses its umask, environment, limits and streams. None of that
//! may buy a try that is answered but not counted.

use std::thread;

use kd_core::dialogue::ONCE_MORE;
use kd_tests::attempt::{CODE_WORD, FIX, PASSWORD};
use kd_tests::{Attempt, OWNER, Pty, ROUNDS, Scene, undisturbed};

/// Who runs which program. Each leaves the file /tmp/in if it lets the caller in.
const PROGRAMS: [(&str, &str); 3] = [
    ("nobody", "su owner -c 'mkdir /tmp/in'"),
    (OWNER, "sudo mkdir /tmp/in"),
    (OWNER, "doas mkdir /tmp/in"),
];

/// Answers whichever prompts come in that many `rounds`, and says whether that got in.
fn enters(scene: &Scene, user: &str, command: &str, attempt: &Attempt, rounds: usize) -> bool {
    const END: &str = "it ended";
    let mut pty = Pty::spawn(&scene.sandbox, user, &format!("({command}); echo {END}"));
    // If the module cannot even be loaded, pam_unix asks in the program's own words.
    if pty.peek(&["password", PASSWORD, END]) == 0 {
        pty.expect(": ");
        pty.send_line(&attempt.password.text);
    }
    let comes = |pty: &mut Pty, prompt| pty.peek(&[prompt, END, "Sorry"]) == 0;
    for (prompt, line) in [
        (PASSWORD, &attempt.password),
        (CODE_WORD, &attempt.code_word),
    ] {
        if comes(&mut pty, prompt) {
            pty.type_at(prompt, line);
        }
    }
    if comes(&mut pty, FIX) {
        pty.fix(attempt);
    }
    for round in 1.. {
        if !comes(&mut pty, ONCE_MORE) || round == rounds {
            break;
        }
        pty.type_round(attempt);
    }
    scene.sandbox.run("rmdir /tmp/in").code == 0
}

/// Tries each program in each of `wrappers`. An impostor must be refused; and unless that was
/// counted, the owner must be refused too, so that the try could tell nothing.
fn gives_no_free_try(wrappers: &[&str]) {
    let check = |wrapper: &str, (user, program): (&str, &str)| {
        let (scene, command) = (Scene::usual(), wrapper.replace("PROGRAM", program));
        assert!(
            !enters(&scene, user, &command, &scene.cast.impostor(), 1),
            "{command}"
        );
        if scene.refusals() != 1 {
            assert!(
                !enters(&scene, user, &command, &scene.cast.owner(), ROUNDS),
                "a free try: {command}"
            );
        }
        let loose = scene.sandbox.sh("find /var/lib/pam_keystroke ! -user root -o -perm /077 -o -type f ! -perm 600 ! -path '*/drafts/*'");
        assert_eq!(loose, "", "{command}");
        // Nothing is left that harms the next login.
        assert!(
            enters(&scene, user, program, &scene.cast.owner(), ROUNDS),
            "after {command}"
        );
    };
    for wrapper in wrappers {
        thread::scope(|scope| {
            for program in PROGRAMS {
                scope.spawn(move || undisturbed(|| check(wrapper, program)));
            }
        });
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_umask_gives_no_free_try() {
    gives_no_free_try(&["umask 777; PROGRAM", "umask 000; PROGRAM"]);
}

#[test]
#[ignore = "needs the sandbox"]
fn the_environment_gives_no_free_try() {
    gives_no_free_try(&[
        "TMPDIR=/nowhere HOME=/nowhere TZ=/dev/zero TERM= LANG=tr_TR RUST_BACKTRACE=full \
         RUST_MIN_STACK=1 SSH_CONNECTION=x SUDO_USER=plain USER=plain LOGNAME=plain PROGRAM",
    ]);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_file_size_limit_gives_no_free_try() {
    gives_no_free_try(&[
        "ulimit -f 0; PROGRAM",
        "trap '' XFSZ; ulimit -f 0; PROGRAM",
        "trap '' XFSZ; ulimit -f 8; PROGRAM",
    ]);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_limit_on_open_files_gives_no_free_try() {
    gives_no_free_try(&[
        "ulimit -n 5; PROGRAM",
        "ulimit -n 6; PROGRAM",
        "ulimit -n 7; PROGRAM",
        "ulimit -n 8; PROGRAM",
    ]);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_limit_on_memory_gives_no_free_try() {
    // The first leaves no room to load the module; the second, none for Argon2id.
    gives_no_free_try(&[
        "ulimit -v 7000; PROGRAM",
        "ulimit -v 20000; PROGRAM",
        "ulimit -s 64; PROGRAM",
    ]);
}

#[test]
#[ignore = "needs the sandbox"]
fn closed_standard_streams_give_no_free_try() {
    gives_no_free_try(&["PROGRAM <&- >&- 2>&-", "PROGRAM >&- 2>&-"]);
}
