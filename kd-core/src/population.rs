//! How people in general type, on the logarithmic scale that suits typing times.

/// One kind of time across people.
#[derive(Clone, Copy)]
pub struct Kind {
    /// Seconds added before the logarithm, so that the shortest times do not dominate.
    pub offset: f64,
    /// The usual time plus the offset, in seconds.
    pub typical: f64,
    /// Spread of typists' overall pace.
    pub between: f64,
    /// Spread of one typist's keys around that pace.
    pub within: f64,
    /// Spread of one typist's repetitions of one key.
    pub repeat: f64,
}

/// From press to press.
pub const INTERVAL: Kind = Kind {
    offset: 0.02,
    typical: 0.21,
    between: 0.30,
    within: 0.45,
    repeat: 0.16,
};
/// From press to release.
pub const HOLD: Kind = Kind {
    offset: 0.03,
    typical: 0.12,
    between: 0.20,
    within: 0.16,
    repeat: 0.09,
};

impl Kind {
    /// Seconds on the logarithmic scale.
    pub fn scale(&self, seconds: f32) -> f64 {
        (f64::from(seconds.max(0.0)).min(3600.0) + self.offset).ln()
    }

    /// The inverse of [`Kind::scale`].
    pub fn seconds(&self, scaled: f64) -> f32 {
        (scaled.exp() - self.offset).max(0.012) as f32
    }
}
