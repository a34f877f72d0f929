//! A throwaway Debian with its own files, processes, terminals, network and syslog.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::syslog::Syslog;
use crate::{PATIENCE, built};

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Runs its arguments at a low priority, so that programs on terminals read their keys on time.
/// Where the kernel shares time between sessions, it is the session's rank that counts.
const YIELD: &str = r#"{ echo "$0" >/proc/self/autogroup; } 2>/dev/null; exec nice -n "$0" "$@""#;

/// Says by how much, for a machine whose other work would starve those commands.
const NICENESS: &str = "KD_SANDBOX_NICE";

/// A file that only a sandbox has.
const MARK: &str = "/run/sandbox";

/// Whether this process runs in a sandbox.
pub fn is_inside() -> bool {
    Path::new(MARK).exists()
}

/// Everything in it ends and is forgotten on drop.
pub struct Sandbox {
    /// `None` for the sandbox that this process is in.
    machine: Option<Machine>,
    syslog: Arc<Syslog>,
}

struct Machine {
    unshare: Child,
    first_process: u32,
    _scratch: TempDir,
}

/// How a command ended.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Its exit code, or -1 if a signal ended it.
    pub code: i32,
    /// Its standard output and error, as they came.
    pub text: String,
}

impl Sandbox {
    /// Debian with the programs of `sandbox/layers/base.sh`, and nothing of ours installed.
    pub fn bare() -> Self {
        Self::with_layers(&[])
    }

    /// The same, after `install.sh`.
    pub fn installed() -> Self {
        Self::bare().install()
    }

    /// Runs `install.sh` on the binaries under test.
    #[must_use]
    pub fn install(self) -> Self {
        self.sh("/src/install.sh --binaries /built");
        self
    }

    /// Debian after the scripts `sandbox/layers/NAME.sh`, whose results are cached.
    pub fn with_layers(names: &[&str]) -> Self {
        let scripts = built::checkout().join("tests/sandbox");
        let mut image = Command::new(scripts.join("image.sh"));
        let image = image.args(names).stderr(Stdio::inherit()).output().unwrap();
        assert!(image.status.success(), "could not make the sandbox's image");

        let scratch = TempDir::new().unwrap();
        let shares = [
            (built::checkout(), "/src"),
            (built::binaries(), "/built"),
            (&built::data(), "/data"),
        ];
        let shares = shares.iter().filter(|(outside, _)| outside.exists());
        let mut unshare = Command::new("unshare")
            .args(["--mount", "--pid", "--fork", "--uts", "--net", "--ipc"])
            .arg(scripts.join("boot.sh"))
            .arg(String::from_utf8(image.stdout).unwrap().trim())
            .arg(scratch.path())
            .args(shares.map(|(outside, inside)| format!("{}={inside}", outside.display())))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(unshare.stdout.take().unwrap()).lines();
        let line = lines.next().expect("the sandbox did not start").unwrap();
        let first_process = line.parse().unwrap();
        let sandbox = Self {
            syslog: Syslog::listen(format!("/proc/{first_process}/root/dev/log").as_ref()),
            machine: Some(Machine {
                unshare,
                first_process,
                _scratch: scratch,
            }),
        };
        let landed = sandbox.command("test").args(["-e", MARK]).status().unwrap();
        assert!(landed.success(), "commands would run outside the sandbox");
        sandbox
    }

    /// Runs `body` in a process of its own, as root with no terminal, in the sandbox that `make`
    /// gives. There, plain file calls, NSS and [`Host`](crate::Host) all see the sandbox.
    ///
    /// It starts the calling test (or benchmark) again, so it must be the test's only statement.
    pub fn inside(make: impl FnOnce() -> Self, body: impl FnOnce(&Self)) {
        const DONE: &str = "/run/sandbox-body-ran";
        if is_inside() {
            let syslog = Syslog::listen("/dev/log".as_ref());
            let machine = None;
            body(&Self { machine, syslog });
            return fs::write(DONE, "").unwrap();
        }
        let sandbox = make();
        let program = env::current_exe().unwrap();
        let program = Path::new("/built/deps").join(program.file_name().unwrap());
        let mut command = sandbox.command("setsid");
        command.arg("--wait").arg(program).stdin(Stdio::null());
        command.env(NICENESS, niceness());
        match thread::current().name() {
            Some("main") | None => {
                let status = command.args(env::args().skip(1)).status().unwrap();
                assert!(status.success(), "it failed in the sandbox");
            }
            Some(test) => {
                command.args(["--exact", test, "--include-ignored", "--nocapture"]);
                let outcome = capture(command, b"", 10 * PATIENCE);
                print!("{}", outcome.text);
                assert_eq!(outcome.code, 0, "the test failed in the sandbox");
            }
        }
        assert!(sandbox.path(DONE).exists(), "the body did not run");
    }

    /// Another handle on the sandbox that this process is in.
    pub fn here(&self) -> Self {
        assert!(self.machine.is_none());
        let (machine, syslog) = (None, Arc::clone(&self.syslog));
        Self { machine, syslog }
    }

