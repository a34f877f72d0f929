//! `kd-askpass` by itself, given the prompts that ssh gives it.

use kd_core::console::{Channel, Question};
use kd_core::reply;
use kd_tests::{Pty, Sandbox};

/// Starts the helper on `prompt`, with `hint` as ssh's `SSH_ASKPASS_PROMPT`.
fn helper(sandbox: &Sandbox, hint: &str, prompt: &str) -> Pty {
    sandbox.write("/tmp/prompt", prompt);
    let script = format!("SSH_ASKPASS_PROMPT={hint} /built/kd-askpass \"$(cat /tmp/prompt)\"");
    Pty::spawn(sandbox, "root", &format!("{script} >/tmp/reply"))
}

fn reply_of(sandbox: &Sandbox) -> Vec<u8> {
    std::fs::read(sandbox.path("/tmp/reply")).unwrap()
}

#[test]
#[ignore = "needs the sandbox"]
fn other_prompts_get_the_plain_line_and_only_host_key_questions_echo_it() {
    let sandbox = Sandbox::bare();
    let prompts = [
        ("Enter passphrase for key 'id': ", false),
        ("(me@elsewhere) Password: ", false),
        ("Unknown host.\nContinue (yes/no/[fingerprint])? ", true),
    ];
    for (prompt, echoed) in prompts {
        let mut pty = helper(&sandbox, "", prompt);
        pty.expect(prompt.lines().last().unwrap());
        pty.send_line(b"typed \xe9");
        assert_eq!(pty.finish().code, 0);
        assert_eq!(reply_of(&sandbox), b"typed \xe9\n");
        assert_eq!(pty.has_shown("typed"), echoed);
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn only_a_yes_confirms() {
    let sandbox = Sandbox::bare();
    for (line, code, reply) in [("Yes", 0, "yes\n"), ("no", 1, ""), ("", 1, "")] {
        let mut pty = helper(&sandbox, "confirm", "Allow use of key?");
        pty.expect("Allow use of key? (yes/no) ");
        pty.send_line(line);
        assert_eq!(pty.finish().code, code);
        assert_eq!(reply_of(&sandbox), reply.as_bytes());
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_server_cannot_print_control_characters() {
    let sandbox = Sandbox::bare();
    let hostile = "\x1b]0;title\x07\u{9b}2J";
    let ours = reply::prompt(Some(hostile), Question::Fix(hostile));
    for (hint, prompt) in [("", &ours[..]), ("", hostile), ("none", hostile)] {
        let mut pty = helper(&sandbox, hint, prompt);
        pty.expect("?]0;title??2J");
        if hint != "none" {
            pty.send_line("\x15a");
        }
        assert_eq!(pty.finish().code, 0);
        assert!(
            ["\x1b]", "\x07", "\u{9b}"]
                .iter()
                .all(|control| !pty.has_shown(control))
        );
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn our_prompt_is_shown_without_its_marker_and_answered_with_times() {
    let sandbox = Sandbox::bare();
    let prompt = format!("(me@host) {}", reply::prompt(None, Question::Password));
    let mut pty = helper(&sandbox, "", &prompt);
    pty.expect("(me@host) Password: ");
    pty.send_line(b"g\xfc\xdfe");
    assert_eq!(pty.finish().code, 0);
    let answer = reply::decode(reply_of(&sandbox).trim_ascii_end(), Question::Password).unwrap();
    assert_eq!(
        (&*answer.text, answer.channel),
        (&b"g\xfc\xdfe"[..], Channel::Askpass)
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn it_needs_a_terminal_and_no_pam_library() {
    let sandbox = Sandbox::bare();
    let outcome = sandbox.run("/built/kd-askpass 'Password: '");
    assert!(
        outcome.code == 2 && outcome.text.contains("no terminal"),
        "{outcome:?}"
    );
    assert!(!sandbox.sh("ldd /built/kd-askpass").contains("libpam"));
}
