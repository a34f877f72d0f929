//! Asks on this terminal and prints what came back, one line of JSON per answer. It prints the
//! text too, so type nothing secret. The tests use it as their host.
//!
//! Its arguments are steps: `password`, `fix=TEXT`, `sleep=MS` and `panic`. These set the scene:
//! `timeout=MS`, `remote`, `sudo` (SIGINT and SIGQUIT blocked), `threads` and `closed` (no
//! standard input or error).

use std::time::Duration;
use std::{env, thread};

use kd_core::console::{Console, Question, Times};
use kd_terminal::{Options, Terminal};
use nix::sys::signal::{SigSet, Signal};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let steps: Vec<_> = env::args().skip(1).collect();
    let has = |name: &str| steps.iter().any(|step| step == name);
    if has("threads") {
        thread::spawn(|| thread::sleep(Duration::MAX));
    }
    if has("sudo") {
        (Signal::SIGINT | Signal::SIGQUIT).thread_block()?;
    }
    if has("closed") {
        [0, 2].into_iter().try_for_each(nix::unistd::close)?;
    }
    let timeout = steps.iter().find_map(|step| step.strip_prefix("timeout="));
    let mask = SigSet::thread_get_mask()?;
    let opened = Terminal::open(Options {
        timeout: Duration::from_millis(timeout.unwrap_or("300000").parse()?),
        local: !has("remote"),
    });
    let mut terminal =
        opened.inspect_err(|why| println!("{}", json!({"error": why.to_string()})))?;
    if has("closed") {
        eprintln!("stray");
    }
    for step in &steps {
        match step.split_once('=').unwrap_or((step, "")) {
            ("password", _) => println!("{}", ask(&mut terminal, Question::Password)),
            ("fix", text) => println!("{}", ask(&mut terminal, Question::Fix(text))),
            ("sleep", milliseconds) => thread::sleep(Duration::from_millis(milliseconds.parse()?)),
            ("panic", _) => panic!("as asked"),
            _ => {}
        }
    }
    drop(terminal);
    assert_eq!(SigSet::thread_get_mask()?, mask);
    Ok(())
}

fn ask(terminal: &mut Terminal, question: Question<'_>) -> Value {
    match terminal.ask(None, question) {
        Ok(answer) => json!({
            "text": String::from_utf8_lossy(&answer.text),
            "channel": answer.channel,
            "times": match &answer.times {
                Times::None => Value::Null,
                Times::Text(rhythm) => json!(rhythm),
                Times::Correction(correction) => json!(correction),
            },
        }),
        Err(why) => json!({"error": why.to_string()}),
    }
}
