//! Machines that act apart, with clocks that differ, and then hear of each other in any order.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::config::Config;
use crate::decide::{self, Admission, Answer, Call, Evidence, Given, Proof, admin};
use crate::habits::{Label, RhythmId, Role};
use crate::hash::TextHash;
use crate::running::Sitting;
use crate::sample::Timing;
use crate::seal::SealKey;
use crate::time::DAY;

const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Act {
    Doubt,
    Login,
    LoginWithTypo,
    WrongCodeWord,
    WrongDigits,
    Digits,
    Recover,
    Hear(usize),
    // An administrator's.
    Unlock,
    NewCodes,
    Invite,
    Enroll,
    Exempt,
    Suspend,
    Remove,
}

fn acts(with_administrator: bool) -> impl Strategy<Value = Vec<(usize, Act)>> {
    use Act::*;
    let mut all = vec![
        Doubt,
        Doubt,
        Doubt,
        Doubt,
        Login,
        LoginWithTypo,
        WrongCodeWord,
        WrongDigits,
        Digits,
        Recover,
        Hear(0),
        Hear(1),
        Hear(2),
    ];
    all.extend(
        [Unlock, NewCodes, Invite, Enroll, Exempt, Suspend, Remove]
            .into_iter()
            .filter(|_| with_administrator),
    );
    prop::collection::vec((0..3usize, prop::sample::select(all)), 0..50)
}

fn learned(who: &Who, at: Stamp, count: u32) -> Event {
    let sample = |nonce| {
        let label = Label {
            at,
            nonce,
            rhythm: RhythmId::default(),
            role: Role::Learned(Timing::Presses),
        };
        (label, SealKey::new(&[0; 32]).seal(b"sample").unwrap())
    };
    let shelves = Shelves {
        code_word: (0..count).map(sample).collect(),
        ..Shelves::default()
    };
    Event::Learned {
        who: who.clone(),
        shelves,
        channels: BTreeSet::new(),
        strength: Latest::default(),
    }
}

fn enrollment(record: &Record, now: Stamp) -> Vec<Event> {
    let who = Who {
        person: SOLE.into(),
        enrollment: record.stamp(now),
    };
    let seed = crate::authenticator::Seed::new().unwrap();
    let seed = Authenticator::new(&seed, &SealKey::new(&[0; 32])).unwrap();
    vec![
        Event::PasswordAccepted(Passwords::accepted(
            &TextHash::stand_in(0),
            PROOFS,
            who.enrollment,
        )),
        Event::Began {
            who: who.clone(),
            code_word: Some(TextHash::stand_in(9)),
            code_word_only: false,
            needed: 10,
            finished: false,
        },
        admin::set_authenticator(record, &who, Some(seed), None, now),
        learned(&who, now, 10),
    ]
}

struct Fleet {
    start: Record,
    machines: [Record; 3],
    codes: Vec<String>,
    /// Every commit so far.
    commits: Vec<Vec<Event>>,
    now: Stamp,
}

impl Fleet {
    fn after(acts: &[(usize, Act)]) -> Self {
        let (mut start, (issued, codes), now) =
            (Record::new("owner"), Codes::issue().unwrap(), Stamp::now());
        start.apply(&enrollment(&start, now));
        start.apply(&[admin::issue_codes(&start, SOLE, issued, now)]);
        let mut fleet = Self {
            machines: std::array::from_fn(|_| start.clone()),
            start,
            codes,
            commits: Vec::new(),
            now: now.plus(100 * SECOND),
        };
        for (number, &(machine, act)) in (0..).zip(acts) {
            fleet.now = fleet.now.plus(SECOND);
            fleet.act(machine, act, number);
        }
        fleet
    }

    fn commit(&mut self, machine: usize, events: Vec<Event>) {
        self.machines[machine].apply(&events);
        self.commits.push(events);
    }

