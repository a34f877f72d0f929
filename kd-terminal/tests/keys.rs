//! The key parser, the editor and the challenge's drawing, with no terminal.

mod invariants;

use kd_core::console::Times;
use kd_core::sample::{Edit, Rhythm};
use kd_terminal::editor::Editor;
use kd_terminal::keys::{Event, Input, Parser};
use kd_terminal::view::{Screen, View, printable};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Feeds `editor` pieces of input, each at its time in seconds.
fn feed<B: AsRef<[u8]>>(editor: &mut Editor, pieces: impl IntoIterator<Item = (f64, B)>) {
    let mut parser = Parser::default();
    for (at, piece) in pieces {
        for &byte in piece.as_ref() {
            parser.feed(byte, at, &mut |event| match event {
                Event::Press(input, id) => drop(editor.press(input, id, Some(at)).unwrap()),
                Event::Release(id) => editor.release(id, Some(at)),
                _ => {}
            });
        }
    }
}

fn hidden<B: AsRef<[u8]>>(pieces: impl IntoIterator<Item = (f64, B)>) -> (Vec<u8>, Rhythm) {
    let mut editor = Editor::hidden();
    feed(&mut editor, pieces);
    match editor.finish().unwrap() {
        (text, Times::Text(rhythm)) => (text.to_vec(), rhythm),
        other => panic!("{other:?}"),
    }
}

/// One piece every quarter of a second.
fn steadily<B>(pieces: impl IntoIterator<Item = B>) -> impl Iterator<Item = (f64, B)> {
    (0..).map(|index| f64::from(index) / 4.0).zip(pieces)
}

/// Keys as a plain terminal sends them, and as one with the kitty protocol does.
const SAME_KEYS: &[(&str, &str)] = &[
    ("a", "\x1b[97;;97u\x1b[97;1:3u"),
    (
        "!",
        "\x1b[57441;2u\x1b[49:33;2;33u\x1b[57441;1:3u\x1b[49;1:3u",
    ),
    ("A", "\x1b[57358;65u\x1b[97;65;65u"),
    ("a", "\x1b[97:65;66;97u"),
    ("aaa", "\x1b[97;;97u\x1b[97;1:2;97u\x1b[97;1:2;97u"),
    ("é", "\x1b[101;;233u"),
    ("e\u{301}", "\x1b[0;;101:769u"),
    ("ж", "\x1b[1078::59;;1078u"),
    ("å", "\x1b[97;3;229u"),
    ("港", "港"),
    (" ", "\x1b[32;129;32u"),
    ("7", "\x1b[57406;129;55u"),
    ("\x1bOk", "\x1b[57413u"),
    ("\t", "\x1b[9u"),
    ("\x7f", "\x1b[127;129u"),
    ("\x08", "\x1b[127;5u"),
    ("\x17", "\x1b[119;69u"),
    ("\x15", "\x1b[1075::117;5u"),
    ("\x01", "\x1b[97;5u"),
    ("\x1b[D", "\x1b[57417u"),
    ("\x1bOC", "\x1b[1;129C\x1b[1;129:3C"),
    ("\x1b[1~", "\x1b[H"),
    ("\x1b[4~", "\x1b[57424u"),
    ("\x1b[3~", "\x1b[3;129~\x1b[3;129:3~"),
    // With no text field.
    ("é", "\x1b[233u"),
    ("É", "\x1b[233;65u"),
    ("?", "\x1b[47:63;2u"),
    // These type nothing: Alt-A, F1, Up and Escape.
    ("\x1ba", "\x1b[97;3u"),
    ("\x1b[[A", "\x1b[P"),
    ("\x1b[A", "\x1b[A"),
    ("\x1b", "\x1b[27u"),
];

#[test]
fn latin_1_is_kept_as_bytes_and_erased_one_at_a_time() {
    let keys = b"g\xfc\xdf\xe9\x7fe\r".iter().map(|&byte| [byte]);
    let (text, rhythm) = hidden(steadily(keys));
    assert_eq!(text, b"g\xfc\xdfe");
    assert_eq!(rhythm.intervals, [Some(0.25), Some(0.25), None, Some(0.25)]);
}

