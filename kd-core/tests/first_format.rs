//! Files of format 1, from synthetic typists. Every release must open them whole, so they are never
//! made again. `fixtures/format-1/README.md` says what each holds.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kd_core::config::Config;
use kd_core::decide::{self, Answer, Call, Evidence, Given};
use kd_core::dialogue::Dialogue;
use kd_core::habits::{Label, Role};
use kd_core::hash::Workspace;
use kd_core::ledger::{Files, Ledger};
use kd_core::login;
use kd_core::opened::Text;
use kd_core::record::{Event, Record, SOLE, Shelves, State, export};
use kd_core::sample::{Key, Timing};
use kd_core::script::Script;
use kd_core::secret::Secret;
use kd_core::synthetic::Typist;
use kd_core::time::{DAY, Stamp};

const PASSWORD: &str = "orange window sill";
const CODE_WORD: &str = "velvet harbor lights at dusk";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

/// A template, after it has been written in today's format and read again.
fn migrated(file: &str) -> Record {
    let (record, is_intact) = Record::read(&mut &fs::read(fixture(file)).unwrap()[..]).unwrap();
    assert_eq!(is_intact, !file.contains("damaged"));
    let again = Record::read(&mut &record.to_bytes().unwrap()[..]).unwrap();
    assert_eq!(again, (record, true));
    again.0
}

fn of(name: &str) -> Record {
    migrated(&format!("format-1/{name}.template"))
}

/// This many minutes into the day on which the files were made.
fn minute(minutes: u64) -> Stamp {
    Stamp::default().plus(Duration::from_secs(1_767_225_600 + 60 * minutes))
}

fn hashed(
    text: &str,
    record: &Record,
    hash: fn(&Secret, &Record, &mut Workspace) -> Result<Text, kd_core::seal::SealError>,
) -> Text {
    hash(
        &Secret::new(text.as_bytes()).unwrap(),
        record,
        &mut Workspace::default(),
    )
    .unwrap()
}

fn works(record: &Record, code: &str, now: Stamp) -> bool {
    record
        .find_code(format!("{code} {PASSWORD}").as_bytes())
        .is_some_and(|code| {
            let password = hashed(PASSWORD, record, Text::password).hash.id();
            let evidence = Evidence {
                call: Call::default(),
                password,
                given: Given::Code(&code),
            };
            matches!(
                decide::decide(record, &evidence, &(&Config::default()).into(), now).answer,
                Answer::Accept(_)
            )
        })
}

/// The samples that the code word and `password` open.
fn opened(record: &Record, password: &str) -> [usize; 2] {
    let (_, enrollment) = record.enrollments().next().unwrap();
    let (code_word, password) = (
        hashed(CODE_WORD, record, Text::code_word),
        hashed(password, record, Text::password),
    );
    let shelves = [
        Some(&enrollment.shelves.code_word),
        enrollment.shelves.passwords.get(&password.hash.id()),
    ];
    [(code_word, shelves[0]), (password, shelves[1])].map(|(text, shelf)| {
        let samples = shelf
            .map(|shelf| text.key.open_shelf(shelf))
            .unwrap_or_default();
        samples
            .iter()
            .filter(|(label, _)| matches!(label.role, Role::Learned(_)))
            .count()
    })
}

fn passes(record: &Record, password: &str, seed: u64) -> bool {
    let mut typist = Typist::new(seed);
    // Its first samples are in the templates.
    (0..200).for_each(|_| drop(typist.type_text(&Key::of(CODE_WORD.as_bytes()), Timing::Releases)));
    let mut script = Script {
        typist,
        password: password.into(),
        code_word: CODE_WORD.into(),
        timing: Timing::Releases,
    };
    login::trial(
        &mut Dialogue::new(&mut script, false),
        record,
        &Config::default(),
    )
    .passed()
}

#[test]
fn every_part_of_a_header_is_as_it_was_stored() {
    let record = migrated("format-1.template");
    let (person, then) = (&record.people[SOLE], record.local.last.at);
    assert_eq!(record.state(then), State::Enrolled);
    assert_eq!(
        (record.local.uid.value, person.refusals.standing().count()),
        (Some(1000), 6)
    );
    assert!(record.is_exempt(then));
    assert!(
        person
            .test(record.passwords.current())
            .unwrap()
            .closed_until(then)
            .is_some()
    );
    assert_eq!(person.codes.value.left(record.passwords.current()), 7);
    assert!(
        !works(&record, "7a3g-c9r1-8cng-56v5-e3bp", then),
        "it was spent"
    );
    assert!(works(&record, "ex7r-7zxv-dj9f-hq70-0dke", then));
    assert!(
        works(&record, "v7zk-gg9e-xh61-sxrh-f66m", then),
        "the invitation"
    );
    assert_eq!(opened(&record, PASSWORD), [21, 21]);
    assert!(passes(&record, PASSWORD, 0) && !passes(&record, PASSWORD, 1));
}

#[test]
fn every_sample_opens_and_whatever_can_judge_does() {
    for (name, password, state, samples) in [
        ("learning-0", PASSWORD, State::Learning, [0, 0]),
        ("learning-3", PASSWORD, State::Learning, [3, 3]),
        ("learning-12", PASSWORD, State::Enrolled, [12, 12]),
        ("lapsed", PASSWORD, State::Enrolled, [5, 5]),
        ("presses", PASSWORD, State::Enrolled, [20, 20]),
        ("code-word-only", PASSWORD, State::Enrolled, [20, 0]),
        (
            "changed-password",
            "a new password",
            State::Enrolled,
            [23, 3],
        ),
        ("reinvited", PASSWORD, State::Enrolled, [20, 20]),
    ] {
        let record = of(name);
        assert_eq!(
            (record.state(minute(1500)), opened(&record, password)),
            (state, samples),
            "{name}"
        );
        assert_eq!(
            record.enrollments().next().unwrap().1.samples,
            samples[0],
            "{name}"
        );
        assert_eq!(
            passes(&record, password, 0),
            state == State::Enrolled,
            "{name}"
        );
        assert!(!passes(&record, password, 1), "{name}");
    }
}

