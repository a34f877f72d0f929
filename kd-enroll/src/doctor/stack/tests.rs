use std::fs;

use kd_core::config::StepUp;

use super::*;
use crate::doctor::pam::{Kind, PamFiles};
use crate::doctor::{factor, untimed};

const PASSWORD: &str = "auth [success=1 default=ignore] pam_unix.so try_first_pass
    auth requisite pam_deny.so
    auth required pam_permit.so";
const ACCOUNT: &str = "account required pam_unix.so\naccount optional pam_keystroke.so";

/// The findings for the service `su`, from files under `etc/` and `lib/`. In them `OURS`,
/// `PASSWORD` and `ACCOUNT` stand for healthy lines.
fn findings(files: &[(&str, &str)]) -> Vec<Finding> {
    findings_under(StepUp::Authenticator, files)
}

fn findings_under(step_up: StepUp, files: &[(&str, &str)]) -> Vec<Finding> {
    let root = tempfile::tempdir().unwrap();
    let pam = PamFiles {
        stack_dirs: vec![root.path().join("etc"), root.path().join("lib")],
        module_dir: root.path().into(),
    };
    pam.stack_dirs
        .iter()
        .for_each(|dir| fs::create_dir(dir).unwrap());
    for name in "unix sss deny permit rootok wheel succeed_if localuser usertype faillock u2f env duo google_authenticator krb5 systemd_home fprintd"
        .split(' ')
    {
        fs::write(root.path().join(format!("pam_{name}.so")), "").unwrap();
    }
    for (name, text) in files {
        let text = text
            .replace("OURS", &format!("auth {AUTH_CONTROL} pam_keystroke.so"))
            .replace("PASSWORD", PASSWORD)
            .replace("ACCOUNT", ACCOUNT);
        fs::write(root.path().join(name), text).unwrap();
    }
    let auth = pam.stack("su", Kind::Auth);
    let found = [
        check(&auth, &pam.stack("su", Kind::Account)),
        factor::check(&auth, step_up),
        untimed::check(&auth),
    ];
    crate::doctor::finding::merged(found.concat())
}

fn checks(files: &[(&str, &str)]) -> Vec<&'static str> {
    findings(files)
        .iter()
        .map(|finding| finding.check)
        .collect()
}

/// The same for one file of auth lines, which are separated by semicolons.
fn of_auth(lines: &str) -> Vec<&'static str> {
    checks(&[("etc/su", &format!("{}\nACCOUNT", lines.replace("; ", "\n")))])
}

#[test]
fn the_installer_writes_the_control_word_that_is_recommended() {
    for text in [
        include_str!("../../../../packaging/pam-config"),
        include_str!("../../../../packaging/stack.sh"),
    ] {
        assert!(text.contains(AUTH_CONTROL));
    }
}

#[test]
fn healthy_stacks_have_no_findings() {
    for lines in [
        "auth sufficient pam_rootok.so; OURS; PASSWORD",
        "auth required pam_wheel.so; OURS; PASSWORD; auth required pam_u2f.so",
        "OURS; auth required pam_unix.so; -auth optional pam_absent.so",
        "auth required pam_env.so; auth required pam_faillock.so preauth; OURS; \
         auth [default=1 ignore=ignore success=ok] pam_localuser.so; auth sufficient pam_unix.so; \
         auth [default=1 ignore=ignore success=ok] pam_usertype.so isregular; auth sufficient pam_sss.so forward_pass; \
         auth required pam_faillock.so authfail; auth required pam_deny.so",
        "AUTH [success = ignore ignore=ignore \\; # a comment; conv_err=die default=bad] pam_keystroke.so # x; PASSWORD",
    ] {
        assert_eq!(of_auth(lines), [""; 0], "{lines}");
    }
}

