//! Types recorded timing on a terminal, faithfully even on a busy machine.

use std::cell::Cell;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::panic::{self, AssertUnwindSafe};
use std::thread;
use std::time::{Duration, Instant};

use kd_core::sample::Rhythm;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::Pty;
use crate::ioctl::count_unread;

/// A key read later than this is a disturbance. People's own intervals vary by 20 ms and more.
const TOLERANCE: Duration = Duration::from_millis(10);

/// How often a disturbed line is started again before it is typed come what may.
const RESTARTS: usize = 8;

/// Erases the line and its timing.
pub const CTRL_U: &[u8] = b"\x15";

thread_local! {
    static DISTURBED: Cell<bool> = const { Cell::new(false) };
}

/// The bytes of one key, and the seconds since the key before it.
pub type Press = (f32, Vec<u8>);

/// The presses that type `text` and Enter to `rhythm`, after a pause of `reaction` seconds.
pub fn presses(reaction: f32, text: &[u8], rhythm: &Rhythm) -> Vec<Press> {
    let mut keys = Vec::new();
    for chunk in text.utf8_chunks() {
        keys.extend(chunk.valid().chars().map(|c| c.to_string().into_bytes()));
        keys.extend(chunk.invalid().iter().map(|&byte| vec![byte]));
    }
    keys.push(b"\r".to_vec());
    assert_eq!(
        keys.len(),
        rhythm.intervals.len() + 1,
        "the rhythm is another text's"
    );
    let intervals = rhythm.intervals.iter().map(|interval| interval.unwrap());
    [reaction].into_iter().chain(intervals).zip(keys).collect()
}

impl Pty {
    /// Types `text` and Enter at a timed prompt. If the machine holds up a key, the line is
    /// started again with Ctrl-U, as a person would after a slip.
    pub fn replay(&self, text: impl AsRef<[u8]>, rhythm: &Rhythm) {
        let presses = presses(0.05, text.as_ref(), rhythm);
        for _ in 0..RESTARTS {
            if self.perform(&presses, true) {
                return;
            }
            println!("The machine held up a key. Typing the line again.");
            self.send(CTRL_U);
        }
        self.play(&presses);
    }

    /// Types `presses` once, however that turns out.
    pub fn play(&self, presses: &[Press]) {
        self.perform(presses, false);
    }

    /// Returns false if it gave up, which it may do before the last press.
    fn perform(&self, presses: &[Press], may_give_up: bool) -> bool {
        let (keyboard, slave) = (self.keyboard(), self.slave());
        let typist = || {
            let mut previous = Instant::now();
            let mut faithful = true;
            for (index, (pause, bytes)) in presses.iter().enumerate() {
                if !faithful && may_give_up {
                    return None;
                }
                let due = previous + Duration::from_secs_f32(pause.max(0.0));
                thread::sleep(due.saturating_duration_since(Instant::now()));
                std::io::Write::write_all(&mut &keyboard, bytes).unwrap();
                previous = when_read(&slave);
                // No interval ends at the first key.
                faithful &= index == 0 || previous < due + TOLERANCE;
            }
            Some(faithful)
        };
        let faithful = thread::scope(|scope| scope.spawn(typist).join().unwrap());
        if faithful == Some(false) {
            DISTURBED.set(true);
        }
        faithful.is_some()
    }
}

/// Waits until the program has read what was typed, for at most a second.
fn when_read(slave: &File) -> Instant {
    let start = Instant::now();
    // Polling makes the kernel deliver the bytes that are still on their way.
    let _ = poll(
        &mut [PollFd::new(slave.as_fd(), PollFlags::POLLIN)],
        PollTimeout::ZERO,
    );
    loop {
        let mut unread = 0;
        // SAFETY: the request gets a terminal and a pointer to the integer it fills.
        let _ = unsafe { count_unread(slave.as_raw_fd(), &raw mut unread) };
        if unread == 0 || start.elapsed().as_secs() > 0 {
            return Instant::now();
        }
        thread::sleep(Duration::from_micros(250));
    }
}

/// Runs `test`, and runs it again if it fails after a key was measured late when it was too late
/// to start the line again. A failure with faithful timing is never retried.
pub fn undisturbed(test: impl Fn()) {
    for _ in 0..2 {
        DISTURBED.set(false);
        match panic::catch_unwind(AssertUnwindSafe(&test)) {
            Ok(()) => return,
            Err(_) if DISTURBED.get() => {
                println!("The machine held up a key. Running the test again.")
            }
            Err(failure) => panic::resume_unwind(failure),
        }
    }
    test();
}
