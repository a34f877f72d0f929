//! Users look after their own record through `kd-agent`.

use std::io::Write;
use std::os::unix::net::UnixStream;

use kd_tests::attempt::{CODE_WORD, PASSWORD};
use kd_tests::cast::Rule;
use kd_tests::{Cast, Door, OWNER, PLAIN, Pty, Sandbox, Scene, undisturbed, wait_for};

use crate::lookalike::{add_faillock, tally};
use crate::phone::{self, AUTHENTICATOR, Phone, THEMES};
use crate::secrecy::assert_kept_nowhere;
use crate::ssh;

pub const SOCKET: &str = "/run/kd-agent.socket";

/// Starts the agent with no more capabilities than its unit gives it, and gives its process id.
pub fn start_agent(sandbox: &Sandbox, options: &str, socket: &str) -> String {
    let unit = include_str!("../../packaging/systemd/kd-agent.service");
    let kept = unit
        .lines()
        .find_map(|it| it.strip_prefix("CapabilityBoundingSet"));
    let kept = kept
        .unwrap()
        .replace([' ', '='], "")
        .replace("CAP_", ",+")
        .to_lowercase();
    let pid = sandbox.sh(&format!(
        "setpriv --no-new-privs --bounding-set=-all{kept} kd-agent {options} >/tmp/agent.log 2>&1 & echo $!"
    ));
    let is_up = || {
        (sandbox
            .run(&format!("test -S {socket} -a $(stat -c %a {socket}) = 666"))
            .code
            == 0)
            .then_some(())
    };
    wait_for("the agent", is_up);
    pid.trim().into()
}

/// Runs `kd-enroll` as the owner, and gives each prompt its line.
fn answering(scene: &Scene, arguments: &str, lines: &[(&str, &[u8])]) -> Pty {
    let mut pty = Pty::spawn(&scene.sandbox, OWNER, &format!("kd-enroll {arguments}"));
    for (prompt, line) in lines {
        pty.expect(prompt);
        pty.send_line(line);
    }
    pty
}

/// Each event of self-service, such as `refused: password`.
fn feed(sandbox: &Sandbox) -> Vec<String> {
    let events = sandbox.json("events owner");
    let events = events.as_array().unwrap().iter();
    let ours = events.filter(|it| it["service"].as_str().unwrap().starts_with("kd-agent/"));
    ours.map(|it| {
        assert_eq!(it["actor"], OWNER);
        let text = |key: &str| it[key].as_str().unwrap_or("-");
        format!("{}: {}", text("event"), text("reason"))
    })
    .collect()
}