    fn act(&mut self, machine: usize, act: Act, number: u32) {
        let (record, now) = (
            self.machines[machine].clone(),
            self.now
                .minus(machine as u32 * Duration::from_millis(10_100)),
        );
        let (code, _, _) = Code::issue().unwrap();
        let invitation = Invitation {
            code,
            period: Period::new(now, DAY),
            samples: 10,
            code_word_only: false,
            authenticator: None,
        };
        let events = match act {
            Act::Hear(other) => vec![Event::Merged(self.machines[other].clone().into())],
            Act::Unlock => admin::unlock(&record, None, now),
            Act::NewCodes => vec![admin::issue_codes(
                &record,
                SOLE,
                Codes::issue().unwrap().0,
                now,
            )],
            Act::Invite => vec![admin::invite(&record, SOLE, invitation, now)],
            Act::Enroll => enrollment(&record, now),
            Act::Exempt => vec![admin::exempt(&record, Some(Period::new(now, DAY)), now)],
            Act::Suspend => vec![admin::suspend(&record, None, !record.suspended.value, now)],
            Act::Remove => vec![admin::remove(&record, None, now)],
            _ => return self.log_in(machine, act, number, now),
        };
        self.commit(machine, events);
    }

    fn log_in(&mut self, machine: usize, act: Act, number: u32, now: Stamp) {
        let record = self.machines[machine].clone();
        let Some((who, _)) = record.enrollments().next() else {
            return;
        };
        let call = Call {
            sitting: Sitting(number.into()),
            mark: Mark {
                at: now,
                nonce: number,
            },
            rounds: 0,
        };
        let password = TextHash::stand_in((act == Act::LoginWithTypo).into());
        let code =
            record.find_code(format!("{} password", self.codes[number as usize % 8]).as_bytes());
        let round = |score| {
            Given::Round(
                Some(&who),
                Some(crate::scoring::Evidence {
                    score,
                    per_nat: 0.2,
                    needs_threshold: true,
                    ..Default::default()
                }),
            )
        };
        let given = match (act, &code) {
            (Act::Doubt, _) => round(-5.0),
            (Act::WrongCodeWord, _) => Given::WrongCodeWord,
            (Act::WrongDigits, _) => Given::Authenticator(Some(&who), None),
            (Act::Digits, _) => Given::Authenticator(Some(&who), Some(u64::from(number % 8))),
            (Act::Recover, Some(code)) => Given::Code(code),
            _ => round(50.0),
        };
        let evidence = Evidence {
            call,
            password: password.id(),
            given,
        };
        let decision = decide::decide(&record, &evidence, &(&Config::default()).into(), now);
        self.commit(machine, decision.events);
        if let Answer::Accept(proof) = decision.answer {
            let code = code.filter(|_| proof == Proof::RecoveryCode);
            let admission = Admission {
                call,
                person: SOLE.into(),
                proof,
                password,
                code,
                is_confident: false,
            };
            let mut events = decide::confirmed(&self.machines[machine], &admission, now);
            events.push(learned(&who, now, 1));
            self.commit(machine, events);
        }
    }

    fn merged(&self, order: [usize; 3]) -> Record {
        let mut record = self.machines[order[0]].clone();
        order[1..]
            .iter()
            .for_each(|&other| record.merge(&self.machines[other]));
        record
    }
}

