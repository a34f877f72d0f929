//! Moments and periods on the wall clock, which may be set back or forward at any time.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// One day.
pub const DAY: Duration = Duration::from_secs(24 * 3600);

/// How far the clocks of machines that share templates may differ.
const SKEW: Duration = Duration::from_secs(300);

/// The last second of the year 9999, past which a date cannot be printed.
const LAST: Stamp = Stamp(253_402_300_799_000_000);

/// Microseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(u64);

impl Stamp {
    /// The present.
    pub fn now() -> Self {
        Self(0).plus(
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default(),
        )
    }

    /// `span` later.
    pub fn plus(self, span: Duration) -> Self {
        Self(
            self.0
                .saturating_add(span.as_micros().try_into().unwrap_or(u64::MAX)),
        )
        .min(LAST)
    }

    /// `span` earlier.
    pub fn minus(self, span: Duration) -> Self {
        Self(
            self.0
                .saturating_sub(span.as_micros().try_into().unwrap_or(u64::MAX)),
        )
    }

    /// The time since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    /// The generation that follows this one: `now`, unless the clock is behind.
    pub fn next(self, now: Self) -> Self {
        now.max(Self(self.0.saturating_add(1)))
    }

    /// Whole seconds since 1970.
    pub fn seconds(self) -> u64 {
        self.0 / 1_000_000
    }

    /// Whether only a wrong clock can explain this stamp.
    pub fn is_ahead_of(self, now: Self) -> bool {
        self > now.plus(SKEW)
    }
}

/// RFC 3339, in UTC, to the second.
impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_seconds(UNIX_EPOCH + LAST.min(*self).since(Self(0))).fmt(f)
    }
}

/// A stretch of time in which something is allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Period {
    /// Its start. Knowing it means that a clock set back cannot stretch the period.
    pub from: Stamp,
    /// Its end.
    pub until: Stamp,
}

impl Period {
    /// The `span` that starts at `from`.
    pub fn new(from: Stamp, span: Duration) -> Self {
        Self {
            from,
            until: from.plus(span),
        }
    }

    /// Whether it is running.
    pub fn contains(self, now: Stamp) -> bool {
        !self.from.is_ahead_of(now) && now < self.until
    }
}
