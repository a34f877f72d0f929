use super::*;

const MINUTE: Duration = Duration::from_secs(60);
const IMPOSTOR: Sitting = Sitting(1);
const OWNER: Sitting = Sitting(2);

/// Counts rounds while the test is open, and gives the minutes for which it is then closed.
fn fail(test: &mut Test, sitting: Sitting, rounds: usize, now: Stamp) -> Option<u64> {
    for _ in 0..rounds {
        test.closing(now).inspect(|step| test.apply(step));
        if test.closed_until(now).is_none() {
            test.apply(&test.counting(sitting, Some(-1.0), now));
            test.closing(now).inspect(|step| test.apply(step));
        }
    }
    let end = test.closed_until(now);
    end.map(|end| end.since(now).as_secs() / 60)
}

fn admit(test: &mut Test, vouched: bool, now: Stamp) {
    for step in test.admitting(OWNER, vouched, now) {
        test.apply(&step);
    }
}

#[test]
fn waits_double_up_to_a_day_and_waiting_restarts_nothing() {
    let (mut test, mut now) = (Test::default(), Stamp::now());
    assert_eq!(
        fail(&mut test, IMPOSTOR, BUDGET - ROUNDS_PER_WAIT, now),
        None
    );
    for minutes in [15, 30, 60, 120, 240, 480, 960, 1440, 1440] {
        assert_eq!(fail(&mut test, IMPOSTOR, ROUNDS_PER_WAIT - 1, now), None);
        assert_eq!(fail(&mut test, IMPOSTOR, 1, now), Some(minutes));
        assert_eq!(fail(&mut test, IMPOSTOR, 20, now), Some(minutes));
        now = now.plus(30 * DAY);
    }
    assert_eq!(test.used(now), BUDGET + 8 * ROUNDS_PER_WAIT);
}

#[test]
fn a_login_forgives_its_own_rounds_and_the_others_count_for_a_day() {
    let (mut test, now) = (Test::default(), Stamp::now());
    fail(&mut test, IMPOSTOR, 2, now);
    fail(&mut test, OWNER, 2, now);
    admit(&mut test, false, now);
    assert_eq!(test.used(now), 2);
    assert_eq!(test.used(now.plus(DAY + MINUTE)), 0);
    assert_eq!(fail(&mut test, IMPOSTOR, BUDGET - 2, now), Some(15));
}

#[test]
fn another_factor_opens_it_and_an_old_copy_does_not_close_it_again() {
    let (mut test, now) = (Test::default(), Stamp::now());
    fail(&mut test, IMPOSTOR, BUDGET, now);
    let closed = test.clone();
    admit(&mut test, true, now);
    test.merge(&closed);
    assert_eq!((test.closed_until(now), test.used(now)), (None, 0));
}

#[test]
fn a_short_wait_never_replaces_a_long_one() {
    let (mut here, mut now) = (Test::default(), Stamp::now());
    while fail(&mut here, IMPOSTOR, BUDGET, now) != Some(1440) {
        now = now.plus(DAY);
    }
    let mut there = Test::default();
    fail(&mut there, OWNER, BUDGET, now.plus(MINUTE));
    there.merge(&here);
    assert_eq!(there.closed_until(now.plus(MINUTE)), here.closed_until(now));
}

#[test]
fn a_clock_set_back_neither_ends_a_wait_nor_stretches_it() {
    let (mut test, now) = (Test::default(), Stamp::now());
    fail(&mut test, IMPOSTOR, BUDGET, now.plus(365 * DAY));
    assert_eq!(fail(&mut test, IMPOSTOR, 1, now), Some(15));
    assert_eq!(fail(&mut test, IMPOSTOR, 1, now.plus(16 * MINUTE)), None);
    assert_eq!(fail(&mut test, IMPOSTOR, 1, now.minus(365 * DAY)), None);
}
