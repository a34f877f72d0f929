//! `kd-enroll`, on small and tenfold inputs, and a login among many users.

use std::fs;
use std::time::Instant;

use kd_core::config::Config;
use kd_core::feed::Entry;
use kd_core::ledger::{Files, Ledger, files};
use kd_core::record::{Record, SOLE};
use kd_core::sample::Timing;
use kd_core::time::Stamp;
use kd_tests::{OWNER, Sandbox, people, scene};

use crate::channels::type_into;
use crate::logins::{COLUMNS, Template};
use crate::{median, probe, table, typist};

const SIZES: [&str; 5] = ["What", "Sizes", "Small", "Tenfold", "Growth"];

fn row(what: &str, sizes: &str, [small, large]: [f64; 2]) {
    let check = median((0..5).map(|_| probe::password_check()));
    let cell = |seconds: f64| format!("{:.0} ms, {:.1}×", seconds * 1e3, seconds / check);
    println!(
        "| {what} | {sizes} | {} | {} | {:.1} |",
        cell(small),
        cell(large),
        large / small
    );
}

/// The median of up to five runs, and of fewer if they are slow.
fn timed(mut run: impl FnMut()) -> f64 {
    let began = Instant::now();
    let runs = (0..5).take_while(|&round| round == 0 || began.elapsed().as_secs() < 3);
    median(runs.map(|_| {
        let start = Instant::now();
        run();
        start.elapsed().as_secs_f64()
    }))
}

pub fn enrollment(sandbox: &Sandbox) {
    crate::sitting::run();
    table("Enrollment", &SIZES);
    let ending = [10, 100].map(|rounds| {
        let attempts: Vec<_> = typist(1, Timing::Releases).take(rounds).collect();
        let draft = scene::draft(&Record::default(), SOLE, &attempts);
        let store = sandbox.store();
        timed(|| {
            let events = draft.events(&Config::default(), Stamp::now()).unwrap();
            store
                .commit(&format!("{OWNER}-{rounds}"), &mut |_| events.clone())
                .unwrap();
        })
    });
    row(
        "From the last round to a saved template",
        "10, 100 samples",
        ending,
    );

    let testing = [10, 100].map(|samples| {
        let attempt = Template::new(sandbox, samples, typist(1, Timing::Releases)).reset();
        let (output, entered_at) = type_into(sandbox, "kd-enroll test owner", &attempt);
        assert!(output.contains("round"), "{output}");
        probe::now() - entered_at
    });
    row("`test`, from the last Enter", "10, 100 samples", testing);
}

pub fn run(sandbox: &Sandbox) {
    let mut template = Template::new(sandbox, 20, typist(1, Timing::Releases));
    table("A login among many users", &COLUMNS);
    template.askpass_row("1 enrolled user", 2.0);
    let accounts =
        (0..10_000).map(|number| format!("user{number}:x:{}:100::/:/bin/sh\n", 10_000 + number));
    fs::write(
        "/etc/passwd",
        fs::read_to_string("/etc/passwd").unwrap() + &accounts.collect::<String>(),
    )
    .unwrap();
    populate(sandbox, files::DEFAULT_PATH, 10_000);
    template.askpass_row("10,000 enrolled users", 2.0);

    populate(sandbox, "/disk/100", 100);
    populate(sandbox, "/disk/1000", 1000);
    sandbox.sh("mkdir /disk/10000; mount --bind /disk/store /disk/10000");
    // Exit code 1 is an answer, such as findings or "not enrolled".
    let time =
        |script: String| timed(|| assert!(matches!(sandbox.run(&script).code, 0 | 1), "{script}"));
    let sized = |script: &str, sizes: [usize; 2]| {
        sizes.map(|size| time(script.replace("SIZE", &size.to_string())))
    };

    table("Each subcommand", &SIZES);
    let among_users = [
        "status",
        "status user7",
        "status --group users",
        "report",
        "doctor",
        "unlock user7",
        "recovery user7",
        "exempt user7 --for 1d",
        "invite user7",
        "suspend user7",
        "remove user7",
    ];
    for command in among_users {
        let times = sized(
            &format!("kd-enroll --store /disk/SIZE {command}"),
            [1000, 10_000],
        );
        row(&format!("`{command}`"), "1,000, 10,000 users", times);
    }
    let transfers = [
        (
            "`export`",
            "kd-enroll --store /disk/SIZE export -o /disk/SIZE.export",
        ),
        (
            "`import`, all new",
            "kd-enroll --store $(mktemp -d -p /disk) import /disk/SIZE.export",
        ),
        (
            "`import`, nothing new",
            "kd-enroll --store /disk/SIZE import /disk/SIZE.export",
        ),
    ];
    for (what, script) in transfers {
        row(what, "100, 1,000 users", sized(script, [100, 1000]));
    }
    row(
        "`hash`",
        "50, 500 bytes",
        sized("printf %SIZEs x | kd-enroll hash", [50, 500]),
    );
    for logins in [20, 200] {
        sandbox.write(&format!("/tmp/{logins}.csv"), field_file(20 + logins));
    }
    row(
        "`evaluate`, 20 people",
        "20, 200 logins each",
        sized("kd-enroll evaluate /tmp/SIZE.csv", [20, 200]),
    );
    println!(
        "| `try --simulate` | | {:.0} ms | | |",
        time("kd-enroll try --simulate".into()) * 1e3
    );
}

