//! Taking turns at the work between two messages, in which a hash takes 19 MiB and a core.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// How many work at once. Each user has at most one turn, so one user never makes another wait.
const AT_ONCE: usize = 3;

#[derive(Default)]
struct Queue {
    working: Vec<u32>,
    /// Tickets and their uids, oldest first.
    waiting: Vec<(u64, u32)>,
    issued: u64,
}

impl Queue {
    fn next(&self) -> Option<u64> {
        let mut free = self
            .waiting
            .iter()
            .filter(|it| !self.working.contains(&it.1));
        Some(free.next().filter(|_| self.working.len() < AT_ONCE)?.0)
    }
}

/// First come, first served.
#[derive(Default)]
pub struct Turns(Mutex<Queue>, Condvar);

/// Ends on drop.
pub struct Turn<'a>(&'a Turns, u32);

impl Turns {
    /// Waits for a turn for `uid`.
    pub fn take(&self, uid: u32) -> Turn<'_> {
        let mut queue = self.lock();
        queue.issued += 1;
        let ticket = queue.issued;
        queue.waiting.push((ticket, uid));
        let called = self
            .1
            .wait_while(queue, |queue| queue.next() != Some(ticket));
        let mut queue = called.unwrap_or_else(PoisonError::into_inner);
        queue.waiting.retain(|it| it.0 != ticket);
        queue.working.push(uid);
        self.1.notify_all();
        Turn(self, uid)
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.lock().working.retain(|&uid| uid != self.1);
        self.0.1.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_who_is_working_lets_others_by_until_all_places_are_taken() {
        let next = |working: &[u32]| {
            let (working, waiting) = (working.into(), vec![(1, 7), (2, 7), (3, 8)]);
            let issued = 3;
            Queue {
                working,
                waiting,
                issued,
            }
            .next()
        };
        assert_eq!(next(&[]), Some(1));
        assert_eq!(next(&[7]), Some(3));
        assert_eq!(next(&[7, 8]), None);
        assert_eq!(next(&[1, 2, 3]), None);
    }
}
