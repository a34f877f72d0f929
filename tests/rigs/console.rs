//! The Linux console of a kernel under qemu.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, ChildStdout, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use kd_tests::Sandbox;
use serde_json::{Value, json};

use crate::Rig;
use crate::keyboard::Fingers;

pub struct Console<'a> {
    sandbox: &'a Sandbox,
    /// It ends with the sandbox.
    qemu: Child,
    serial: Lines<BufReader<ChildStdout>>,
    monitor: BufReader<UnixStream>,
}

impl<'a> Console<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        let mut console = Self::booted_by(sandbox, "/src/tests/rigs/boot.sh");
        console.sh("busybox syslogd -O /run/syslog; stty -F /dev/tty1 iutf8");
        console
    }

    /// The machine that `script` starts.
    pub fn booted_by(sandbox: &'a Sandbox, script: &str) -> Self {
        let mut qemu = sandbox.command(script);
        let mut qemu = qemu
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut serial = BufReader::new(qemu.stdout.take().unwrap()).lines();
        let booted = serial.any(|line| line.unwrap().contains("booted"));
        assert!(booted, "the kernel did not boot");
        let mut console = Self {
            sandbox,
            qemu,
            serial,
            monitor: BufReader::new(UnixStream::connect(sandbox.path("/tmp/qmp")).unwrap()),
        };
        console.command(&json!({"execute": "qmp_capabilities"}));
        console
    }

    fn command(&mut self, command: &Value) {
        self.monitor
            .get_mut()
            .write_all(format!("{command}\n").as_bytes())
            .unwrap();
        let mut replies = (&mut self.monitor).lines().map(Result::unwrap);
        let reply = replies.find(|line| line.contains("\"return\"") || line.contains("\"error\""));
        assert!(
            reply.unwrap().contains("\"return\""),
            "qemu refused {command}"
        );
    }
}

impl Rig for Console<'_> {
    fn set_layout(&mut self, layout: &str) {
        self.sandbox.sh(&format!(
            "ckbcomp {layout} -option compose:sclk >/tmp/{layout}.map"
        ));
        self.sh(&format!("loadkeys --unicode /tmp/{layout}.map"));
    }

    fn sh(&mut self, script: &str) -> String {
        let input = self.qemu.stdin.as_mut().unwrap();
        writeln!(input, "{script}\nprintf '\\n[over]\\n'").unwrap();
        let lines = self.serial.by_ref().map(|line| line.unwrap_or_default());
        lines
            .take_while(|line| line != "[over]")
            .map(|line| line + "\n")
            .collect()
    }

    fn start(&mut self, script: &str) {
        self.sh(&format!(
            "cat >/run/job <<'END'\n{script}\nEND
            printf '\\033[H\\033[J' >/dev/tty1
            setsid --fork --ctty sh /run/job <>/dev/tty1 >&0 2>&0"
        ));
    }

    fn screen(&mut self) -> String {
        self.sh("busybox fold -b -w 80 /dev/vcs1")
    }

    fn play(&mut self, fingers: Fingers) {
        let mut due = Instant::now();
        for (pause, key, down) in fingers.steps() {
            due += Duration::from_secs_f32(pause);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            // Below 89, a Linux key code is the PC scan code that qemu takes.
            let key = json!({"down": down, "key": {"type": "number", "data": key}});
            let events = json!({"events": [{"type": "key", "data": key}]});
            self.command(&json!({"execute": "input-send-event", "arguments": events}));
        }
    }
}
