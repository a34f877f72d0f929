//! The askpass helper for ssh and `sudo -A`. It times the answers to pam_keystroke's prompts on
//! this terminal, and asks any other prompt as ssh itself would.

mod other;

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, RawFd};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use kd_core::console::Unanswered;
use kd_core::reply::Request;
use kd_terminal::view::printable;
use kd_terminal::{Options, Terminal, gap};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{close, getppid};
use zeroize::Zeroizing;

/// How the helper starts the process that outlives it between two prompts.
const WATCH_GAP: &str = "--watch-gap";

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
        WATCH_GAP => watch_gap(),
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
    let kind = env::var("SSH_ASKPASS_PROMPT");
    if other::git_forbids(prompt, env::var("GIT_TERMINAL_PROMPT").ok().as_deref()) {
        return Err(Unanswered::Interrupted.into());
    }
    if File::open("/dev/tty").is_err() {
        other::hand_over_to_desktop();
    }
    // Each `open()` is dropped before the reply is sent, so ssh finds the terminal restored.
    match (kind.as_deref(), Request::parse(prompt)) {
        // A message, such as a request to touch a security key.
        (Ok("none"), _) => Ok(writeln!(io::stderr(), "{}", printable(prompt))?),
        // ssh takes any successful exit with an empty line for a yes.
        (Ok("confirm"), _) => {
            let line = open()?.read_line(&format!("{} (yes/no) ", prompt.trim_end()), true)?;
            match &line.trim_ascii().to_ascii_lowercase()[..] {
                b"yes" | b"y" => send(b"yes"),
                _ => Err(Unanswered::Interrupted.into()),
            }
        }
        (_, Some(request)) => send(&timed(&request)?),
        (_, None) => {
            let line = open()?.read_line(prompt, other::is_echoed(prompt))?;
            send(&line)
        }
    }
}

/// Asks one of pam_keystroke's prompts, and gives the reply.
fn timed(request: &Request<'_>) -> anyhow::Result<Zeroizing<Vec<u8>>> {
    let mut terminal = open()?;
    let answer = match terminal.ask_as(&request.label(), request.question()) {
        Ok(answer) => answer,
        Err(why) => {
            drop(terminal);
            // Otherwise ssh would send an empty answer, and then ask again.
            if why == Unanswered::Interrupted {
                let _ = kill(getppid(), Signal::SIGINT);
            }
            return Err(why.into());
        }
    };
    // People begin the code word before its prompt has come back from the server.
    if request.is_followed(&answer) && start_watching_gap().is_ok() {
        terminal.leave_gap();
    }
    Ok(request.reply(&answer)?)
}

fn start_watching_gap() -> io::Result<()> {
    let mut watcher = Command::new(env::current_exe()?);
    watcher.arg(WATCH_GAP).stdin(Stdio::null());
    watcher.stdout(Stdio::null()).stderr(Stdio::null());
    watcher.spawn().map(drop)
}

fn watch_gap() -> anyhow::Result<()> {
    // ssh leaves us a second copy of its pipe, and waits until every copy is closed.
    let names = fs::read_dir("/dev/fd")?.flatten().map(|it| it.file_name());
    let open: Vec<RawFd> = (names.filter_map(|name| name.to_str()?.parse().ok())).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        let _ = close(descriptor);
    }
    Ok(gap::watch()?)
}

fn open() -> anyhow::Result<Terminal> {
    Ok(Terminal::open(Options {
        // The server has its own limit.
        timeout: Duration::MAX,
        local: env::var_os("SSH_CONNECTION").is_none(),
    })?)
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