#[test]
fn ctrl_w_erases_a_word_and_ctrl_u_starts_again() {
    let keys = "x\x15a bc \x17d\r".bytes().map(|byte| [byte]);
    let (text, rhythm) = hidden(steadily(keys));
    assert_eq!(text, b"a d");
    assert_eq!(rhythm.intervals, [Some(0.25), None, Some(0.25)]);
}

#[test]
fn a_burst_costs_only_the_intervals_that_it_touched() {
    let pieces = [
        (0.0, "a"),
        (0.25, "b"),
        (1.0, "cd"),
        (1.25, "e"),
        (1.5, "\r"),
    ];
    let (_, rhythm) = hidden(pieces);
    assert_eq!(
        rhythm.intervals,
        [Some(0.25), None, None, Some(0.25), Some(0.25)]
    );
}

#[test]
fn a_hold_pairs_by_key_and_a_repeat_has_none() {
    let pieces = [
        "\x1b[49:33;2;33u",
        "\x1b[98;;98u",
        "\x1b[49;1:3u",
        "\x1b[98;1:2;98u",
    ];
    let pieces = pieces
        .into_iter()
        .chain(["\x1b[98;1:3u", "\x1b[13u", "\x1b[13;1:3u"]);
    let (text, rhythm) = hidden(steadily(pieces));
    assert_eq!(text, b"!bb");
    assert_eq!(rhythm.holds, [Some(0.5), Some(0.75), None, Some(0.25)]);
}

#[test]
fn a_correction_starts_with_the_reaction_time() {
    let mut editor = Editor::challenge("ba", -1.0).unwrap();
    feed(&mut editor, steadily(["\x7f", "\x1b[H", "a", "\r"]));
    let (text, Times::Correction(correction)) = editor.finish().unwrap() else {
        panic!("no correction");
    };
    assert_eq!(&*text, b"ab");
    let strokes = correction
        .strokes
        .iter()
        .map(|key| (key.edit, key.interval));
    let edits = [Edit::Erase, Edit::Move, Edit::Insert, Edit::Enter];
    assert!(strokes.eq(edits.into_iter().zip([1.0, 0.25, 0.25, 0.25])));
}

#[test]
fn control_characters_are_never_printed() {
    assert_eq!(printable("a\x1b]0;\x07\u{9b}\u{202e}\r\nb"), "a?]0;???\nb");
}

