//! What must hold for any bytes at all. The property tests and the fuzzer both check this.

use kd_core::console::{Channel, Question, Times};
use kd_core::reply::{self, Request};
use kd_core::sample::{Correction, Key};

/// Takes `bytes` as a hostile client's reply, and as a hostile server's prompt.
pub fn any_input(bytes: &[u8]) {
    for question in [Question::Password, Question::Fix("ab")] {
        let Ok(answer) = reply::decode(bytes, question) else {
            continue;
        };
        let sound = |time: &f32| (0.0..61.0).contains(time);
        match (&answer.times, question) {
            (Times::None, _) => assert_eq!(answer.channel, Channel::Untimed),
            (Times::Text(rhythm), Question::Password) => {
                let keys = Key::of(&answer.text).len();
                assert_eq!(rhythm.intervals.len(), keys - 1);
                assert!([0, keys].contains(&rhythm.holds.len()));
                assert!((rhythm.intervals.iter().chain(&rhythm.holds).flatten()).all(sound));
            }
            (Times::Correction(Correction { strokes }), Question::Fix(_)) => {
                assert!(strokes.len() <= Correction::MAX_STROKES);
                let sound = |hold: Option<f32>| hold.iter().all(sound);
                assert!((strokes.iter()).all(|key| sound(Some(key.interval)) && sound(key.hold)));
            }
            _ => panic!("the times do not fit the question"),
        }
    }
    if let Ok(prompt) = std::str::from_utf8(bytes)
        && let Some(request) = Request::parse(prompt)
    {
        let rebuilt = reply::prompt(None, request.question());
        assert_eq!([request.lead, &rebuilt].concat(), prompt);
    }
}
