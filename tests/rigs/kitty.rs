//! kitty on a virtual X server, with or without tmux inside it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use kd_tests::{Sandbox, wait_for};
use serde_json::Value;

use crate::Rig;
use crate::keyboard::Fingers;

/// X numbers each key this much higher than Linux.
const X_OFFSET: u16 = 8;

pub struct Kitty<'a> {
    sandbox: &'a Sandbox,
    tmux: bool,
    windows: usize,
}

impl<'a> Kitty<'a> {
    pub fn new(sandbox: &'a Sandbox, tmux: bool) -> Self {
        sandbox.sh("Xvfb -noreset -nolisten tcp -screen 0 800x600x24 :9 >/tmp/xvfb.log 2>&1 &");
        let up = || (sandbox.run("DISPLAY=:9 xdotool getmouselocation").code == 0).then_some(());
        wait_for("the X server", up);
        sandbox.write("/etc/tmux.conf", "set -g status off");
        Self {
            sandbox,
            tmux,
            windows: 0,
        }
    }
}

impl Rig for Kitty<'_> {
    fn set_layout(&mut self, layout: &str) {
        self.sh(&format!("setxkbmap {layout} -option compose:sclk"));
    }

    fn sh(&mut self, script: &str) -> String {
        self.sandbox.sh(&format!("export DISPLAY=:9\n{script}"))
    }

    fn start(&mut self, script: &str) {
        self.windows += 1;
        let name = format!("job{}", self.windows);
        self.sandbox
            .write("/tmp/job", format!("{script}\nexec sleep 600"));
        let tmux = if self.tmux { "tmux new-session" } else { "" };
        self.sh(&format!(
            "LIBGL_ALWAYS_SOFTWARE=1 kitty --config NONE --title {name} \
                -o allow_remote_control=yes -o cursor_blink_interval=0 -o font_size=7 \
                -o input_delay=0 --listen-on unix:/tmp/{name} {tmux} sh /tmp/job >/tmp/kitty.log 2>&1 &
            # The search fails if another window goes away under it.
            until xdotool search --sync --onlyvisible --name '^{name}$' windowfocus --sync; do :; done"
        ));
    }

    fn screen(&mut self) -> String {
        let socket = self.sandbox.path(&format!("/tmp/job{}", self.windows));
        let mut socket = wait_for("kitty's socket", || UnixStream::connect(&socket).ok());
        let request = r#"{"cmd":"get-text","version":[0,26,0],"payload":{"extent":"screen"}}"#;
        write!(socket, "\x1bP@kitty-cmd{request}\x1b\\").unwrap();
        let mut parts = BufReader::new(socket).split(0x1b);
        let reply = parts.nth(1).unwrap().unwrap();
        let reply: Value = serde_json::from_slice(&reply[b"P@kitty-cmd".len()..]).unwrap();
        reply["data"].as_str().unwrap_or_default().into()
    }

    fn play(&mut self, fingers: Fingers) {
        let steps = fingers.steps().into_iter().map(|(pause, key, down)| {
            let motion = if down { "keydown" } else { "keyup" };
            format!(" sleep {pause:.4} {motion} --delay 0 {}", key + X_OFFSET)
        });
        self.sh(&format!("xdotool{}", steps.collect::<String>()));
    }
}
