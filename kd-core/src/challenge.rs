//! The code word, and the challenge made from it (Pryimak et al. 2021).

use std::ops::RangeInclusive;

use zeroize::Zeroizing;

use crate::hash::tagged;

/// How many characters a code word has.
pub const LENGTH: RangeInclusive<usize> = 12..=40;

const MIN_DIFFERENT: usize = 5;

/// Why a text cannot be a code word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsuitable {
    /// Too short or too long.
    #[error("A code word has {} to {} characters.", LENGTH.start(), LENGTH.end())]
    Length,
    /// It could not be shown.
    #[error("A code word is printable UTF-8 text, with no space at either end.")]
    Unprintable,
    /// It has too little to swap.
    #[error("A code word needs at least {MIN_DIFFERENT} different characters.")]
    Monotonous,
    /// Showing it would give the password away.
    #[error("The code word is shown on screen, so it must not resemble the password.")]
    LikePassword,
    /// It could not say who is typing.
    #[error("Someone else on this account has that code word. Choose another.")]
    Taken,
    /// Trying one after another would find someone else's.
    #[error(
        "Too many code words were tried today. Go on tomorrow, or ask an administrator to unlock you."
    )]
    TooMany,
}

/// Checks a newly chosen code word.
pub fn vet(code_word: &[u8], password: &[u8]) -> Result<(), Unsuitable> {
    let text = str::from_utf8(code_word).map_err(|_| Unsuitable::Unprintable)?;
    let firsts = text
        .char_indices()
        .filter(|&(at, c)| c != ' ' && text.find(c) == Some(at));
    if resembles(code_word, password) {
        Err(Unsuitable::LikePassword)
    } else if !LENGTH.contains(&text.chars().count()) {
        Err(Unsuitable::Length)
    } else if text.trim() != text
        || text.contains(|c: char| c.is_control() || c.is_whitespace() && c != ' ')
    {
        Err(Unsuitable::Unprintable)
    } else if firsts.count() < MIN_DIFFERENT {
        Err(Unsuitable::Monotonous)
    } else {
        Ok(())
    }
}

/// Whether someone who reads `code_word` has much of `password`, ignoring case and spaces.
pub fn resembles(code_word: &[u8], password: &[u8]) -> bool {
    let [code_word, password] = [code_word, password].map(|text| {
        let mut folded = Zeroizing::new(text.to_ascii_lowercase());
        folded.retain(|&byte| byte != b' ');
        folded
    });
    // Half of the password or eight bytes of it, but not a syllable shared by chance.
    let piece = password
        .len()
        .div_ceil(2)
        .clamp(5, 8)
        .min(password.len().max(3));
    let shares_piece = password
        .windows(piece)
        .any(|piece| code_word.windows(piece.len()).any(|other| other == piece));
    let edits = strsim::generic_levenshtein(&*code_word, &*password);
    shares_piece || 5 * edits <= 2 * code_word.len().max(password.len())
}

/// `code_word` with two different characters swapped, neither a space. The random `swap` picks them.
pub fn swapped(code_word: &str, swap: u32) -> Zeroizing<String> {
    let mut chars = Zeroizing::new(Vec::with_capacity(code_word.len()));
    chars.extend(code_word.chars());
    let pairs = (0..chars.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    let pairs: Vec<_> = pairs
        .filter(|&(a, b)| chars[a] != chars[b] && chars[a] != ' ' && chars[b] != ' ')
        .collect();
    // Mixed with the text, so that the stored number alone does not tell the positions.
    let [a, b, c, d, ..] = tagged("swap", &[&swap.to_le_bytes(), code_word.as_bytes()]);
    if let Some(pick) = (u32::from_le_bytes([a, b, c, d]) as usize).checked_rem(pairs.len()) {
        chars.swap(pairs[pick].0, pairs[pick].1);
    }
    let mut shown = Zeroizing::new(String::with_capacity(code_word.len()));
    shown.extend(chars.iter());
    shown
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_swap_moves_two_different_letters_and_all_pairs_occur() {
        let text = "añña bob";
        let seen: BTreeSet<String> = (0..500)
            .map(|swap| swapped(text, swap).to_string())
            .collect();
        for shown in &seen {
            let moved: Vec<_> = text
                .chars()
                .zip(shown.chars())
                .filter(|(a, b)| a != b)
                .collect();
            assert!(
                matches!(moved[..], [(a, b), (c, d)] if (a, b) == (d, c) && a != ' ' && b != ' '),
                "{shown}"
            );
        }
        // 21 pairs of seven letters, less three of equal ones.
        assert_eq!(seen.len(), 18);
    }

    #[test]
    fn unsuitable_code_words_are_told_apart() {
        for (code_word, fault) in [
            (&b"too short"[..], Unsuitable::Length),
            (&[b'a'; 41], Unsuitable::Length),
            (b"velvet harbor ", Unsuitable::Unprintable),
            (b"velvet\x1bharbor", Unsuitable::Unprintable),
            (b"velvet caf\xe9 table", Unsuitable::Unprintable),
            (b"abab abab abab", Unsuitable::Monotonous),
            (b"my CORRECT HORSE ran away", Unsuitable::LikePassword),
            (b"c0rrect-h0rse-7", Unsuitable::LikePassword),
        ] {
            assert_eq!(
                vet(code_word, b"CorrectHorse7"),
                Err(fault),
                "{}",
                code_word.escape_ascii()
            );
        }
        assert_eq!(
            vet("тихая гавань у моря".as_bytes(), b"CorrectHorse7"),
            Ok(())
        );
        assert_eq!(vet(b"the rolling stones", b"leonardo dicaprio"), Ok(()));
        assert_eq!(vet(b"velvet harbor", b"a"), Ok(()));
        assert_eq!(vet(b"velvet harbor", b"vet"), Err(Unsuitable::LikePassword));
    }
}
