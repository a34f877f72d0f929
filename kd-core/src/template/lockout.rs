//! Counting refusals, and locking the rhythm check after too many.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::{DAY, Stamp};

/// This many refusals start a lock.
pub const TRIES: usize = 5;

const FIRST_LOCK: Duration = Duration::from_secs(15 * 60);

/// How long a refusal's score bears on the next try from the same place.
const CARRY: Duration = Duration::from_secs(10 * 60);

/// Forgiven refusals are kept for a day, so that an import cannot count them again; this many.
const MAX_FORGIVEN: usize = 20;

/// The two counters. They are apart so that strangers without the password cannot lock the owner's
/// usual way in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lockout {
    /// Refusals with the password that the template knows.
    pub known_password: Counter,
    /// Refusals with any other: a wrong one, or a changed one.
    pub unknown_password: Counter,
}

impl Lockout {
    /// The counter for a password that the template knows, or does not.
    pub fn counter(&mut self, known: bool) -> &mut Counter {
        if known {
            &mut self.known_password
        } else {
            &mut self.unknown_password
        }
    }

    /// Ends both locks and forgets all refusals.
    pub fn clear(&mut self, now: Stamp) {
        for counter in self.both() {
            *counter = Counter {
                cleared: counter.newest().next(now),
                ..Counter::default()
            };
        }
    }

    /// Forgives the refusals that came from `origin`.
    pub fn forgive(&mut self, origin: &str) {
        for refusal in self
            .both()
            .into_iter()
            .flat_map(|counter| &mut counter.refusals)
        {
            refusal.forgiven |= refusal.origin == origin;
        }
    }

