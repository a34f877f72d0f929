//! Records what a terminal sends until it has been quiet for three seconds, for the tests in
//! `src/recorded.rs`. Each line is the time in seconds, the source (0 for the terminal, 1 for the
//! input device named as an argument) and the bytes in hexadecimal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::time::UNIX_EPOCH;

use data_encoding::HEXLOWER;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut sources = vec![File::options().read(true).write(true).open("/dev/tty")?];
    sources.extend(std::env::args().nth(1).map(File::open).transpose()?);
    let mut tty = &sources[0];
    let modes = tcgetattr(tty)?;
    let mut raw = modes.clone();
    cfmakeraw(&mut raw);
    tcsetattr(tty, SetArg::TCSANOW, &raw)?;
    tty.write_all(b"\x1b[>31u\x1b[?u\x1b[cRecording: ")?;

    let mut lines = String::new();
    loop {
        let ready = sources
            .iter()
            .map(|source| PollFd::new(source.as_fd(), PollFlags::POLLIN));
        let mut ready: Vec<_> = ready.collect();
        if poll(&mut ready, PollTimeout::from(3000_u16))? == 0 {
            break;
        }
        // Input devices stamp their events with this clock.
        let now = UNIX_EPOCH.elapsed()?.as_secs_f64();
        for (index, mut source) in sources.iter().enumerate().rev() {
            if ready[index].any() == Some(true) {
                let mut bytes = [0; 4096];
                let count = source.read(&mut bytes)?;
                lines += &format!("{now:.4} {index} {}\n", HEXLOWER.encode(&bytes[..count]));
            }
        }
    }
    tty.write_all(b"\x1b[<u\r\n")?;
    tcsetattr(tty, SetArg::TCSANOW, &modes)?;
    print!("{lines}");
    Ok(())
}
