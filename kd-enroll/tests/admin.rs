//! The administrator's subcommands, run as a script would run them, on stores of their own.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use kd_core::console::Channel;
use kd_core::decide::admin;
use kd_core::feed::{Entry, Kind};
use kd_core::history::Reason;
use kd_core::ledger::{Files, Ledger};
use kd_core::record::Record;
use kd_core::time::Stamp;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

/// An account that every Linux has.
const USER: &str = "nobody";

/// The exit status, standard output and standard error.
fn run(here: &TempDir, line: &str, input: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kd-enroll"));
    command
        .args(line.split(' '))
        .arg("--store")
        .arg(here.path().join("store"))
        .current_dir(here);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // It may have good reason to stop reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, errors)
}

#[track_caller]
fn ok(here: &TempDir, line: &str, input: &str) -> String {
    let (code, out, errors) = run(here, line, input);
    assert_eq!(code, 0, "{line}: {errors}");
    out
}

#[track_caller]
fn fails(here: &TempDir, line: &str, input: &str, code: i32, cause: &str) {
    let outcome = run(here, line, input);
    assert!(
        outcome.0 == code && (outcome.1.contains(cause) || outcome.2.contains(cause)),
        "{line}: {outcome:?}"
    );
}

fn parsed(here: &TempDir, line: &str, input: &str) -> Value {
    serde_json::from_str(&run(here, &format!("{line} --json"), input).1).unwrap()
}

