//! What every ledger promises, asked of the files, the database and a machine of a fleet.

use std::ops::ControlFlow;
use std::thread;

use kd_core::decide::admin;
use kd_core::feed::{Entry, Kind, Query};
use kd_core::ledger::{Files, Ledger, LedgerError, Store};
use kd_core::record::{Counter, Event, Record};
use kd_core::time::Stamp;
use kd_fleet::Central;

type Open<'a> = &'a (dyn Fn(usize) -> Box<dyn Ledger> + Sync);

/// Names that are awkward for a file, for SQL and for an array.
const NAMES: [&str; 3] = ["DOM\\a", "a'b\"{,}", "zoë/.."];

fn guesses(record: &Record) -> Vec<u32> {
    let marks = record.wrong_code_words.with(false).standing();
    marks.map(|mark| mark.nonce).collect()
}

/// Numbers a guess by those before it, which comes out right only if commits do not overlap.
fn count_one(record: &Record) -> Vec<Event> {
    let marks = record.wrong_code_words.with(false);
    vec![Event::Marked {
        counter: Counter::WrongCodeWords {
            known_password: false,
        },
        mark: marks.next(guesses(record).len() as u32, Stamp::now()),
        settled: false,
    }]
}

/// `open` gives a way into the ledger for each of many callers, and `administrator` one that may do all.
fn keeps_its_promises(open: Open<'_>, administrator: &dyn Ledger) {
    for user in NAMES {
        assert!(open(0).read(user).unwrap().is_none());
        let suspend = &mut |it: &Record| vec![admin::suspend(it, None, true, Stamp::now())];
        administrator.commit(user, suspend).unwrap();
        assert!(open(0).outline(user).unwrap().unwrap().suspended.value);
    }
    assert_eq!(open(0).users().unwrap(), NAMES);
    let too_long = "a".repeat(300);
    assert!(open(0).read(&too_long).unwrap().is_none());
    let refused = open(0).commit(&too_long, &mut count_one);
    assert!(matches!(refused, Err(LedgerError::Name)));

    thread::scope(|scope| {
        for caller in 0..30 {
            scope.spawn(move || drop(open(caller).commit(NAMES[1], &mut count_one).unwrap()));
        }
    });
    let record = open(1).read(NAMES[1]).unwrap().unwrap();
    assert_eq!(guesses(&record), (0..30).collect::<Vec<_>>());

    administrator.rename(NAMES[1], "renamed").unwrap();
    assert_eq!(
        guesses(&open(1).read("renamed").unwrap().unwrap()).len(),
        30
    );
    assert!((open(1).read(NAMES[1]).unwrap()).is_none_or(|it| it.is_blank()));

    let (ledger, start) = (open(0), Stamp::now());
    let entry = |number: usize, time| Entry {
        rounds: Some(number),
        ..Entry::new(Kind::Unlock, NAMES[number % 2], time)
    };
    let entries: Vec<_> = (0..6).map(|it| entry(it, Stamp::now())).collect();
    ledger.append(&entries).unwrap();
    let mut query = Query {
        user: Some(NAMES[1].into()),
        ..Query::default()
    };
    let mut read = |most: usize| {
        let mut numbers = Vec::new();
        let take = &mut |entry: Entry| {
            numbers.extend(entry.rounds);
            match numbers.len() < most {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(()),
            }
        };
        query.after = ledger.events(&query, take).unwrap();
        numbers
    };
    assert_eq!(read(2), [1, 3]);
    // A follower gets even an event that comes late with an early time.
    ledger.append(&[entry(7, start)]).unwrap();
    assert_eq!((read(9), read(9)), (vec![5, 7], vec![]));
}

#[test]
fn the_files_keep_a_ledgers_promises() {
    let folder = tempfile::tempdir().unwrap();
    let open = |_| Box::new(Files::new(Some(&folder.path().join("store")))) as _;
    keeps_its_promises(&open, &*open(0));
}

#[test]
#[ignore = "needs the sandbox"]
fn the_database_and_its_machines_keep_the_same_promises() {
    kd_tests::Sandbox::inside(kd_tests::fleet::sandbox, |sandbox| {
        let database = kd_tests::fleet::Database::start(sandbox);
        let central = |_| Box::new(Central::open(&database.url).unwrap()) as _;
        keeps_its_promises(&central, &*central(0));

        database.sql("drop schema pam_keystroke cascade");
        database.sh("fleet init");
        let machines = ["a", "b", "c"].map(|name| database.machine(name));
        let machine = |caller: usize| Box::new(Store::new(machines[caller % 3].files())) as _;
        keeps_its_promises(&machine, &*central(0));
    });
}
