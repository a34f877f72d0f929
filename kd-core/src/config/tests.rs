use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::account::Account;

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
        parse("mode = 'audit'\n[service.sudo]\nmode = 'on'").mode,
        Mode::Enforce
    );
    assert_eq!(
        parse("challenge_every = 'daily'").challenge_every,
        Duration::ZERO
    );
    assert!(parse("require_releases = 'maybe'").require_releases);
    assert!(!parse("self_enroll = 'maybe'").self_enroll);
    assert!(parse("exempt_groups = ['a', 1]").exempt_groups.is_empty());
    assert!(parse("services = 3").guards("sudo"));
    assert_eq!(parse("timeout = 0").timeout, TIMEOUT);
}

#[test]
fn unknown_keys_and_models_are_named() {
    assert_eq!(
        only_problem(&parse("strictnes = 'strict'")),
        "unknown key \"strictnes\", probably for \"strictness\""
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
        "service \"sshd\": unknown key \"mod\", probably for \"mode\""
    );
}

/// Each kind of slip, and what is said of it.
const SLIPS: &[(&str, &str)] = &[
    ("timeout = 90s", "is not valid TOML"),
    ("timeout = '90s", "is not valid TOML"),
    ("timeout: 90", "is not valid TOML"),
    ("debug = [", "is not valid TOML"),
    ("]", "is not valid TOML"),
    ("a line of prose", "is not valid TOML"),
    (
        "debug = true\ndebug = false",
        "sets \"debug\" a second time",
    ),
    ("timeout = 'soon'", "timeout: expected a duration"),
    ("timout = 5", "probably for \"timeout\""),
    ("colour = 'red'", "unknown key \"colour\""),
    ("services = 'sudo su sshd'", "not the name of one service"),
    ("services = ['sudo', 'ssh']", "probably \"sshd\""),
    ("services.sudo.mode = 'audit'", "unknown table \"services\""),
    ("service.sudoo.mode = 'audit'", "probably \"sudo\""),
    ("service.su.services = ['su']", "services is below a table"),
    ("models.svm.timeout = 5", "timeout is below a table"),
];

#[test]
fn only_the_faulty_lines_are_lost() {
    for (slip, told) in SLIPS {
        let config = parse(&format!(
            "mode = 'audit'\nexempt_groups = [\n  'a', # [one]\n  'b',\n]\n{slip}\n\
             required_groups = ['c']\n[service.sudo]\nstrictness = 'lenient'"
        ));
        assert!(
            only_problem(&config).contains(told),
            "{:?}",
            config.problems
        );
        assert_eq!(
            (config.mode, config.strictness),
            (Mode::Audit, Strictness::Lenient),
            "{slip}"
        );
        assert_eq!(config.exempt_groups, ["a", "b"], "{slip}");
        assert_eq!(config.required_groups, ["c"], "{slip}");
        assert!(config.guards("sudo") && config.guards("sshd"), "{slip}");
    }
    assert!(only_problem(&parse("debug = true\n\nmode = x")).starts_with("line 3 "));
}

