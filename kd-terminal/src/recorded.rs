//! Replays what real terminals sent while a script typed `é!Aabx`, Backspace, `c+` and Enter on a
//! German layout. `tests/rigs/run.sh --ignored record` renews the recordings.

use data_encoding::HEXLOWER;
use kd_core::console::Times;

use crate::editor::Editor;
use crate::evdev::pairing::Pairing;
use crate::keys::{Event, Parser};

/// Checks the text and the intervals, and gives the holds.
fn replay(recording: &str) -> Vec<Option<f32>> {
    let (mut parser, mut pairing, mut editor) =
        (Parser::default(), Pairing::new(), Editor::hidden());
    for line in recording.lines() {
        let fields: Vec<_> = line.split(' ').collect();
        let at: f64 = fields[0].parse().unwrap();
        let bytes = HEXLOWER.decode(fields[2].as_bytes()).unwrap();
        if fields[1] == "1" {
            bytes
                .as_chunks()
                .0
                .iter()
                .for_each(|event| pairing.note(event));
            while let Some((id, at)) = pairing.released() {
                editor.release(id, Some(at));
            }
            continue;
        }
        for byte in bytes {
            parser.feed(byte, at, &mut |event| match event {
                Event::Press(input, id) => {
                    editor
                        .press(input, pairing.pair(at).or(id), Some(at))
                        .unwrap();
                }
                Event::Release(id) => editor.release(id, Some(at)),
                _ => {}
            });
        }
    }
    let (text, Times::Text(rhythm)) = editor.finish().unwrap() else {
        panic!("no rhythm");
    };
    assert_eq!(&*text, "é!Aabc+".as_bytes());
    assert_near(&rhythm.intervals[1..], &[0.5, 0.5, 0.2, 0.0, 0.25, 0.25]);
    rhythm.holds.clone()
}

/// An expected 0 is a time that was not seen.
fn assert_near(times: &[Option<f32>], expected: &[f32]) {
    let near =
        |(time, expected): (&Option<f32>, &f32)| (time.unwrap_or(0.0) - expected).abs() < 0.04;
    assert!(
        times.len() == expected.len() && times.iter().zip(expected).all(near),
        "{times:?}"
    );
}

const HOLDS: [f32; 8] = [0.1, 0.1, 0.1, 0.4, 0.1, 0.1, 0.1, 0.1];

#[test]
fn kitty_gives_holds() {
    assert_near(&replay(include_str!("../recordings/kitty.txt")), &HOLDS);
}

#[test]
fn tmux_gives_presses() {
    assert_eq!(replay(include_str!("../recordings/tmux.txt")), []);
}

#[test]
#[cfg(all(target_pointer_width = "64", target_endian = "little"))]
fn the_console_gives_holds() {
    assert_near(&replay(include_str!("../recordings/console.txt")), &HOLDS);
}
