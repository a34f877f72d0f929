//! What must hold for any bytes at all. The property tests and the fuzzer both check this.

use kd_core::console::Times;
use kd_core::sample::{Correction, Edit, Key};
use kd_terminal::editor::Editor;
use kd_terminal::keys::{Event, Parser};
use kd_terminal::view::{Screen, View};

/// Types `bytes` at a hidden prompt and at a challenge, on a screen that keeps changing width.
pub fn any_input(bytes: &[u8]) {
    let mut events = Vec::new();
    let mut parser = Parser::default();
    let mut now = 0.0;
    for &byte in bytes {
        now += [0.0, 0.0, 0.02, 0.2][usize::from(byte) % 4];
        let before = events.len();
        parser.feed(byte, now, &mut |event| events.push((event, now)));
        assert!(events.len() - before <= Parser::MAX_EVENTS);
    }
    let screen = |index: usize| Screen {
        columns: usize::from(bytes.get(index / 8).map_or(80, |byte| byte % 100 + 1)),
        rows: 3,
        ansi: bytes.len().is_multiple_of(2),
    };
    edit(Editor::hidden(), &events, |_, _| {});

    let challenge = Editor::challenge("velvet 港 hrabör", 0.0).unwrap();
    let (mut view, _) = View::open("Fix: ", challenge.text(), screen(0));
    edit(challenge, &events, |editor, index| {
        let drawn = view.draw(editor.text(), editor.cursor(), screen(index));
        let drawn = std::str::from_utf8(&drawn).expect("only UTF-8 is drawn");
        let allowed = |c| "\x08\r\n".contains(c) || (c == '\x1b' && screen(index).ansi);
        assert!(drawn.chars().all(|c| !c.is_control() || allowed(c)));
    });
}

fn edit(mut editor: Editor, events: &[(Event, f64)], mut draw: impl FnMut(&Editor, usize)) {
    for (index, &(event, at)) in events.iter().enumerate() {
        match event {
            Event::Press(input, id) => match editor.press(input, id, Some(at)) {
                Ok(Some(Edit::Enter)) => return check_answer(&editor),
                Ok(_) => draw(&editor, index),
                Err(_) => return,
            },
            Event::Release(id) => editor.release(id, Some(at)),
            _ => {}
        }
        assert!(editor.cursor() <= editor.text().len());
    }
}

fn check_answer(editor: &Editor) {
    let (text, times) = editor.finish().unwrap();
    assert!(!text.iter().any(|byte| b"\r\n\x1b\x7f".contains(byte)));
    match &times {
        Times::Text(rhythm) => {
            let keys = Key::of(&text).len();
            assert_eq!(rhythm.intervals.len(), keys - 1);
            assert!([0, keys].contains(&rhythm.holds.len()));
            let mut seen = rhythm.intervals.iter().chain(&rhythm.holds).flatten();
            assert!(seen.all(|time| time.is_finite() && *time > 0.0));
        }
        Times::Correction(Correction { strokes }) => {
            assert!((1..=Correction::MAX_STROKES).contains(&strokes.len()));
            assert!(strokes.iter().all(|stroke| stroke.interval >= 0.0));
        }
        Times::None => panic!("a terminal always has times"),
    }
}
