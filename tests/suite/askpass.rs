//! `kd-askpass` by itself, given the prompts that ssh and git give it.

use kd_core::console::{Channel, Question};
use kd_core::reply;
use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::{Cast, Pty, Sandbox, pty};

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

#[test]
#[ignore = "needs the sandbox"]
fn git_echoes_a_name_and_asks_nothing_when_told_not_to() {
    let sandbox = Sandbox::with_layers(&["git"]);
    let fill = |setting: &str| {
        let helper = "SSH_ASKPASS=/built/kd-askpass SSH_ASKPASS_REQUIRE=force";
        let script = format!("echo url=https://localhost | {setting} {helper} git credential fill");
        Pty::spawn(&sandbox, "root", &format!("{script} >/tmp/reply"))
    };
    let mut pty = fill("");
    for (prompt, line) in [("Username for ", "somebody"), ("Password for ", "hush")] {
        pty.expect(prompt);
        pty.expect("': ");
        pty.send_line(line);
    }
    assert_eq!(pty.finish().code, 0);
    assert!(reply_of(&sandbox).ends_with(b"username=somebody\npassword=hush\n"));
    assert!(pty.has_shown("somebody\r") && !pty.has_shown("hush"));

    let ended = fill("GIT_TERMINAL_PROMPT=0").finish();
    assert!(ended.text.contains("prompts disabled"), "{ended:?}");
}

#[test]
#[ignore = "needs the sandbox"]
fn an_agent_without_a_terminal_confirms_through_the_desktops_helper() {
    let sandbox = Sandbox::bare();
    sandbox.sh("ssh-keygen -q -t ed25519 -N '' -f /tmp/key");
    for (desktops, signs) in [
        ("test $SSH_ASKPASS_PROMPT = confirm", true),
        ("exit 1", false),
        ("exec /built/kd-askpass \"$@\"", false),
    ] {
        sandbox.write("/usr/bin/ssh-askpass", format!("#!/bin/sh\n{desktops}\n"));
        let outcome = sandbox.run(
            "chmod +x /usr/bin/ssh-askpass
            export SSH_ASKPASS=/built/kd-askpass SSH_ASKPASS_REQUIRE=force DISPLAY=unused
            ssh-agent sh -c 'ssh-add -c /tmp/key && ssh-add -T /tmp/key.pub'",
        );
        assert!(outcome.text.contains("must confirm"), "{outcome:?}");
        assert_eq!(outcome.code == 0, signs, "{desktops}: {outcome:?}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn echo_stays_off_until_the_code_word_and_comes_back_if_that_is_never_asked() {
    let sandbox = Sandbox::bare();
    let lead = reply::Lead {
        notice: Some(reply::INTRODUCTION),
        code_word_follows: true,
        own_prompt: "",
    };
    sandbox.write("/tmp/first", lead.prompt(Question::Password));
    sandbox.write("/tmp/second", reply::prompt(None, Question::CodeWord));
    // ssh too leaves its pipe open under a second number, and reads it to the end.
    let ask = |file| format!("/built/kd-askpass \"$(cat /tmp/{file})\" 3>&1 | cat >/tmp/reply");
    let gap = "stty -a | grep -o -- ' -echo '";
    let wait = "until stty -a | grep -q ' echo '; do sleep 0.1; done";
    for rest in [ask("second"), wait.into()] {
        let script = format!(
            "read go; {}; {gap}; {rest}; echo ended; read go",
            ask("first")
        );
        let mut pty = Pty::spawn(&sandbox, "root", &script);
        let before = pty.termios();
        pty.send_line("");
        pty.type_at(PASSWORD, &Cast::usual().owner().password);
        assert_eq!(pty.expect_any(&[" -echo ", "ended"]).0, 0);
        if rest != wait {
            pty.send("early");
            pty.expect(CODE_WORD);
            pty.send_line("");
        }
        pty.expect("ended");
        assert_eq!(pty.termios(), before);
        assert!(!pty.has_shown("early"));
        assert_eq!(
            pty::find(&reply_of(&sandbox), b"early").is_some(),
            rest != wait
        );
    }
}
