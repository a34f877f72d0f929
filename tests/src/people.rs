//! People to choose a [`Cast`](crate::Cast) from: each is a list of attempts, oldest first.

use std::collections::BTreeMap;

use kd_core::sample::{Key, Rhythm, Timing};
use kd_core::synthetic::Typist;

use crate::attempt::{Attempt, Line};
use crate::built;

/// One person's attempts, with holds.
pub type Person = Vec<Attempt>;

/// The password of the CMU set.
pub const PASSWORD: &[u8] = b".tie5Roanl";
/// The code word that goes with it.
pub const CODE_WORD: &[u8] = b"velvet harbor";
/// The samples before a CMU person's first login.
pub const ENROLLMENT: usize = 20;

/// Whether the real people are there.
pub fn have_data() -> bool {
    built::data().join("field/cmu.csv").exists()
}

/// Synthetic typists.
pub fn synthetic(password: &[u8], code_word: &[u8]) -> Vec<Person> {
    let person = |seed| {
        let mut typist = Typist::new(seed);
        let mut line = move |text: &[u8]| Line {
            text: text.into(),
            rhythm: typist.type_text(&Key::of(text), Timing::Releases),
        };
        let attempt = |_| Attempt {
            password: line(password),
            code_word: line(code_word),
            fix: line(code_word),
        };
        (0..80).map(attempt).collect()
    };
    (1..=30).map(person).collect()
}

/// The people of `cmu.csv`. They typed no code word, so its keys take the times of the same
/// person's next two repetitions of the password, never across the end of the enrollment.
pub fn cmu() -> Vec<Person> {
    let person = |lines: Vec<Line>| {
        let (enrollment, logins) = lines.split_at(ENROLLMENT);
        let attempts = [enrollment, logins].into_iter().flat_map(|lines| {
            let code_word = move |first: usize| {
                let pair = [first, first + 1].map(|index| &lines[index % lines.len()].rhythm);
                let join = |times: fn(&Rhythm) -> &Vec<Option<f32>>, count| {
                    pair.into_iter()
                        .flat_map(times)
                        .copied()
                        .take(count)
                        .collect()
                };
                let rhythm = Rhythm {
                    intervals: join(|rhythm| &rhythm.intervals, CODE_WORD.len()),
                    holds: join(|rhythm| &rhythm.holds, CODE_WORD.len() + 1),
                };
                let text = CODE_WORD.into();
                Line { text, rhythm }
            };
            lines.iter().enumerate().map(move |(index, line)| Attempt {
                password: line.clone(),
                code_word: code_word(index + 1),
                fix: code_word(index + 3),
            })
        });
        attempts.collect()
    };
    read("cmu.csv").into_iter().map(person).collect()
}

/// The people of `nislab.csv`, who typed both texts, ten times. The challenge is answered with the
/// times of the code word itself.
pub fn nislab() -> Vec<Person> {
    let attempt = |pair: &[Line]| Attempt {
        password: pair[1].clone(),
        code_word: pair[0].clone(),
        fix: pair[0].clone(),
    };
    let person = |lines: Vec<Line>| lines.chunks(2).map(attempt).collect();
    read("nislab.csv").into_iter().map(person).collect()
}

/// Each subject's texts, by repetition and then by the text's name.
fn read(name: &str) -> Vec<Vec<Line>> {
    type Row = (String, String, u32, String, String, f32, Option<f32>);
    let mut file = csv::Reader::from_path(built::data().join("field").join(name))
        .expect("needs the typing data");
    let mut subjects = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for row in file.deserialize::<Row>() {
        let (subject, _, repetition, text, key, down, up) = row.unwrap();
        let keys = subjects
            .entry(subject)
            .or_default()
            .entry((repetition, text))
            .or_default();
        keys.push((key, down / 1000.0, up.map(|up| (up - down) / 1000.0)));
    }
    let subjects = subjects.into_values();
    subjects
        .map(|texts| texts.into_values().map(line).collect())
        .collect()
}

/// From each key's name, press and hold.
fn line(mut keys: Vec<(String, f32, Option<f32>)>) -> Line {
    // Where the set has no Enter, it follows at the text's mean pace.
    let (last, down, hold) = keys.last().unwrap();
    if last != "enter" {
        let pace = down / (keys.len() - 1) as f32;
        keys.push(("enter".into(), down + pace, *hold));
    }
    let text = keys.iter().map(|(key, ..)| match key.as_str() {
        "space" => " ",
        "enter" => "",
        key => key,
    });
    Line {
        text: text.collect::<String>().into(),
        rhythm: Rhythm {
            intervals: keys
                .windows(2)
                .map(|pair| Some(pair[1].1 - pair[0].1))
                .collect(),
            holds: keys.iter().map(|&(.., hold)| hold).collect(),
        },
    }
}