    /// `program` in the sandbox, as root, with a clean environment.
    pub fn command(&self, program: &str) -> Command {
        let mut command = match &self.machine {
            Some(machine) => {
                let mut nsenter = Command::new("nsenter");
                nsenter.arg(format!("--target={}", machine.first_process));
                nsenter.args(["--mount", "--pid", "--uts", "--net", "--ipc"]);
                // Under a chroot, the namespace's own root is the machine around that chroot.
                nsenter.args(["--root", "--wd", "env"]);
                nsenter
            }
            None => Command::new("env"),
        };
        // A background job ignores SIGINT, and all that it starts would too.
        command.args(["--default-signal", program]);
        command.env_clear();
        command.envs([("PATH", PATH), ("HOME", "/root"), ("LANG", "C.UTF-8")]);
        command
    }

    /// Runs a shell script as `user` with no terminal, giving it `input`. A hang fails the test.
    #[track_caller]
    pub fn run_as(&self, user: &str, script: &str, input: &[u8]) -> Outcome {
        let mut command = self.command("setsid");
        command.args(["--wait", "sh", "-c", YIELD, &niceness()]);
        command.args(shell_as(user, script));
        capture(command, input, PATIENCE)
    }

    /// Runs a shell script as root.
    #[track_caller]
    pub fn run(&self, script: &str) -> Outcome {
        self.run_as("root", script, b"")
    }

    /// Runs a shell script as root, and gives its output. Any failing line fails the test.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let Outcome { code, text } = self.run(&format!("set -e\n{script}"));
        assert_eq!(code, 0, "`{script}` failed:\n{text}");
        text
    }

    /// Writes a file, making its folder if need be.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let script = format!("mkdir -p \"$(dirname '{path}')\" && cat >'{path}'");
        let outcome = self.run_as("root", &script, content.as_ref());
        assert_eq!(outcome.code, 0, "{}", outcome.text);
    }

    /// How this process can reach the sandbox's `path`. An absolute symbolic link on the way
    /// would lead out of the sandbox, so write with [`Sandbox::write`].
    pub fn path(&self, path: &str) -> PathBuf {
        match &self.machine {
            Some(machine) => format!("/proc/{}/root{path}", machine.first_process).into(),
            None => path.into(),
        }
    }

    /// Adds an account that may use sudo and doas.
    #[track_caller]
    pub fn add_user(&self, name: &str, password: impl AsRef<[u8]>) {
        self.sh(&format!(
            "useradd --create-home --shell /bin/sh --groups sudo {name}
            echo 'permit :sudo' >/etc/doas.conf"
        ));
        let line = [name.as_bytes(), b":", password.as_ref(), b"\n"].concat();
        let outcome = self.run_as("root", "chpasswd", &line);
        assert_eq!(outcome.code, 0, "{}", outcome.text);
    }

    /// Everything logged so far, one message per line.
    pub fn syslog(&self) -> String {
        self.syslog.text()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if thread::panicking() {
            println!("---- syslog ----\n{}", self.syslog());
        }
        if let Some(machine) = &mut self.machine {
            // This closes the first process's input, which ends it.
            let _ = machine.unshare.wait();
        }
    }
}

fn niceness() -> String {
    let parse = |text: String| {
        text.parse::<u8>()
            .expect("KD_SANDBOX_NICE must be from 0 to 19")
    };
    env::var(NICENESS).map_or(15, parse).to_string()
}

/// The words that run `script` as `user`, in their home, without asking PAM.
pub(crate) fn shell_as<'a>(user: &'a str, script: &'a str) -> [&'a str; 5] {
    const BECOME: &str = r#"
        umask 022
        HOME=$(getent passwd "$0" | cut -d: -f6)
        cd "$HOME" 2>/dev/null || cd /
        export USER="$0" LOGNAME="$0"
        exec setpriv --reuid "$0" --regid "$(id -g "$0")" --init-groups sh -c "$1""#;
    ["sh", "-c", BECOME, user, script]
}

#[track_caller]
fn capture(mut command: Command, input: &[u8], limit: Duration) -> Outcome {
    // A file, not a pipe, so that a daemon that keeps it open is not waited for.
    let mut output = tempfile::tempfile().unwrap();
    command.stdin(Stdio::piped());
    command.stdout(output.try_clone().unwrap());
    command.stderr(output.try_clone().unwrap());
    let mut child = command.spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_vec());
    thread::spawn(move || stdin.write_all(&input));
    let (sender, receiver) = std::sync::mpsc::channel();
    thread::spawn(move || sender.send(child.wait().unwrap()));
    let status = receiver.recv_timeout(limit);

    let mut bytes = Vec::new();
    output.rewind().unwrap();
    output.read_to_end(&mut bytes).unwrap();
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let Ok(status) = status else {
        panic!("{command:?} hangs, after printing:\n{text}");
    };
    let code = status.code().unwrap_or(-1);
    Outcome { code, text }
}
