//! A fleet of 10,000 users and 200 agents, on one PostgreSQL with its default settings.

use std::fs;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::{Duration, Instant};

use kd_core::feed::{Entry, Kind};
use kd_core::ledger::fleet::agent::{self, Answer, Call};
use kd_core::ledger::fleet::log::{Offer, Reply, Request};
use kd_core::ledger::fleet::{Home, draw_id};
use kd_core::ledger::{Ledger, Store};
use kd_core::record::{Event, Version};
use kd_core::sample::Timing;
use kd_core::scoring::Memory;
use kd_core::time::Stamp;
use kd_tests::fleet::{Database, Machine, PRIMARY};
use kd_tests::{OWNER, Sandbox};

use crate::{against, median, probe, table, typist};

const USERS: usize = 10_000;
const HOSTS: usize = 200;
const POOLER: u16 = 6432;
const RUNS: usize = 21;
/// Long enough for every agent's check-ins to be in the figure.
const LOAD: Duration = Duration::from_secs(30);
/// How many logins are under way at once.
const CALLERS: usize = 10;

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn row(what: &str, figure: String) {
    println!("| {what} | {figure} |");
}

fn machine<'a>(sandbox: &'a Sandbox, name: &str) -> Machine<'a> {
    Machine::new(sandbox, name, &format!("/disk/{name}"))
}

fn mebibytes(machine: &Machine<'_>) -> f64 {
    probe::mebibytes(machine.process(), "VmRSS")
}

/// What a login takes longer on `machine` than on `alone`, by the clock and in password checks.
fn extra(machine: &Machine<'_>, alone: &Machine<'_>, from: usize, before: impl Fn()) -> String {
    let attempts = typist(1, Timing::Releases).skip(Memory::WINDOW + from * RUNS);
    let runs = attempts.take(RUNS).map(|attempt| {
        before();
        let [with, without] = [machine, alone].map(|it| seconds(|| _ = it.log_in(OWNER, &attempt)));
        (with - without) / probe::password_check()
    });
    against(median(runs), 0.3, "×")
}

/// The calls that a login makes of its agent, with the two `changes` of a real one. False if the
/// machine would have had to decide alone.
fn log_in(
    machine: &Machine<'_>,
    user: &str,
    known: &mut Option<Version>,
    changes: &[Vec<Event>],
) -> bool {
    let socket = Home::of(machine.files().folder()).socket();
    let mut exchange = |events: Option<&Vec<Event>>| {
        let offer = events.map(|events| Offer {
            id: draw_id().unwrap(),
            events: events.clone(),
            shown: None,
            standing: None,
        });
        let (stream, user) = (UnixStream::connect(&socket).unwrap(), user.into());
        let known_now = *known;
        let request = Request {
            user,
            known: known_now,
            offer,
        };
        agent::send(&stream, &Call::Exchange(request)).unwrap();
        match agent::receive(&stream).unwrap() {
            Answer::Reply(Reply::Taken(version)) => *known = Some(version),
            Answer::Reply(Reply::Later(changes) | Reply::Whole(changes)) => {
                *known = changes.last().map(|it| it.version).or(*known);
                return events.is_none();
            }
            Answer::Offline(_) | Answer::Refused(_) => return false,
        }
        true
    };
    let is_counted = exchange(None) && exchange(Some(&changes[0]));
    let entry = Entry {
        known_password: Some(true),
        ..Entry::new(Kind::Accepted, user, Stamp::now())
    };
    Store::new(machine.files()).append(&[entry]).unwrap();
    is_counted && exchange(Some(&changes[1]))
}

fn users_of(host: usize) -> impl Iterator<Item = String> + Clone {
    (host..USERS).step_by(HOSTS).map(|it| format!("user{it}"))
}

/// The processor time of the server and its pooler so far, also in processes that have ended.
fn servers_milliseconds() -> f64 {
    /// Linux counts in hundredths of a second.
    const TICK: f64 = 10.0;
    let ticks = |process: fs::DirEntry| {
        let stat = fs::read_to_string(process.path().join("stat")).ok()?;
        let fields: Vec<_> = stat.split(' ').collect();
        let times = fields[13..17].iter().map(|it| it.parse::<f64>().unwrap());
        matches!(fields[1], "(postgres)" | "(pgbouncer)").then(|| times.sum::<f64>())
    };
    let processes = fs::read_dir("/proc").unwrap().flatten();
    TICK * processes.filter_map(ticks).sum::<f64>()
}

