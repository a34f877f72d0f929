//! What holds of anything that a client sends. The fuzzer shares this.

use kd_agent::wire::{self, MAX_REPLY, Opening, Reply};
use kd_core::console::{Question, Times};
use kd_core::sample::{Correction, Key};
use kd_core::scoring;
use kd_sitting::own::Command;

/// Takes `body` as each kind of message, and says whether it was a usable answer.
pub fn any_input(body: &[u8]) -> bool {
    let _ = wire::decode::<Reply>(&mut &*body, MAX_REPLY);
    let frame = [&(body.len() as u32).to_le_bytes(), body].concat();
    let opening = wire::decode::<Opening>(&mut &*frame, MAX_REPLY).ok();
    if let Some((_, request)) = opening.filter(|(_, request)| request.vet().is_ok()) {
        assert!(body.len() <= MAX_REPLY);
        assert!(
            !request
                .person
                .unwrap_or_default()
                .contains(char::is_control)
        );
        if let Command::Enroll { samples, .. } = request.command {
            assert!((10..=100).contains(&samples.unwrap_or(10)));
        }
    }

    let mut is_usable = false;
    for question in [Question::Password, Question::Fix("")] {
        let reply = wire::decode::<Reply>(&mut &*frame, MAX_REPLY).ok();
        let Some(answer) = reply.and_then(|reply| reply.answer_to(question)) else {
            continue;
        };
        is_usable = true;
        let times: Vec<_> = match &answer.times {
            Times::None => Vec::new(),
            Times::Text(rhythm) => {
                let keys = Key::of(&answer.text).len();
                assert_eq!(
                    (question, rhythm.intervals.len() + 1),
                    (Question::Password, keys)
                );
                assert!(rhythm.holds.is_empty() || rhythm.holds.len() == keys);
                let _ = scoring::check(rhythm);
                [&rhythm.intervals[..], &rhythm.holds].concat()
            }
            Times::Correction(Correction { strokes }) => {
                assert!(question != Question::Password && strokes.len() <= Correction::MAX_STROKES);
                strokes
                    .iter()
                    .flat_map(|it| [Some(it.interval), it.hold])
                    .collect()
            }
        };
        assert!(
            times
                .iter()
                .flatten()
                .all(|time| (0.0..=60.0).contains(time))
        );
    }
    is_usable
}