#[test]
fn a_hash_is_made_verified_and_tested() {
    let here = tempdir().unwrap();
    let verify = format!(
        "hash --verify {}",
        ok(&here, "hash", "velvet harbor\n").trim()
    );
    for text in ["velvet harbor", "velvet harbor\r\n"] {
        ok(&here, &verify, text);
    }
    fails(&here, &verify, "velvet hrabor", 1, "does not match");
    fails(
        &here,
        "hash --verify $argon2id$v=19",
        "",
        2,
        "not a genetic hash",
    );
    fails(&here, "hash", &"x".repeat(1 << 20), 2, "longer than");
    assert_eq!(
        parsed(&here, "hash", "text")["tests"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
}

#[test]
fn without_a_terminal_try_simulates_and_says_so() {
    let here = tempdir().unwrap();
    let out = ok(&here, "try", "");
    assert!(
        out.starts_with("The owner got in")
            && out.contains("synthetic typists")
            && out.lines().count() < 24
            && out.lines().all(|line| line.len() < 80)
            && out.contains("Accepted")
            && out.contains("Refused")
    );
    assert_eq!(fs::read_dir(&here).unwrap().count(), 0);
}

#[test]
fn exit_codes_tell_no_from_error() {
    let here = tempdir().unwrap();
    for command in [
        "status",
        "authenticator",
        "test",
        "unlock",
        "recovery",
        "remove",
        "export",
    ] {
        fails(&here, &format!("{command} {USER}"), "", 1, "enrolled");
    }
    fails(&here, "invite no-such-user", "", 2, "there is no user");
    fails(&here, "invite root", "", 2, "--force");
    fails(&here, &format!("enroll {USER} --samples 9"), "", 2, "10");
    fails(
        &here,
        &format!("exempt {USER} --for 2years"),
        "",
        2,
        "at most a year",
    );
    assert_eq!(parsed(&here, "status", ""), json!([]));
}

#[test]
fn a_mistyped_store_or_user_does_not_pass_for_good_news() {
    let here = tempdir().unwrap();
    let doubts = |line: &str| run(&here, line, "").2;
    let commands = ["status", "report", "events"];
    for command in commands {
        assert!(doubts(command).contains("No such file"), "{command}");
    }
    ok(&here, "exempt root --for 1h", "");
    for command in commands {
        assert!(doubts(&format!("{command} nobdy")).contains("check the spelling"));
        assert_eq!(doubts(&format!("{command} {USER}")) + &doubts(command), "");
    }
    fails(&here, "import", "", 2, "standard input: it is empty");
}

#[test]
fn status_follows_invitation_exemption_and_removal() {
    let here = tempdir().unwrap();
    let status = || parsed(&here, &format!("status {USER}"), "");
    let invited = parsed(&here, &format!("invite {USER} --for 2d"), "");
    assert_eq!(invited["recovery_codes"].as_array().unwrap().len(), 8);
    assert_eq!(
        (&status()["state"], &status()["invited_until"]),
        (&json!("invited"), &invited["expires"])
    );

    ok(&here, &format!("exempt {USER} --for 14d"), "");
    assert!(ok(&here, "status", "").contains("invited, exempt"));
    ok(&here, &format!("exempt {USER} --end"), "");
    assert_eq!(status()["exempt_until"], Value::Null);

    ok(&here, &format!("remove {USER}"), "");
    assert_eq!(
        (&status()["state"], &status()["codes_left"]),
        (&json!("not-enrolled"), &json!(0))
    );
}

#[test]
fn an_invitation_can_bring_an_authenticator() {
    let here = tempdir().unwrap();
    let has_one = || parsed(&here, &format!("status {USER}"), "")["authenticator"].clone();
    let keys = |it: &Value| it.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let plain = parsed(&here, &format!("invite {USER}"), "");
    assert_eq!(
        keys(&plain),
        ["expires", "invitation", "recovery_codes", "user"]
    );
    assert_eq!(has_one(), false);

    let invite = format!("invite {USER} --authenticator");
    let invited = parsed(&here, &invite, "");
    assert_eq!(keys(&invited)[1..], keys(&plain));
    let uri = invited["authenticator"].as_str().unwrap();
    assert!(uri.starts_with("otpauth://totp/pam_keystroke:nobody"));
    assert_eq!(has_one(), true);
    fails(
        &here,
        &format!("authenticator {USER}"),
        "",
        1,
        "no code word yet",
    );

    let remove = format!("authenticator {USER} --remove");
    ok(&here, &remove, "");
    assert_eq!(has_one(), false);
    fails(&here, &remove, "", 1, "has no authenticator");
    fails(&here, &format!("status {USER}"), "", 1, "invited");

    let text = ok(&here, &invite, "");
    assert!(text.contains("otpauth://") && !text.contains('\x1b'));
    fails(
        &here,
        &format!("invite {USER}"),
        "",
        0,
        "will need a new authenticator",
    );
}

#[test]
fn import_is_idempotent_and_all_or_nothing() {
    let (here, there) = (tempdir().unwrap(), tempdir().unwrap());
    ok(&here, &format!("invite {USER}"), "");
    ok(&here, "export -o old", "");
    assert_eq!(
        fs::metadata(here.path().join("old"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    let old = ok(&here, "export", "");

    fails(
        &there,
        "import",
        &format!("{old}{}", &old[..old.len() - 9]),
        2,
        "nothing was imported",
    );
    assert_eq!(parsed(&there, "import --dry-run", &old)["changed"], true);
    assert_eq!(parsed(&there, "status", ""), json!([]));
    assert_eq!(
        parsed(&there, "import", &old)["changed_users"],
        json!([USER])
    );
    assert_eq!(ok(&there, "import", &old), "Nothing changed.\n");
    assert_eq!(ok(&there, "export", ""), old);

    ok(&there, &format!("remove {USER}"), "");
    assert_eq!(parsed(&there, "import", &old)["changed"], false);
    assert_eq!(
        parsed(&here, "import", &ok(&there, "export", ""))["changed"],
        true
    );
    assert_eq!(parsed(&here, "status", ""), json!([]));
}

#[test]
fn many_users_are_imported_together_and_a_second_copy_is_merged_with_the_first() {
    let (here, there) = (tempdir().unwrap(), tempdir().unwrap());
    let store = Files::new(Some(&here.path().join("store")));
    let users: Vec<_> = (10..40).map(|number| format!("gone{number}")).collect();
    let [suspended, ended] = [true, false].map(|is_on| {
        let suspend = &mut |it: &Record| vec![admin::suspend(it, None, is_on, Stamp::now())];
        for user in &users {
            store.commit(user, suspend).unwrap();
        }
        ok(&here, "export", "")
    });
    let imported = parsed(&there, "import", &format!("{suspended}{ended}{suspended}"));
    assert_eq!(imported["changed_users"], json!(users));
    assert_eq!(ok(&there, "export", ""), ended);
    assert_eq!(
        fs::read_dir(there.path().join("store/drafts"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn a_damaged_template_is_named_left_out_mended_and_kept() {
    let here = tempdir().unwrap();
    ok(&here, &format!("invite {USER}"), "");
    let export = ok(&here, "export", "");
    fs::write(here.path().join("store/nobody.template"), "torn").unwrap();
    fails(&here, "status", "", 1, "damaged");
    fails(&here, "export", "", 1, "left out");
    assert_eq!(parsed(&here, "import", &export)["changed"], true);
    assert_eq!(ok(&here, "export", ""), export);
    assert_eq!(
        fs::read(here.path().join("store/nobody.damaged")).unwrap(),
        b"torn"
    );
}

#[test]
fn the_report_counts_by_service_and_keeps_names_as_text() {
    let here = tempdir().unwrap();
    let store = Files::new(Some(&here.path().join("store")));
    for (service, accepted, known) in [
        ("sudo", true, true),
        ("sudo", false, true),
        ("sudo", false, false),
        ("su\x1b[2J", true, true),
    ] {
        let event = if accepted {
            Kind::Accepted
        } else {
            Kind::Refused
        };
        let event = Entry {
            channel: Some(Channel::Terminal),
            audit: true,
            reason: Some(Reason::Rhythm),
            rounds: Some(if accepted { 1 } else { 3 }),
            known_password: Some(known),
            ..Entry::new(event, USER, Stamp::now()).through(service, "tty1")
        };
        store.append(&[event]).unwrap();
    }
    let expected = json!({
        "user": USER, "service": "sudo", "channel": "terminal", "mode": "audit",
        "logins": 2, "rounds": 4, "fallbacks": 0, "unjudged": 0, "refused": 1, "reasons": { "rhythm": 1 }, "unknown_password": 1,
    });
    assert_eq!(parsed(&here, "report", "")[1], expected);
    let text = ok(&here, "report", "");
    assert!(
        text.contains("1 (50%)  [##########..........]") && !text.contains('\x1b'),
        "{text}"
    );
}

/// Each event as its name, person and reason.
fn events(here: &TempDir, options: &str) -> Vec<String> {
    let events = parsed(here, format!("events {options}").trim(), "");
    let words = |event: &Value| {
        let words = ["event", "person", "reason"].map(|key| event[key].as_str());
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    events.as_array().unwrap().iter().map(words).collect()
}

#[test]
fn every_act_is_in_the_feed_and_outlasts_a_removal() {
    let (here, there) = (tempdir().unwrap(), tempdir().unwrap());
    assert_eq!(ok(&here, "events", ""), "No events are on record.\n");
    assert!(events(&here, "").is_empty());
    let acts = [
        "invite",
        "exempt --for 1d",
        "exempt --end",
        "unlock",
        "recovery",
        "suspend",
        "suspend --end",
        "export",
        "remove",
    ];
    let printed = acts.map(|act| ok(&here, &format!("{act} {USER}"), ""));
    ok(&here, "invite daemon", "");
    let expected = acts.map(|act| act.replace("--end", "ended").replace(" --for 1d", ""));
    assert_eq!(events(&here, USER), expected);
    assert_eq!(events(&here, "--since 1h").len(), acts.len() + 1);
    assert!(events(&here, "--since 1us").is_empty());

    let invited = &parsed(&here, "events", "")[0];
    let keys: Vec<_> = invited
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    assert_eq!(
        keys.join(" "),
        "actor channel event host id origin person reason service time until user"
    );
    let feed = fs::read_to_string(here.path().join("store/feed/events.jsonl")).unwrap();
    let mut codes = printed[0]
        .lines()
        .filter_map(|line| line.strip_prefix("    "));
    assert!(codes.clone().count() == 9 && !codes.any(|code| feed.contains(code)));

    ok(&there, "import --dry-run", &printed[7]);
    let told = ok(&there, "import", &printed[7]);
    assert_eq!(told, "Changed 1 of 1 templates: \"nobody\".\n");
    ok(&there, "import", &printed[7]);
    assert_eq!(events(&there, ""), ["import"]);
}

#[test]
fn events_are_followed_a_line_each_and_stay_text() {
    let here = tempdir().unwrap();
    let folder = here.path().join("store");
    let store = Files::new(Some(&folder));
    let origin = "x\n\x1b[2J\u{9b}\u{202e}\", right password";
    let event = || Entry::new(Kind::Refused, USER, Stamp::now()).through("sshd", origin);
    store.append(&[event()]).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kd-enroll"));
    command.args(["events", "--follow", "--json", "--store"]);
    let mut child = command.arg(&folder).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Entry>(&lines.next().unwrap().unwrap()).unwrap();
    let (first, later) = (next(), event());
    store.append(std::slice::from_ref(&later)).unwrap();
    let second = next();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((first.origin.as_deref(), second), (Some(origin), later));

    let text = ok(&here, "events", "");
    assert!(text.is_ascii() && !text.contains('\x1b'), "{text}");
    assert!(
        text.lines()
            .all(|line| line.ends_with(r#"\", right password""#))
    );
}

#[test]
fn damaged_lines_of_the_feed_and_of_a_history_are_named_and_counted() {
    let here = tempdir().unwrap();
    ok(&here, &format!("suspend {USER}"), "");
    let whole = ["events --json", "report --json"].map(|line| run(&here, line, ""));
    let feed = here.path().join("store/feed/events.jsonl");
    fs::write(&feed, fs::read_to_string(&feed).unwrap() + "{\"ti\njunk\n").unwrap();
    fs::write(here.path().join("store/nobody.history"), "torn\n").unwrap();

    let of_feed = format!("kd-enroll: left out 2 damaged lines of {feed:?}\n");
    let [events, report] = ["events --json", "report --json"].map(|line| run(&here, line, ""));
    assert_eq!(events, (0, whole[0].1.clone(), of_feed.clone()));
    assert_eq!((report.0, &report.1), (0, &whole[1].1));
    assert!(report.2.contains(&of_feed) && report.2.contains("1 damaged line of"));
    assert!(whole.iter().all(|outcome| outcome.2.is_empty()));
}

#[test]
fn the_report_of_a_renamed_account_goes_with_it() {
    let here = tempdir().unwrap();
    let store = Files::new(Some(&here.path().join("store")));
    let at = |seconds| Stamp::default().plus(std::time::Duration::from_secs(seconds));
    let login = |user, seconds| Entry {
        channel: Some(Channel::Terminal),
        rounds: Some(1),
        ..Entry::new(Kind::Accepted, user, at(seconds)).because(Reason::Rhythm)
    };
    let rename = Entry {
        former: Some("old".into()),
        ..Entry::new(Kind::Rename, "new", at(2))
    };
    let feed = [login("old", 1), rename, login("new", 3), login("old", 4)];
    store.append(&feed).unwrap();
    let all = parsed(&here, "report", "");
    assert_eq!([&all[0]["logins"], &all[1]["logins"]], [2, 1]);
    assert_eq!(parsed(&here, "report new", "")[0], all[0]);
}

#[test]
fn a_suspension_needs_no_template_and_outlasts_its_removal() {
    let (here, there) = (tempdir().unwrap(), tempdir().unwrap());
    let is_suspended = |at| parsed(at, &format!("status {USER}"), "")["suspended"] == true;
    fails(&here, "suspend no-such-user", "", 2, "there is no user");
    ok(&here, &format!("suspend {USER}"), "");
    assert!(ok(&here, "status", "").contains("not-enrolled, suspended"));
    fails(&here, &format!("invite {USER}"), "", 0, "suspend --end");
    fails(&here, &format!("remove {USER}"), "", 0, "stays suspended");
    ok(&there, "import", &ok(&here, "export", ""));
    assert!(is_suspended(&here) && is_suspended(&there));
    ok(&here, &format!("suspend {USER} --end"), "");
    assert_eq!(parsed(&here, "status", ""), json!([]));
    fails(&here, &format!("remove {USER}"), "", 1, "not enrolled");
}

#[test]
fn several_users_or_a_group_are_invited_at_once() {
    let here = tempdir().unwrap();
    fails(&here, "invite daemon no-such-user", "", 2, "no user");
    fails(&here, "invite --group no-such-group", "", 2, "no group");
    // It is the primary group of `daemon`, and lists nobody.
    fails(&here, "status --group daemon", "", 1, "Not yet: \"daemon\"");
    assert!(events(&here, "").is_empty());

    assert_eq!(
        parsed(&here, "invite --group daemon", "")[0]["user"],
        "daemon"
    );
    assert_eq!(
        parsed(&here, "status --group daemon", "")[0]["state"],
        "invited"
    );
    fails(&here, "invite --group daemon", "", 0, "already invited");
    assert_eq!(events(&here, "").len(), 1);
    ok(&here, "invite --group daemon --again -o letters", "");
    let letter = here.path().join("letters/daemon.txt");
    assert!(
        fs::read_to_string(&letter)
            .unwrap()
            .contains("Recovery codes")
    );
    assert_eq!(
        letter.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );

    let both = parsed(&here, &format!("invite {USER} daemon"), "");
    assert_eq!([&both[0]["user"], &both[1]["user"]], ["daemon", USER]);
    assert_ne!(both[0]["invitation"], both[1]["invitation"]);
    ok(&here, "suspend daemon", "");
    ok(&here, "status --group daemon", "");
}

#[test]
fn each_person_of_a_shared_account_is_looked_after_alone() {
    let here = tempdir().unwrap();
    let status = || parsed(&here, "status root", "");
    assert_eq!(
        parsed(&here, "invite root --person ann", "")["person"],
        "ann"
    );
    ok(&here, "invite root --person bo --authenticator", "");
    for (line, cause) in [
        ("invite root --force", "shared by \"ann\", \"bo\""),
        ("recovery root", "--person"),
        ("suspend root --person cy", "no person \"cy\""),
        ("remove root --person cy", "no person \"cy\""),
        ("exempt root --person bo --for 1d", "one person"),
        ("invite root --person \x1b[2J", "control character"),
        ("invite root --person=", "1 to 64"),
    ] {
        fails(&here, line, "", 2, cause);
    }
    for act in ["recovery", "unlock", "suspend"] {
        ok(&here, &format!("{act} root --person bo"), "");
    }
    let people = &status()["people"];
    let of = |key| [&people[0][key], &people[1][key]];
    assert_eq!(of("person"), ["ann", "bo"]);
    assert_eq!([of("suspended"), of("authenticator")], [[false, true]; 2]);
    assert_eq!(parsed(&here, "status root --person bo", ""), people[1]);
    assert!(ok(&here, "status", "").contains("root as bo "));

    ok(&here, "remove root --person bo", "");
    assert_eq!(status()["people"], json!([people[0]]));
    assert_eq!(
        events(&here, "root --person bo"),
        ["invite", "recovery", "unlock", "suspend", "remove"].map(|act| format!("{act} bo"))
    );

    // Someone who was there before the account was shared has no name.
    ok(&here, &format!("invite {USER}"), "");
    ok(&here, &format!("invite {USER} --person ann"), "");
    ok(&here, &format!("remove {USER} --person -"), "");
    let people = &parsed(&here, &format!("status {USER}"), "")["people"];
    assert_eq!(
        (&people[0]["person"], &people[1]),
        (&json!("ann"), &Value::Null)
    );
}

#[test]
fn an_export_with_bare_carriage_returns_is_told_as_such() {
    let here = tempdir().unwrap();
    ok(&here, &format!("invite {USER}"), "");
    let export = ok(&here, "export", "").replace('\n', "\r");
    fails(&here, "import", &export, 2, "carriage return");
}
