use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

fn administrator(url: &str, variables: &[(&str, &str)]) -> Result<Address> {
    let variable = |name: &str| match variables.iter().find(|(it, _)| *it == name) {
        None if name == "HOME" || name == "PGSYSCONFDIR" => Some("/nonexistent".into()),
        found => found.map(|(_, value)| (*value).into()),
    };
    Address::with_variables(url, &variable)
}

#[test]
fn a_hosts_url_gives_back_the_administrators_servers_and_checks() {
    let url =
        "postgres://adm:p%40ss@a.example,[::1]:6432/k%20s?sslrootcert=/etc/ca%20.pem&sslkey=/k";
    let address = administrator(url, &[]).unwrap();
    assert_eq!(address.servers[1].password.as_deref(), Some("p@ss"));
    let url = address.url_for("web:1", "a/b");
    assert_eq!(
        url,
        "postgresql://web%3A1:a%2Fb@a.example:5432,[::1]:6432/k%20s?sslrootcert=/etc/ca%20.pem"
    );
    let host = Address::of_host(&url).unwrap();
    assert_eq!((host.place(), &*host.user), (address.place(), "web:1"));
    assert_eq!(host.root_certificates(), Some("/etc/ca .pem".into()));
}

#[test]
fn only_an_explicit_sslmode_checks_less_than_the_name() {
    for (query, mode) in [
        ("", SslMode::VerifyFull),
        ("sslmode=", SslMode::VerifyFull),
        ("sslmode=require", SslMode::Require),
        ("sslmode=require&sslrootcert=ca", SslMode::VerifyCa),
        ("sslmode=disable", SslMode::Disable),
    ] {
        let address = Address::of_host(&format!("postgresql://u@h?{query}"));
        assert_eq!(address.unwrap().ssl_mode, mode, "{query}");
    }
}

#[test]
fn no_error_and_no_place_shows_a_password() {
    for url in [
        "postgresql://u:hunter2/x@h/db",
        "postgresql://u:12/hunter2@h/db",
        "postgresql://u:12?hunter2@h/db",
        "postgresql://u:hunter2/db",
        "postgresql://u@h?hunter2",
        "postgresql://u@h?pasword=hunter2",
        "postgresql://u@h?sslmode=hunter2",
        "postgresql://u@h?connect_timeout=hunter2",
        "postgresql://u:hunter2%ff@h",
        "mysql://u:hunter2@h",
    ] {
        let error = Address::of_host(url).err().expect(url);
        assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
    }
    let address = Address::of_host("postgresql://u:x@hunter2@h").unwrap();
    assert_eq!(address.place(), "h:5432/u");
}

#[test]
fn the_url_comes_before_the_service_and_that_before_the_variables() {
    let home = tempfile::tempdir().unwrap();
    let services = "[other]\nhost=no\n\n[fleet]\r\n# ours\nhost=a,b\ndbname=no\n[last]\nuser=no";
    fs::write(home.path().join(".pg_service.conf"), services).unwrap();
    let passwords = home.path().join(".pgpass");
    fs::write(&passwords, "a:1:*:*:no\nb:*:db:adm:x\\:y\\\\\r\n*:*:*:*:z").unwrap();
    let variables = [
        ("HOME", home.path().to_str().unwrap()),
        ("PGSERVICE", "fleet"),
        ("PGHOST", "no"),
        ("PGUSER", "adm"),
        ("PGPORT", "7"),
    ];
    let error = administrator("postgresql:///db", &variables).err().unwrap();
    assert!(error.to_string().contains("0600"), "{error}");

    fs::set_permissions(&passwords, PermissionsExt::from_mode(0o600)).unwrap();
    let address = administrator("postgresql:///db", &variables).unwrap();
    assert_eq!((&*address.place(), &*address.user), ("a:7,b:7/db", "adm"));
    let passwords: Vec<_> = address.servers.into_iter().map(|it| it.password).collect();
    assert_eq!(passwords, [Some("z".into()), Some("x:y\\".into())]);
}
