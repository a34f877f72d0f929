//! The same fingers give the same bytes on every terminal, and holds where there are releases.

use kd_tests::built::checkout;
use serde_json::Value;

use crate::keyboard::*;
use crate::{Kind, Rig, sandbox};

const COMPOSE: u16 = 70;

/// Shift, Caps Lock, rollover, a typo and the keypad. It types `!Aabc+`.
fn medley() -> Fingers {
    let fingers = Fingers::default().chord(SHIFT, code('1'));
    let fingers = fingers.tap(CAPS_LOCK).taps("a").tap(CAPS_LOCK);
    let fingers = fingers.press(code('a'), 0.4, 0.2).taps("bx").tap(BACKSPACE);
    fingers.taps("c").tap(KEYPAD_PLUS).tap(ENTER)
}

fn start_probe(rig: &mut dyn Rig, steps: &str) {
    rig.start(&format!(
        "/built/examples/probe {steps} >/run/answer; echo done"
    ));
    rig.expect("Password:");
}

fn finish_probe(rig: &mut dyn Rig) -> Value {
    let screen = rig.wait(&|screen| screen.ends_with("done"));
    let words: Vec<_> = screen.split_whitespace().collect();
    assert_eq!(words, ["Password:", "done"], "stray characters");
    serde_json::from_str(&rig.sh("cat /run/answer")).unwrap()
}

fn probe(rig: &mut dyn Rig, steps: &str, fingers: Fingers) -> Value {
    start_probe(rig, steps);
    rig.play(fingers);
    finish_probe(rig)
}

fn holds(answer: &Value) -> Vec<Option<f32>> {
    serde_json::from_value(answer["times"]["holds"].clone()).unwrap()
}

fn gives_the_same_bytes(kind: Kind) {
    let sandbox = sandbox();
    let rig = &mut *kind.rig(&sandbox);
    let answer = probe(rig, "password", medley());
    println!("{answer}");
    assert_eq!(answer["text"], "!Aabc+");
    assert_eq!(answer["channel"], kind.channel());
    let holds: Vec<_> = holds(&answer).into_iter().flatten().collect();
    if kind == Kind::Tmux {
        assert!(holds.is_empty());
    } else {
        assert_eq!(holds.len(), 7, "each key has a hold, Enter included");
        assert!(holds[2] > 2.0 * holds[3], "rollover kept the long hold");
    }

    let new = Fingers::default;
    // The console's Russian keymap has no Ctrl-U.
    let erased = match kind {
        Kind::Console => new().taps("f").tap(BACKSPACE),
        _ => new().taps("f").chord(CTRL, code('u')),
    };
    let cases = [
        (
            "de",
            new().taps("=e;").chord(SHIFT, code('=')).taps("a"),
            "éöà",
        ),
        ("de", new().tap(COMPOSE).taps("ss"), "ß"),
        ("ru", erased.chord(SHIFT, code(';')).taps("b"), "Жи"),
    ];
    for (layout, fingers, text) in cases {
        rig.set_layout(layout);
        let answer = probe(rig, "password", fingers.tap(ENTER));
        println!("{answer}");
        assert_eq!(answer["text"], text);
    }

    let held = new().lean_on(code('f')).tap(ENTER);
    let answer = probe(rig, "password", held);
    let text = answer["text"].as_str().unwrap();
    assert!(
        text.starts_with("ааа") && text.chars().all(|c| c == 'а'),
        "auto-repeat gave {text}"
    );
}

#[test]
fn kitty_gives_the_same_bytes() {
    gives_the_same_bytes(Kind::Kitty);
}

#[test]
fn tmux_gives_the_same_bytes() {
    gives_the_same_bytes(Kind::Tmux);
}

#[test]
fn console_gives_the_same_bytes() {
    gives_the_same_bytes(Kind::Console);
}

#[test]
fn console_never_uses_keys_typed_elsewhere_or_for_a_remote_session() {
    let sandbox = sandbox();
    let rig = &mut *Kind::Console.rig(&sandbox);
    let typed = || Fingers::default().taps("ab").tap(ENTER);
    let answer = probe(rig, "remote password", typed());
    assert_eq!((&answer["text"], holds(&answer)), (&"ab".into(), vec![]));

    // Each key typed on console 2 is copied to ours at once, so that it could well be paired.
    start_probe(rig, "password");
    rig.sh(r#"chvt 2; exec 3</dev/tty2; stty -icanon <&3
        perl -e 'open T, ">", "/dev/tty1"; $| = 1; print "ready";
            ioctl T, 0x5412, $_ while sysread STDIN, $_, 1' <&3 >/run/copier &
        until [ -s /run/copier ]; do sleep 0.1; done"#);
    rig.play(Fingers::default().taps("xyz"));
    rig.sh("chvt 1");
    rig.play(typed());
    let answer = finish_probe(rig);
    assert_eq!(answer["text"], "xyzab");
    let seen: Vec<_> = holds(&answer).iter().map(Option::is_some).collect();
    assert_eq!(seen, [false, false, false, true, true, true]);
}

#[test]
#[ignore = "rewrites the recordings"]
fn record() {
    let kinds = [
        (Kind::Kitty, "kitty"),
        (Kind::Tmux, "tmux"),
        (Kind::Console, "console"),
    ];
    for (kind, name) in kinds {
        let sandbox = sandbox();
        let rig = &mut *kind.rig(&sandbox);
        rig.set_layout("de");
        let device = if kind == Kind::Console {
            "/dev/input/event0"
        } else {
            ""
        };
        rig.start(&format!(
            "/built/examples/record {device} >/run/recording; echo done"
        ));
        rig.expect("Recording:");
        rig.play(Fingers::default().taps("=e"));
        rig.play(medley());
        rig.expect("done");
        let path = checkout().join(format!("kd-terminal/recordings/{name}.txt"));
        std::fs::write(
            path,
            rig.sh("cat /run/recording").trim_end().to_owned() + "\n",
        )
        .unwrap();
    }
}
