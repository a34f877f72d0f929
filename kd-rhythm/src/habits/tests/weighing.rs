use super::*;
use crate::sample::{Edit, Stroke};

#[test]
fn a_sample_of_any_rhythm_is_a_replay_even_before_that_rhythm_judges() {
    let (owner, other) = (&mut Typist::new(0), &mut Typist::new(2));
    let mut person = Person::enrolled(owner);
    let typed = person.typed(other, 3);
    person.learn(&typed, Voucher::StepUp);
    for _ in 0..2 {
        assert_eq!(person.weigh(&typed[1]).objection, Some(Reason::Replay));
        assert_eq!(person.weigh(&person.once(other)).objection, None);
        person.step_up(other);
        person.log_in(owner);
    }
}

#[test]
fn a_rhythm_that_the_code_word_has_lost_does_not_judge_by_the_password() {
    let (owner, other) = (&mut Typist::new(0), &mut Typist::new(2));
    let mut person = Person::enrolled(owner);
    let code_word = person.habits.texts[1].clone();
    person.add(other);
    let texts = vec![person.habits.texts[0].clone(), code_word];
    person.habits = Habits::new(&Models::default(), texts);
    assert!(person.knows(owner) && !person.knows(other));
}

#[test]
fn the_characters_that_are_retyped_at_the_challenge_count() {
    let owner = &mut Typist::new(0);
    let person = Person::enrolled(owner);
    let typed = person.once(owner);
    // The line is erased and the code word typed again, by `typist`.
    let score = |typist: &mut Typist| {
        let again = person.once(typist).remove(1);
        let stroke = |edit, key: usize| Stroke {
            edit,
            interval: again.intervals[key.saturating_sub(1)].unwrap(),
            hold: again.holds[key],
        };
        let keys = again.intervals.len();
        let mut strokes = vec![stroke(Edit::Erase, 0)];
        strokes.extend((0..keys).map(|key| stroke(Edit::Insert, key)));
        strokes.push(stroke(Edit::Enter, keys));
        let round = Round {
            correction: Some(&Correction { strokes }),
            ..Round::of(&typed)
        };
        person.habits.weigh(&round).unwrap().score
    };
    let alone = person.weigh(&typed).score;
    assert!((score(owner) - alone).abs() < 0.5);
    assert!(score(&mut Typist::new(1)) < alone - 1.0);
}

#[test]
fn the_usual_score_follows_the_owner_but_not_one_login() {
    let owner = &mut Typist::new(0);
    let mut person = Person::enrolled(owner);
    let probe = person.once(owner);
    let assumed = person.weigh(&probe).usual;
    person.log_in(owner);
    assert_eq!(person.weigh(&probe).usual, assumed);
    for _ in 0..5 {
        person.log_in(owner);
    }
    assert!(person.weigh(&probe).usual > assumed);
}

#[test]
fn a_channel_without_releases_is_plainer_until_the_owner_often_uses_one() {
    let owner = &mut Typist::new(0);
    let mut person = Person::enrolled(owner);
    let mut plainer = Vec::new();
    for _ in 0..6 {
        let mut typed = person.once(owner);
        assert_eq!(person.weigh(&typed).plainer, 0.0);
        // One text without releases is enough to be judged on presses.
        typed[0].holds.clear();
        plainer.push(person.weigh(&typed).plainer);
        typed[1].holds.clear();
        person.learn(&[typed], Voucher::Verdict);
    }
    assert_eq!(plainer, [1.0, 0.75, 0.5, 0.25, 0.0, 0.0]);
}

#[test]
fn strength_counts_a_rhythm_only_once_it_judges() {
    let mut person = Person::enrolled(&mut Typist::new(0));
    let strength = |person: &Person| person.habits.strength(Strictness::Lenient).presses;
    let before = strength(&person);
    // Someone who types like people in general is easy to pass for.
    let plain = &mut Typist::stranger(3);
    person.step_up(plain);
    assert_eq!(strength(&person), before);
    person.step_up(plain);
    assert!(
        strength(&person) > before,
        "{before:?} {:?}",
        person.rhythms()
    );
}
