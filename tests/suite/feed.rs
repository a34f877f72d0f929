//! What a security team sees: the feed and syslog under real programs, and the shipped recipes.

use kd_core::feed::{Entry, Kind};
use kd_core::ledger::Ledger;
use kd_core::time::Stamp;
use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::{
    Cast, Door, OWNER, PLAIN, PLAIN_PASSWORD, Pty, Sandbox, Scene, undisturbed, wait_for,
};
use serde_json::Value;

use crate::phone::without_delay;
use crate::ssh;

const EXAMPLES: &str = "/usr/local/share/doc/pam_keystroke/examples/feed";
const FEED: &str = "/var/lib/pam_keystroke/feed";

/// The events of `user`, each as the values of those `keys` that it has.
pub fn events(sandbox: &Sandbox, user: &str, keys: &[&str]) -> Vec<String> {
    let events = sandbox.json(&format!("events {user}"));
    let words = |event: &Value| {
        let values = keys
            .iter()
            .map(|key| &event[key])
            .filter(|it| !it.is_null());
        let words: Vec<_> = values.map(Value::to_string).collect();
        words.join(" ").replace('"', "")
    };
    events.as_array().unwrap().iter().map(words).collect()
}

/// sudo, su and ssh, about to ask for the password of `user`.
pub fn doors<'a>(scene: &'a Scene, user: &'a str) -> impl Iterator<Item = Pty> + 'a {
    let doors = [Some(Door::Sudo), Some(Door::Su), None].into_iter();
    doors.map(move |door| match door {
        Some(door) => door.knock(&scene.sandbox, user),
        None => ssh::client(scene, &format!("{} ssh {user}@localhost", ssh::HELPER)),
    })
}

/// Whether each of the [`doors`] gives a shell for `line`, if it asks at all.
fn answered(scene: &Scene, user: &str, line: &[u8]) -> Vec<bool> {
    let enters = |mut pty: Pty| {
        if pty.peek(&["assword", "suspended"]) == 0 {
            pty.expect(": ");
            pty.send_line(line);
        }
        // Each door's tries end before the next one's begin.
        pty.got_shell() || pty.finish().code == 0
    };
    doors(scene, user).map(enters).collect()
}