#[test]
fn each_broken_stack_gets_its_own_finding() {
    for (lines, expected) in [
        ("PASSWORD", "not-in-stack"),
        ("# OURS; PASSWORD", "not-in-stack"),
        (
            "auth sufficient pam_unix.so; OURS; auth required pam_deny.so",
            "bypass",
        ),
        (
            "auth sufficient pam_wheel.so trust; OURS; PASSWORD",
            "bypass",
        ),
        (
            "auth [success=1 default=ignore] pam_succeed_if.so uid > 5; OURS; PASSWORD",
            "bypass",
        ),
        ("auth sufficient pam_u2f.so; OURS; PASSWORD", "other-factor"),
        ("PASSWORD; OURS", "order"),
        ("OURS; OURS; PASSWORD", "twice"),
        ("auth optional pam_keystroke.so; PASSWORD", "control-word"),
        ("auth sufficient pam_keystroke.so; PASSWORD", "control-word"),
        ("auth requisite pam_keystroke.so; PASSWORD", "control-word"),
        ("auth required pam_keystroke.so; PASSWORD", "control-word"),
        (
            "OURS; auth optional pam_unix.so; auth required pam_permit.so",
            "no-password-check",
        ),
        (
            "OURS; auth required pam_sss.so use_first_pass",
            "nobody-gets-in",
        ),
        (
            "OURS; auth [success=2 default=ignore] pam_unix.so; auth required pam_deny.so",
            "nobody-gets-in",
        ),
        (
            "OURS; PASSWORD; auth required pam_absent.so",
            "nobody-gets-in",
        ),
        (
            "OURS; auth sufficient pam_unix.so; auth [default=die] pam_faillock.so authfail",
            "telltale-result",
        ),
        ("OURS; PASSWORD; auth requierd pam_env.so", "broken-line"),
        ("OURS; PASSWORD; atuh required pam_env.so", "broken-line"),
        ("OURS; PASSWORD; auth required", "broken-line"),
        ("OURS; PASSWORD; @include absent", "broken-line"),
        ("OURS; PASSWORD; auth include su", "broken-line"),
    ] {
        assert_eq!(of_auth(lines), [expected], "{lines}");
    }
}

#[test]
fn a_bypass_names_its_line() {
    let found = findings(&[
        ("etc/su", "@include early\nOURS\nPASSWORD\nACCOUNT"),
        ("etc/early", "# Comment\n\nauth sufficient pam_permit.so"),
    ]);
    assert!(found[0].problem.contains("etc/early:3 "), "{found:?}");
}

#[test]
fn sufficient_ends_an_include_but_only_its_own_substack() {
    let with = |word: &str| {
        let su = format!("auth {word} early\nOURS\nPASSWORD\nACCOUNT");
        checks(&[
            ("etc/su", &su),
            ("etc/early", "auth sufficient pam_localuser.so"),
        ])
    };
    assert_eq!(with("include"), ["bypass"]);
    assert_eq!(with("substack"), [""; 0]);
}

#[test]
fn a_jump_counts_a_substack_as_one_rule_and_an_include_by_its_lines() {
    let with = |word: &str| {
        let su = format!(
            "auth [success=1 default=ignore] pam_localuser.so\nauth {word} ours\nPASSWORD\nACCOUNT"
        );
        checks(&[
            ("etc/su", &su),
            ("etc/ours", "auth required pam_env.so\nOURS"),
        ])
    };
    assert_eq!(with("include"), [""; 0]);
    assert_eq!(with("substack"), ["bypass"]);
}

#[test]
fn stacks_are_found_where_libpam_finds_them() {
    let healthy = "OURS\nPASSWORD\nACCOUNT";
    assert_eq!(checks(&[("lib/su", healthy)]), [""; 0]);
    assert_eq!(checks(&[("etc/other", healthy)]), [""; 0]);
    assert_eq!(
        checks(&[("etc/su", "ACCOUNT"), ("etc/other", healthy)]),
        [""; 0]
    );
    assert_eq!(
        checks(&[("etc/su", "PASSWORD"), ("lib/su", healthy)]),
        ["not-in-stack"]
    );
    assert_eq!(checks(&[]), ["not-in-stack"]);
}

#[test]
fn every_accepted_login_must_reach_the_account_line() {
    for account in [
        "account required pam_unix.so",
        "account sufficient pam_localuser.so\nACCOUNT",
    ] {
        let su = format!("OURS\nPASSWORD\n{account}");
        assert_eq!(checks(&[("etc/su", &su)]), ["account-hook"]);
    }
}

