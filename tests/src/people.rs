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

const FILE: &str = "field/cmu.csv";

/// Whether the real people are there.
pub fn have_data() -> bool {
    built::data().join(FILE).exists()
}

/// The real people of the CMU set if the data is there, and else synthetic typists.
pub fn usual() -> Vec<Person> {
    match have_data() {
        true => cmu(),
        false => synthetic(PASSWORD, CODE_WORD),
    }
}

/// The first line of a file in the field format.
pub const FIELD_HEADING: &str = "subject,typist,rep,text,key,down_ms,up_ms\n";

/// The rows of that format for one typist's `attempts` at one subject's account.
pub fn field_rows(subject: usize, typist: usize, attempts: &[Attempt]) -> String {
    let mut rows = String::new();
    for (repetition, attempt) in attempts.iter().enumerate() {
        for (text, line) in [
            ("password", &attempt.password),
            ("code-word", &attempt.code_word),
        ] {
            let mut down = 0.0;
            for (index, (pause, key)) in line.presses().into_iter().enumerate() {
                down += f64::from(pause) * 1e3;
                let hold = line.rhythm.holds.get(index).copied().flatten();
                let up = hold.map_or(String::new(), |hold| {
                    (down + f64::from(hold) * 1e3).to_string()
                });
                let key = String::from_utf8(key)
                    .unwrap()
                    .replace('\r', "enter")
                    .replace(' ', "space");
                rows += &format!("{subject},{typist},{repetition},{text},{key},{down},{up}\n");
            }
        }
    }
    rows
}

/// Synthetic typists.
pub fn synthetic(password: &[u8], code_word: &[u8]) -> Vec<Person> {
    (1..=30)
        .map(|seed| typist(seed, password, code_word).take(80).collect())
        .collect()
}

/// One synthetic typist's endless attempts.
pub fn typist(seed: u64, password: &[u8], code_word: &[u8]) -> impl Iterator<Item = Attempt> {
    let mut typist = Typist::new(seed);
    let mut line = move |text: &[u8]| Line {
        text: text.into(),
        rhythm: typist.type_text(&Key::of(text), Timing::Releases),
    };
    std::iter::repeat_with(move || Attempt {
        password: line(password),
        code_word: line(code_word),
        fix: line(code_word),
    })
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
    read().into_iter().map(person).collect()
}

/// Each subject's repetitions, in order.
fn read() -> Vec<Vec<Line>> {
    type Row = (String, String, u32, String, String, f32, f32);
    let file = csv::Reader::from_path(built::data().join(FILE));
    let mut subjects = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for row in file.expect("needs the typing data").deserialize::<Row>() {
        let (subject, _typist, repetition, _text, _key, down, up) = row.unwrap();
        let keys = subjects
            .entry(subject)
            .or_default()
            .entry(repetition)
            .or_default();
        keys.push([down, up].map(|milliseconds| milliseconds / 1000.0));
    }
    let line = |keys: Vec<[f32; 2]>| Line {
        text: PASSWORD.into(),
        rhythm: Rhythm {
            intervals: keys
                .windows(2)
                .map(|pair| Some(pair[1][0] - pair[0][0]))
                .collect(),
            holds: keys.iter().map(|[down, up]| Some(up - down)).collect(),
        },
    };
    let subjects = subjects.into_values();
    subjects
        .map(|lines| lines.into_values().map(line).collect())
        .collect()
}