/// Less the tests and the samples that a password which has been dropped can leave behind.
fn essence(mut record: Record) -> Record {
    for person in record.people.values_mut() {
        person.tests.retain(|&id, _| record.passwords.has(id));
    }
    record
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn machines_that_have_heard_of_each_other_agree(acts in acts(true)) {
        let mut fleet = Fleet::after(&acts);
        for _ in 0..2 {
            fleet.machines = [[0, 1, 2], [2, 0, 1], [1, 2, 0]].map(|order| fleet.merged(order));
        }
        let [first, second, third] = fleet.machines.clone().map(essence);
        prop_assert_eq!(&first, &second);
        prop_assert_eq!(&first, &third);
        let bytes = first.to_bytes().unwrap();
        prop_assert_eq!(Record::read(&mut &bytes[..]).unwrap(), (first, true));
    }

    #[test]
    fn events_in_any_order_and_twice_give_what_merging_does(acts in acts(true), seed: u64) {
        use rand::{SeedableRng, seq::SliceRandom};
        let fleet = Fleet::after(&acts);
        let mut events = [fleet.commits.concat(), fleet.commits.concat()].concat();
        events.shuffle(&mut rand_pcg::Pcg64Mcg::seed_from_u64(seed));
        let events: Vec<Event> = serde_json::from_slice(&serde_json::to_vec(&events).unwrap()).unwrap();
        let (mut record, merged) = (fleet.start.clone(), fleet.merged([0, 1, 2]));
        record.apply(&events);
        let guards = |record: &Record| {
            let person = &record.people[SOLE];
            (person.codes.clone(), person.invitation.clone(), person.enrollments.clone(), record.exemption.clone(), record.suspended.clone())
        };
        prop_assert_eq!(guards(&record), guards(&merged));
        if !acts.iter().any(|&(_, act)| [Act::Remove, Act::Enroll].contains(&act)) {
            prop_assert_eq!(essence(record), essence(merged));
        }
    }

    #[test]
    fn a_machine_may_send_all_that_its_logins_do_and_what_it_remembers_makes_up_for_their_loss(mut acts in acts(false)) {
        // What is left of a password that was dropped, and then accepted again, depends on the order.
        acts.retain(|&(_, act)| act != Act::LoginWithTypo);
        let fleet = Fleet::after(&acts);
        let shared = |record: Record| essence(Record { local: Local::default(), ..record });
        let (mut told, mut restored) = (fleet.start.clone(), fleet.start.clone());
        for event in fleet.commits.concat().into_iter().filter(|it| !matches!(it, Event::Merged(_))) {
            prop_assert!(matches!(event.scope(), Scope::Login | Scope::Machine));
            let allowed = told.allowed(event, None);
            told.apply(allowed.as_slice());
        }
        for machine in &fleet.machines {
            restored.apply(&machine.beyond(&restored));
            prop_assert_eq!(machine.beyond(&restored), []);
        }
        let merged = shared(fleet.merged([0, 1, 2]));
        prop_assert_eq!(&shared(told), &merged);
        prop_assert_eq!(&shared(restored), &merged);
    }

    #[test]
    fn no_event_from_a_machine_changes_what_an_administrator_has_granted(acts in acts(true)) {
        let fleet = Fleet::after(&acts);
        let mut record = fleet.start.clone();
        let remembered = fleet.machines.iter().flat_map(|it| it.beyond(&fleet.start));
        for event in fleet.commits.concat().into_iter().chain(remembered) {
            let allowed = record.allowed(event, Some("someone else"));
            record.apply(allowed.as_slice());
        }
        prop_assert!(record.grants(fleet.now) == fleet.start.grants(fleet.now));
    }

    #[test]
    fn without_an_administrator_nothing_is_lost_and_no_check_loosens(acts in acts(false)) {
        let fleet = Fleet::after(&acts);
        let (merged, now) = (fleet.merged([2, 0, 1]), fleet.now);
        let (person, real) = (&merged.people[SOLE], Some(TextHash::stand_in(0).id()));
        let (_, enrollment) = person.guard().unwrap();
        let count = |is_it: fn(&Event) -> bool| fleet.commits.iter().flatten().filter(|event| is_it(event)).count();
        prop_assert_eq!(enrollment.samples, 10 + count(|event| matches!(event, Event::Learned { .. })));
        let guesses = [&merged.wrong_code_words, &person.wrong_codes].map(|it| it.known_password.standing().count() + it.unknown_password.standing().count());
        prop_assert_eq!(guesses[0] + guesses[1], count(|event| matches!(event, Event::Marked { counter: Counter::WrongCodeWords { .. } | Counter::WrongCodes { .. }, .. })));

        let is_vouched = acts.iter().any(|&(_, act)| [Act::Digits, Act::Recover].contains(&act));
        for machine in &fleet.machines {
            let theirs = &machine.people[SOLE];
            prop_assert!(person.codes.value.left(real) <= theirs.codes.value.left(real));
            let used = |person: &Person| person.guard().unwrap().1.authenticator.value.clone().unwrap().used;
            prop_assert!(used(person).is_superset(&used(theirs)));
            if let (Some(ours), Some(theirs), false) = (person.test(real), theirs.test(real), is_vouched) {
                prop_assert!(ours.used(now) >= theirs.used(now) && ours.closed_until(now) >= theirs.closed_until(now));
            }
        }
    }
}

