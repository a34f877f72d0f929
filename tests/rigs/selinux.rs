//! Debian's SELinux policy, enforcing, on a machine under qemu. The typing is synthetic.

use kd_tests::{Attempt, OWNER, PLAIN, PLAIN_PASSWORD, Sandbox, people};

use crate::Rig;
use crate::console::Console;
use crate::keyboard::{ENTER, Fingers, code};

const PASSWORD: &str = "orange window sill";
const NEW_PASSWORD: &str = "eleven tall giraffes";
const CODE_WORD: &str = "velvet harbor lights at dusk";
const PROMPT: &str = "ready>";

/// Gives ssh the lines of /root/replies, one for each prompt.
const ASKPASS: &str = "#!/bin/sh\nhead -n 1 /root/replies; sed -i 1d /root/replies\n";

/// Has polkit authenticate its caller. pkexec cannot change its user in a confined domain.
const POLKIT: &str = "pkttyagent --process $$ & sleep 20
pkcheck --action-id org.freedesktop.policykit.exec --process $$ --allow-user-interaction && id
kill $!\n";

struct Machine<'a> {
    console: Console<'a>,
    codes: std::vec::IntoIter<String>,
}

/// A machine that has the module and no policy for it. The owner is a confined user.
fn prepare(sandbox: &Sandbox) -> Vec<String> {
    sandbox.sh(
        "sed -i 's/^SELINUX=.*/SELINUX=disabled/' /etc/selinux/config
        /src/install.sh --binaries /built
        cp /src/packaging/sshd/password-rhythm.conf /etc/ssh/sshd_config.d/
        echo 'Defaults !lecture' >/etc/sudoers.d/rig
        sed -i 's/ obscure//' /etc/pam.d/common-password",
    );
    sandbox.add_user(OWNER, PASSWORD);
    sandbox.add_user(PLAIN, PLAIN_PASSWORD);
    let confine = ["login", "--noreload", "--add", "--seuser", "staff_u", OWNER];
    assert!((sandbox.command("semanage").args(confine).status()).is_ok_and(|it| it.success()));
    sandbox.write("/home/owner/polkit", POLKIT);
    sandbox.configure("timeout = \"10m\"");
    sandbox.write("/home/owner/.profile", format!("PS1='{PROMPT} '\n"));
    sandbox.write(
        "/etc/polkit-1/rules.d/00-self.rules",
        "polkit.addRule(function () { return polkit.Result.AUTH_SELF; });",
    );

    let typist = |seed| people::typist(seed, PASSWORD.as_bytes(), CODE_WORD.as_bytes());
    let attempts: Vec<Attempt> = typist(0).take(21).collect();
    let codes = sandbox.enroll(OWNER, &attempts[1..]);
    sandbox.write("/root/askpass", ASKPASS);
    sandbox.sh("chmod +x /root/askpass");
    sandbox.write("/root/owner", attempts[0].replies());
    sandbox.write("/root/impostor", typist(1).next().unwrap().replies());
    sandbox.write("/root/plain", format!("{PLAIN_PASSWORD}\n"));
    sandbox.write("/root/code", format!("{} {PASSWORD}\n", codes[0]));
    codes[1..].into()
}

impl Machine<'_> {
    fn sh(&mut self, script: &str) -> String {
        let output = self.console.sh(script);
        println!("# {script}\n{output}");
        output
    }

    /// Whether ssh gets in as `user` with the `replies` in that file.
    fn ssh(&mut self, user: &str, replies: &str) -> bool {
        let output = self.sh(&format!(
            "cp /root/{replies} /root/replies; SSH_ASKPASS=/root/askpass SSH_ASKPASS_REQUIRE=force \
             ssh -n -o StrictHostKeyChecking=no -o NumberOfPasswordPrompts=1 {user}@127.0.0.1 id"
        ));
        output.contains("uid=")
    }

    /// Waits for `prompt` on the console, and types `line` there.
    fn answer(&mut self, prompt: &str, line: &str) {
        self.console.expect(prompt);
        let keys = line.chars().map(code).chain([ENTER]);
        let press = |fingers: Fingers, key| fingers.press(key, 0.04, 0.1);
        self.console.play(keys.fold(Fingers::default(), press));
    }

    /// Runs `command` in the owner's shell on the console, and gives what the screen then shows.
    fn run(&mut self, command: &str, answers: &[(&str, &str)]) -> String {
        self.answer(PROMPT, "clear");
        self.console.wait(&|screen| screen == PROMPT);
        self.answer(PROMPT, &format!("{command}; echo done"));
        (answers.iter()).for_each(|(prompt, line)| self.answer(prompt, line));
        let ended = |screen: &str| screen.lines().any(|line| line.trim_end() == "done");
        let screen = self.console.wait(&ended);
        println!("$ {command}\n{screen}");
        screen
    }

    fn recovery_line(&mut self) -> String {
        format!("{} {PASSWORD}", self.codes.next().unwrap())
    }
}

