//! A seed as a terminal shows it: a QR code, with the key beside it.

use std::os::fd::AsFd;

use qrcode::render::Renderer;
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use terminal_size::terminal_size_of;
use zeroize::Zeroizing;

/// Black on white, since many scanners cannot read a negative. Themes redefine the first colours of
/// the palette, so those are only for terminals that have no others.
const INK: &str = "\x1b[30;47m\x1b[38;5;232;48;5;231m";
const PLAIN: &str = "\x1b[0m";

/// The widest code, with its margin, that leaves room for the key and a prompt on 80 by 24.
const ROOM: usize = 45;
const GAP: &str = "  ";

/// The lines to write to `terminal`.
pub fn card(uri: &str, key: &str, terminal: impl AsFd) -> Zeroizing<String> {
    let columns = terminal_size_of(terminal).map_or(80, |(width, _)| width.0.into());
    laid_out(uri, key, columns)
}

fn laid_out(uri: &str, key: &str, columns: usize) -> Zeroizing<String> {
    let Some((picture, width)) = picture(uri).filter(|&(_, width)| width <= columns) else {
        return format!("Give your authenticator app this\ntime-based key:\n{key}\n").into();
    };
    let words = [
        "Scan this with an authenticator",
        "app, or give it this key:",
        "",
        key,
    ];
    let fits_beside = width + GAP.len() + key.len() <= columns;
    let (beside, below) = words.split_at(if fits_beside { words.len() } else { 0 });
    let first = picture.lines().count() / 3;

    let mut card = Zeroizing::new(String::new());
    for (row, line) in picture.lines().enumerate() {
        card.extend([INK, line, PLAIN]);
        if let Some(words) = row.checked_sub(first).and_then(|index| beside.get(index)) {
            card.extend([GAP, words]);
        }
        card.push('\n');
    }
    card.extend(below.iter().flat_map(|words| [words, "\n"]));
    card
}

/// The code, two modules to a character, and its width. `None` if no code can hold `uri`.
fn picture(uri: &str) -> Option<(Zeroizing<String>, usize)> {
    // A screen has no smudges to correct for.
    let code = QrCode::with_error_correction_level(uri, EcLevel::L).ok()?;
    let margin = (ROOM.saturating_sub(code.width()) / 2).clamp(2, 4);
    let colors = code.to_colors();
    let picture = Renderer::<Dense1x2>::new(&colors, code.width(), margin as u32).build();
    Some((picture.into(), code.width() + 2 * margin))
}

#[cfg(test)]
mod tests {
    use kd_core::authenticator::Seed;

    use super::*;

    #[test]
    fn the_key_is_always_whole_and_no_picture_wraps() {
        let seed = Seed::new().unwrap();
        for (length, columns, has_picture, rows) in [
            (8, 80, true, Some(23)),
            (30, 80, true, Some(23)),
            (8, 60, true, None),
            (90, 80, true, None),
            (8, 40, false, None),
            (9000, 80, false, None),
        ] {
            let card = laid_out(&seed.uri(&"x".repeat(length)), &seed.key(), columns);
            let shown = card.replace(INK, "").replace(PLAIN, "");
            assert!(shown.contains(&*seed.key()));
            assert_eq!(shown.contains('█'), has_picture);
            assert!(!has_picture || shown.lines().all(|line| line.chars().count() <= columns));
            assert!(rows.is_none_or(|rows| shown.lines().count() == rows));
        }
    }
}