#[test]
#[ignore = "needs the sandbox"]
fn a_user_enrolls_themself_and_then_logs_in_with_the_agent_stopped() {
    undisturbed(|| {
        let mut scene = ssh::serve(Sandbox::bare(), "password-rhythm");
        scene.cast = Cast::by(&Rule::short());
        let (sandbox, cast) = (&scene.sandbox, &scene.cast);
        sandbox.sh("kd-enroll remove owner");
        sandbox.run_as("root", "chpasswd", &[b"owner:", cast.password()].concat());
        let agent = start_agent(sandbox, "", SOCKET);

        let mut pty = Pty::spawn(sandbox, OWNER, "NO_COLOR=1 kd-enroll enroll");
        pty.choose_texts(cast.password(), cast.code_word());
        pty.type_enrollment(&cast.enrollment, "trial login");
        pty.log_in(&cast.owner());
        if pty.peek(&["is enrolled", "[y/N]"]) == 1 {
            pty.send_line("n");
        }
        pty.expect("Set one up now?");
        pty.send_line("n");
        assert_eq!(pty.finish().code, 0);
        assert!(pty.has_shown("█") && !pty.has_shown("\x1b[38"));

        let mut pty = Pty::spawn(sandbox, OWNER, "kd-enroll test");
        pty.log_in(&cast.owner());
        pty.expect("key 2");
        assert!(pty.finish().code == 0 && pty.has_shown("\x1b[38"));
        assert_eq!(feed(sandbox), ["enroll: -", "accepted: rhythm", "test: -"]);

        let memory = sandbox.sh(&format!(
            "awk '/VmRSS/ {{ print $2 }}' /proc/{agent}/status"
        ));
        assert!(
            memory.trim().parse::<u32>().unwrap() < 20 << 10,
            "{memory} KiB"
        );
        sandbox.sh(&format!("kill {agent}"));
        assert!(scene.enters(Door::Su, &cast.owner()) && scene.enters(Door::Sudo, &cast.owner()));
        assert!(ssh::enters(&scene, "", &cast.owner()));
        let outcome = sandbox.run_as(OWNER, "kd-enroll status", b"");
        assert!(outcome.code == 2 && outcome.text.contains("not listening"));
        assert_kept_nowhere(sandbox, &[cast.password(), cast.code_word()]);
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn a_change_takes_a_code_and_wrong_passwords_reach_pam_faillock() {
    let scene = Scene::on(phone::sandbox(), Cast::usual());
    let (sandbox, password) = (&scene.sandbox, scene.cast.password());
    add_faillock(&scene);
    start_agent(sandbox, "", SOCKET);
    let by_code = |password, code: usize| {
        let lines = [
            (PASSWORD, password),
            ("Recovery code: ", scene.codes[code].as_bytes()),
        ];
        answering(&scene, "authenticator", &lines)
    };
    assert_eq!((by_code(b"wrong", 0).finish().code, tally(&scene)), (1, 1));
    sandbox.write("/etc/security/faillock.conf", "deny = 1\n");
    assert_eq!(by_code(password, 1).finish().code, 1);
    sandbox.sh("faillock --user owner --reset");

    let mut pty = by_code(password, 0);
    pty.expect(CODE_WORD);
    pty.send_line(scene.cast.code_word());
    let phone = Phone::scanning(sandbox, &pty.expect(AUTHENTICATOR), THEMES[0]);
    pty.send_line(phone.code());
    assert_eq!(pty.finish().code, 0);

    let next = phone.next_code();
    let by_app = |arguments, code: &str| {
        let code_word = (CODE_WORD, scene.cast.code_word());
        let lines = [
            (PASSWORD, password),
            (AUTHENTICATOR, code.as_bytes()),
            code_word,
        ];
        answering(&scene, arguments, &lines).finish()
    };
    assert_eq!(by_app("recovery", &phone.wrong_code()).code, 1);
    assert_eq!(scene.person().wrong_codes.with(true).standing().count(), 1);
    assert!(
        by_app("recovery --json", &next)
            .text
            .contains("recovery_codes")
    );
    assert_eq!(
        (
            by_app("authenticator --remove", &next).code,
            scene.codes_left()
        ),
        (1, 8)
    );
    let expected = [
        ["accepted: recovery-code", "refused: password"],
        ["accepted: recovery-code", "refused: password"],
        ["accepted: recovery-code", "authenticator: -"],
        ["refused: authenticator", "accepted: authenticator"],
        ["recovery: -", "refused: authenticator"],
    ];
    assert_eq!(feed(sandbox), expected.concat());
}

#[test]
#[ignore = "needs the sandbox"]
fn each_caller_reaches_only_their_own_record_and_holds_up_nobody() {
    let scene = Scene::usual();
    let sandbox = &scene.sandbox;
    sandbox.sh("mkdir /tmp/site; cp -a /var/lib/pam_keystroke /tmp/site/store");
    let (store, socket) = ("--store /tmp/site/store", "/tmp/site/store.socket");
    start_agent(sandbox, store, socket);
    let status =
        |user, of: &str| sandbox.run_as(user, &format!("kd-enroll {store} status {of}"), b"");
    assert!(status(PLAIN, OWNER).text.contains("only root"));
    assert!(status(PLAIN, "").text.contains("not-enrolled"));

    // One is left at a prompt, with an enrollment begun, and more than may be wait beside it.
    let waiting: Vec<_> = (0..9)
        .map(|_| {
            let mut pty = Pty::spawn(sandbox, PLAIN, &format!("kd-enroll {store} enroll"));
            (pty.expect_any(&[PASSWORD, "too many"]).0, pty)
        })
        .collect();
    assert_eq!(
        waiting.iter().map(|it| it.0).collect::<Vec<_>>(),
        [0, 0, 0, 0, 0, 0, 0, 0, 1]
    );
    for junk in [&b"\xff\xff\xff\xff"[..], b"\x01\0\0\0\x07", b""] {
        let _ = UnixStream::connect(sandbox.path(socket))
            .unwrap()
            .write_all(junk);
    }
    sandbox.sh(&format!("kd-enroll {store} invite plain"));
    let outcome = status(OWNER, "--json");
    let own: serde_json::Value = serde_json::from_str(&outcome.text).unwrap();
    assert!(outcome.code == 0 && own["codes_left"] == 8 && own["refusals"].is_null());

    // Nobody is asked for a password by a socket that another user has put there.
    sandbox.sh("mkdir -m 700 /tmp/other");
    let squat = r#"perl -MIO::Socket::UNIX -e 'umask 0; $s = IO::Socket::UNIX->new(Local => "/tmp/other.socket", Listen => 1); print "up\n"; sleep 99'"#;
    let mut squatter = Pty::spawn(sandbox, PLAIN, squat);
    squatter.expect("up");
    let outcome = sandbox.run_as(OWNER, "kd-enroll --store /tmp/other status", b"");
    assert!(outcome.text.contains("not root"), "{}", outcome.text);
}

#[test]
#[ignore = "needs the sandbox"]
fn systemd_takes_the_units_and_hands_the_agent_its_socket() {
    const ENABLED: &str = "systemctl is-enabled kd-agent.socket";
    let scene = Scene::on(Sandbox::with_layers(&["systemd"]).install(), Cast::usual());
    let sandbox = &scene.sandbox;
    sandbox.sh(ENABLED);
    assert_eq!(
        sandbox
            .sh("systemd-analyze verify --man=no kd-agent.path kd-agent.socket kd-agent.service"),
        ""
    );
    sandbox.sh("systemd-analyze security --offline=yes --threshold=40 /usr/local/lib/systemd/system/kd-agent.service");

    let doctor = || sandbox.run("kd-enroll doctor").text;
    assert!(doctor().contains("kd-agent is not listening"));
    let mut activator = Pty::spawn(
        sandbox,
        "root",
        &format!("exec systemd-socket-activate -l {SOCKET} kd-agent"),
    );
    activator.expect("Listening on");
    sandbox.sh(&format!("chmod 666 {SOCKET}"));
    assert_eq!(sandbox.run_as(OWNER, "kd-enroll status", b"").code, 0);
    assert!(!doctor().contains("kd-agent"));

    sandbox.sh("/src/install.sh --uninstall");
    assert_eq!(
        sandbox.sh("find /etc /run /usr/local -name 'kd-agent*'"),
        ""
    );
    sandbox.sh(
        "ln -s /dev/null /etc/systemd/system/kd-agent.socket; /src/install.sh --binaries /built",
    );
    assert_eq!(sandbox.run(ENABLED).text.trim(), "masked");
}