#[test]
fn a_password_that_is_not_timed_is_explained() {
    for (line, expected) in [
        (
            "sufficient pam_krb5.so try_first_pass",
            &["prompts-again"][..],
        ),
        ("sufficient pam_krb5.so use_first_pass", &[]),
        ("sufficient pam_sss.so retry=3", &["prompts-again"]),
        ("sufficient pam_systemd_home.so", &["prompts-again"]),
        ("sufficient pam_fprintd.so", &["later-proof"]),
        (
            "required pam_google_authenticator.so forward_pass",
            &["appended-code"],
        ),
        ("required pam_google_authenticator.so", &[]),
    ] {
        assert_eq!(
            of_auth(&format!("OURS; auth {line}; PASSWORD")),
            expected,
            "{line}"
        );
    }
}

const U2F: &str = include_str!("../../../../packaging/stacks/u2f");

/// The findings for a stack with the site's own factor, over Debian's and over Fedora's kind.
fn of_factor(stack: &str, step_up: StepUp) -> [Vec<&'static str>; 2] {
    [
        "OURS\nPASSWORD",
        "OURS\nauth sufficient pam_unix.so nullok\nauth required pam_deny.so",
    ]
    .map(|common| {
        let files = [
            ("etc/su", &*format!("{stack}ACCOUNT")),
            ("etc/common-auth", common),
        ];
        findings_under(step_up, &files)
            .iter()
            .map(|finding| finding.check)
            .collect()
    })
}

#[test]
fn the_shipped_stacks_have_no_findings() {
    let secure = tempfile::NamedTempFile::new().unwrap();
    fs::write(&secure, "; failmode = safe\nfailmode=secure ; always\n").unwrap();
    let duo = include_str!("../../../../packaging/stacks/duo");
    let with_settings = |file: &str| duo.replace("pam_duo.so", &format!("pam_duo.so conf={file}"));
    for stack in [
        U2F,
        include_str!("../../../../packaging/stacks/google-authenticator"),
        &with_settings(secure.path().to_str().unwrap()),
    ] {
        assert_eq!(of_factor(stack, StepUp::Stack), [[""; 0]; 2], "{stack}");
        assert_eq!(of_factor(stack, StepUp::None), [["factor-unused"]; 2]);
    }
    assert_eq!(
        of_factor(&with_settings("/dev/null"), StepUp::Stack),
        [["factor-optional"]; 2]
    );
}

#[test]
fn each_broken_factor_gets_its_own_finding() {
    let without = |word| U2F.replace(U2F.lines().rfind(|line| line.contains(word)).unwrap(), "");
    for (stack, expected) in [
        ("auth include common-auth\n".into(), "factor-unmarked"),
        (without("factor_follows"), "factor-unmarked"),
        (without("skip_factor"), "factor-gate"),
        (without("pam_u2f"), "factor-missing"),
        (U2F.replace("required", "optional"), "factor-missing"),
        (U2F.replace("required", "sufficient"), "factor-missing"),
        (U2F.replace("default=ignore", "default=1"), "factor-missing"),
        (
            U2F.replace("default=ignore", "ignore=ignore default=1"),
            "factor-missing",
        ),
        (U2F.replace("aging=1", "aging=2"), "factor-gate"),
        (
            U2F.replace("authtok_disable_aging", "success"),
            "factor-gate",
        ),
        (U2F.replace("conv_err=die ", ""), "factor-gate"),
        (
            U2F.replace("auth required", "auth required pam_env.so\nauth required"),
            "factor-gate",
        ),
        (U2F.replace("cue", "nouserok"), "factor-optional"),
        (U2F.replace("pam_u2f", "pam_absent"), "factor-broken"),
    ] {
        assert_eq!(of_factor(&stack, StepUp::Stack), [[expected]; 2], "{stack}");
    }
    assert_eq!(
        of_factor(&U2F.replace("substack", "include"), StepUp::Stack),
        [["factor-telltale"], ["factor-missing"]]
    );
}