fn edits() -> impl Strategy<Value = Vec<&'static str>> {
    let keys = &[
        "a", "b", " ", "é", "港", "\x7f", "\x1b[D", "\x1b[C", "\x1b[3~", "\x01", "\x05",
    ];
    vec(select(keys), 0..40)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_bytes_are_safe(pieces in vec(prop_oneof![
        vec(any::<u8>(), 0..4),
        select(SAME_KEYS).prop_map(|(_, kitty)| kitty.as_bytes().to_vec()),
        "\x1b\\[[0-9:;]{0,24}[u~D]".prop_map(String::into_bytes),
    ], 0..60)) {
        invariants::any_input(&[pieces.concat(), b"\r".to_vec()].concat());
    }

    #[test]
    fn both_encodings_give_the_same_bytes(keys in vec(select(SAME_KEYS), 0..20)) {
        for editor in [Editor::hidden, || Editor::challenge("one two", 0.0).unwrap()] {
            let (mut plain, mut kitty) = (editor(), editor());
            feed(&mut plain, steadily(keys.iter().map(|key| key.0)));
            feed(&mut kitty, steadily(keys.iter().map(|key| key.1)));
            prop_assert_eq!(plain.text(), kitty.text());
        }
    }

    #[test]
    fn a_slow_link_may_cut_the_kitty_protocol_anywhere(
        keys in vec(select(SAME_KEYS), 0..20),
        size in 1..9_usize,
    ) {
        let whole: String = keys.iter().map(|key| key.1).chain(["\x1b[13u"]).collect();
        let cut = hidden(steadily(whole.as_bytes().chunks(size)));
        prop_assert_eq!(cut.0, hidden([(0.0, whole)]).0);
    }

    #[test]
    fn every_interval_is_that_of_two_neighbouring_presses(
        keys in vec((select(&["a", "é", "港", "\x7f"]), 1..64_u8), 0..30),
    ) {
        // The characters left, each with the number of its press.
        let mut left = Vec::new();
        let mut presses = Vec::new();
        let mut now = 0.0;
        for (number, (key, pause)) in keys.into_iter().chain([("\r", 8)]).enumerate() {
            now += f64::from(pause) / 64.0;
            presses.push((now, key));
            if key == "\x7f" { left.pop(); } else { left.push(number); }
        }
        let expected = left.windows(2).map(|pair| {
            (pair[1] == pair[0] + 1).then(|| (presses[pair[1]].0 - presses[pair[0]].0) as f32)
        });
        let (text, rhythm) = hidden(presses.clone());
        let spelled: String = left.iter().map(|&number| presses[number].1).collect();
        prop_assert_eq!(text, spelled.trim_end().as_bytes());
        prop_assert_eq!(&rhythm.intervals, &expected.collect::<Vec<_>>());
    }

    #[test]
    fn the_screen_follows_the_challenge_and_ends_blank(
        keys in edits(),
        columns in select(&[10_u16, 11, 24, 80]),
        ansi: bool,
    ) {
        let size = Screen { columns: columns.into(), rows: 24, ansi };
        let mut terminal = vt100::Parser::new(24.try_into()?, columns.try_into()?, 0);
        let mut editor = Editor::challenge("velvet 港 hrabor", 0.0).unwrap();
        let (mut view, label) = View::open("Fix:", editor.text(), size);
        terminal.process(&label);
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        for key in keys {
            feed(&mut editor, [(0.0, key)]);
            terminal.process(&view.draw(editor.text(), editor.cursor(), size));
            let screen = terminal.screen();
            let (row, column) = screen.cursor_position();
            let text = std::str::from_utf8(editor.text()).unwrap();
            let [all, before] = [screen.contents(), screen.contents_between(0, 0, row, column)]
                .map(|shown| squeeze(&shown).replace("Fix:", "").replace('<', ""));
            prop_assert!(squeeze(&text[..editor.cursor()]).ends_with(&before));
            prop_assert!(squeeze(&text[editor.cursor()..]).starts_with(&all[before.len()..]));
            if columns == 80 || ansi && columns < 20 {
                prop_assert_eq!(all, squeeze(text));
            }
        }
        editor.press(Input::Byte(b'\r'), None, None).unwrap();
        terminal.process(&view.draw(b"", 0, size));
        prop_assert_eq!(squeeze(&terminal.screen().contents()), "Fix:");
    }
}

/// A key of Windows Terminal going down, with its virtual-key code, its character and modifiers.
fn down(key: u32, unit: u32, modifiers: u32) -> String {
    format!("\x1b[{key};0;{unit};1;{modifiers};1_")
}

fn up(key: u32, unit: u32) -> String {
    format!("\x1b[{key};0;{unit};0;0;1_")
}

#[test]
fn windows_terminal_types_what_a_plain_terminal_would() {
    let keyless = |text: &str| {
        text.encode_utf16()
            .map(|it| down(0, it.into(), 0))
            .collect()
    };
    let same: [(&str, String); 12] = [
        (
            "A",
            down(16, 0, 16) + &down(65, 65, 16) + &up(16, 0) + &up(65, 97),
        ),
        ("aa", down(65, 97, 0).repeat(2)),
        ("@", down(81, 64, 9)),
        ("é", down(18, 0, 2) + &down(97, 0, 2) + &up(18, 233)),
        ("𝄞", down(231, 0xd834, 0) + &down(231, 0xdd1e, 0)),
        ("\x7f", down(8, 8, 0)),
        ("\x15", down(85, 21, 8)),
        ("\x1b[D\x1b[3~", down(37, 0, 256) + &down(46, 0, 256)),
        ("\x1ba", down(65, 97, 2)),
        ("\x1b[A", down(27, 27, 0) + &down(38, 0, 256)),
        ("pasted 港", keyless("pasted 港")),
        ("\x1b[?61;4c", keyless("\x1b[?61;4c")),
    ];
    let text = |keys: &str| {
        let mut editor = Editor::challenge("xy", 0.0).unwrap();
        feed(&mut editor, steadily([keys]));
        editor.text().to_vec()
    };
    for (plain, records) in same {
        assert_eq!(text(&records), text(plain), "{plain:?}");
    }
}
