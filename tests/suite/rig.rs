//! The rig itself: if these fail, no other result here means anything.

use std::path::Path;

use kd_core::sample::Rhythm;
use kd_tests::host::{AUTH_ERR, SUCCESS};
use kd_tests::{Cast, Host, Pty, Sandbox, undisturbed};

#[test]
#[ignore = "needs the sandbox"]
fn a_sandbox_keeps_its_changes_to_itself() {
    let (first, second) = (Sandbox::bare(), Sandbox::bare());
    first.add_user("only-here", "a password");
    first.sh("id only-here");
    assert_ne!(second.run("id only-here").code, 0);
    assert!(!Path::new("/home/only-here").exists());
    assert_ne!(first.run("touch /src/litter").code, 0);
    assert!(first.syslog().contains("new user: name=only-here"));
}

#[test]
#[ignore = "needs the sandbox"]
fn real_sudo_asks_on_the_terminal() {
    let sandbox = Sandbox::bare();
    sandbox.add_user("plain", "a password");
    let mut pty = Pty::shell(&sandbox, "plain");
    let before = pty.termios();
    pty.send_line("sudo id");
    pty.expect("password for plain: ");
    assert_ne!(pty.termios(), before);
    pty.send_line("a password");
    assert!(pty.prompt().text.contains("uid=0"));
    assert_eq!(pty.termios(), before);
    assert!(sandbox.syslog().contains("TTY=pts/0"));
}

#[test]
#[ignore = "needs the sandbox"]
fn replayed_intervals_arrive_as_recorded() {
    undisturbed(|| {
        let sandbox = Sandbox::bare();
        let clock = r#"stty raw -echo; echo ready; bash -c 'while IFS= read -rN1 key; do
            printf "%s %d\n" $EPOCHREALTIME "\"$key"; done'"#;
        let mut pty = Pty::spawn(&sandbox, "root", clock);
        pty.expect("ready\n");
        let intervals = [0.08, 0.3, 0.05, 0.15];
        let rhythm = Rhythm {
            intervals: intervals.map(Some).into(),
            holds: Vec::new(),
        };
        pty.replay("abcd", &rhythm);
        pty.send("~");
        let lines = pty.expect(" 126\n");
        let times = lines.lines().map(|line| line.split(' ').next().unwrap());
        let times: Vec<f64> = times.map(|time| time.parse().unwrap()).collect();
        let last_line = &times[times.len() - 6..times.len() - 1];
        for (pair, interval) in last_line.windows(2).zip(intervals) {
            assert!(
                (pair[1] - pair[0] - f64::from(interval)).abs() < 0.02,
                "{lines}"
            );
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_host_inside_talks_to_the_sandboxs_pam() {
    Sandbox::inside(Sandbox::bare, |sandbox| {
        sandbox.add_user("plain", "a password");
        for (password, status) in [("a password", SUCCESS), ("another", AUTH_ERR)] {
            let mut host = Host::start("sudo", "plain", |_| Some(password.into()));
            assert_eq!(host.log_in(), status);
        }
        assert!(sandbox.syslog().contains("authentication failure"));
    });
}

#[test]
fn the_cast_has_two_people_with_the_same_texts() {
    for cast in [
        Cast::usual(),
        Cast::synthetic(b"caf\xe9 noir", b"velvet harbor"),
    ] {
        let (owner, impostor) = (cast.owner(), cast.impostor());
        assert_eq!(owner.password.text, impostor.password.text);
        assert_ne!(owner.password.rhythm, impostor.password.rhythm);
        assert_ne!(owner.password.rhythm, cast.owner().password.rhythm);
        assert_eq!(owner.fix_presses().len(), owner.correction().strokes.len());
    }
}
