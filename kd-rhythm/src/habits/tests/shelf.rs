use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::time::DAY;

type Items = Vec<(Label, ())>;

/// Runs of up to `longest` items, in `rhythms` rhythms, within `days`.
fn items(rhythms: u32, days: u32, longest: u32) -> impl Strategy<Value = Items> {
    let role = prop_oneof![
        4 => Just(Role::Learned(Timing::Presses)),
        2 => Just(Role::Seen),
        1 => Just(Role::Batch { samples: 20, with_holds: 0 }),
    ];
    let run = (0..rhythms, 0..days, 1..longest, role).prop_map(|(rhythm, day, length, role)| {
        let label = |nonce| Label {
            at: Stamp::default().plus(day * DAY),
            nonce,
            rhythm: RhythmId(Stamp::default().plus(rhythm * HOUR)),
            role,
        };
        (0..length)
            .map(|nonce| (label(nonce), ()))
            .collect::<Items>()
    });
    prop::collection::vec(run, 0..12).prop_map(|runs| runs.concat())
}

fn shelf(items: &Items) -> Shelf<()> {
    merged(&Shelf::default(), &items.iter().copied().collect())
}

fn merged(a: &Shelf<()>, b: &Shelf<()>) -> Shelf<()> {
    let mut both = a.clone();
    both.extend(b.iter().copied());
    both
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_shelf_stays_within_its_bounds(items in items(7, 200, 80)) {
        let shelf = shelf(&items);
        let rhythms = shelf.rhythms();
        prop_assert!(rhythms.len() <= RHYTHMS + 1);
        prop_assert!(shelf.iter().all(|(label, _)| rhythms.contains(&label.rhythm)));
        let counts = rhythms.iter().map(|&it| shelf.count(Some(it), Timing::Presses));
        prop_assert!(counts.clone().all(|count| count <= Memory::WINDOW));
        prop_assert!(counts.filter(|&count| count >= FIRST_VERDICT).count() <= RHYTHMS);
        for rhythm in rhythms {
            let is_seen = |(it, _): &&(Label, ())| (it.rhythm, it.role) == (rhythm, Role::Seen);
            prop_assert!(shelf.iter().filter(is_seen).count() <= Memory::UNLEARNED);
        }
    }

    #[test]
    fn someone_who_could_be_judged_still_can(a in items(7, 400, 8), b in items(7, 400, 8)) {
        let can_judge = |shelf: &Shelf<()>| {
            let mut rhythms = shelf.rhythms().into_iter();
            rhythms.any(|it| shelf.count(Some(it), Timing::Presses) >= FIRST_VERDICT)
        };
        let (a, b) = (shelf(&a), shelf(&b));
        prop_assert!(!can_judge(&a) || can_judge(&merged(&a, &b)));
    }

    #[test]
    fn copies_merge_in_any_order_to_the_same_samples(
        [a, b, c] in prop::array::uniform3(items(3, 89, 80)),
    ) {
        let all = shelf(&[&a[..], &b, &c].concat());
        let [a, b, c] = [a, b, c].map(|items| shelf(&items));
        prop_assert_eq!(&merged(&merged(&a, &b), &c), &all);
        prop_assert_eq!(&merged(&b, &merged(&c, &a)), &all);
    }

    /// Which samples of a dropped rhythm come back with it depends on the order, but machines that
    /// have heard of each other agree.
    #[test]
    fn two_copies_agree_after_one_exchange_even_where_rhythms_are_dropped(
        [a, b] in prop::array::uniform2(items(7, 200, 80)),
    ) {
        let (a, b) = (shelf(&a), shelf(&b));
        let both = merged(&a, &b);
        prop_assert_eq!(&merged(&b, &a), &both);
        prop_assert_eq!(&merged(&both, &both), &both);
    }
}