/// Logins a second, each on the next machine, so that none follows another on one connection.
fn throughput(hosts: &[Machine<'_>], changes: &[Vec<Event>]) -> String {
    let known = |host: &Machine<'_>, user: &String| {
        host.files()
            .outline(user)
            .unwrap()
            .unwrap()
            .local
            .synced
            .value
    };
    let mut accounts: Vec<Vec<_>> = vec![Vec::new(); CALLERS];
    for turn in 0..USERS / HOSTS {
        for (index, host) in hosts.iter().enumerate() {
            let user = users_of(index).nth(turn).unwrap();
            accounts[index % CALLERS].push((host, known(host, &user), user));
        }
    }
    let (start, spent) = (Instant::now(), servers_milliseconds());
    let call = |mut accounts: Vec<(&Machine<'_>, Option<Version>, String)>| {
        let mut counts = [0, 0];
        for turn in (0..accounts.len())
            .cycle()
            .take_while(|_| start.elapsed() < LOAD)
        {
            let (host, known, user) = &mut accounts[turn];
            counts[usize::from(log_in(host, user, known, changes))] += 1;
        }
        counts
    };
    let counts = thread::scope(|scope| {
        let callers: Vec<_> = accounts
            .into_iter()
            .map(|it| scope.spawn(|| call(it)))
            .collect();
        callers
            .into_iter()
            .map(|it| it.join().unwrap())
            .collect::<Vec<_>>()
    });
    let [alone, counted] = [0, 1].map(|it| counts.iter().map(|counts| counts[it]).sum::<usize>());
    let rate = counted as f64 / start.elapsed().as_secs_f64();
    let mark = if rate < 200.0 { " **under 200**" } else { "" };
    let each = (servers_milliseconds() - spent) / counted as f64;
    format!(
        "{rate:.0}{mark}, at {each:.1} ms of the server's processor time each, and {alone} in all decided alone"
    )
}

/// What the first login after `fail` waits, and then later ones, beyond a login on `alone`.
fn waits(machine: &Machine<'_>, alone: &Machine<'_>, fail: impl FnOnce()) -> String {
    let mut attempts = typist(2, Timing::Releases).map(|it| it.with_wrong_password());
    fail();
    let mut wait = || {
        let attempt = attempts.next().unwrap();
        let [with, without] = [machine, alone].map(|it| seconds(|| _ = it.log_in(OWNER, &attempt)));
        (with - without).max(0.0) * 1e3
    };
    let first = against(wait(), 1000.0, " ms");
    format!(
        "{first}, then {}",
        against(median((0..9).map(|_| wait())), 50.0, " ms")
    )
}

fn outages(database: &Database<'_>, machine: &mut Machine<'_>, alone: &Machine<'_>) {
    let (sandbox, port) = (database.sandbox, PRIMARY);
    let agent = |signal: &str| drop(sandbox.sh(&format!("kill -{signal} {}", machine.process())));
    // A queue with no room drops packets without a word.
    let network = |change: &str| drop(sandbox.sh(&format!("tc qdisc {change}")));
    type Step<'a> = &'a dyn Fn();
    let failures: [(&str, Step<'_>, Step<'_>); 4] = [
        ("the database is stopped", &|| database.crash(port), &|| {
            database.resume(port)
        }),
        (
            "the database hangs",
            &|| database.signal(port, "STOP"),
            &|| database.signal(port, "CONT"),
        ),
        (
            "the network drops everything",
            &|| network("add dev lo root pfifo limit 0"),
            &|| network("del dev lo root"),
        ),
        ("the agent hangs", &|| agent("STOP"), &|| agent("CONT")),
    ];
    for (what, fail, mend) in failures {
        machine.settle();
        row(
            &format!("A login's wait once {what}"),
            waits(machine, alone, fail),
        );
        mend();
    }
    machine.kill();
    row(
        "A login's wait once the agent is dead",
        waits(machine, alone, || ()),
    );
}

