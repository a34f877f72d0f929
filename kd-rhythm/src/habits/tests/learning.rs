use super::*;
use crate::time::DAY;

fn is_learned(label: &Label) -> bool {
    matches!(label.role, Role::Learned(_))
}

fn slowed(typed: &Typed, factor: f32) -> Typed {
    let mut typed = typed.clone();
    let times = typed.iter_mut().flat_map(|rhythm| &mut rhythm.intervals);
    times.flatten().for_each(|time| *time *= factor);
    typed
}

#[test]
fn two_step_ups_teach_another_rhythm_and_the_first_is_as_it_was() {
    let (owner, other) = (&mut Typist::new(0), &mut Typist::new(2));
    let mut person = Person::enrolled(owner);
    let usual = person.once(owner);
    let before = person.weigh(&usual);

    let begun = person.step_up(other)[0].rhythm;
    assert!(!person.knows(other));
    assert_eq!(person.weigh(&usual), before);

    person.step_up(other);
    assert_eq!(person.rhythms(), [begun, RhythmId::default()]);
    assert!(person.knows(other) && !person.knows(&mut Typist::new(1)));
    assert_eq!(person.weigh(&usual).score, before.score - SWITCHING_COST);
    person.log_in(owner);
    assert_eq!(person.rhythms(), [RhythmId::default(), begun]);
}

#[test]
fn rounds_like_the_owners_join_their_rhythm() {
    let owner = &mut Typist::new(0);
    let mut person = Person::enrolled(owner);
    let labels = person.step_up(owner);
    assert!(labels.iter().all(|it| it.rhythm == RhythmId::default()));
    assert_eq!([person.samples(0), person.samples(1)], [23, 23]);
}

#[test]
fn one_login_makes_no_rhythm_judge_however_many_rounds_it_has() {
    let other = &mut Typist::new(2);
    let mut person = Person::enrolled(&mut Typist::new(0));
    let labels = person.learn(&person.typed(other, 9), Voucher::StepUp);
    assert_eq!((labels.len(), person.rhythms().len()), (9, 1));
    assert!(!person.knows(other));
    person.step_up(other);
    assert!(person.knows(other));
}

#[test]
fn bad_days_that_are_unlike_each_other_add_up_to_no_rhythm_and_hinder_none() {
    let other = &mut Typist::new(2);
    let mut person = Person::enrolled(&mut Typist::new(0));
    for day in 3..9 {
        person.step_up(&mut Typist::new(day));
    }
    person.step_up(other);
    person.step_up(&mut Typist::new(9));
    assert_eq!(person.rhythms(), [RhythmId::default()]);
    person.step_up(other);
    assert!(person.knows(other));
}

#[test]
fn a_verdict_teaches_only_the_rounds_that_were_like_the_owner() {
    let owner = &mut Typist::new(0);
    let mut person = Person::enrolled(owner);
    let doubtful = person.once(&mut Typist::new(1));
    let typed = [person.once(owner), doubtful.clone(), person.once(owner)];
    let labels = person.learn(&typed, Voucher::Verdict);
    assert!(labels.iter().map(is_learned).eq([true, false, true]));
    assert!(labels.iter().all(|it| it.rhythm == RhythmId::default()));
    assert_eq!(person.weigh(&doubtful).objection, Some(Reason::Replay));
}

#[test]
fn nothing_vouches_for_extreme_timing_or_a_replay() {
    let (owner, other) = (&mut Typist::new(0), &mut Typist::new(2));
    let mut person = Person::enrolled(owner);
    let old = person.once(owner);
    person.learn(std::slice::from_ref(&old), Voucher::Verdict);
    let new = person.once(owner);
    for typed in [slowed(&new, 8.0), slowed(&new, 0.01), old] {
        for voucher in [Voucher::Verdict, Voucher::StepUp] {
            assert_eq!(person.learn(std::slice::from_ref(&typed), voucher), []);
        }
    }
    let thrice = vec![person.once(other); 3];
    assert_eq!(person.learn(&thrice, Voucher::StepUp).len(), 1);

    // No model knows this password yet.
    person.change_password();
    let mut typed = person.once(owner);
    typed[0].intervals[3] = Some(60.0);
    assert_eq!(person.learn(&[typed], Voucher::StepUp), []);
}

#[test]
fn a_new_password_joins_after_five_samples() {
    let owner = &mut Typist::new(0);
    let mut person = Person::enrolled(owner);
    person.change_password();
    for _ in 0..FIRST_VERDICT {
        assert_eq!(person.weigh(&person.once(owner)).basis.part, Part::CodeWord);
        person.log_in(owner);
    }
    assert_eq!(person.weigh(&person.once(owner)).basis.part, Part::Whole);
}

#[test]
fn a_step_up_teaches_a_new_password_in_an_old_rhythm_or_a_new_one() {
    for seed in [0, 2] {
        let mut person = Person::enrolled(&mut Typist::new(0));
        person.change_password();
        let typist = &mut Typist::new(seed);
        // Their first samples were the enrollment's.
        person.typed(typist, 40);
        let rhythm = person.add(typist);
        let evidence = person.weigh(&person.once(typist));
        assert_eq!(
            (evidence.rhythm, evidence.basis.part),
            (rhythm, Part::Whole)
        );
        assert_eq!(
            (rhythm == RhythmId::default(), person.samples(0)),
            (seed == 0, 6)
        );
    }
}

#[test]
fn a_fourth_rhythm_replaces_the_least_recent_but_not_the_one_in_daily_use() {
    let owner = &mut Typist::new(0);
    let mut person = Person::enrolled(owner);
    let added = [2, 3, 4].map(|seed| person.add(&mut Typist::new(seed)));
    assert_eq!(person.rhythms(), [added[2], added[1], RhythmId::default()]);
    assert!(person.knows(owner));
}

#[test]
fn a_rhythm_is_dropped_once_the_owner_has_gone_on_for_90_days_without_it() {
    let (owner, other) = (&mut Typist::new(0), &mut Typist::new(2));
    let mut person = Person::enrolled(owner);
    person.add(other);
    let last_used = person.now;
    for _ in 0..GONE_ON {
        person.log_in(owner);
    }
    for (days, is_kept) in [(89, true), (90, false)] {
        person.now = last_used.plus(days * DAY);
        person.log_in(owner);
        assert_eq!(person.knows(other), is_kept);
    }
    assert_eq!(person.samples(1), 22 + GONE_ON);
}

#[test]
fn a_long_absence_drops_nothing() {
    let (owner, other) = (&mut Typist::new(0), &mut Typist::new(2));
    let mut person = Person::enrolled(owner);
    person.add(other);
    person.now = person.now.plus(400 * DAY);
    person.step_up(&mut Typist::new(3));
    person.log_in(owner);
    assert!(person.knows(owner) && person.knows(other));
}
