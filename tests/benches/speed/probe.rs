//! One login, timed in a fresh process, since a real one pays for loading the module too.

use std::fmt::Display;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use kd_tests::host::{Item, SUCCESS};
use kd_tests::{Attempt, Host, OWNER, Sandbox};
use nix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// Makes the benchmark's program a probe.
pub const ARGUMENT: &str = "--probe";

/// The module alone, over the PAM conversation.
pub const ASKPASS: &str = "sshd";
/// The module alone, on the terminal.
pub const TERMINAL: &str = "login";
/// The module, then `pam_unix`, as installed.
pub const INSTALLED: &str = "installed";
/// `pam_unix` alone.
const UNIX: &str = "unix";

const REPLIES: &str = "/tmp/replies";

/// What a probe found. Times are in seconds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Measured {
    pub status: i32,
    /// CPU time from `pam_start` to `pam_end`, which leaves out waiting for the disk.
    pub work: f64,
    /// The part of it spent in `pam_authenticate`.
    pub authenticating: f64,
    /// From each reply to the next prompt, or to the verdict.
    pub waits: Vec<f64>,
    /// The monotonic clock at the verdict.
    pub verdict_at: f64,
    /// MiB by which the process's peak exceeds its size before `pam_start`.
    pub memory: f64,
}

pub fn write_stacks(sandbox: &Sandbox) {
    let ours =
        sandbox.sh("grep -h '^a.*pam_keystroke' /etc/pam.d/common-auth /etc/pam.d/common-account");
    let alone = format!("{ours}auth required pam_permit.so\naccount required pam_permit.so\n");
    let installed = sandbox.sh("cat /etc/pam.d/common-auth /etc/pam.d/common-account");
    let installed = installed.replace(
        "pam_keystroke.so",
        &format!("pam_keystroke.so services={INSTALLED}"),
    );
    let unix = "auth required pam_unix.so\naccount required pam_permit.so\n";
    for (service, stack) in [
        (ASKPASS, &*alone),
        (TERMINAL, &alone),
        (INSTALLED, &installed),
        (UNIX, unix),
    ] {
        sandbox.write(&format!("/tmp/stacks/{service}"), stack);
    }
    sandbox.write(REPLIES, "");
}

/// The command line of a probe.
pub fn command(service: &str, user: &str) -> [String; 4] {
    let program = env::current_exe().unwrap();
    [program.to_str().unwrap(), ARGUMENT, service, user].map(String::from)
}

/// Logs in with the replies that `kd-askpass` would give for `attempt`.
pub fn log_in(service: &str, user: &str, attempt: &Attempt) -> Measured {
    run(service, user, &attempt.replies())
}

/// The same, but it hangs up when a second round is asked for.
pub fn first_round(service: &str, user: &str, attempt: &Attempt) -> Measured {
    let replies = attempt.replies();
    let lines: Vec<_> = replies.split(|&byte| byte == b'\n').take(3).collect();
    run(service, user, &lines.join(&b'\n'))
}

/// The CPU time of one password check: the unit of the tables.
pub fn password_check() -> f64 {
    let measured = run(UNIX, OWNER, crate::PASSWORD);
    assert_eq!(measured.status, SUCCESS);
    measured.authenticating
}

fn run(service: &str, user: &str, replies: &[u8]) -> Measured {
    fs::write(REPLIES, replies).unwrap();
    let [program, arguments @ ..] = command(service, user);
    let output = Command::new(program).args(arguments).output().unwrap();
    serde_json::from_slice(&output.stdout).expect("the probe failed")
}

/// The probe itself.
pub fn main(service: &str, user: &str) {
    let replies = fs::read(REPLIES).unwrap();
    let mut replies = replies.split(|&byte| byte == b'\n');
    let mut prompted_at = Vec::new();
    let cpu = || seconds(ClockId::CLOCK_PROCESS_CPUTIME_ID);

    let (size, started) = (mebibytes("self", "VmRSS"), cpu());
    let mut host = Host::start_in("/tmp/stacks".as_ref(), service, user, |_| {
        prompted_at.push(now());
        replies.next().map(Vec::from)
    });
    host.set(Item::Tty, if service == TERMINAL { "pts/0" } else { "ssh" });
    let loaded = cpu();
    let status = host.authenticate();
    let (verdict_at, authenticating) = (now(), cpu() - loaded);
    let status = if status == SUCCESS {
        host.account()
    } else {
        status
    };
    drop(host);
    let work = cpu() - started;

    prompted_at.push(verdict_at);
    let waits = prompted_at
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .collect();
    let memory = mebibytes("self", "VmHWM") - size;
    let measured = Measured {
        status,
        work,
        authenticating,
        waits,
        verdict_at,
        memory,
    };
    println!("{}", serde_json::to_string(&measured).unwrap());
}

/// The monotonic clock, which all processes share.
pub fn now() -> f64 {
    seconds(ClockId::CLOCK_MONOTONIC)
}

fn seconds(clock: ClockId) -> f64 {
    Duration::from(clock_gettime(clock).unwrap()).as_secs_f64()
}

/// One of the sizes in a process's status.
pub fn mebibytes(process: impl Display, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}