#[test]
fn logins_and_self_service_work_under_selinux_with_our_policy_and_not_without() {
    let sandbox = Sandbox::with_layers(&["selinux", "selinux-machine", "kernel"]);
    let codes = prepare(&sandbox).into_iter();
    let console = Console::booted_by(&sandbox, "/src/tests/rigs/selinux-boot.sh");
    let machine = &mut Machine { console, codes };
    let state = machine.sh("systemctl start ssh; getenforce");
    assert!(state.contains("Enforcing"));

    assert!(!machine.ssh(OWNER, "owner") && !machine.ssh(OWNER, "code"));
    println!(
        "Without the policy, an unenrolled user gets in: {}",
        machine.ssh(PLAIN, "plain")
    );
    assert!(
        machine
            .sh("kd-enroll doctor --json")
            .contains("selinux-policy")
    );

    let installed =
        machine.sh(": >/var/log/audit/audit.log; /opt/src/install.sh --binaries /opt/built");
    assert!(installed.contains("is installed"));
    assert!(!machine.sh("kd-enroll doctor --json").contains("selinux-"));
    assert!(
        machine.ssh(PLAIN, "plain") && machine.ssh(OWNER, "owner") && machine.ssh(OWNER, "code")
    );
    assert!(!machine.ssh(OWNER, "impostor"));

    machine.answer("login:", OWNER);
    let line = machine.recovery_line();
    machine.answer("Password:", &line);
    assert!(machine.run("id", &[]).contains("staff_t"));
    let screens = [
        ("sudo id", "for owner:"),
        ("su owner -c id", "Password:"),
        ("sh polkit", "Password:"),
    ]
    .map(|(command, prompt)| {
        let line = machine.recovery_line();
        machine.run(command, &[(prompt, &line)])
    });

    assert!(
        machine
            .run("kd-enroll status", &[])
            .contains("Recovery codes left")
    );
    let code = machine.codes.next().unwrap();
    let proofs = [("Password:", PASSWORD), ("Recovery code:", &code)];
    machine.run("kd-enroll recovery", &proofs);
    assert!(
        machine
            .sh("ps -o label= -C kd-agent")
            .contains("pam_keystroke_agent_t")
    );
    let change = [
        ("Current password:", PASSWORD),
        ("New password:", NEW_PASSWORD),
        ("Retype new password:", NEW_PASSWORD),
    ];
    assert!(machine.run("passwd", &change).contains("updated"));
    machine.sh(
        "userdel plain; rmdir /run/pam_keystroke; systemd-tmpfiles --create pam_keystroke.conf",
    );
    assert!(!machine.sh("kd-enroll doctor --json").contains("selinux-"));

    let log = machine.sh("journalctl --no-pager -o cat | grep 'pam_keystroke('");
    let events = machine.sh("kd-enroll events owner");
    // The stock policy has denials of its own, which are shown and not judged.
    let denials = machine.sh("grep -a 'avc: *denied' /var/log/audit/audit.log | cut -d' ' -f4- | sed 's/ pid=[0-9]*//' | sort -u");
    assert!(screens.iter().all(|screen| screen.contains("uid=")));
    for service in ["login", "sudo", "su", "polkit-1"] {
        assert!(
            log.contains(&format!("service=\"{service}\" channel=console accepted")),
            "{service}"
        );
    }
    assert!(
        events
            .lines()
            .any(|line| line.split_whitespace().any(|word| word == "recovery"))
    );
    let ours = ["pam_keystroke", "kd-agent", "kd-enroll", "event_device_t"];
    assert!(!ours.iter().any(|name| denials.contains(name)));

    let damage = "chcon -t var_lib_t /var/lib/pam_keystroke/store; kd-enroll doctor --json";
    assert!(machine.sh(damage).contains("selinux-label"));
}
