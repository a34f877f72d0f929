use std::os::unix::fs::{PermissionsExt, symlink};
use std::thread;

use super::*;
use crate::console::Channel;

fn store() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(Some(&folder.path().join("store")));
    (folder, store)
}

fn refusal(store: &Store, user: &str) -> String {
    store.read(user).unwrap_err().to_string()
}

#[test]
fn only_a_missing_file_means_not_enrolled() {
    let (folder, store) = store();
    assert!(store.read("owner").unwrap().is_none());
    store.lock("owner").unwrap().save().unwrap();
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
fn parallel_writers_lose_nothing_even_from_the_first_write() {
    let (_folder, store) = store();
    thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| {
                let mut locked = store.lock("owner").unwrap();
                locked.template.header.local.unreported += 1;
                locked.save().unwrap();
            });
        }
    });
    assert_eq!(store.header("owner").unwrap().unwrap().local.unreported, 40);
}

#[test]
fn a_history_keeps_its_newest_events_within_a_bound() {
    let (_folder, store) = store();
    let event = |n: usize| Event {
        at: Stamp::now(),
        service: "sudo".into(),
        channel: Channel::Terminal,
        audit: false,
        accepted: true,
        reason: n.to_string(),
        known_password: Some(true),
        score: Some(0.5),
    };
    (0..3000).for_each(|n| store.record("owner", &event(n)).unwrap());
    let kept: Vec<usize> = store
        .history("owner")
        .unwrap()
        .iter()
        .map(|event| event.reason.parse().unwrap())
        .collect();
    assert!((400..1000).contains(&kept.len()), "{}", kept.len());
    assert_eq!(kept, (3000 - kept.len()..3000).collect::<Vec<_>>());
    assert_eq!(store.users_with_history().unwrap(), ["owner"]);
}
