//! When the rounds' joint evidence is enough.
//!
//! Each round is kept as its margin: its score less the bar of its own channel and texts, so that
//! rounds of any kind can be added up. The owner is admitted when the mean margin reaches zero.
//! It is a mean and no sum, because an impostor's likeness to the owner is the same in every
//! round: further rounds remove the noise, and prove nothing new.

use crate::habits::FIRST_VERDICT;
use crate::sample::Timing;
use crate::scoring::{Evidence, Part, Reason, Strictness};

/// The rounds that are judged before the rhythm closes.
pub const BUDGET: usize = 8;
/// The further rounds that are judged after each wait.
pub const ROUNDS_PER_WAIT: usize = 3;

/// A round's weight in the mean against the next one's, since owners warm up.
const FADING: f32 = 0.88;
/// The usual score that is assumed until the owner's own is known.
pub(crate) const ORDINARY: f32 = 1.5;
/// Usual scores, each with the part of the owner's excess over it that is added to the bar. Few
/// people are distinct enough for the second. More often the text or the keyboard is one that the
/// population model does not know, and it flatters impostors too.
const RAISES: [(f32, f32); 2] = [(0.5, 0.2), (2.0, 0.6)];
/// What the bar rises by on a channel without releases, for an owner who always has them. An
/// impostor who picks that channel then does about as well as on the owner's.
const PLAINER_CHANNEL: f32 = 0.5;
/// What the bar rises by when only one text of two is judged.
const ONE_TEXT: f32 = 0.4;
/// What it rises by once the budget is used up, here or before the owner's last login.
const SUSPICION: f32 = 0.3;
/// What a first round's bar rises by for each e-fold of unforgiven rounds. Each of the owner's
/// logins gives an impostor a new first round, and the luckiest of many is well above their mean.
/// Later rounds pay less, since luck averages out.
const LUCK: f32 = 0.2;
/// What the bar rises by again for the password alone. That is only a short cut, and a round that
/// misses it is not held to this in the next.
const SHORT_CUT: f32 = 0.2;
/// The part of a young template's allowance that is left when one text of two is judged.
const ONE_TEXT_ALLOWANCE: f32 = 0.4;

/// What differs between the two kinds of channel.
struct Terms {
    /// The lowest margin, so that a fumbled round can be made up for.
    floor: f32,
    /// What a round on its own must score above the bar. Each of `k` rounds pays a `k`th of it.
    haste: f32,
    /// What a template of [`FIRST_VERDICT`] samples is allowed in its first round, and after many.
    /// Its centres are off by the same amount in each round, so the owner cannot make that up by
    /// typing again.
    youth: [f32; 2],
}

impl Terms {
    fn of(timing: Timing) -> Self {
        let (floor, haste, youth) = match timing {
            Timing::Presses => (-0.65, 0.14, [0.3, 1.3]),
            Timing::Releases => (-0.35, 0.4, [0.65, 0.65]),
        };
        Self {
            floor,
            haste,
            youth,
        }
    }
}

/// The bar before anything is known of the owner. `kd-enroll refit bars` prints `balanced`'s.
pub fn fixed_bar(strictness: Strictness, timing: Timing) -> f32 {
    // Presses alone tell less, so the bar must move further to make the same difference.
    let (balanced, step) = match timing {
        Timing::Presses => (0.64, 0.55),
        Timing::Releases => (0.42, 0.4),
    };
    match strictness {
        Strictness::Lenient => balanced - step,
        Strictness::Balanced => balanced,
        Strictness::Strict => balanced + step,
    }
}

/// The margins of earlier rounds, oldest first.
#[derive(Clone, Copy, Default)]
pub struct Past<'a> {
    /// Since the owner was last admitted.
    pub running: &'a [f32],
    /// From the week before that, less the ones that led up to the owner's logins.
    pub unforgiven: &'a [f32],
}

