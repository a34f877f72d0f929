//! A template of format 1, from a synthetic typist. Every release must open it whole, so the file
//! is never made again.

use kd_core::hash::Workspace;
use kd_core::model::Models;
use kd_core::sample::{Key, Timing, Typing};
use kd_core::scoring::{self, Strictness, Text};
use kd_core::synthetic::Typist;
use kd_core::template::{State, Template, Texts};

const FILE: &[u8] = include_bytes!("fixtures/format-1.template");
const PASSWORD: &str = "orange window sill";
const CODE_WORD: &str = "velvet harbor lights at dusk";

#[test]
fn the_header_is_as_it_was_stored() {
    let mut header = Template::read(&mut { FILE }).unwrap().header;
    let then = header.local.last.unwrap().at;
    assert_eq!(header.state(then), State::Enrolled);
    assert_eq!((header.local.uid, header.local.unreported), (Some(1000), 6));
    assert!(header.is_exempt(then));
    assert!(header.lockout.known_password.locked_until(then).is_some());
    assert_eq!(header.codes_left(), 7);

    let mut works = |code: &str| {
        let line = format!("{code} {PASSWORD}");
        let (given, _) = header.find_code(line.as_bytes(), then).unwrap();
        header.charge_code(&given)
    };
    assert!(!works("7a3g-c9r1-8cng-56v5-e3bp"), "it was spent");
    assert!(works("ex7r-7zxv-dj9f-hq70-0dke"));
    assert!(works("v7zk-gg9e-xh61-sxrh-f66m"), "the invitation");
}

#[test]
fn both_texts_open_and_still_tell_their_owner() {
    let Texts::Sealed(texts) = Template::read(&mut { FILE }).unwrap().texts else {
        panic!("the texts are lost");
    };
    for (stored, text) in [(texts.password, PASSWORD), (texts.code_word, CODE_WORD)] {
        let open = stored
            .open(text.as_bytes(), &mut Workspace::default())
            .unwrap();
        let memory = &open.memory;
        assert_eq!(memory.count(Timing::Releases), 21);

        let score = |seed| {
            let keys = Key::of(text.as_bytes());
            let rhythm = Typist::new(seed).type_text(&keys, Timing::Releases);
            let typing = &Typing { keys, rhythm };
            let evidence = scoring::weigh(&Models::default(), &[Text { memory, typing }]);
            evidence.verdict(None, &[], Strictness::Balanced).score
        };
        assert!(score(0) > 0.0 && score(1) < 0.0, "{text}");
    }
}