#[test]
#[ignore = "needs the sandbox"]
fn a_stolen_password_shows_in_the_feed_at_every_door_and_not_in_syslog() {
    undisturbed(|| {
        let scene = ssh::serve(Sandbox::bare(), "password-rhythm");
        let sandbox = &scene.sandbox;
        without_delay(sandbox);
        for password in [scene.cast.password(), b"a wild guess"] {
            let line = [password, b"\n"].concat();
            sandbox.run_as(OWNER, "sudo -S true", &line);
            sandbox.run_as("nobody", "su owner -c true", &line);
        }
        assert!(!ssh::enters(&scene, "", &scene.cast.impostor()));
        let keys = ["service", "event", "reason", "known_password", "rounds"];
        let mut seen = events(sandbox, OWNER, &keys);
        seen.dedup();
        let expected = [
            "sudo refused no-timing true 0",
            "su refused no-timing true 0",
            "sudo refused no-timing false 0",
            "su refused no-timing false 0",
            "sshd refused rhythm true 3",
        ];
        assert_eq!(seen, expected);
        let (told, log) = (sandbox.sh("kd-enroll events owner"), sandbox.syslog());
        let line = "owner: refused (rhythm) at sshd from 127.0.0.1, right password, 3 rounds";
        assert!(told.contains(line), "{told}");
        assert!(log.contains(r#"service="sshd" channel=askpass refused origin="127.0.0.1""#));
        let by_su = log
            .lines()
            .filter_map(|it| it.split_once("pam_keystroke(su:auth)"));
        let by_su: Vec<_> = by_su.map(|(_, line)| line).collect();
        assert_eq!(by_su, [by_su[0]; 2]);

        // A thief who has only the password closes the window at the next prompt.
        for (mut pty, door) in doors(&scene, OWNER).zip(["sudo", "su", "sshd"]) {
            pty.type_at(PASSWORD, &scene.cast.impostor[0].password);
            pty.expect(CODE_WORD);
            drop(pty);
            let event = format!("{door} refused hung-up true 0");
            wait_for(&event, || {
                events(sandbox, OWNER, &keys).contains(&event).then_some(())
            });
        }

        while scene.closed_until().is_none() {
            assert!(!sandbox.admits(OWNER, &scene.cast.impostor[0]));
        }
        assert!(events(sandbox, OWNER, &keys).contains(&"sshd closed rhythm true".into()));
        assert!(
            sandbox
                .syslog()
                .contains(r#"user="owner" service="sshd" closed"#)
        );

        let kept = events(sandbox, OWNER, &keys);
        sandbox.sh("kd-enroll remove owner");
        assert_eq!(events(sandbox, OWNER, &keys)[..kept.len()], kept);
        assert_ne!(sandbox.run_as(OWNER, &format!("ls {FEED}"), b"").code, 0);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn acts_name_their_actor_exempt_logins_show_and_a_suspension_closes_every_door() {
    let scene = ssh::serve(Sandbox::bare(), "password-rhythm");
    let (sandbox, password) = (&scene.sandbox, scene.cast.password());
    without_delay(sandbox);
    let as_administrator = |act: &str| {
        let line = format!("{PLAIN_PASSWORD}\n");
        let outcome = sandbox.run_as(PLAIN, &format!("sudo -kS kd-enroll {act}"), line.as_bytes());
        assert_eq!(outcome.code, 0, "{}", outcome.text);
    };
    as_administrator("exempt owner --for 1h");
    assert!(!sandbox.admits(OWNER, &scene.cast.owner().with_wrong_password()));
    assert_eq!(answered(&scene, OWNER, password), [true; 3]);

    sandbox.configure("mode = 'audit'\nexempt_groups = ['owner']");
    as_administrator("suspend owner");
    assert_eq!(answered(&scene, OWNER, &scene.recovery_line(0)), [false; 3]);
    let mut seen = events(sandbox, OWNER, &["event", "reason", "service", "actor"]);
    // sudo tries three times.
    seen.dedup();
    let doors = |what| ["sudo", "su", "sshd"].map(|door| format!("{what} {door}"));
    let expected = [
        &["exempt kd-enroll plain".into()][..],
        &doors("accepted exempt"),
        &["suspend kd-enroll plain".into()],
        &doors("refused suspended"),
    ];
    assert_eq!(seen, expected.concat());
    let line = r#"user="owner" service="kd-enroll" suspend actor="plain""#;
    assert!(sandbox.syslog().contains(line));

    sandbox.sh("kd-enroll suspend owner --end; kd-enroll suspend plain");
    assert_eq!(
        answered(&scene, PLAIN, PLAIN_PASSWORD.as_bytes()),
        [false; 3]
    );
    sandbox.configure("");
    sandbox.sh("kd-enroll exempt owner --end");
    let mut pty = Door::Su.knock(sandbox, OWNER);
    pty.expect(PASSWORD);
    pty.send_line(scene.recovery_line(0));
    assert!(pty.got_shell());
}

/// A log host on the sandbox's loopback, and the shipped files pointed at it.
const SHIPPERS: &str = r#"
cd /tmp
key() { openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -x509 "$@" 2>/dev/null; }
key -subj /CN=ca -keyout ca.key -out /etc/ssl/certs/loghost-ca.pem
key -subj /CN=localhost -keyout host.key -out host.pem -CA /etc/ssl/certs/loghost-ca.pem -CAkey ca.key
cat >loghost.conf <<'END'
global(DefaultNetstreamDriverCertFile="/tmp/host.pem" DefaultNetstreamDriverKeyFile="/tmp/host.key")
module(load="imtcp" StreamDriver.Name="gtls" StreamDriver.Mode="1" StreamDriver.AuthMode="anon")
input(type="imtcp" address="127.0.0.1" port="6514")
template(name="message" type="string" string="%msg%\n")
if $app-name == "pam_keystroke" then action(type="omfile" file="/tmp/forwarded" template="message")
END
touch forwarded
rsyslogd -f /tmp/loghost.conf -i /tmp/loghost.pid
sed -i /imklog/d /etc/rsyslog.conf
sed s/loghost.invalid/localhost/g $examples/rsyslog.conf >/etc/rsyslog.d/pam_keystroke.conf
rsyslogd -N1
rsyslogd

cp $examples/fail2ban-filter.conf /etc/fail2ban/filter.d/pam_keystroke.conf
cp $examples/fail2ban-jail.conf /etc/fail2ban/jail.d/pam_keystroke.conf
printf '[DEFAULT]\nbanaction = dummy\nusedns = no\n[sshd]\nenabled = false\n' >/etc/fail2ban/jail.d/zz.local
fail2ban-client start
"#;

#[test]
#[ignore = "needs the sandbox"]
fn rsyslog_forwards_fail2ban_bans_and_a_stolen_password_is_mailed() {
    let scene = Scene::on(Sandbox::with_layers(&["shippers"]).install(), Cast::usual());
    let sandbox = &scene.sandbox;
    without_delay(sandbox);
    sandbox.sh(&format!("examples={EXAMPLES}{SHIPPERS}"));
    let try_from = |origin: &str, password: &[u8]| {
        sandbox.write("/tmp/origin", origin);
        let login = r#"pamtester -I "rhost=$(cat /tmp/origin)" sshd owner authenticate"#;
        sandbox.run_as("root", login, &[password, b"\n"].concat());
    };
    let mail = || sandbox.sh(&format!("sh {EXAMPLES}/mail-stolen.sh {PLAIN}"));

    // Nobody is banned for an audit or for what a name says, and a guess is worth no mail.
    let forged =
        "x\",\"origin\":\"192.0.2.66\" refused origin=\"192.0.2.66\"\n~!touch /tmp/ran\n\u{9b}2J";
    sandbox.configure("mode = 'audit'");
    (0..5).for_each(|_| try_from("192.0.2.5", b"a wild guess"));
    sandbox.configure("");
    (0..5).for_each(|_| try_from(forged, b"a wild guess"));
    mail();
    try_from(forged, scene.cast.password());
    (0..5).for_each(|_| try_from("192.0.2.7", b"a wild guess"));
    let banned = wait_for("a ban", || {
        let banned = sandbox.sh("fail2ban-client get pam_keystroke banip");
        (!banned.trim().is_empty()).then_some(banned)
    });
    assert_eq!(banned.trim(), "192.0.2.7");
    let filter = "fail2ban-regex -o ip /var/log/auth.log pam_keystroke";
    assert_eq!(sandbox.sh(filter), "192.0.2.7\n".repeat(5));
    // The one channel whose name has digits.
    let on_windows = format!(
        "cat /var/log/auth.log {FEED}/*.jsonl | sed s/untimed/win32/ >/tmp/win32
        fail2ban-regex -o ip /tmp/win32 pam_keystroke"
    );
    assert_eq!(sandbox.sh(&on_windows), "192.0.2.7\n".repeat(10));

    mail();
    let mailbox = wait_for("the mail", || {
        let mailbox = sandbox.run(&format!("cat /var/mail/{PLAIN}")).text;
        mailbox.contains("\"id\"").then_some(mailbox)
    });
    assert_eq!(
        mailbox.matches("Subject: Password probably stolen").count(),
        1
    );
    let mailed = mailbox
        .lines()
        .filter_map(|line| serde_json::from_str::<Entry>(line).ok());
    let origins: Vec<_> = mailed.map(|entry| entry.origin.unwrap()).collect();
    assert_eq!(origins, [forged]);
    assert!(mailbox.is_ascii() && !sandbox.path("/tmp/ran").exists());

    // Forwarding goes on across a rotation, and an act reaches the real syslog.
    let padded = Entry {
        actor: Some("x".repeat(4000)),
        ..Entry::new(Kind::Refused, OWNER, Stamp::now())
    };
    (0..600).for_each(|_| {
        sandbox
            .store()
            .append(std::slice::from_ref(&padded))
            .unwrap()
    });
    try_from("192.0.2.8", b"a wild guess");
    sandbox.sh(&format!(
        "kd-enroll unlock owner; ls {FEED}/strangers.jsonl.000001-*"
    ));
    let sorted = |files: &str| sandbox.sh(&format!("cat {files} | sort | sha256sum"));
    let feed = sorted(&format!("{FEED}/*"));
    wait_for("all to be forwarded", || {
        (sorted("/tmp/forwarded") == feed).then_some(())
    });
    sandbox.sh(
        r#"grep 'kd-enroll\[[0-9]*\]: user="owner" service="kd-enroll" unlock' /var/log/auth.log"#,
    );
    assert_eq!(
        sandbox.run("grep -rl known_password /var/log/*log").text,
        ""
    );
}
