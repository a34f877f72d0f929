use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::thread;
use std::time::Duration;

use super::*;
use crate::feed::{Cursor, Kind, Query};
use crate::ledger::files::Damage;
use crate::time::Stamp;

fn store() -> (tempfile::TempDir, Folder) {
    let folder = tempfile::tempdir().unwrap();
    let store = Folder(folder.path().join("store"));
    (folder, store)
}

/// A feed that rotates every 20 events or so, and keeps `files` of them.
fn small(store: &Folder, files: u64) -> Feed<'_> {
    Feed {
        series: [EVIDENCE, STRANGERS].map(|series| Series {
            rotate_at: 4096,
            keep: files * 4096,
            ..series
        }),
        ..Feed::of(store)
    }
}

fn refusal(number: usize, known_password: bool) -> Entry {
    let time = Stamp::default().plus(Duration::from_secs(number as u64));
    Entry {
        known_password: Some(known_password),
        rounds: Some(number),
        ..Entry::new(Kind::Refused, ["ann", "bo\"\n"][number % 2], time)
    }
}

/// The numbers of at most `most` events.
fn read(feed: &Feed<'_>, query: &Query, most: usize) -> (Vec<usize>, Cursor) {
    let mut numbers = Vec::new();
    let cursor = feed.read(query, &Damage::default(), &mut |entry| {
        numbers.extend(entry.rounds);
        match numbers.len() < most {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    });
    (numbers, cursor.unwrap())
}

fn all(feed: &Feed<'_>) -> Vec<usize> {
    read(feed, &Query::default(), usize::MAX).0
}

#[test]
fn a_strangers_flood_is_bounded_and_pushes_out_only_itself() {
    let (_folder, store) = store();
    let feed = small(&store, 3);
    (0..2000).for_each(|number| feed.append(&[refusal(number, number == 0)]).unwrap());
    let kept = all(&feed);
    let newest = 2001 - kept.len()..2000;
    assert_eq!(kept, [0].into_iter().chain(newest).collect::<Vec<_>>());
    assert!((40..120).contains(&kept.len()), "{}", kept.len());
    for file in fs::read_dir(&feed.folder.0).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().mode() & 0o777, 0o600);
    }
}

#[test]
fn both_series_are_read_as_one_by_user_and_time() {
    let (_folder, store) = store();
    let feed = small(&store, 100);
    let entries: Vec<_> = (0..200).map(|it| refusal(it, it % 3 == 0)).collect();
    feed.append(&entries).unwrap();
    assert_eq!(all(&feed), (0..200).collect::<Vec<_>>());
    let query = Query {
        user: Some(entries[1].user.clone()),
        since: entries[195].time,
        ..Query::default()
    };
    assert_eq!(read(&feed, &query, usize::MAX).0, [195, 197, 199]);
}

#[test]
fn a_follower_gets_each_event_once_while_parallel_logins_rotate_the_files() {
    let (_folder, store) = store();
    let feed = &small(&store, 1000);
    let (mut query, mut seen) = (Query::default(), Vec::new());
    thread::scope(|scope| {
        let write = |from| {
            let append = |it| feed.append(&[refusal(it, it % 3 == 0)]).unwrap();
            (from..from + 150).for_each(append)
        };
        let writers = [0, 150, 300, 450].map(|from| scope.spawn(move || write(from)));
        loop {
            let is_over = writers.iter().all(|writer| writer.is_finished());
            let (numbers, after) = read(feed, &query, 7);
            if is_over && numbers.is_empty() {
                break;
            }
            seen.extend(numbers);
            query.after = after;
        }
    });
    seen.sort();
    assert_eq!(seen, (0..600).collect::<Vec<_>>());
}

#[test]
fn a_line_that_was_cut_short_or_is_junk_spoils_no_other() {
    let (_folder, store) = store();
    let feed = Feed::of(&store);
    let mut query = Query::default();
    for (number, junk) in [&b"{\"time\":\"20"[..], &[0xff; 200_000], b"\r\n"]
        .into_iter()
        .enumerate()
    {
        let mut file = feed.folder.append(EVIDENCE.name).unwrap();
        file.write_all(junk).unwrap();
        query.after = read(&feed, &query, usize::MAX).1;
        feed.append(&[refusal(number, true)]).unwrap();
        let (numbers, after) = read(&feed, &query, usize::MAX);
        assert_eq!(numbers, [number]);
        query.after = after;
    }
}

#[test]
fn a_damaged_line_is_counted_if_it_may_have_been_wanted() {
    let (_folder, store) = store();
    let feed = Feed::of(&store);
    let entries: Vec<_> = (0..4).map(|number| refusal(number, true)).collect();
    let torn = &serde_json::to_vec(&entries[2]).unwrap()[..45];
    for (junk, entry) in [&b"\xff\n"[..], b"\n", torn, b"\r\n"].iter().zip(&entries) {
        let mut file = feed.folder.append(EVIDENCE.name).unwrap();
        file.write_all(junk).unwrap();
        feed.append(std::slice::from_ref(entry)).unwrap();
    }
    for (user, since, expected) in [
        (None, 0, 2),
        (Some("ann"), 0, 2),
        (None, 1, 1),
        (None, 3, 0),
    ] {
        let query = Query {
            user: user.map(String::from),
            since: entries[since].time,
            ..Query::default()
        };
        let damage = Damage::default();
        let go_on = &mut |_| ControlFlow::Continue(());
        feed.read(&query, &damage, go_on).unwrap();
        assert_eq!(damage.take().values().sum::<usize>(), expected, "{query:?}");
    }
}

#[test]
fn a_deposit_is_collected_once_and_only_if_its_process_has_died() {
    let (_folder, store) = store();
    let feed = Feed::of(&store);
    let (withdrawn, left) = (refusal(1, true), refusal(2, true));
    let deposits = [&withdrawn, &left].map(|entry| feed.deposit(entry).unwrap());
    feed.collect();
    assert!(all(&feed).is_empty());
    // A copy is what a death leaves: the file without its lock.
    let calls = store.0.join("calls");
    fs::copy(calls.join(left.id.to_string()), calls.join("copy")).unwrap();
    drop(deposits);
    (0..2).for_each(|_| feed.collect());
    assert_eq!(all(&feed), [2]);
}
