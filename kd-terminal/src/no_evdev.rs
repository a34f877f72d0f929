//! Stands in for `evdev.rs` on systems without a Linux console.

use std::os::fd::BorrowedFd;

use crate::keys::KeyId;
use crate::tty::Tty;

pub enum Evdev {}

pub fn console_number(_: &Tty) -> Option<u32> {
    None
}

impl Evdev {
    pub fn open(_: &Tty) -> Option<Self> {
        None
    }

    pub fn devices(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        std::iter::empty()
    }

    pub fn update(&mut self, _: &Tty) {}

    pub fn pair(&mut self, _: f64) -> Option<KeyId> {
        None
    }

    pub fn released(&mut self) -> Option<(KeyId, f64)> {
        None
    }
}
