//! Standard output and standard error. Rust's own macros panic when a disk is full.

use std::fmt::Arguments;
use std::io::{self, Write};

/// Prints a line to standard output, or ends the program with an error that says why it cannot.
macro_rules! say {
    () => { say!("") };
    ($($format:tt)*) => { $crate::output::print(format_args!("{}\n", format_args!($($format)*))) };
}

/// Prints a line to standard error, if that can be done.
macro_rules! complain {
    ($($format:tt)*) => { $crate::output::complain(format_args!($($format)*)) };
}

/// Writes `text` to standard output.
pub fn write(text: Arguments<'_>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_fmt(text)?;
    out.flush()
}

/// As [`say!`], without the line break.
pub fn print(text: Arguments<'_>) {
    if let Err(cause) = write(text) {
        complain!("kd-enroll: cannot write to standard output: {cause}");
        std::process::exit(2);
    }
}

pub fn complain(text: Arguments<'_>) {
    let _ = writeln!(io::stderr(), "{text}");
}
