//! Files of format 2, from synthetic typists. Every release must open them whole, so they are never
//! made again. `fixtures/format-2/README.md` says what each holds.

use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use kd_core::authenticator::Seed;
use kd_core::feed::{Entry, Query};
use kd_core::habits::Role;
use kd_core::hash::Workspace;
use kd_core::ledger::{Files, Ledger};
use kd_core::opened::Text;
use kd_core::record::{Local, Record, State, export};
use kd_core::secret::Secret;
use kd_core::time::Stamp;
use serde_json::Value;

const PASSWORD: &str = "orange window sill";

fn fixture(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2");
    fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

/// A store that holds the `files` in its subfolder `under`.
fn store(under: &str, files: &[&str]) -> (tempfile::TempDir, Files) {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join(under)).unwrap();
    for name in files {
        let path = folder.path().join(under).join(name);
        fs::write(&path, fixture(name)).unwrap();
        fs::set_permissions(path, PermissionsExt::from_mode(0o600)).unwrap();
    }
    let store = Files::new(Some(folder.path()));
    (folder, store)
}

fn template() -> Record {
    let (_folder, store) = store("", &["owner.template"]);
    store.read("owner").unwrap().unwrap()
}

#[test]
fn each_person_is_as_they_were_stored() {
    let (record, now) = (
        template(),
        Stamp::default().plus(Duration::from_secs(1_798_762_000)),
    );
    let current = record.passwords.current();
    let people = record.present().map(|(name, person)| {
        let is_closed = person
            .test(current)
            .is_some_and(|it| it.closed_until(now).is_some());
        let flags = [is_closed, person.suspended.value];
        (
            name,
            person.state(now),
            person.codes.value.left(current),
            flags,
        )
    });
    let expected = [
        ("ann", State::Enrolled, 8, [true, false]),
        ("bo", State::Enrolled, 7, [false, false]),
        ("cy", State::Invited, 0, [false, false]),
        ("di", State::Invited, 0, [false, true]),
    ];
    assert_eq!(people.collect::<Vec<_>>(), expected);
    let code = record.find_code(b"bvj9-95r0-m0b6-n6y6-4e9k x").unwrap();
    assert_eq!((&*code.person, record.local.uid.value), ("ann", Some(1000)));
}

#[test]
fn each_code_word_opens_its_persons_samples_and_seed() {
    let (record, workspace) = (template(), &mut Workspace::default());
    let secret = |text: &str| Secret::new(text.as_bytes()).unwrap();
    let password = Text::password(&secret(PASSWORD), &record, workspace).unwrap();
    for (name, word, samples) in [
        ("ann", "velvet harbor lights at dusk", 20),
        ("bo", "quiet meadow under the snow", 11),
    ] {
        let word = Text::code_word(&secret(word), &record, workspace).unwrap();
        let who = word.owners(&record).pop().unwrap();
        let enrollment = record.enrollment(&who).unwrap();
        let shelves = &enrollment.shelves;
        let opened = [
            word.key.open_shelf(&shelves.code_word),
            password
                .key
                .open_shelf(&shelves.passwords[&password.hash.id()]),
        ];
        let learned = opened.map(|shelf| {
            shelf
                .iter()
                .filter(|(it, _)| matches!(it.role, Role::Learned(_)))
                .count()
        });
        assert_eq!((&*who.person, learned), (name, [samples; 2]));
        let authenticator = enrollment.authenticator.value.as_ref();
        let seed = authenticator.and_then(|it| Seed::open(&it.seed, &word.key));
        assert_eq!(seed.is_some(), name == "bo");
    }
}

#[test]
fn an_export_has_the_template_and_a_removal() {
    let text = fixture("two.export");
    let mut reader = export::Reader::new(text.as_bytes());
    let mut next = || reader.record().unwrap();
    assert!(next().is_some_and(|gone| gone.user == "gone" && gone.removed.value));
    let mut sent = template();
    sent.local = Local::default();
    assert_eq!((next(), next()), (Some(sent), None));
}

#[test]
fn the_feed_keeps_every_key_and_the_history_says_the_same() {
    let files = ["events.jsonl", "strangers.jsonl"];
    let (_folder, feed) = store("feed", &files);
    let mut read = Vec::new();
    let mut take = |entry: Entry| {
        read.push(serde_json::to_string(&entry).unwrap());
        ControlFlow::Continue(())
    };
    feed.events(&Query::default(), &mut take).unwrap();
    let parse = |line: &str| serde_json::from_str::<Value>(line).unwrap();
    let stored = files.map(fixture).concat();
    assert!(
        stored
            .lines()
            .all(|line| read.iter().any(|it| parse(it) == parse(line)))
    );
    assert_eq!(read.len(), 10);

    let (_folder, earlier) = store("", &["owner.history", "owner.strangers"]);
    let nameless = |entry| Entry {
        host: String::new(),
        id: 0,
        ..entry
    };
    let verdicts: Vec<_> = feed
        .history("owner")
        .unwrap()
        .into_iter()
        .map(nameless)
        .collect();
    assert_eq!(
        (verdicts.len(), earlier.history("owner").unwrap()),
        (7, verdicts)
    );
}