/// Where a round leaves the running test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    /// This round's own score.
    pub score: f32,
    /// What is kept of it for the next.
    pub margin: f32,
    /// The joint evidence, as a score.
    pub joint: f32,
    /// What that has to reach.
    pub bar: f32,
    /// `None` if the owner is to be admitted.
    pub doubt: Option<Reason>,
}

/// The bar for this owner, on these texts and this channel.
fn own_bar(evidence: &Evidence, strictness: Strictness) -> f32 {
    let usual = evidence.usual.unwrap_or(ORDINARY);
    let raises = RAISES.map(|(from, part)| part * (usual - from).max(0.0));
    fixed_bar(strictness, evidence.basis.timing)
        + raises.iter().sum::<f32>()
        + ONE_TEXT * f32::from(evidence.basis.part != Part::Whole)
        + PLAINER_CHANNEL * evidence.plainer
}

/// What a template of few samples is allowed in the round numbered `round`, from 1.
pub(crate) fn allowance(samples: usize, timing: Timing, round: usize) -> f32 {
    let [first, late] = Terms::of(timing).youth;
    let youth = (FIRST_VERDICT as f32 / samples as f32).min(1.0).powi(2);
    youth * (late + (first - late) / round as f32)
}

/// How much of its [`allowance`] a round gets.
fn eased(evidence: &Evidence, round: usize) -> f32 {
    let part = match (evidence.rhythms, evidence.basis.part) {
        // A new rhythm must not be the easy way into a settled template.
        (2.., _) => 0.0,
        (_, Part::Whole) => 1.0,
        (_, Part::CodeWord | Part::Password) => ONE_TEXT_ALLOWANCE,
    };
    part * allowance(evidence.samples, evidence.basis.timing, round)
}

