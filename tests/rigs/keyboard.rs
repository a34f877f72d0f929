//! What the rigs' fingers do, as Linux key codes going down and up.

use kd_core::sample::Rhythm;

pub const BACKSPACE: u16 = 14;
pub const ENTER: u16 = 28;
pub const CTRL: u16 = 29;
pub const SHIFT: u16 = 42;
pub const CAPS_LOCK: u16 = 58;
pub const KEYPAD_PLUS: u16 = 78;

/// A key code that goes down or up so many seconds from the start.
pub type Motion = (f32, u16, bool);

/// The key that has `c` on a US keyboard.
pub fn code(c: char) -> u16 {
    let rows = [
        (2, "1234567890-="),
        (16, "qwertyuiop"),
        (30, "asdfghjkl;"),
        (44, "zxcvbnm"),
        (57, " "),
    ];
    let place = |(first, row): (u16, &str)| Some(first + row.find(c)? as u16);
    rows.into_iter().find_map(place).unwrap()
}

/// Motions in the making.
#[derive(Default)]
pub struct Fingers {
    motions: Vec<Motion>,
    now: f32,
}

impl Fingers {
    /// Presses `key` for `hold` seconds, and moves on after `interval`.
    pub fn press(mut self, key: u16, hold: f32, interval: f32) -> Self {
        self.motions
            .extend([(self.now, key, true), (self.now + hold, key, false)]);
        self.now += interval;
        self
    }

    /// Holds `key` until it repeats. X repeats by itself; a PC keyboard sends the press again.
    pub fn lean_on(mut self, key: u16) -> Self {
        let again = (5..12).map(|tenths| (self.now + tenths as f32 / 10.0, key, true));
        self.motions.extend(again);
        self.press(key, 1.2, 1.4)
    }

    pub fn tap(self, key: u16) -> Self {
        self.press(key, 0.1, 0.25)
    }

    pub fn taps(self, text: &str) -> Self {
        text.chars().map(code).fold(self, Self::tap)
    }

    /// The modifier comes up first, as it often does.
    pub fn chord(self, modifier: u16, key: u16) -> Self {
        self.press(modifier, 0.15, 0.1).tap(key)
    }

    /// Types `text` and Enter to `rhythm`.
    pub fn line(mut self, text: &str, rhythm: &Rhythm) -> Self {
        for (index, key) in text.chars().map(code).chain([ENTER]).enumerate() {
            let interval = rhythm.intervals.get(index).copied().flatten();
            self = self.press(key, rhythm.holds[index].unwrap(), interval.unwrap_or(0.0));
        }
        self
    }

    /// The motions in order, each with the seconds since the one before.
    pub fn steps(mut self) -> Vec<Motion> {
        self.motions.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut previous = 0.0;
        for (time, ..) in &mut self.motions {
            *time -= std::mem::replace(&mut previous, *time);
        }
        self.motions
    }
}