#[test]
fn invitations_codes_and_exemptions_hold() {
    let now = minute(1500);
    assert_eq!(of("invited").state(now), State::Invited);
    for (name, code, is_open) in [
        ("invited", "sw5h-67mv-pfzb-dzrp-a6ef", true),
        ("reinvited", "vw43-4vnf-a86p-05rm-0grd", true),
        ("reinvited", "wksf-p84y-rdjz-s3v2-2he5", false),
        ("learning-3", "nkc4-4mkr-aejh-yh1q-p3f4", false),
        ("learning-3", "d3d3-f0pd-jwkm-wk5d-w68a", true),
        ("tried-code", "7ntm-1dgc-3t2f-qbh1-6ys6", true),
        ("tried-code", "n537-prf2-x2xk-9pxe-qyrb", false),
        ("tried-code", "p0ej-yded-exs5-m5q8-21dw", false),
        ("damaged", "fnjf-qqmg-08gj-r070-wqss", true),
    ] {
        assert_eq!(works(&of(name), code, now), is_open, "{name} {code}");
    }
    assert!(of("damaged").people[SOLE].guard().unwrap().1.is_damaged());
    assert!(of("exempt").is_exempt(now) && !of("exempt").is_exempt(now.plus(14 * DAY)));
}

#[test]
fn refusals_and_locks_stand_and_lapse_as_they_would_have() {
    let record = of("refusals");
    let used = |now| {
        record.people[SOLE]
            .all_tests()
            .map(|(_, test)| test.used(now))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (used(minute(31)), used(minute(31).plus(DAY))),
        (vec![2, 3], vec![0, 0])
    );
    assert_eq!(record.people[SOLE].refusals.standing().count(), 2);
    let end = of("unknown-lock").people[SOLE]
        .unknown_password
        .closed_until(minute(8));
    assert_eq!(end.unwrap().to_string(), "2026-01-01T00:22:30Z");
}

#[test]
fn copies_merge_by_union_and_a_removal_holds() {
    let mut record = of("diverged-a");
    record.merge(&of("diverged-b"));
    assert_eq!(opened(&record, PASSWORD), [27, 27]);
    let person = &record.people[SOLE];
    assert_eq!(
        (
            person.codes.value.left(None),
            person.refusals.standing().count()
        ),
        (6, 3)
    );

    let mut record = of("removed-before");
    record.merge(&of("removed"));
    assert!(record.is_blank() && !works(&record, "bjg7-xnkd-26h5-2cck-9gwv", minute(1500)));
}

#[test]
fn a_batch_that_the_fleet_lacks_holds_back_no_later_sample() {
    let (mut fleet, mut machine) = (of("diverged-a"), of("diverged-b"));
    let (who, enrollment) = machine.enrollments().next().unwrap();
    let (batch, _) = enrollment.shelves.code_word.iter().next().unwrap();
    let label = Label {
        at: minute(100),
        role: Role::Learned(Timing::Presses),
        ..*batch
    };
    let key = hashed(CODE_WORD, &machine, Text::code_word).key;
    let sample = key.seal(b"a sample").unwrap();
    let learned = Event::Learned {
        who: who.clone(),
        shelves: Shelves {
            code_word: [(label, sample)].into_iter().collect(),
            ..Shelves::default()
        },
        channels: Default::default(),
        strength: Default::default(),
    };
    machine.apply(&[learned]);
    let before = fleet.enrollment(&who).unwrap().samples;
    fleet.apply(&machine.beyond(&fleet));
    assert_eq!(fleet.enrollment(&who).unwrap().samples, before + 1);
}

#[test]
fn an_export_holds_what_its_templates_do() {
    let bytes = fs::read(fixture("format-1/several.export")).unwrap();
    let mut reader = export::Reader::new(&bytes[..]);
    for name in ["exempt", "invited", "learning-3", "refusals", "removed"] {
        let (sent, mut stored) = (reader.record().unwrap().unwrap(), of(name));
        stored.local = Default::default();
        stored
            .people
            .values_mut()
            .for_each(|person| person.refusals = Default::default());
        assert_eq!(sent, stored);
    }
    assert!(reader.record().unwrap().is_none());
}

#[test]
fn a_history_keeps_every_entry_and_its_reason() {
    let folder = tempfile::tempdir().unwrap();
    let mut stored = Vec::new();
    for file in ["history.history-old", "history.history"] {
        let text = fs::read_to_string(fixture("format-1").join(file)).unwrap();
        fs::write(folder.path().join(file), &text).unwrap();
        fs::set_permissions(folder.path().join(file), PermissionsExt::from_mode(0o600)).unwrap();
        let lines = text
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        stored.extend(lines.map(|line| line["reason"].as_str().unwrap().to_owned()));
    }
    let history = Files::new(Some(folder.path())).history("history").unwrap();
    assert_eq!(history.len(), 30);
    assert_eq!(
        history
            .iter()
            .map(|entry| entry.reason.unwrap().to_string())
            .collect::<Vec<_>>(),
        stored
    );
}
