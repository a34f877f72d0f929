//! What the module leaves behind in the process that loaded it: nothing.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::thread;

use kd_tests::attempt::FIX;
use kd_tests::host::SUCCESS;
use kd_tests::{Door, Host, OWNER, PLAIN, Scene};

#[test]
fn only_the_pam_hooks_are_exported() {
    let module = kd_tests::built::binaries().join("libpam_keystroke.so");
    let listing = std::process::Command::new("nm")
        .args(["-D", "--defined-only", "-j"])
        .arg(module)
        .output()
        .unwrap();
    let hooks = [
        "acct_mgmt",
        "authenticate",
        "chauthtok",
        "close_session",
        "open_session",
        "setcred",
    ];
    assert_eq!(
        String::from_utf8(listing.stdout).unwrap(),
        hooks.map(|hook| format!("pam_sm_{hook}\n")).concat()
    );
}

/// This thread's signal state, the threads and descriptors open, and the bytes allocated.
fn state() -> (Vec<String>, usize, usize) {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap();
    let lines = status.lines().filter(|line| {
        ["SigBlk", "SigIgn", "SigCgt", "Umask"]
            .iter()
            .any(|name| line.starts_with(name))
    });
    // SAFETY: it only reads the allocator's counters.
    let heap = unsafe { libc::mallinfo2() };
    (
        lines.map(String::from).collect(),
        fs::read_dir("/proc/self/fd").unwrap().count(),
        heap.uordblks + heap.hblkhd,
    )
}

#[test]
#[ignore = "needs the sandbox"]
fn a_thousand_cycles_in_a_threaded_host_leak_nothing() {
    Scene::inside(|scene| {
        let stack = "auth required pam_keystroke.so\nauth required pam_permit.so\n\
                     account required pam_keystroke.so\naccount required pam_permit.so\n";
        scene.sandbox.write("/etc/alone/sshd", stack);
        // The rig's own copy of the log would grow.
        fs::remove_file("/dev/log").unwrap();
        let template = scene.sandbox.store().template_path(OWNER).unwrap();
        let intact = fs::read(&template).unwrap();

        // Each thread has a user of its own, and starts every cycle from the same template.
        let cycles = |user: &str, count: usize| {
            let path = scene.sandbox.store().template_path(user).unwrap();
            let (fresh, signals) = (fs::read(&path).unwrap_or(intact.clone()), state().0);
            for cycle in 0..count {
                let attempt = if cycle % 2 == 0 {
                    &scene.cast.owner[0]
                } else {
                    &scene.cast.impostor[0]
                };
                let code = Host::start_in("/etc/alone".as_ref(), "sshd", user, |prompt| {
                    attempt.reply(prompt)
                })
                .log_in();
                assert_eq!(code == SUCCESS, cycle % 2 == 0);
                fs::write(&path, &fresh).unwrap();
            }
            assert_eq!(state().0, signals);
        };
        scene.sandbox.enroll(PLAIN, &scene.cast.enrollment);
        let run = |count| {
            thread::scope(|scope| {
                [OWNER, PLAIN]
                    .map(|user| scope.spawn(move || cycles(user, count)))
                    .map(|thread| thread.join().unwrap())
            });
            state()
        };

        let (signals, descriptors, heap) = run(10);
        let after = run(500);
        assert_eq!((after.0, after.1), (signals, descriptors));
        // Even the smallest allocation, 32 bytes a cycle, would show.
        assert!(
            after.2 < heap + 16 * 1000,
            "{heap} bytes grew to {}",
            after.2
        );
    });
}

/// How often `text` is in the writable memory of the running `su`, as bytes or as 32-bit characters.
fn copies_in_su(text: &[u8]) -> usize {
    let is_su = |process: &std::path::PathBuf| {
        fs::read(process.join("comm")).is_ok_and(|name| name == b"su\n")
    };
    let process = fs::read_dir("/proc")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(is_su)
        .unwrap();
    let memory = File::open(process.join("mem")).unwrap();
    let wide: Vec<u8> = text
        .iter()
        .flat_map(|&byte| u32::from(byte).to_ne_bytes())
        .collect();
    let maps = fs::read_to_string(process.join("maps")).unwrap();
    let copies = maps
        .lines()
        .filter(|line| line.contains(" rw"))
        .map(|line| {
            let (start, end) = line.split_once(' ').unwrap().0.split_once('-').unwrap();
            let [start, end] =
                [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
            let mut bytes = vec![0; (end - start) as usize];
            memory.read_exact_at(&mut bytes, start).unwrap();
            [text, &wide]
                .map(|needle| {
                    bytes
                        .windows(needle.len())
                        .filter(|window| *window == needle)
                        .count()
                })
                .iter()
                .sum::<usize>()
        });
    copies.sum()
}

#[test]
#[ignore = "needs the sandbox"]
fn the_texts_are_not_left_in_memory() {
    Scene::inside(|scene| {
        // Without pam_unix, whatever is found is ours. The last 16 bytes outlive free()'s own writes.
        scene.sandbox.write(
            "/etc/pam.d/common-auth",
            "auth requisite pam_keystroke.so\nauth required pam_permit.so\n",
        );
        let texts = [
            &b"a long password, to be looked for in memory"[..],
            b"the quick code word of this test here",
        ];
        let cast = kd_tests::Cast::synthetic(texts[0], texts[1]);
        scene.sandbox.enroll(OWNER, &cast.enrollment);
        let copies = || texts.map(|text| copies_in_su(&text[text.len() - 16..]));

        kd_tests::undisturbed(|| {
            let (mut pty, attempt) = (Door::Su.knock(&scene.sandbox, OWNER), cast.owner());
            pty.type_up_to(FIX, &attempt);
            assert!(
                !copies().contains(&0),
                "the search must find texts that are in use"
            );
            pty.play(&attempt.fix_presses());
            assert!(pty.got_shell());
            assert_eq!(copies(), [0, 0]);
        });
    });
}