pub fn run(sandbox: &Sandbox) {
    table(
        "A fleet of 10,000 users with full templates",
        &["What", "Figure"],
    );
    let direct = Database::start_in(sandbox, "/disk/postgres");
    direct.add_pooler(POOLER);
    let pooled = direct.at(&[POOLER]);
    let enrollment: Vec<_> = typist(1, Timing::Releases).take(Memory::WINDOW).collect();
    sandbox.enroll(OWNER, &enrollment);
    sandbox.populate("/disk/many", USERS);
    let alone = machine(sandbox, "alone");
    sandbox.sh("cp -a /disk/store /disk/alone; kd-enroll export >/disk/owner; kd-enroll export --store /disk/many >/disk/all");
    let time = |arguments: &str| {
        format!(
            "{:.1} s",
            seconds(|| drop(direct.sh(&format!("{arguments} >/dev/null"))))
        )
    };
    row("`import` of all", time("import /disk/owner /disk/all"));
    sandbox.sh("rm -r /disk/many /disk/all");
    row("`status` of all", time("status"));

    let mut full = machine(sandbox, "full");
    let fill = seconds(|| drop(full.join(&direct, "", "")));
    assert_eq!(full.files().users().unwrap().len(), USERS + 1);
    row("A new host fills its cache", against(fill, 60.0, " s"));

    let mut changes = Vec::new();
    for (index, (database, way)) in [(&direct, "directly"), (&pooled, "through PgBouncer")]
        .into_iter()
        .enumerate()
    {
        let mut one = machine(sandbox, &format!("one{index}"));
        one.join(database, "--users owner", "");
        let hang_up = || {
            direct.as_postgres("psql -c \"select pg_terminate_backend(pid, 1000) from pg_stat_activity where usename like 'keystroke_one%'\"");
        };
        row(
            &format!("A login's extra time {way}, with a new connection"),
            extra(&one, &alone, 2 * index, hang_up),
        );
        row(
            &format!("A login's extra time {way}, with one that is open"),
            extra(&one, &alone, 2 * index + 1, || ()),
        );
        if changes.is_empty() {
            let last = "select max(number) from pam_keystroke.changes where account = 'owner' and events like '%Learned%'";
            let sql = format!(
                "select events from pam_keystroke.changes where account = 'owner' and number - ({last}) in (-1, 0) order by number"
            );
            changes = (direct
                .sql(&sql)
                .lines()
                .map(|it| serde_json::from_str(it).unwrap()))
            .collect();
        }

        let join = |host: usize| {
            let mut machine = machine(sandbox, &format!("host{index}-{host}"));
            let users: Vec<_> = users_of(host).collect();
            machine.join(database, &format!("--users {}", users.join(",")), "");
            machine
        };
        let hosts: Vec<_> = (0..HOSTS).map(join).collect();
        row(
            &format!("Logins a second {way}, from {HOSTS} agents"),
            throughput(&hosts, &changes),
        );
        if index == 0 {
            let restart = |setting: &str| {
                direct.as_postgres(&format!("psql -c 'alter system {setting}'; pg_ctl -w -D {PRIMARY} -l {PRIMARY}.log restart"));
                hosts.iter().for_each(Machine::settle);
            };
            restart(&format!("set max_connections = {}", 2 * HOSTS));
            row(
                "The same with two connections for each agent",
                throughput(&hosts, &changes),
            );
            restart("reset max_connections");
        }
        let largest = hosts.iter().map(mebibytes).fold(0.0, f64::max);
        row(
            "The largest of those agents afterwards",
            against(largest, 20.0, " MiB"),
        );
        drop(hosts);
        sandbox.sh(&format!("rm -r /disk/host{index}-*"));
    }
    row(
        "The agent that follows all of them",
        against(mebibytes(&full), 20.0, " MiB"),
    );
    full.kill();
    row("`fleet prune` after those logins", time("fleet prune"));
    row(
        "`events --since 1d` of those logins",
        time("events --since 1d"),
    );
    let mut last = machine(sandbox, "last");
    last.join(&direct, "--users owner", "");
    outages(&direct, &mut last, &alone);
    direct.crash(PRIMARY);
}