#[test]
fn an_old_copy_undoes_no_act_of_an_administrator_even_with_a_clock_that_is_behind() {
    let mut acts = vec![(0, Act::Doubt); crate::running::BUDGET];
    acts.extend([(2, Act::Hear(0)), (2, Act::Unlock), (2, Act::NewCodes)]);
    let fleet = Fleet::after(&acts);
    let merged = fleet.merged([0, 1, 2]);
    assert_eq!(merged, fleet.machines[2]);
    assert!(
        merged.people[SOLE]
            .all_tests()
            .all(|(_, test)| test.used(fleet.now) == 0)
    );
    assert!(
        merged
            .find_code(format!("{} password", fleet.codes[0]).as_bytes())
            .is_none()
    );

    assert!(
        Fleet::after(&[(2, Act::Remove), (0, Act::Login)])
            .merged([0, 1, 2])
            .is_blank()
    );
    let later = Fleet::after(&[(2, Act::Remove), (0, Act::Enroll)]);
    assert_eq!(later.merged([2, 1, 0]).state(later.now), State::Enrolled);
}

#[test]
fn a_refusal_elsewhere_is_still_told_after_a_login_here() {
    let merged = Fleet::after(&[(1, Act::Doubt), (0, Act::Login)]).merged([0, 1, 2]);
    assert_eq!(merged.people[SOLE].refusals.standing().count(), 1);
}

fn exported(records: &[Record]) -> String {
    let mut bytes = Vec::new();
    export::write(&mut bytes, records.iter().cloned()).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn imported(export: impl std::io::BufRead) -> Result<Vec<Record>, FormatError> {
    let mut reader = export::Reader::new(export);
    std::iter::from_fn(|| reader.record().transpose()).collect()
}

#[test]
fn exports_can_be_joined_and_survive_an_editor() {
    let [record, ..] = Fleet::after(&[(0, Act::Login)]).machines;
    let one = exported(std::slice::from_ref(&record));
    let joined = format!(
        "\u{feff}{}\n{}{}",
        one.replace('\n', "\r\n"),
        exported(&[]),
        one.trim_end()
    );
    let sent = Record {
        local: Local::default(),
        ..record
    };
    assert_eq!(imported(joined.as_bytes()).unwrap(), [sent.clone(), sent]);
}

#[test]
fn an_export_that_is_cut_lacks_a_user_or_never_begins_is_an_error() {
    let whole = exported(&[Record::new("one"), Record::new("two")]);
    for length in 0..whole.len() - 1 {
        assert!(imported(&whole.as_bytes()[..length]).is_err(), "{length}");
    }
    let mut lines: Vec<_> = whole.lines().collect();
    lines.drain(1..3);
    assert!(matches!(
        imported(lines.join("\n").as_bytes()),
        Err(FormatError::CutShort)
    ));
    assert!(matches!(
        imported(std::io::BufReader::new(std::io::repeat(b'\n'))),
        Err(FormatError::Blank(_))
    ));
}

#[test]
fn damaged_samples_leave_the_codes_and_another_copy_mends_them() {
    let whole = Fleet::after(&[]).start;
    let bytes = whole.to_bytes().unwrap();
    let (mut damaged, is_intact) = Record::read(&mut &bytes[..bytes.len() - 10]).unwrap();
    assert!(!is_intact && damaged.people[SOLE].guard().unwrap().1.is_damaged());
    assert_eq!(damaged.people[SOLE].codes, whole.people[SOLE].codes);
    damaged.merge(&whole);
    assert_eq!(damaged, whole);
}

#[test]
fn a_later_format_is_named() {
    let error = Record::read(&mut &b"pam_keystroke template 3\n"[..]).unwrap_err();
    assert!(error.to_string().contains("format \"3\""), "{error}");
}

#[test]
fn a_machine_cannot_add_one_password_under_many_ids() {
    let record = Fleet::after(&[]).start;
    let current = record.passwords.current().unwrap();
    let honest = serde_json::to_string(&Event::PasswordAccepted(record.passwords.clone())).unwrap();
    let forged = honest.replace(&serde_json::to_string(&current).unwrap(), "7");
    let is_allowed =
        |json: &str| (record.allowed(serde_json::from_str(json).unwrap(), None)).is_some();
    assert!(is_allowed(&honest) && !is_allowed(&forged));
}
