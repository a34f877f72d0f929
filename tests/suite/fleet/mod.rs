//! Machines that share a real PostgreSQL.

mod confinement;
mod exact;
mod ledgers;
mod operation;
mod outages;

use kd_core::ledger::Ledger;
use kd_core::record::{Person, Record, SOLE};
use kd_core::time::Stamp;
use kd_fleet::Central;
use kd_tests::fleet::{self, Database};
use kd_tests::{OWNER, Scene};

/// A fleet that has the usual scene's owner, and no machines yet.
fn inside(body: impl FnOnce(&Scene, &Database<'_>)) {
    Scene::inside_of(fleet::sandbox, |scene| {
        let database = Database::start(&scene.sandbox);
        let import = format!(
            "kd-enroll export | kd-enroll import --store '{}'",
            database.url
        );
        scene.sandbox.sh(&import);
        body(scene, &database);
    });
}

/// The owner's record as the fleet has it.
fn record(database: &Database<'_>) -> Record {
    let central = Central::open(&database.url).unwrap();
    central.read(OWNER).unwrap().unwrap()
}

fn person(database: &Database<'_>) -> Person {
    record(database).people[SOLE].clone()
}

fn samples(database: &Database<'_>) -> usize {
    person(database).guard().unwrap().1.samples
}

/// The rounds that count towards closing.
fn rounds(database: &Database<'_>) -> usize {
    let person = person(database);
    let tests = person.all_tests();
    tests.map(|(_, test)| test.used(Stamp::now())).sum()
}
