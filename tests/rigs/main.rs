//! Real terminals under a synthetic typist's fingers. Run these with `tests/rigs/run.sh`.

mod capture;
mod console;
mod keyboard;
mod kitty;
mod login;
mod selinux;

use kd_tests::{PATIENCE, Sandbox};
use std::time::{Duration, Instant};

use crate::keyboard::Fingers;

/// A terminal with a keyboard, and a back door to the machine it is on.
trait Rig {
    /// Chooses an XKB layout, with Scroll Lock as the compose key.
    fn set_layout(&mut self, layout: &str);

    /// Runs a shell script as root, away from the terminal, and gives its output.
    fn sh(&mut self, script: &str) -> String;

    /// Starts a shell script as root on a clear terminal.
    fn start(&mut self, script: &str);

    fn screen(&mut self) -> String;

    fn play(&mut self, fingers: Fingers);

    /// Waits for a screen that is `ready`, and gives it without its trailing blanks.
    #[track_caller]
    fn wait(&mut self, ready: &dyn Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let screen = self.screen().trim_end().to_owned();
            if ready(&screen) {
                return screen;
            }
            assert!(start.elapsed() < PATIENCE, "stuck at:\n{screen}");
            std::thread::sleep(Duration::from_millis(150));
        }
    }

    #[track_caller]
    fn expect(&mut self, end: &str) {
        self.wait(&|screen| screen.ends_with(end));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Kitty,
    Tmux,
    Console,
}

impl Kind {
    fn rig(self, sandbox: &Sandbox) -> Box<dyn Rig + '_> {
        match self {
            Self::Kitty => Box::new(kitty::Kitty::new(sandbox, false)),
            Self::Tmux => Box::new(kitty::Kitty::new(sandbox, true)),
            Self::Console => Box::new(console::Console::new(sandbox)),
        }
    }

    /// As the product names it.
    fn channel(self) -> &'static str {
        match self {
            Self::Kitty => "kitty",
            Self::Tmux => "terminal",
            Self::Console => "console",
        }
    }
}

fn sandbox() -> Sandbox {
    Sandbox::with_layers(&["kernel", "terminals"])
}
