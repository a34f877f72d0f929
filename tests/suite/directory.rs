//! A directory user, under real SSSD with OpenLDAP on the sandbox's loopback.

use kd_core::ledger::Ledger;
use kd_tests::cast::Rule;
use kd_tests::scene::Door;
use kd_tests::{Attempt, Cast, Pty, Sandbox, undisturbed, wait_for};

use crate::doctor::problems;
use crate::install::takes_password;

const SAMPLES: usize = 10;
const AS_ADMIN: &str = "-x -H ldap://127.0.0.1 -D cn=admin,dc=test -w admin";

const SLAPD: &str = "\
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
moduleload /usr/lib/ldap/back_mdb.so
database mdb
suffix dc=test
rootdn cn=admin,dc=test
rootpw admin
directory /srv
";

/// The expression is the one that SSSD uses for Active Directory's three forms of a name.
const SSSD: &str = r"
[sssd]
services = nss, pam
domains = dom

[domain/dom]
id_provider = ldap
ldap_uri = ldap://127.0.0.1
ldap_search_base = dc=test
ldap_auth_disable_tls_never_use_in_production = true
case_sensitive = false
re_expression = (((?P<domain>[^\\]+)\\(?P<name>.+$))|((?P<name>.+)@(?P<domain>[^@]+$))|(^(?P<name>[^@\\]+)$))
";

/// A machine whose directory has the users `a` and `b`.
fn joined() -> Sandbox {
    let sandbox = Sandbox::with_layers(&["directory"]).install();
    let mut entries = "dn: dc=test\nobjectClass: domain\n".to_owned();
    for (name, id) in [("a", 5001), ("b", 5002)] {
        entries += &format!(
            "\ndn: uid={name},dc=test\nobjectClass: account\nobjectClass: posixAccount\ncn: {name}\n\
             uidNumber: {id}\ngidNumber: {id}\nhomeDirectory: /\nloginShell: /bin/sh\n"
        );
    }
    sandbox.write("/root/entries.ldif", entries);
    sandbox.write("/etc/ldap/slapd.conf", SLAPD);
    sandbox.write("/etc/sssd/sssd.conf", SSSD);
    sandbox.sh(&format!(
        "ulimit -n 1024
        slapd -f /etc/ldap/slapd.conf -h ldap://127.0.0.1
        ldapadd {AS_ADMIN} -f /root/entries.ldif
        cp /src/packaging/sshd/password-rhythm.conf /etc/ssh/sshd_config.d
        chmod 600 /etc/sssd/sssd.conf
        sssd --daemon"
    ));
    wait_for("SSSD", || {
        (sandbox
            .run("getent passwd a && ls /var/lib/sss/pipes/pam")
            .code
            == 0)
            .then_some(())
    });
    sandbox
}

fn set_password(sandbox: &Sandbox, user: &str, password: &[u8]) {
    sandbox.write("/root/password", password);
    sandbox.sh(&format!(
        "chmod 600 /root/password; ldappasswd {AS_ADMIN} -T /root/password uid={user},dc=test"
    ));
}

#[track_caller]
fn su_admits(sandbox: &Sandbox, name: &str, attempt: &Attempt) -> bool {
    let mut pty = Door::Su.knock(sandbox, &format!("'{name}'"));
    pty.log_in(attempt);
    pty.got_shell()
}

fn enroll(sandbox: &Sandbox, name: &str, cast: &Cast) {
    let mut pty = Pty::spawn(
        sandbox,
        "root",
        &format!("kd-enroll enroll '{name}' --samples {SAMPLES}"),
    );
    pty.choose_texts(cast.password(), cast.code_word());
    pty.type_enrollment(&cast.enrollment, "trial login");
    pty.log_in(&cast.owner());
    if pty.peek(&["more rounds?", "is enrolled."]) == 0 {
        pty.send_line("n");
    }
    assert_eq!(pty.finish().code, 0);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_directory_user_enrolls_logs_in_by_any_name_and_survives_a_change_in_the_directory() {
    undisturbed(|| {
        let (sandbox, cast) = (
            joined(),
            Cast::by(&Rule {
                enrolled: SAMPLES,
                ..Rule::default()
            }),
        );
        set_password(&sandbox, "a", cast.password());
        set_password(&sandbox, "b", b"not enrolled");
        enroll(&sandbox, "a@dom", &cast);
        assert_eq!(problems(&sandbox), [""; 0]);
        assert!(takes_password(&sandbox, "login", "b", "not enrolled"));

        for name in ["a", "a@dom", r"DOM\a"] {
            assert!(su_admits(&sandbox, name, &cast.owner()), "{name}");
            assert!(!sandbox.admits(name, &cast.impostor()), "{name}");
            sandbox.unlock("a");
        }
        assert_eq!(sandbox.store().users().unwrap(), ["a"]);

        let new_password: Vec<u8> = cast.password().iter().rev().copied().collect();
        set_password(&sandbox, "a", &new_password);
        assert!(!sandbox.admits("a", &cast.owner()), "the old password");
        assert!(!sandbox.admits("a", &cast.impostor().with_password(&new_password)));
        sandbox.unlock("a");
        assert!(su_admits(
            &sandbox,
            "a",
            &cast.owner().with_password(&new_password)
        ));
    });
}