/// Judges a round together with those before it.
pub fn tally(past: Past<'_>, evidence: &Evidence, strictness: Strictness) -> Tally {
    let terms = Terms::of(evidence.basis.timing);
    let round = past.running.len() + 1;
    // Margins are measured from the lowest bar that any round will meet, so that no number of
    // rounds at the floor can pass.
    let own_bar = own_bar(evidence, strictness);
    let lowest = own_bar - eased(evidence, usize::MAX);
    let margin = match evidence.objection {
        Some(_) => terms.floor,
        None => (evidence.score - lowest).max(terms.floor),
    };
    let margins = past.running.iter().chain([&margin]);
    let (sum, weight) = margins.fold((0.0, 0.0), |(sum, weight), margin| {
        (FADING * sum + margin, FADING * weight + 1.0)
    });
    let joint = lowest + sum / weight;

    let unforgiven = past.unforgiven.len() as f32;
    let luck = (terms.haste + LUCK * unforgiven.max(1.0).ln()) / round as f32;
    let suspicion = (unforgiven / BUDGET as f32).min(1.0) + f32::from(round > BUDGET);
    let short_cut = SHORT_CUT * f32::from(evidence.basis.part == Part::Password);
    let bar = own_bar - eased(evidence, round) + luck + short_cut + SUSPICION * suspicion;
    let is_low = evidence.needs_threshold && joint < bar;
    Tally {
        score: evidence.score,
        margin,
        joint,
        bar,
        doubt: evidence.objection.or(is_low.then_some(Reason::Rhythm)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scoring::Basis;

    const TIMINGS: [Timing; 2] = [Timing::Presses, Timing::Releases];

    /// A round that scores `margin` above the `balanced` bar of a settled template.
    fn round(timing: Timing, margin: f32) -> Evidence {
        let mut evidence = Evidence {
            needs_threshold: true,
            samples: 100,
            basis: Basis {
                timing,
                ..Basis::default()
            },
            ..Evidence::default()
        };
        evidence.score = own_bar(&evidence, Strictness::Balanced) + margin;
        evidence
    }

    /// The number of the round that is accepted.
    fn accepted(rounds: impl IntoIterator<Item = Evidence>) -> Option<usize> {
        let mut running = Vec::new();
        for evidence in rounds {
            let past = Past {
                running: &running,
                unforgiven: &[],
            };
            let tally = tally(past, &evidence, Strictness::Balanced);
            if tally.doubt.is_none() {
                return Some(running.len() + 1);
            }
            running.push(tally.margin);
        }
        None
    }

    #[test]
    fn a_fumble_can_be_made_up_for_and_one_lucky_round_of_many_proves_nothing() {
        for timing in TIMINGS {
            let margins = |margins: &[f32]| accepted(margins.iter().map(|&m| round(timing, m)));
            assert_eq!(margins(&[0.45]), Some(1));
            assert_eq!(margins(&[-50.0, 1.0]), Some(2));
            assert_eq!(margins(&[-1.0, -1.0, -1.0, 1.0]), None);
            assert_eq!(margins(&[-0.1; 100]), None);
        }
    }

    #[test]
    fn rounds_on_one_channel_earn_nothing_on_the_other() {
        for [one, other] in [TIMINGS, [TIMINGS[1], TIMINGS[0]]] {
            assert_eq!(accepted([round(one, -0.1), round(other, -0.1)]), None);
        }
    }

    #[test]
    fn the_bar_rises_with_the_usual_score_and_never_falls_below_the_fixed_one() {
        for (timing, strictness) in TIMINGS
            .into_iter()
            .flat_map(|t| Strictness::ALL.map(|s| (t, s)))
        {
            let bar = |usual| {
                let usual = Some(usual);
                own_bar(
                    &Evidence {
                        usual,
                        ..round(timing, 0.0)
                    },
                    strictness,
                )
            };
            assert_eq!(bar(-9.0), fixed_bar(strictness, timing));
            assert!(bar(0.0) < bar(1.0) && bar(1.0) < bar(2.0));
            assert!(bar(9.0) - bar(5.0) > 3.0 && bar(9.0) < 8.0);
        }
    }

    #[test]
    fn few_samples_lower_the_bar_unless_there_is_another_rhythm() {
        for timing in TIMINGS {
            let young = |rhythms| Evidence {
                samples: 5,
                rhythms,
                ..round(timing, -0.2)
            };
            assert!(accepted([young(1); 2]).is_some());
            assert_eq!(accepted([young(2); BUDGET]), None);
        }
    }

    #[test]
    fn a_channel_plainer_than_the_owners_needs_more() {
        let on_a_channel = |plainer| Evidence {
            plainer,
            ..round(Timing::Presses, 0.4)
        };
        assert_eq!(accepted([on_a_channel(0.0)]), Some(1));
        assert_eq!(accepted([on_a_channel(1.0); BUDGET]), None);
    }

    #[test]
    fn each_unforgiven_round_raises_a_first_rounds_bar_more_than_a_later_ones() {
        let bar = |unforgiven: usize, earlier: usize| {
            let past = Past {
                running: &vec![0.0; earlier],
                unforgiven: &vec![-1.0; unforgiven],
            };
            tally(past, &round(Timing::Presses, 0.0), Strictness::Balanced).bar
        };
        assert!(bar(0, 0) < bar(1, 0) && bar(BUDGET, 0) + 0.1 < bar(7 * BUDGET, 0));
        assert!(bar(7 * BUDGET, 3) + 0.2 < bar(7 * BUDGET, 0));
    }

    #[test]
    fn the_youngest_template_needs_a_good_round_to_make_up_for_bad_ones() {
        for (timing, bad) in TIMINGS
            .into_iter()
            .flat_map(|t| (0..BUDGET).map(move |n| (t, n)))
        {
            let young = |margin| Evidence {
                samples: 2,
                ..round(timing, margin)
            };
            let rounds = std::iter::repeat_n(young(-9.0), bad + 1).chain([young(-0.4)]);
            assert_eq!(accepted(rounds), None, "{timing:?}, {bad}");
        }
    }

    #[test]
    fn an_objection_refuses_any_score_and_counts_against_the_next_round() {
        let replay = Evidence {
            objection: Some(Reason::Replay),
            ..round(Timing::Presses, 9.0)
        };
        assert_eq!(accepted([replay, round(Timing::Presses, 0.5)]), None);
    }
}
