//! Recorded samples as they would have been on another clock, with a typo, or from a script.

use kd_rhythm::population::{Kind, median};
use kd_rhythm::sample::Rhythm;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use super::data::Sample;
use super::protocol::Account;

/// `sample` with `change` applied to each text.
pub fn each_text(sample: &[Rhythm], change: impl FnMut(&Rhythm) -> Rhythm) -> Sample {
    sample.iter().map(change).collect()
}

/// `rhythm` with each time that it shows replaced, given its kind, position and value.
pub fn retimed(rhythm: &Rhythm, mut new: impl FnMut(Kind, usize, f32) -> f32) -> Rhythm {
    let mut all = |kind, times: &[Option<f32>]| {
        let times = times.iter().enumerate();
        times
            .map(|(position, time)| time.map(|time| new(kind, position, time)))
            .collect()
    };
    Rhythm {
        intervals: all(Kind::Interval, &rhythm.intervals),
        holds: all(Kind::Hold, &rhythm.holds),
    }
}

/// `rhythm` with each press and release moved to `seen(its time)`.
fn observed(rhythm: &Rhythm, start: f32, mut seen: impl FnMut(f32) -> f32) -> Rhythm {
    let mut presses = vec![(start, seen(start))];
    for (position, interval) in rhythm.intervals.iter().enumerate() {
        let time = presses[position].0 + interval.unwrap_or_default();
        presses.push((time, seen(time)));
    }
    retimed(rhythm, |kind, position, time| {
        let (real, from) = presses[position];
        let to = if kind == Kind::Hold {
            seen(real + time)
        } else {
            presses[position + 1].1
        };
        (to - from).max(0.0)
    })
}

/// As a channel that delivers events every `tick` seconds shows it.
pub fn on_clock(rhythm: &Rhythm, tick: f32, rng: &mut Pcg64Mcg) -> Rhythm {
    observed(rhythm, rng.random(), |time| (time / tick).ceil() * tick)
}

/// As a plain terminal shows it.
pub fn without_releases(sample: &[Rhythm]) -> Sample {
    each_text(sample, |rhythm| Rhythm {
        intervals: rhythm.intervals.clone(),
        holds: Vec::new(),
    })
}

/// With each event moved by up to `reach` seconds either way.
pub fn jittered(sample: &[Rhythm], reach: f32, rng: &mut Pcg64Mcg) -> Sample {
    each_text(sample, |rhythm| {
        observed(rhythm, 0.0, |time| time + rng.random_range(-reach..=reach))
    })
}

/// With the intervals, and apart from them the holds, up to about a third slower or quicker.
pub fn at_another_pace(sample: &[Rhythm], rng: &mut Pcg64Mcg) -> Sample {
    let [intervals, holds] = [(); 2].map(|()| rng.random_range(-0.3..0.3_f32).exp());
    each_text(sample, |rhythm| {
        retimed(rhythm, |kind, _, time| {
            time * if kind == Kind::Hold { holds } else { intervals }
        })
    })
}

/// With one key mistyped and erased, which loses its hold and the intervals on both sides.
pub fn with_typo(sample: &[Rhythm], rng: &mut Pcg64Mcg) -> Sample {
    let mut sample = Sample::from(sample);
    let rhythm = &mut sample[rng.random_range(..sample.len())];
    let key = rng.random_range(..rhythm.intervals.len().max(1));
    let intervals = rhythm
        .intervals
        .iter_mut()
        .take(key + 1)
        .skip(key.saturating_sub(1));
    intervals
        .chain(rhythm.holds.get_mut(key))
        .for_each(|time| *time = None);
    sample
}

/// The median of each time over `samples`, wherever `shape` shows one.
pub fn typical(shape: &[Rhythm], samples: &[&Sample]) -> Sample {
    let texts = shape.iter().enumerate().map(|(text, rhythm)| {
        retimed(rhythm, |kind, position, own| {
            let times = samples
                .iter()
                .filter_map(|sample| kind.time(&sample[text], position));
            median(times).unwrap_or(own)
        })
    });
    texts.collect()
}

/// What scripts that know the texts, but not the owner, would play.
pub fn scripts(account: &Account<'_>) -> [(&'static str, Sample); 3] {
    let shape = &account.enrollment[0];
    let even = each_text(shape, |rhythm| {
        retimed(rhythm, |kind, _, _| kind.norms().typical)
    });
    let general = shape.iter().zip(account.texts).map(|(rhythm, keys)| {
        let [intervals, holds] = [Kind::Interval, Kind::Hold].map(|kind| kind.usual(keys));
        retimed(rhythm, |kind, position, _| {
            kind.seconds(if kind == Kind::Hold {
                holds[position]
            } else {
                intervals[position]
            })
        })
    });
    [
        ("script: even intervals", even),
        ("script: general typing statistics", general.collect()),
        (
            "script: others' median on this text",
            typical(shape, &account.impostors),
        ),
    ]
}

/// Times drawn at random, at a pace and with a scatter that are themselves random.
pub fn random(shape: &[Rhythm], rng: &mut Pcg64Mcg) -> Sample {
    let mut draw = || rng.random_range(-1.0..1.0_f32);
    let intervals = (0.3 + 1.6 * draw(), 0.9 + 0.9 * draw());
    let holds = (draw(), 0.6 + 0.6 * draw());
    each_text(shape, |rhythm| {
        retimed(rhythm, |kind, _, _| {
            let (pace, scatter) = if kind == Kind::Hold { holds } else { intervals };
            kind.norms().typical * (pace + scatter * draw()).exp()
        })
    })
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn rhythm() -> Rhythm {
        Rhythm {
            intervals: vec![Some(0.113), Some(0.207), Some(0.331)],
            holds: vec![Some(0.087), Some(0.052), Some(0.101), None],
        }
    }

    #[test]
    fn a_clock_leaves_whole_ticks_near_the_real_times() {
        let seen = on_clock(&rhythm(), 0.02, &mut Pcg64Mcg::seed_from_u64(1));
        retimed(&seen, |kind, position, time| {
            assert!((time / 0.02 - (time / 0.02).round()).abs() < 1e-3);
            assert!((time - kind.time(&rhythm(), position).unwrap()).abs() < 0.02);
            time
        });
        assert_eq!(seen.holds[3], None);
    }

    #[test]
    fn a_typo_loses_the_times_around_one_key() {
        for seed in 0..10 {
            let sample = with_typo(&[rhythm()], &mut Pcg64Mcg::seed_from_u64(seed));
            let key = sample[0].holds.iter().position(Option::is_none).unwrap();
            let lost = (0..3).filter(|&position| sample[0].intervals[position].is_none());
            assert!(lost.eq(key.saturating_sub(1)..=key));
        }
    }
}
