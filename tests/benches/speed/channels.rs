//! Logins typed at a terminal, in real time.

use kd_core::ledger::Ledger;
use std::thread;
use std::time::Duration;

use kd_core::console::Channel;
use kd_core::sample::Timing;
use kd_core::scoring::Memory;
use kd_tests::attempt::{CODE_WORD, FIX, Line, PASSWORD};
use kd_tests::replay::Press;
use kd_tests::{Attempt, OWNER, Pty, Sandbox};

use crate::logins::{COLUMNS, Template};
use crate::probe::{self, Measured};
use crate::{table, typist};

/// Each takes about ten seconds to type.
const RUNS: usize = 5;

pub fn run(sandbox: &Sandbox) {
    table("Each channel", &COLUMNS);
    for (channel, timing) in [
        (Channel::Terminal, Timing::Presses),
        (Channel::Kitty, Timing::Releases),
    ] {
        let mut template = Template::new(sandbox, Memory::WINDOW, typist(1, timing));
        template.row(channel.name(), RUNS, 2.0, |attempt| {
            let command = probe::command(probe::TERMINAL, OWNER).join(" ");
            let (output, entered_at) = type_into(sandbox, &command, attempt);
            assert_eq!(
                sandbox
                    .store()
                    .history(OWNER)
                    .unwrap()
                    .last()
                    .unwrap()
                    .channel,
                Some(channel)
            );
            let measured: Measured =
                serde_json::from_str(&output[output.find('{').unwrap()..]).unwrap();
            let wait = measured.verdict_at - entered_at;
            (measured, wait)
        });
    }
    Template::new(sandbox, Memory::WINDOW, typist(1, Timing::Presses)).askpass_row("askpass", 2.0);
}

/// Types `attempt` into `command`, in the kitty protocol if it has holds. Gives the output that
/// follows, and the time of the last key event.
pub fn type_into(sandbox: &Sandbox, command: &str, attempt: &Attempt) -> (String, f64) {
    let kitty = attempt.password.rhythm.timing() == Timing::Releases;
    let mut pty = Pty::spawn(sandbox, "root", &format!("read go; exec {command}"));
    if kitty {
        pty.answer(b"\x1b[?u", b"\x1b[?31u");
    }
    pty.send_line("");
    for (prompt, line) in [
        (PASSWORD, &attempt.password),
        (CODE_WORD, &attempt.code_word),
    ] {
        pty.expect(prompt);
        pty.play(&if kitty {
            kitty_events(line)
        } else {
            line.presses()
        });
    }
    pty.expect(FIX);
    let mut keys = attempt.fix_presses();
    if kitty {
        let ctrl_u = [
            (0.7, b"\x1b[117;5u".into()),
            (0.08, b"\x1b[117;5:3u".into()),
        ];
        keys = [&ctrl_u[..], &kitty_events(&attempt.fix)].concat();
    }
    let (pause, last) = keys.pop().unwrap();
    pty.play(&keys);
    thread::sleep(Duration::from_secs_f32(pause));
    let entered_at = probe::now();
    pty.send(last);
    (pty.finish().text, entered_at)
}

/// The presses and releases of `line`, in the order they happen.
fn kitty_events(line: &Line) -> Vec<Press> {
    let (mut events, mut clock) = (Vec::new(), 0.2);
    for ((pause, key), hold) in line.presses().into_iter().zip(&line.rhythm.holds) {
        let code = key[0];
        let text = if code == b'\r' {
            String::new()
        } else {
            format!(";;{code}")
        };
        clock += pause;
        events.push((clock, format!("\x1b[{code}{text}u")));
        events.push((clock + hold.unwrap(), format!("\x1b[{code};1:3u")));
    }
    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut previous = 0.0;
    let pauses = events
        .into_iter()
        .map(|(at, bytes)| (at - std::mem::replace(&mut previous, at), bytes.into()));
    pauses.collect()
}
