//! What each user may take of the agent. Nobody's excess comes out of anyone else's share.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The connections that one user can have open, and everyone together.
const OPEN_EACH: usize = 8;
const OPEN_IN_ALL: usize = 256;

/// So many at once, and then one in each span.
struct Rate(u32, Duration);

const REQUESTS: Rate = Rate(100, Duration::from_millis(200));
/// Of passwords, codes and tests. One that passes is given back.
const TRIES: Rate = Rate(10, Duration::from_secs(60));

/// A token bucket, kept as the time at which it will be full again.
struct Bucket(Instant);

impl Bucket {
    fn take(&mut self, Rate(burst, span): Rate, now: Instant) -> Result<(), Duration> {
        let full_at = self.0.max(now) + span;
        match (full_at - now).saturating_sub(burst * span) {
            Duration::ZERO => {
                self.0 = full_at;
                Ok(())
            }
            wait => Err(wait),
        }
    }
}

struct Caller {
    open: usize,
    requests: Bucket,
    tries: Bucket,
}

/// Those who are connected, or have lately been.
#[derive(Default)]
pub struct Callers(Mutex<HashMap<u32, Caller>>);

/// One connection's place, which is given up on drop.
pub struct Seat<'a> {
    callers: &'a Callers,
    pub uid: u32,
}

impl Callers {
    /// A place for `uid`, or what to tell them.
    pub fn admit(&self, uid: u32, now: Instant) -> Result<Seat<'_>, &'static str> {
        let mut callers = self.lock();
        callers.retain(|_, it| it.open > 0 || it.requests.0.max(it.tries.0) > now);
        let open: usize = callers.values().map(|it| it.open).sum();
        let caller = callers.entry(uid).or_insert(Caller {
            open: 0,
            requests: Bucket(now),
            tries: Bucket(now),
        });
        // The last half of the places is kept for those who have none.
        let room = OPEN_IN_ALL / if caller.open == 0 { 1 } else { 2 };
        if caller.open >= OPEN_EACH {
            return Err("you have too many commands waiting at once; end one of them");
        } else if open >= room {
            return Err("kd-agent is busy; try again in a minute");
        }
        (caller.requests.take(REQUESTS, now))
            .map_err(|_| "you have sent too many requests; try again in a moment")?;
        caller.open += 1;
        Ok(Seat { callers: self, uid })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<u32, Caller>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seat<'_> {
    /// Takes a try, or says how long it is until there is one.
    pub fn charge(&self, now: Instant) -> Result<(), Duration> {
        self.with(|caller| caller.tries.take(TRIES, now))
    }

    /// Gives a try back.
    pub fn refund(&self) {
        self.with(|caller| caller.tries.0 -= TRIES.1);
    }

    fn with<T>(&self, act: impl FnOnce(&mut Caller) -> T) -> T {
        let mut callers = self.callers.lock();
        act(callers.get_mut(&self.uid).expect("a seated caller is kept"))
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.with(|caller| caller.open -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_uses_up_only_its_own_share() {
        let (callers, now) = (&Callers::default(), Instant::now());
        let flood = |uid| (0..1000).flat_map(move |_| callers.admit(uid, now));
        assert_eq!(flood(1).count(), REQUESTS.0 as usize);
        assert!(callers.admit(1, now + REQUESTS.1).is_ok());
        let held: Vec<_> = flood(2).collect();
        assert_eq!(held.len(), OPEN_EACH);
        let _crowd: Vec<_> = (3..100).flat_map(flood).collect();
        assert!(callers.admit(100, now).is_ok());
    }

    #[test]
    fn failed_tries_outlast_the_connection_and_come_back_with_time() {
        let (callers, now) = (Callers::default(), Instant::now());
        for _ in 0..TRIES.0 {
            let seat = callers.admit(1, now).unwrap();
            seat.charge(now).unwrap();
            seat.refund();
            seat.charge(now).unwrap();
        }
        let seat = callers.admit(1, now).unwrap();
        assert_eq!(seat.charge(now), Err(TRIES.1));
        assert_eq!(callers.admit(2, now).unwrap().charge(now), Ok(()));
        assert!(seat.charge(now + TRIES.1).is_ok() && seat.charge(now + TRIES.1).is_err());
    }
}
