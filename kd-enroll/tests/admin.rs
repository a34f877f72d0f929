//! The administrator's subcommands, run as a script would run them, on stores of their own.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use kd_core::console::Channel;
use kd_core::feed::{Entry, Kind};
use kd_core::history::Reason;
use kd_core::ledger::{Files, Ledger};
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
        out.starts_with("Simulation with synthetic typists")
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
