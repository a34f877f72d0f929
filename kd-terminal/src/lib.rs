//! Bytes and key events in, timed keys out. The terminal is left as it was found.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
