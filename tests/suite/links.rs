//! People's typing through simulated links, the terminal's editor and the scoring. It takes the
//! CMU set if that is there, and synthetic typists otherwise. `--nocapture` prints the rates.

use kd_core::console::Times;
use kd_core::model::Models;
use kd_core::sample::{Key, Rhythm, Timing};
use kd_core::scoring::{self, Memory, Profile, Strictness};
use kd_terminal::editor::Editor;
use kd_terminal::keys::Input;
use kd_tests::attempt::Line;
use kd_tests::people::{self, ENROLLMENT, PASSWORD};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// Logins per person, straight after the enrollment.
const LOGINS: usize = 30;

/// Times are in seconds.
struct Link {
    name: &'static str,
    /// Each key is late by up to this much.
    jitter: f64,
    /// The share of keys that are lost and sent again, holding up those behind them.
    loss: f64,
}

const RESEND: f64 = 0.3;

const LINKS: [Link; 4] = [
    Link {
        name: "steady",
        jitter: 0.0,
        loss: 0.0,
    },
    Link {
        name: "30 ms of jitter",
        jitter: 0.03,
        loss: 0.0,
    },
    Link {
        name: "2% loss",
        jitter: 0.0,
        loss: 0.02,
    },
    Link {
        name: "10% loss",
        jitter: 0.0,
        loss: 0.1,
    },
];

/// The rhythm that the far end sees.
fn through(link: &Link, line: &Line, rng: &mut Pcg64Mcg) -> Rhythm {
    let mut editor = Editor::hidden();
    let (mut sent, mut arrived) = (0.0, 0.0_f64);
    for (pause, key) in line.presses() {
        sent += f64::from(pause);
        let resend = if rng.random_bool(link.loss) {
            RESEND
        } else {
            0.0
        };
        arrived = arrived.max(sent + resend + link.jitter * rng.random::<f64>());
        editor
            .press(Input::Byte(key[0]), None, Some(arrived))
            .unwrap();
    }
    match editor.finish().unwrap() {
        (text, Times::Text(rhythm)) if *text == *line.text => rhythm,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_laggy_or_mildly_bursty_link_stays_usable() {
    let people = people::usual();
    let (keys, mut rng) = (Key::of(PASSWORD), Pcg64Mcg::seed_from_u64(1));
    // Per link: owners asked to type again, owners refused, and impostors accepted.
    let mut counts = [[0_u32; 3]; LINKS.len()];
    for (index, owner) in people.iter().enumerate() {
        let mut memory = Memory::default();
        for attempt in &owner[..ENROLLMENT] {
            memory.enroll(&through(&LINKS[0], &attempt.password, &mut rng), None);
        }
        let profile = Profile::fit(&Models::default(), &[(&keys, &memory)], Timing::Presses);
        let passes = |rhythm: &Rhythm| {
            let verdict = profile.weigh(&[rhythm]).verdict(Strictness::Balanced);
            verdict.refusal.is_none()
        };
        for (link, [again, refused, accepted]) in LINKS.iter().zip(&mut counts) {
            for login in 0..LOGINS {
                let other = &people[(index + 1 + login % (people.len() - 1)) % people.len()];
                let [own, others] = [owner, other]
                    .map(|person| through(link, &person[ENROLLMENT + login].password, &mut rng));
                let usable = scoring::check(&own).is_ok();
                *again += u32::from(!usable);
                *refused += u32::from(usable && !passes(&own));
                *accepted += u32::from(passes(&others));
            }
        }
    }
    let rates =
        counts.map(|link| link.map(|count| f64::from(count) / (people.len() * LOGINS) as f64));
    for (Link { name, .. }, [again, refused, accepted]) in LINKS.iter().zip(rates) {
        println!("{name:16} asked again {again:.3}  refused {refused:.3}  impostors {accepted:.3}");
    }
    let [steady, jittery, bursty, bad] = rates;
    for [again, refused, _] in [jittery, bursty] {
        assert!(again < 0.02 && refused < steady[1] + 0.1);
    }
    assert!(
        [jittery, bursty, bad]
            .iter()
            .all(|link| link[2] < steady[2] + 0.02)
    );
}