    /// Lets lapse what has lapsed by `now`, and mends what a wrong clock left in the future.
    pub fn update(&mut self, now: Stamp) {
        for counter in self.both() {
            counter.update(now);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.known_password.merge(&other.known_password);
        self.unknown_password.merge(&other.unknown_password);
    }

    fn both(&mut self) -> [&mut Counter; 2] {
        [&mut self.known_password, &mut self.unknown_password]
    }
}

/// Refusals since the last lock, and that lock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    /// Nothing up to this moment counts, on whichever machine it happened.
    cleared: Stamp,
    lock: Option<Lock>,
    /// Oldest first.
    refusals: Vec<Refusal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Lock {
    at: Stamp,
    doublings: u8,
    /// It has been seen to end, so a clock set back does not start it again.
    served: bool,
}

impl Lock {
    fn end(self) -> Stamp {
        self.at
            .plus(DAY.min(FIRST_LOCK * (1 << self.doublings.min(7))))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Refusal {
    at: Stamp,
    /// The remote host, or else the terminal.
    origin: String,
    score: Option<f32>,
    forgiven: bool,
}

impl Counter {
    /// The end of the lock, if one is running.
    pub fn locked_until(&self, now: Stamp) -> Option<Stamp> {
        self.lock
            .filter(|lock| !lock.served)
            .map(Lock::end)
            .filter(|&end| now < end)
    }

    /// The refusals that count towards the next lock.
    pub fn count(&self) -> usize {
        self.standing().count()
    }

    /// The scores of the refusals from `origin` that directly precede a try at `now`.
    pub fn earlier_scores(&self, origin: &str, now: Stamp) -> Vec<f32> {
        let recent = self
            .standing()
            .filter(|refusal| refusal.origin == origin && now.since(refusal.at) < CARRY);
        recent.filter_map(|refusal| refusal.score).collect()
    }

    /// Counts a refusal. Those made during a lock are not counted, and do not lengthen it.
    pub fn refuse(&mut self, origin: &str, score: Option<f32>, now: Stamp) {
        if self.locked_until(now).is_some() {
            return;
        }
        let at = self.newest().next(now);
        self.refusals.push(Refusal {
            at,
            origin: origin.into(),
            score,
            forgiven: false,
        });
        if self.count() >= TRIES {
            self.lock = Some(Lock {
                at,
                doublings: self.lock.map_or(0, |lock| lock.doublings.saturating_add(1)),
                served: false,
            });
            self.refusals.clear();
        }
    }

    fn standing(&self) -> impl Iterator<Item = &Refusal> {
        self.refusals.iter().filter(|refusal| !refusal.forgiven)
    }

    fn newest(&self) -> Stamp {
        self.refusals
            .iter()
            .map(|refusal| refusal.at)
            .fold(self.floor(), Stamp::max)
    }

    /// Refusals up to this moment are void, or have had their lock.
    fn floor(&self) -> Stamp {
        self.lock
            .map_or(self.cleared, |lock| lock.at.max(self.cleared))
    }

    fn update(&mut self, now: Stamp) {
        // A lock stamped next year must not last until then.
        let stamps = self.refusals.iter_mut().map(|refusal| &mut refusal.at);
        for stamp in stamps.chain(self.lock.as_mut().map(|lock| &mut lock.at)) {
            if stamp.is_ahead_of(now) {
                *stamp = now;
            }
        }
        if self.cleared.is_ahead_of(now) {
            self.cleared = now.minus(Duration::from_secs(1));
        }

        if let Some(lock) = &mut self.lock {
            lock.served |= now >= lock.end();
        }

        // Time spent locked is not quiet, or the longest lock would reset its own doubling.
        let active = self
            .standing()
            .map(|refusal| refusal.at)
            .chain(self.lock.map(Lock::end))
            .max();
        if let Some(active) = active.filter(|&active| now.since(active) >= DAY) {
            (self.cleared, self.lock) = (self.cleared.max(active), None);
            self.refusals.retain(|refusal| refusal.forgiven);
        }

        let mut excess = (self.refusals.len() - self.count()).saturating_sub(MAX_FORGIVEN);
        self.refusals.retain(|refusal| {
            let dropped = refusal.forgiven && (excess > 0 || now.since(refusal.at) >= DAY);
            excess = excess.saturating_sub(dropped.into());
            !dropped
        });
    }

    fn merge(&mut self, other: &Self) {
        self.cleared = self.cleared.max(other.cleared);
        self.lock = self
            .lock
            .max(other.lock)
            .filter(|lock| lock.at > self.cleared);
        self.refusals.extend(other.refusals.iter().cloned());
        let floor = self.floor();
        self.refusals.retain(|refusal| refusal.at > floor);
        // Of two copies of a refusal, the forgiven one comes first and is kept.
        self.refusals
            .sort_by_key(|refusal| (refusal.at, refusal.origin.clone(), !refusal.forgiven));
        self.refusals
            .dedup_by(|a, b| (a.at, &a.origin) == (b.at, &b.origin));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn refuse(lockout: &mut Lockout, origin: &str, times: usize, now: Stamp) -> Option<u64> {
        for _ in 0..times {
            lockout.update(now);
            lockout.known_password.refuse(origin, Some(-1.0), now);
        }
        lockout
            .known_password
            .locked_until(now)
            .map(|end| end.since(now).as_secs() / 60)
    }

    #[test]
    fn locks_double_up_to_a_day_and_lapse_after_a_quiet_one() {
        let (mut lockout, mut now) = (Lockout::default(), Stamp::now());
        for minutes in [15, 30, 60, 120, 240, 480, 960, 1440, 1440] {
            assert_eq!(refuse(&mut lockout, "tty1", TRIES - 1, now), None);
            assert_eq!(refuse(&mut lockout, "tty1", 1, now), Some(minutes));
            assert_eq!(refuse(&mut lockout, "tty1", 20, now), Some(minutes));
            now = now.plus(MINUTE * (minutes as u32 + 1));
        }
        assert_eq!(lockout.unknown_password, Counter::default());
        assert_eq!(refuse(&mut lockout, "tty1", TRIES, now.plus(DAY)), Some(15));
    }

    #[test]
    fn a_success_forgives_only_its_own_origin() {
        let (mut lockout, now) = (Lockout::default(), Stamp::now());
        refuse(&mut lockout, "tty1", 2, now);
        refuse(&mut lockout, "198.51.100.7", 2, now);
        lockout.forgive("tty1");
        assert_eq!(lockout.known_password.count(), 2);
        assert_eq!(lockout.known_password.earlier_scores("tty1", now).len(), 0);
        assert_eq!(
            lockout.known_password.earlier_scores("198.51.100.7", now),
            [-1.0; 2]
        );
        assert_eq!(
            lockout
                .known_password
                .earlier_scores("198.51.100.7", now.plus(11 * MINUTE))
                .len(),
            0
        );
        lockout.update(now.plus(DAY + MINUTE));
        assert!(lockout.known_password.refusals.is_empty());
    }

    #[test]
    fn a_clock_set_back_neither_ends_a_lock_nor_stretches_it() {
        let (mut lockout, now) = (Lockout::default(), Stamp::now());
        refuse(&mut lockout, "tty1", TRIES, now.plus(365 * DAY));
        assert_eq!(refuse(&mut lockout, "tty1", 1, now), Some(15));
        assert_eq!(refuse(&mut lockout, "tty1", 1, now.plus(16 * MINUTE)), None);
        assert_eq!(refuse(&mut lockout, "tty1", 1, now.minus(365 * DAY)), None);
    }

    #[test]
    fn forgiven_refusals_are_bounded() {
        let (mut lockout, now) = (Lockout::default(), Stamp::now());
        for _ in 0..100 {
            assert_eq!(refuse(&mut lockout, "tty1", 1, now), None);
            lockout.forgive("tty1");
        }
        assert_eq!(lockout.known_password.refusals.len(), MAX_FORGIVEN + 1);
    }
}
