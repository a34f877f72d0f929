//! The Ansible role, run over ssh against two sandboxes.

use std::fs;
use std::process::Command;

use kd_tests::scene::OWNER;
use kd_tests::{Cast, Sandbox, built};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::install::takes_password;
use crate::packages::{output_of, package, tool};

const DEPLOY: &str = "deploy";
const DEPLOY_PASSWORD: &str = "only for become";

/// A controller and its machines. ssh reaches each sshd through a pipe, with no socket.
struct Fleet {
    folder: TempDir,
    machines: [Sandbox; 2],
}

impl Fleet {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let key = folder.path().join("key");
        output_of(
            Command::new("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(&key),
        );
        let machines = [(); 2].map(|()| Sandbox::with_layers(&kd_tests::fleet::LAYERS));
        let mut ssh = String::new();
        for (index, machine) in machines.iter().enumerate() {
            machine.add_user(DEPLOY, DEPLOY_PASSWORD);
            machine.write(
                "/home/deploy/.ssh/authorized_keys",
                fs::read(key.with_extension("pub")).unwrap(),
            );
            let sshd = machine.command("/usr/sbin/sshd");
            let words: Vec<_> = sshd.get_args().map(|word| word.to_str().unwrap()).collect();
            ssh += &format!(
                "Host machine{index}\nProxyCommand nsenter {} -i\n",
                words.join(" ")
            );
        }
        ssh += &format!(
            "Host *\nUser {DEPLOY}\nIdentityFile {}\nStrictHostKeyChecking accept-new\nUserKnownHostsFile {0}.hosts\n",
            key.display()
        );
        fs::write(folder.path().join("ssh"), ssh).unwrap();
        Self { folder, machines }
    }

    /// Runs the playbook, and gives whether it succeeded and all that it printed.
    fn play(&self, settings: &Value, options: &[&str]) -> (bool, String) {
        let variables = json!({
            "ansible_become_password": DEPLOY_PASSWORD,
            "ansible_python_interpreter": "/usr/bin/python3",
            "pam_keystroke_package": package("libpam-keystroke", 1, ".deb").0,
            "pam_keystroke_exempt_users": [DEPLOY],
            "pam_keystroke_settings": settings,
        });
        fs::write(
            self.folder.path().join("variables.json"),
            variables.to_string(),
        )
        .unwrap();
        let output = Command::new(tool("ansible").join("ansible-playbook"))
            .arg(built::checkout().join("ansible/site.yml"))
            .args([
                "--inventory",
                "machine0,machine1",
                "--extra-vars",
                "@variables.json",
                "--timeout",
                "120",
            ])
            .args(options)
            .current_dir(&self.folder)
            .env("ANSIBLE_HOME", self.folder.path())
            .env(
                "ANSIBLE_SSH_ARGS",
                format!("-F {}/ssh", self.folder.path().display()),
            )
            .env("ANSIBLE_PIPELINING", "true")
            .env("LC_ALL", "C.UTF-8")
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into();
        (output.status.success(), text)
    }

    #[track_caller]
    fn converge(&self, settings: &Value, options: &[&str]) -> String {
        let (succeeded, text) = self.play(settings, options);
        assert!(succeeded, "{text}");
        text
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn the_role_installs_configures_and_merges_while_become_keeps_working() {
    let (fleet, cast) = (Fleet::new(), Cast::usual());
    let [first, second] = &fleet.machines;
    let password = str::from_utf8(cast.password()).unwrap();
    // Only the exemption lets the unenrolled account of Ansible through `required_groups`.
    let settings =
        json!({ "required_groups": ["sudo"], "service": { "su-l": { "strictness": "strict" } } });
    fleet
        .machines
        .iter()
        .for_each(|machine| machine.add_user(OWNER, password));
    let codes = second.enroll(OWNER, &cast.enrollment);
    let uses_code = |machine, code: usize| {
        takes_password(
            machine,
            "sudo",
            OWNER,
            &format!("{} {password}", codes[code]),
        )
    };

    fleet.converge(&settings, &[]);
    assert!(
        first
            .sh("cat /etc/security/pam_keystroke.toml")
            .contains(r#""service"."su-l"."strictness" = "strict""#)
    );
    assert!(!takes_password(first, "sudo", OWNER, password));

    // Each machine spends a different code, and a sync tells the other.
    assert!(uses_code(first, 0) && uses_code(second, 1));
    let export = second.sh("kd-enroll export");
    let log = fleet.converge(&settings, &["--tags", "pam_keystroke_sync", "-vvv"]);
    assert!(!uses_code(second, 0) && !uses_code(first, 1));
    let everything_logged = [log, first.syslog(), second.syslog()].concat();
    let longest = export.lines().max_by_key(|line| line.len()).unwrap();
    assert!(!everything_logged.contains(&longest[longest.len() / 2..][..40]));
    assert!(!everything_logged.contains("pam_keystroke export"));

    fleet.converge(&settings, &["--tags", "pam_keystroke_sync"]);
    let again = fleet.converge(&settings, &[]);
    assert_eq!(again.matches("changed=0").count(), 2, "{again}");

    // A bad setting never reaches a machine, and a damaged template is named.
    let (succeeded, text) = fleet.play(
        &json!({ "mod": "audit" }),
        &["--tags", "pam_keystroke_configure"],
    );
    assert!(!succeeded && text.contains("unknown key"), "{text}");
    first.sh("kd-enroll doctor --config-only");
    second.sh(&format!(
        "truncate -s -9 /var/lib/pam_keystroke/{OWNER}.template"
    ));
    let (succeeded, text) = fleet.play(&settings, &["--tags", "pam_keystroke_sync"]);
    assert!(!succeeded && text.contains("which is damaged"), "{text}");

    // The machines share no network, so one is its own database and administrator.
    let database = kd_tests::fleet::Database::start(first);
    let variables = json!({
        "pam_keystroke_fleet_url": database.url,
        "pam_keystroke_fleet_administrator": "machine0",
        "pam_keystroke_fleet_users": [OWNER, "root"],
    });
    let variables = variables.to_string();
    let options = [
        "--limit=machine0",
        "--tags=pam_keystroke_fleet,pam_keystroke_sync",
        "-vvv",
        "-e",
        &variables,
    ];
    let log = fleet.converge(&settings, &options);
    assert!(
        log.contains("sent up 1 template") && !log.contains("//keystroke_"),
        "{log}"
    );
    assert_eq!(
        database.json("fleet status")["hosts"][0]["users"],
        json!([OWNER, "root"])
    );
    assert!(fleet.converge(&settings, &options).contains("changed=0"));
}
