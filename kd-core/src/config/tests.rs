use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

fn parse(text: &str) -> Config {
    Config::parse(text.as_bytes(), Some("sudo"), &[])
}

fn only_problem(config: &Config) -> &str {
    assert_eq!(config.problems.len(), 1, "{:?}", config.problems);
    &config.problems[0]
}

#[test]
fn arguments_override_the_service_table_which_overrides_the_file() {
    let text = b"mode = 'audit'\nstrictness = 'lenient'\ntimeout = 5\n\
                 [service.sudo]\nstrictness = 'strict'\ntimeout = '2m'\n";
    let sudo = Config::parse(
        text,
        Some("sudo"),
        &["timeout=7", "debug", "exempt_groups=a,b"],
    );
    assert_eq!(
        (sudo.mode, sudo.strictness),
        (Mode::Audit, Strictness::Strict)
    );
    assert_eq!((sudo.timeout.as_secs(), sudo.debug), (7, true));
    assert_eq!(sudo.exempt_groups, ["a", "b"]);
    assert_eq!(sudo.problems, [""; 0]);

    let login = Config::parse(text, Some("login"), &[]);
    assert_eq!(
        (login.strictness, login.timeout.as_secs()),
        (Strictness::Lenient, 5)
    );
}

#[test]
fn only_the_faulty_setting_falls_back_and_to_its_strictest() {
    let config = parse("strictness = 'lax'\nmode = 'audit'");
    assert_eq!(
        (config.strictness, config.mode),
        (Strictness::Strict, Mode::Audit)
    );
    assert!(only_problem(&config).starts_with("strictness: unknown value `lax`"));

    assert_eq!(
        parse("mode = 'audit'\n[service.sudo]\nmode = 'audti'").mode,
        Mode::Enforce
    );
    assert_eq!(
        parse("challenge_every = 'daily'").challenge_every,
        Duration::ZERO
    );
    assert!(parse("require_releases = 'maybe'").require_releases);
    assert!(parse("exempt_groups = ['a', 1]").exempt_groups.is_empty());
    assert!(parse("services = 3").guards("sudo"));
    assert_eq!(parse("timeout = 0").timeout, TIMEOUT);
}

#[test]
fn unknown_keys_and_models_are_named() {
    assert_eq!(
        only_problem(&parse("strictnes = 'strict'")),
        "unknown key \"strictnes\""
    );
    assert_eq!(
        only_problem(&Config::parse(b"", None, &["nullok"])),
        "unknown key \"nullok\""
    );
    for text in ["model = 'oracle'", "[models.oracle]"] {
        let config = parse(text);
        assert!(only_problem(&config).contains("unknown model \"oracle\""));
        assert_eq!(
            config.models.iter().count(),
            Models::default().iter().count()
        );
    }
}

#[test]
fn without_a_service_every_table_is_checked() {
    let config = Config::parse(b"[service.sshd]\nmod = 'audit'", None, &[]);
    assert_eq!(
        only_problem(&config),
        "service \"sshd\": unknown key \"mod\""
    );
}

#[test]
fn a_file_that_does_not_parse_gives_the_defaults_and_its_line() {
    let config = parse("mode = 'audit'\n\nstrictness = strict\n");
    assert_eq!(
        (config.mode, config.strictness),
        (Mode::Enforce, Strictness::Balanced)
    );
    assert!(only_problem(&config).contains("line 3"));
}

#[test]
fn files_as_editors_save_them() {
    for bytes in [
        &b"\xef\xbb\xbfmode = \"audit\"\r\n"[..],
        b"# caf\xe9\n\tmode=\"Audit\"",
    ] {
        let config = Config::parse(bytes, None, &[]);
        assert_eq!((config.mode, config.problems), (Mode::Audit, vec![]));
    }
    let utf16: Vec<u8> = "\u{feff}mode = 'audit'"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert!(only_problem(&Config::parse(&utf16, None, &[])).contains("save it as UTF-8"));
}

#[test]
fn a_file_that_others_could_have_written_is_not_used() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    let load = |path: &Path| Config::load(Some(path), None, &[]);
    assert!(only_problem(&load(&file)).contains("No such file"));

    fs::write(&file, "mode = 'audit'").unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    assert_eq!(load(&file).mode, Mode::Audit);

    symlink(&file, &link).unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o666)).unwrap();
    for (path, cause) in [(&link, "symbolic link"), (&file, "others can write")] {
        assert_eq!(load(path).mode, Mode::Enforce);
        assert!(only_problem(&load(path)).contains(cause));
    }
}