/// Ways to get `key = value` wrong in a file, for the service sudo.
fn spoilt(key: &str, value: &str) -> Vec<String> {
    let line = format!("{key} = {value}");
    let tables = [
        "[services.sudo]",
        "[service.sudo",
        "service.sudo]",
        "[service sudo]",
        "[[service.sudo]]",
        "[sudo]",
        "[service.sudoo]",
        "[service.SUDO]",
        "[service]",
        "[settings]",
        "[models.svm]",
    ];
    let lines = [
        format!("{} = {value}", &key[..key.len() - 1]),
        format!("{} = {value}", key.to_uppercase().replace('_', "-")),
        format!("{key}: {value}"),
        format!("{key} {value}"),
        format!("{line};"),
        format!("{key} = “{value}”"),
        format!("{key} = [{}", value.trim_matches(['[', ']'])),
        format!("{line}\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .map(char::from)
            .collect(),
    ];
    let under_tables = tables.map(|table| format!("{table}\n{line}"));
    lines.into_iter().chain(under_tables).collect()
}

/// Root, who is in the group root on any machine.
fn is_required(config: &Config) -> bool {
    let root = Account::resolve("root").unwrap();
    !config.exempts(&root, drop) && config.requires(&root, drop)
}

type Holds = fn(&Config) -> bool;

#[test]
fn a_spoilt_line_still_tightens() {
    let cases: [(&str, &str, Holds); 7] = [
        ("required_groups", "['root']", is_required),
        ("services", "['sudo', 'cockpit']", |it| it.guards("cockpit")),
        ("strictness", "'strict'", |it| {
            it.strictness == Strictness::Strict
        }),
        ("require_releases", "true", |it| it.require_releases),
        ("self_enroll", "false", |it| !it.self_enroll),
        ("offline", "'step-up'", |it| it.offline == Offline::StepUp),
        ("step_up", "'none'", |it| it.step_up == StepUp::None),
    ];
    for (key, value, holds) in cases {
        assert!(!holds(&Config::default()));
        for text in spoilt(key, value) {
            let config = parse(&text);
            assert!(holds(&config) && !config.problems.is_empty(), "{text:?}");
        }
    }
}

#[test]
fn a_spoilt_line_never_loosens() {
    let cases: [(&str, &str, Holds); 5] = [
        ("mode", "'audit'", |it| it.mode == Mode::Enforce),
        ("services", "['su']", |it| it.guards("sudo")),
        ("exempt_groups", "['root']", |it| {
            it.exempt_groups.is_empty()
        }),
        ("strictness", "'lenient'", |it| {
            it.strictness > Strictness::Lenient
        }),
        ("challenge_every", "'8h'", |it| it.challenge_every.is_zero()),
    ];
    for (key, value, holds) in cases {
        assert!(!holds(&parse(&format!("{key} = {value}"))));
        for text in spoilt(key, value) {
            for service in ["sudo", "login"] {
                assert!(
                    holds(&Config::parse(text.as_bytes(), Some(service), &[])),
                    "{text:?}"
                );
            }
        }
    }
    let inline = "timeout = 9s\nservice.su = {\nmode = 'audit'\n}";
    assert_eq!(parse(inline).mode, Mode::Enforce);
}

#[test]
fn of_a_repeated_key_the_stricter_counts() {
    for (first, second) in [("audit", "enforce"), ("enforce", "audit")] {
        let config = parse(&format!("mode = '{first}'\nmode = '{second}'"));
        assert_eq!(config.mode, Mode::Enforce);
    }
    for (first, second) in [("['root']", "[]"), ("[]", "['root']")] {
        assert!(is_required(&parse(&format!(
            "required_groups = {first}\nrequired_groups = {second}"
        ))));
    }
    assert_eq!(
        parse("exempt_groups = ['a']\nexempt_groups = ['b']").exempt_groups,
        ["a"]
    );
}

#[test]
fn a_lost_exemption_or_audit_does_not_shut_administrators_out() {
    for lost in [
        spoilt("exempt_groups", "['root']"),
        spoilt("mode", "'audit'"),
    ]
    .concat()
    {
        assert!(
            !is_required(&parse(&format!("required_groups = ['root']\n{lost}"))),
            "{lost:?}"
        );
    }
    for other in ["mode = 'enfroce'", "exempt_group = ['daemon']"] {
        assert!(
            is_required(&parse(&format!("required_groups = ['root']\n{other}"))),
            "{other}"
        );
    }
    let daemon = Account::resolve("daemon").unwrap();
    assert!(parse("required_groups = ['daemon']\nmode = audit").requires(&daemon, drop));
}

#[test]
fn a_requirement_below_a_table_is_doubted_unless_the_top_level_has_one() {
    let table = "[service.sudo]\ntimeout = 5\nrequired_groups = ['root']";
    assert!(only_problem(&parse(table)).contains("move it above the first table"));
    for text in [
        &format!("required_groups = []\n{table}"),
        "service.sudo.required_groups = ['root']",
    ] {
        assert_eq!(parse(text).problems, [""; 0]);
        assert!(is_required(&parse(text)));
        assert!(!is_required(&Config::parse(
            text.as_bytes(),
            Some("su"),
            &[]
        )));
    }
}

#[test]
fn faulty_arguments_loosen_nothing() {
    let with = |line: &str| {
        let arguments = Arguments::split(line.split(' '));
        let config = Config::parse(b"", Some("sudo"), &arguments.settings);
        assert!(!config.problems.is_empty(), "{line}");
        config
    };
    assert!(with("services=su sshd sudo debug").guards("sudo"));
    assert!(with("services=\"su, sudo\"").guards("sudo"));
    assert!(is_required(&with("required_groups=daemon root")));
    assert!(is_required(&with("required_group=root")));
    assert_eq!(with("mod=audit").mode, Mode::Enforce);

    let line = Arguments::split(["stor=/srv/a", "config=/srv/b", "debug"]);
    assert_eq!(
        (line.store, line.config),
        (Some("/srv/a".as_ref()), Some("/srv/b".as_ref()))
    );
    assert_eq!(line.settings, ["stor=/srv/a", "debug"]);
}

#[test]
fn a_file_of_junk_has_a_bounded_list_of_faults() {
    for junk in ["a = [\n", "[\n", "a = {\n", "x\n", "a = 1\n", "[a]\nb\n"] {
        let problems = parse(&junk.repeat(20_000)).problems;
        assert!((1..=10).contains(&problems.len()), "{junk:?}");
    }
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

/// A configuration file and a store.
struct Machine(tempfile::TempDir);

impl Machine {
    fn new() -> Self {
        let mut folder = tempfile::Builder::new();
        let machine = Self(
            folder
                .permissions(PermissionsExt::from_mode(0o700))
                .tempdir()
                .unwrap(),
        );
        fs::write(machine.0.path().join("store"), "pam_keystroke store\n").unwrap();
        machine
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("file")
    }

    fn chmod(&self, mode: u32) -> Config {
        fs::set_permissions(self.file(), PermissionsExt::from_mode(mode)).unwrap();
        self.login()
    }

    fn write(&self, text: &str, mode: u32) -> Config {
        fs::write(self.file(), text).unwrap();
        self.chmod(mode)
    }

    fn login(&self) -> Config {
        Config::in_force(Some(&self.file()), self.0.path(), Some("sudo"), &[])
    }
}

const GOOD: &str = "mode = 'audit'\nrequired_groups = ['root']\nservices = 'sudo,cockpit'";

#[test]
fn the_last_good_file_stands_in_for_any_faulty_one() {
    let machine = Machine::new();
    assert_eq!(machine.write(GOOD, 0o644).last_good, None);
    let stands_in = |config: Config, told: &str| {
        let problem = only_problem(&config);
        assert!(
            problem.contains(told) && problem.ends_with("is in force"),
            "{problem}"
        );
        assert!(config.mode == Mode::Audit && config.guards("cockpit") && is_required(&config));
        config.last_good.unwrap()
    };
    for (slip, told) in SLIPS {
        stands_in(machine.write(slip, 0o644), told);
    }
    stands_in(
        machine.write("required_groups = 'root daemon'", 0o644),
        "is no group",
    );
    stands_in(machine.write("", 0o664), "others can write");
    fs::remove_file(machine.file()).unwrap();
    let copy = stands_in(machine.login(), "No such file");

    let restored = machine.write(&fs::read_to_string(&copy).unwrap(), 0o644);
    assert!(restored.problems.is_empty() && restored.guards("cockpit"));
    assert!(!machine.write("", 0o644).guards("cockpit"));
    assert!(!machine.write("x", 0o644).guards("cockpit"));
}

#[test]
fn the_copy_is_private_written_once_and_believed_only_if_trusted() {
    use std::os::unix::fs::MetadataExt;
    let machine = Machine::new();
    machine.write(GOOD, 0o644);
    let copy = machine.write("x", 0o644).last_good.unwrap();
    let before = fs::metadata(&copy).unwrap();
    machine.write(GOOD, 0o644);
    assert_eq!(
        (fs::metadata(&copy).unwrap().ino(), before.mode() & 0o777),
        (before.ino(), 0o600)
    );

    let other = machine.0.path().join("other");
    assert_eq!(
        Config::in_force(Some(&other), machine.0.path(), None, &[]).last_good,
        None
    );
    fs::set_permissions(&copy, PermissionsExt::from_mode(0o666)).unwrap();
    assert_eq!(machine.write("x", 0o644).mode, Mode::Enforce);
}

#[test]
fn a_doubtful_file_applies_and_frees_nobody() {
    for doubtful in [
        "required_groups = ['no-such-group']",
        "[service.su]\nrequired_groups = ['root']",
    ] {
        let machine = Machine::new();
        machine.write("required_groups = ['root']", 0o644);
        let config = machine.write(&format!("timeout = 5\n{doubtful}"), 0o644);
        assert!(
            is_required(&config) && config.timeout.as_secs() == 5,
            "{doubtful}"
        );
        assert!(
            is_required(&machine.login()),
            "it must not become the last good one"
        );
    }
}

#[test]
fn an_untrusted_file_with_no_copy_only_tightens_and_spares_root() {
    let (machine, daemon) = (Machine::new(), Account::resolve("daemon").unwrap());
    let required = "required_groups = ['daemon', 'root']\nservices = ['cockpit']";
    let config = machine.write(
        &format!("{required}\nstrictness = 'lenient'\nsecret"),
        0o666,
    );
    assert!(config.requires(&daemon, drop) && !is_required(&config));
    assert!(config.guards("cockpit") && config.guards("sudo"));
    assert_eq!(config.strictness, Strictness::Balanced);
    assert!(only_problem(&config).contains("others can write"));

    for spared in ["exempt_groups = ['daemon']", "mode = 'audit'"] {
        let config = machine.write(&format!("{required}\n{spared}"), 0o666);
        assert!(!config.requires(&daemon, drop) && !config.exempts(&daemon, drop));
        assert_eq!((config.mode, config.last_good), (Mode::Enforce, None));
    }
}
