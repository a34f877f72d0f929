//! Whatever a client sends is either refused or safe to act on.

mod invariants;

use std::io::{ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use kd_agent::wire::{self, MAX_REPLY, Reply, VERSION};
use kd_core::console::{Channel, Times};
use kd_core::sample::{Key, Timing};
use kd_core::secret::MAX_LINE;
use kd_core::synthetic::Typist;
use kd_sitting::own::{Command, Request};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

fn line(text: &[u8], times: Times) -> Vec<u8> {
    postcard::to_allocvec(&Reply::Line(text.to_vec().into(), times, Channel::Kitty)).unwrap()
}

fn typed(text: &[u8]) -> Vec<u8> {
    let rhythm = Typist::new(0).type_text(&Key::of(text), Timing::Releases);
    line(text, Times::Text(rhythm))
}

fn sound_messages() -> Vec<Vec<u8>> {
    let request = Request {
        command: Command::Enroll {
            samples: Some(20),
            code_word_only: false,
        },
        person: Some("alice".into()),
    };
    let correction = Typist::new(0).correct(Timing::Releases);
    vec![
        postcard::to_allocvec(&(VERSION, request)).unwrap(),
        typed("café au lait".as_bytes()),
        line(b"fixed", Times::Correction(correction)),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_message_is_refused_or_sound(
        mut message in prop::sample::select(sound_messages()),
        changes in vec(any::<(Index, u8)>(), 1..4),
    ) {
        for (at, byte) in changes {
            *at.get_mut(&mut message) = byte;
        }
        invariants::any_input(&message);
    }
}

#[test]
fn the_longest_line_fits_and_a_longer_one_does_not() {
    assert!(invariants::any_input(&typed(&[b'a'; MAX_LINE])));
    assert!(!invariants::any_input(&typed(&[b'a'; MAX_LINE + 1])));
}

#[test]
fn a_message_that_is_too_long_or_never_ends_is_given_up_on() {
    for (start, kind) in [(u32::MAX, ErrorKind::InvalidData), (9, ErrorKind::TimedOut)] {
        let (mut client, agent) = UnixStream::pair().unwrap();
        client.write_all(&start.to_le_bytes()).unwrap();
        let patience = Duration::from_millis(if start == 9 { 20 } else { 60_000 });
        let error = wire::read::<Reply>(&agent, MAX_REPLY, patience).err();
        assert_eq!(error.unwrap().kind(), kind);
    }
}
