//! The five statistical tests that make up the genetic hash's fitness.
//!
//! All arithmetic is on integers, so every platform evolves the same winner.

/// A string of 4 to 128 bits, in whole groups of four.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    pub value: u128,
    pub len: u32,
}

/// How far a bit string is from looking random. Smaller is better.
///
/// All but `long_run` are χ² statistics, in thousandths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statistics {
    /// The balance of ones and zeros.
    pub monobit: u32,
    /// The balance of the sixteen patterns of four bits.
    pub poker: u32,
    /// The number of runs of equal bits.
    pub runs: u32,
    /// The length of the longest run, in bits.
    pub long_run: u32,
    /// Agreement with the same string two bits along; one bit along would repeat `runs`.
    pub autocorrelation: u32,
}

impl Statistics {
    pub(super) fn of(Bits { value, len }: Bits) -> Self {
        let low = |bits: u128, count: u32| bits & (u128::MAX >> (128 - count));
        let changes = |shift: u32| low(value ^ (value >> shift), len - shift).count_ones();

        let hands = len / 4;
        let mut seen = [0; 16];
        for hand in 0..hands {
            seen[(value >> (4 * hand)) as usize & 15] += 1;
        }
        let squares: u32 = seen.iter().map(|count| count * count).sum();

        Self {
            monobit: balance(low(value, len).count_ones(), len),
            poker: 16_000 * squares / hands - 1000 * hands,
            runs: balance(changes(1), len - 1),
            long_run: longest_ones(low(value, len)).max(longest_ones(low(!value, len))),
            autocorrelation: balance(changes(2), len - 2),
        }
    }

    /// Zero for a perfect string, and lower the worse it does.
    pub fn fitness(self) -> i64 {
        let tests = [
            self.monobit,
            self.poker,
            self.runs,
            1000 * self.long_run,
            self.autocorrelation,
        ];
        -tests.into_iter().map(i64::from).sum::<i64>()
    }

    /// Each test's name, its statistic, and the largest value that passes for 128 bits.
    ///
    /// The χ² limits are at α = 0.01; a run longer than 14 bits is about as rare.
    pub fn table(self) -> [(&'static str, f64, f64); 5] {
        let whole = |thousandths: u32| f64::from(thousandths) / 1000.0;
        [
            ("monobit", whole(self.monobit), 6.635),
            ("poker", whole(self.poker), 30.578),
            ("runs", whole(self.runs), 6.635),
            ("long runs", f64::from(self.long_run), 14.0),
            ("autocorrelation", whole(self.autocorrelation), 6.635),
        ]
    }
}

/// χ², in thousandths, for `hits` out of `trials` tosses of a fair coin.
fn balance(hits: u32, trials: u32) -> u32 {
    1000 * (2 * hits).abs_diff(trials).pow(2) / trials
}

fn longest_ones(mut bits: u128) -> u32 {
    let mut length = 0;
    while bits != 0 {
        bits &= bits >> 1;
        length += 1;
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(value: u128, len: u32) -> [u32; 5] {
        let s = Statistics::of(Bits { value, len });
        [s.monobit, s.poker, s.runs, s.long_run, s.autocorrelation]
    }

    #[test]
    fn all_ones() {
        // 16²/16; 16·4²/4 − 4; 15²/15; one run; 14²/14.
        assert_eq!(of(0xffff, 16), [16_000, 60_000, 15_000, 16, 14_000]);
    }

    #[test]
    fn alternating_bits_are_balanced_but_fail_the_rest() {
        assert_eq!(of(0x5555, 16), [0, 60_000, 15_000, 1, 14_000]);
    }

    #[test]
    fn a_mixed_string() {
        // 9 ones: 2²/16. Four different hands: 16·4/4 − 4. 7 changes of 15: 1²/15. Four zeros
        // together. 9 of the 14 pairs two apart differ: 4²/14.
        assert_eq!(of(0b1110_0001_1011_0110, 16)[..4], [250, 12_000, 66, 4]);
        assert_eq!(of(0b1110_0001_1011_0110, 16)[4], 1142);
    }

    #[test]
    fn the_full_width_does_not_overflow() {
        assert_eq!(of(0, 128), [128_000, 480_000, 127_000, 128, 126_000]);
    }
}