/// Gives `count` users copies of the owner's template and of their last twenty verdicts.
fn populate(sandbox: &Sandbox, folder: &str, count: usize) {
    sandbox.populate(folder, count);
    feed(sandbox, folder, 20 * count, count);
    sandbox.sh(&format!("chmod -R go= {folder}; sync -f {folder}"));
}

/// Adds `count` copies of the owner's last verdict to the feed in `folder`, shared among `users`.
fn feed(sandbox: &Sandbox, folder: &str, count: usize, users: usize) {
    let last = sandbox.store().history(OWNER).unwrap().pop().unwrap();
    let store = Files::new(Some(folder.as_ref()));
    for _ in 0..count / users {
        let copy = |number| Entry {
            user: format!("user{number}"),
            time: Stamp::now(),
            ..last.clone()
        };
        store
            .append(&(0..users).map(copy).collect::<Vec<_>>())
            .unwrap();
    }
}

/// `events` and `report` on a feed of a million events, all of the last day, and a login beside it.
pub fn events(sandbox: &Sandbox) {
    sandbox.sh(&format!("rm -rf {}/feed", files::DEFAULT_PATH));
    let mut template = Template::new(sandbox, 20, typist(1, Timing::Releases));
    table("A login beside the feed", &COLUMNS);
    template.askpass_row("An empty feed", 2.0);
    feed(sandbox, "/disk/feed", 100_000, 1000);
    feed(sandbox, files::DEFAULT_PATH, 1_000_000, 1000);
    sandbox.sh("sync -f /disk");
    template.askpass_row("A million events", 2.0);
    let kept = sandbox.sh("kd-enroll events --since 1d | grep -c ' user[0-9]*:'");
    assert_eq!(kept.trim(), "1000000");

    table("The feed", &SIZES);
    for command in [
        "events --since 1d",
        "events --since 1d --json",
        "events user7",
        "report",
    ] {
        let times = ["/disk/feed", files::DEFAULT_PATH].map(|store| {
            timed(|| drop(sandbox.sh(&format!("kd-enroll --store {store} {command} >/dev/null"))))
        });
        row(&format!("`{command}`"), "100,000, 1,000,000 events", times);
    }
    // The output is read no further than its last lines, so the program is still there to be asked.
    let peak = sandbox.sh(
        "mkfifo /tmp/events; kd-enroll events --since 1d --json >/tmp/events &
        { head -n 999000 >/dev/null; grep VmHWM /proc/$!/status; } </tmp/events",
    );
    println!(
        "\nPeak memory of `events`: {}",
        peak.trim_start_matches("VmHWM:").trim()
    );
}

/// Twenty synthetic typists in the field format.
fn field_file(repetitions: usize) -> String {
    let rows = (1..=20).map(|person| {
        let attempts = typist(person as u64, Timing::Releases).take(repetitions);
        people::field_rows(person, person, &attempts.collect::<Vec<_>>())
    });
    people::FIELD_HEADING.to_owned() + &rows.collect::<String>()
}
