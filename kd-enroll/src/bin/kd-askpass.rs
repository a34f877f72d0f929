//! The askpass helper for ssh and `sudo -A`. It times the answers to pam_keystroke's prompts on
//! this terminal, and asks any other prompt as ssh itself would.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::Duration;

use kd_core::console::Unanswered;
use kd_core::reply::{self, Request};
use kd_terminal::view::printable;
use kd_terminal::{Options, Terminal};

const USAGE: &str = "\
kd-askpass times your typing for a server or a sudo that pam_keystroke guards.
They run it themselves, with the prompt as its argument:

  SSH_ASKPASS=kd-askpass SSH_ASKPASS_REQUIRE=force ssh HOST
  SUDO_ASKPASS=$(command -v kd-askpass) sudo -A COMMAND";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [prompt] = &arguments[..] else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let result = match &*prompt.to_string_lossy() {
        "-h" | "--help" => send(USAGE.as_bytes()),
        "-V" | "--version" => send(concat!("kd-askpass ", env!("CARGO_PKG_VERSION")).as_bytes()),
        prompt => answer(prompt),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.downcast_ref() == Some(&Unanswered::Interrupted) => ExitCode::FAILURE,
        Err(error) => {
            let _ = writeln!(io::stderr(), "kd-askpass: {error}");
            ExitCode::from(2)
        }
    }
}

fn answer(prompt: &str) -> anyhow::Result<()> {
    // Each `open()` is dropped before the reply is sent, so ssh finds the terminal restored.
    match env::var("SSH_ASKPASS_PROMPT").as_deref() {
        // A message, such as a request to touch a security key.
        Ok("none") => Ok(writeln!(io::stderr(), "{}", printable(prompt))?),
        // ssh takes any successful exit with an empty line for a yes.
        Ok("confirm") => {
            let line = open()?.read_line(&format!("{} (yes/no) ", prompt.trim_end()), true)?;
            match &line.trim_ascii().to_ascii_lowercase()[..] {
                b"yes" | b"y" => send(b"yes"),
                _ => Err(Unanswered::Interrupted.into()),
            }
        }
        _ => match Request::parse(prompt) {
            Some(request) => {
                let answer = open()?.ask_after(request.lead, request.question())?;
                send(&reply::encode(&answer.text, &answer.times)?)
            }
            None => {
                let line = open()?.read_line(prompt, is_yes_or_no(prompt))?;
                send(&line)
            }
        },
    }
}

fn open() -> anyhow::Result<Terminal> {
    Ok(Terminal::open(Options {
        // The server has its own limit.
        timeout: Duration::MAX,
        local: env::var_os("SSH_CONNECTION").is_none(),
    })?)
}

/// ssh does not say which answers it would have echoed. These are its questions about host keys.
fn is_yes_or_no(prompt: &str) -> bool {
    let last_line = prompt.lines().last().unwrap_or_default();
    last_line.contains("(yes/no") || last_line.starts_with("Please type 'yes'")
}

/// Writes past the buffer of standard output, which would keep a copy.
fn send(line: &[u8]) -> anyhow::Result<()> {
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    match output
        .write_all(line)
        .and_then(|()| output.write_all(b"\n"))
    {
        // ssh and sudo stop reading at their limit, and ssh drops the reply unless we succeed.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}
