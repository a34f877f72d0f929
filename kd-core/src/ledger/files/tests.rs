use std::os::unix::fs::{PermissionsExt, symlink};
use std::thread;

use super::*;
use crate::decide::admin;
use crate::record::Latest;

fn store() -> (tempfile::TempDir, Files) {
    let folder = tempfile::tempdir().unwrap();
    let store = Files::new(Some(&folder.path().join("store")));
    (folder, store)
}

/// Adds one to a number in the record, which comes out right only if commits do not overlap.
fn add_one(record: &Record) -> Vec<Event> {
    let swap = &record.local.swap;
    vec![Event::Challenged(swap.next(swap.value + 1, Stamp::now()))]
}

fn number(store: &Files, user: &str) -> u32 {
    store.outline(user).unwrap().unwrap().local.swap.value
}

fn refusal(store: &Files, user: &str) -> String {
    store.read(user).unwrap_err().to_string()
}

#[test]
fn only_a_missing_file_means_not_enrolled() {
    let (folder, store) = store();
    assert!(store.read("owner").unwrap().is_none());
    store.commit("owner", &mut add_one).unwrap();
    assert_eq!(store.users().unwrap(), ["owner"]);
    let path = |user| store.template_path(user).unwrap();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(store.folder()), mode(&path("owner"))), (0o700, 0o600));

    fs::copy(path("owner"), path("copy")).unwrap();
    assert!(refusal(&store, "copy").contains("is the template of \"owner\""));
    symlink(path("nowhere"), path("link")).unwrap();
    assert!(refusal(&store, "link").contains("symbolic link"));
    nix::unistd::mkfifo(&path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert!(refusal(&store, "pipe").contains("not a regular file"));
    File::options()
        .write(true)
        .open(path("copy"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    assert!(refusal(&store, "copy").contains("larger than"));

    fs::set_permissions(store.folder(), PermissionsExt::from_mode(0o777)).unwrap();
    assert!(refusal(&store, "owner").contains("its folder cannot be trusted"));
    fs::remove_dir_all(store.folder()).unwrap();
    symlink(folder.path().join("unmounted"), store.folder()).unwrap();
    assert!(refusal(&store, "owner").contains("symbolic link"));
}

#[test]
fn parallel_commits_lose_nothing_even_from_the_first() {
    let (_folder, store) = store();
    thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| store.commit("owner", &mut add_one).unwrap());
        }
    });
    assert_eq!(number(&store, "owner"), 40);
}

#[test]
fn a_commit_that_stalls_holds_nobody_up_and_then_decides_again() {
    let (_folder, store) = store();
    store.commit("owner", &mut add_one).unwrap();
    let mut seen = Vec::new();
    let stalling = &mut |record: &Record| {
        if seen.is_empty() {
            store.commit("owner", &mut add_one).unwrap();
        }
        seen.push(record.local.swap.value);
        add_one(record)
    };
    store.commit("owner", stalling).unwrap();
    assert_eq!((seen, number(&store, "owner")), (vec![1, 2], 3));
}

#[test]
#[cfg(target_os = "linux")]
fn a_bulk_write_hands_back_whoever_was_overtaken_or_is_damaged() {
    let (_folder, store) = store();
    let users = ["damaged", "new", "old", "overtaken"];
    for user in ["damaged", "old", "overtaken"] {
        store.commit(user, &mut add_one).unwrap();
    }
    fs::write(store.template_path("damaged").unwrap(), "junk").unwrap();
    let add_ten = |found: Option<Record>| {
        let mut record = found.unwrap_or_else(|| Record::new("new"));
        if record.user == "overtaken" {
            store.commit("overtaken", &mut add_one).unwrap();
        }
        (0..10).for_each(|_| record.apply(&add_one(&record)));
        Some(record)
    };
    let left_out = store.store_all(users.into_iter().map(|user| (user.into(), &add_ten)));
    assert_eq!(left_out.unwrap(), ["damaged", "overtaken"]);
    let numbers = ["new", "old", "overtaken"].map(|user| number(&store, user));
    assert_eq!(numbers, [10, 11, 2]);
    assert!(store.read("damaged").is_err());
}

#[test]
fn what_waits_in_the_reserve_counts_and_comes_back_with_anyones_next_commit() {
    let (_folder, store) = store();
    store.commit("owner", &mut add_one).unwrap();
    let mut change = Record::new("owner");
    change.apply(&add_one(&store.read("owner").unwrap().unwrap()));
    Reserve(&store.main).add(&change).unwrap();
    assert_eq!(
        (number(&store, "owner"), store.waiting()),
        (2, vec!["owner".into()])
    );
    store.commit("other", &mut add_one).unwrap();
    assert_eq!((number(&store, "owner"), store.waiting()), (2, vec![]));
}

#[test]
fn a_record_is_found_by_its_uid_and_takes_a_name_that_was_removed() {
    let (_folder, store) = store();
    let now = Stamp::now();
    let suspended = &mut |record: &Record| {
        [
            admin::bind(record, Some(1000), 0, now),
            vec![admin::suspend(record, None, true, now)],
        ]
        .concat()
    };
    store.commit("old", suspended).unwrap();
    store
        .commit("new", &mut |record| {
            vec![admin::remove(record, None, Stamp::now())]
        })
        .unwrap();
    fs::remove_file(store.folder().join("uids")).unwrap();
    assert_eq!(
        (store.holder(1000), store.holder(100)),
        (Some("old".into()), None)
    );

    store.rename("old", "new").unwrap();
    assert_eq!(
        (store.users().unwrap(), store.holder(1000)),
        (vec!["new".into()], Some("new".into()))
    );
    assert_eq!(
        store.read("new").unwrap().unwrap().suspended,
        Latest {
            at: now,
            value: true
        }
    );
}

#[test]
fn a_mended_template_refuses_everyone_and_a_later_format_is_left_alone() {
    let (_folder, store) = store();
    store.commit("owner", &mut add_one).unwrap();
    assert_eq!(store.mend("owner", None).unwrap(), None);
    let path = store.template_path("owner").unwrap();
    fs::write(&path, "pam_keystroke template 3\n").unwrap();
    assert!(store.mend("owner", None).is_err());
    fs::write(&path, "junk").unwrap();
    assert_eq!(
        fs::read(store.mend("owner", None).unwrap().unwrap()).unwrap(),
        b"junk"
    );
    assert!(
        store.read("owner").unwrap().unwrap().people[SOLE]
            .guard()
            .unwrap()
            .1
            .is_damaged()
    );
}

#[test]
fn a_copy_from_before_the_enrollment_does_not_unenroll_a_damaged_template() {
    let (_folder, store) = store();
    store.commit("owner", &mut add_one).unwrap();
    for (damaged, is_guarded) in [
        ("junk".into(), false),
        (format!("junk{}", hash::PREFIX), true),
    ] {
        fs::write(store.template_path("owner").unwrap(), damaged).unwrap();
        store.mend("owner", Some(&Record::new("owner"))).unwrap();
        assert_eq!(
            !store.read("owner").unwrap().unwrap().is_blank(),
            is_guarded
        );
    }
}
