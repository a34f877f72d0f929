//! A real PostgreSQL in a sandbox with the `postgres` layer, and machines that share it. A machine
//! is a store with its own agent, role and PAM stack.

use std::ffi::c_int;
use std::fs;
use std::process::{Child, Stdio};

use kd_core::ledger::Files;
use kd_core::ledger::fleet::Home;
use serde_json::Value;

use crate::sandbox::Outcome;
use crate::{Attempt, Host, Sandbox, wait_for};

/// The first server's port.
pub const PRIMARY: u16 = 5432;
/// The server's certificate, which is for `localhost` and signs itself.
pub const CERTIFICATE: &str = "/srv/tls/server.crt";
/// The administrator's password.
pub const PASSWORD: &str = "for-the-administrator";

/// So long that a busy machine is not taken for an outage.
pub const PATIENT: &str = "--patience 30s";

/// The layers of a sandbox for a fleet. Ansible can manage it too.
pub const LAYERS: [&str; 2] = ["managed", "postgres"];

/// A sandbox for a fleet.
pub fn sandbox() -> Sandbox {
    Sandbox::with_layers(&LAYERS).install()
}

/// A cluster with the database `keystroke`, whose owner is no superuser.
pub struct Database<'a> {
    /// Where it runs.
    pub sandbox: &'a Sandbox,
    /// The administrator's. The password is in `~/.pgpass`.
    pub url: String,
    folder: String,
}

impl<'a> Database<'a> {
    /// Starts one in memory, and runs `fleet init`.
    pub fn start(sandbox: &'a Sandbox) -> Self {
        Self::start_in(sandbox, "/srv/postgres")
    }

    /// The same, with its files in `folder`. It takes only TLS with a password.
    pub fn start_in(sandbox: &'a Sandbox, folder: &str) -> Self {
        sandbox.sh(&format!(
            r#"mkdir -p /srv/tls /run/postgresql {folder}
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
                -addext subjectAltName=DNS:localhost -keyout /srv/tls/server.key -out {CERTIFICATE}
            chown postgres /srv/tls/server.key /run/postgresql {folder}
            echo '*:*:*:admin:{PASSWORD}' >/root/.pgpass
            chmod 600 /root/.pgpass"#
        ));
        let database = Self {
            sandbox,
            url: String::new(),
            folder: folder.into(),
        }
        .at(&[PRIMARY]);
        database.as_postgres(&format!(
            r#"initdb --no-sync -E UTF8 --locale C {PRIMARY}
            printf '%s\n' 'local all postgres peer' 'local replication postgres peer' \
                'hostssl all all 127.0.0.0/8 scram-sha-256' >{PRIMARY}/pg_hba.conf
            printf '%s\n' 'ssl = on' "ssl_cert_file = '{CERTIFICATE}'" "ssl_key_file = '/srv/tls/server.key'" \
                "listen_addresses = '127.0.0.1'" >>{PRIMARY}/postgresql.conf"#
        ));
        database.resume(PRIMARY);
        database.as_postgres(&format!(
            r#"psql -qc "create role admin login createrole password '{PASSWORD}'" \
                -c 'create database keystroke owner admin'"#
        ));
        sandbox.sh(&format!("kd-enroll fleet init '{}'", database.url));
        database
    }

    /// The same database, through the servers on these ports.
    #[must_use]
    pub fn at(&self, ports: &[u16]) -> Self {
        let servers: Vec<_> = ports.iter().map(|it| format!("localhost:{it}")).collect();
        let servers = servers.join(",");
        Self {
            sandbox: self.sandbox,
            url: format!("postgresql://admin@{servers}/keystroke?sslrootcert={CERTIFICATE}"),
            folder: self.folder.clone(),
        }
    }

    /// Runs a script as `postgres`, in the folder that has a cluster named for each port.
    #[track_caller]
    pub fn as_postgres(&self, script: &str) -> String {
        let script = format!("set -e; cd {}\n{script}", self.folder);
        let Outcome { code, text } = self.sandbox.run_as("postgres", &script, b"");
        assert_eq!(code, 0, "`{script}` failed:\n{text}");
        text
    }

    /// Starts the server on `port`.
    pub fn resume(&self, port: u16) {
        self.as_postgres(&format!(
            "pg_ctl -w -t 100 -D {port} -o '-p {port}' -l {port}.log start"
        ));
    }

    /// Ends the server on `port` as a crash would.
    pub fn crash(&self, port: u16) {
        self.as_postgres(&format!("pg_ctl -w -D {port} -m immediate stop"));
    }

    /// Sends a signal to every process of the server on `port`.
    pub fn signal(&self, port: u16, signal: &str) {
        self.as_postgres(&format!(
            "first=$(head -n 1 {port}/postmaster.pid); kill -{signal} $first; kill -{signal} $(pgrep -P $first) || :"
        ));
    }

    /// Starts a streaming standby on `port`.
    pub fn add_standby(&self, port: u16) {
        self.as_postgres(&format!("pg_basebackup --no-sync -c fast -R -D {port}"));
        self.resume(port);
    }

    /// Starts PgBouncer on `port`, pooling by transaction, as the fleet's page says to.
    pub fn add_pooler(&self, port: u16) {
        self.as_postgres(&format!(
            r#"echo '"postgres" ""' >users
            printf '%s\n' '[databases]' 'keystroke = host=/var/run/postgresql auth_user=postgres' '[pgbouncer]' \
                'listen_addr = 127.0.0.1' 'listen_port = {port}' 'auth_type = scram-sha-256' 'auth_file = users' \
                'pool_mode = transaction' 'max_client_conn = 1000' 'max_db_connections = 90' \
                'client_tls_sslmode = require' 'client_tls_cert_file = {CERTIFICATE}' 'client_tls_ca_file = {CERTIFICATE}' \
                'client_tls_key_file = /srv/tls/server.key' 'logfile = pooler.log' 'pidfile = pooler.pid' \
                'log_connections = 0' 'log_disconnections = 0' >pooler.ini
            echo 'local all all scram-sha-256' >>{PRIMARY}/pg_hba.conf
            pg_ctl -D {PRIMARY} reload
            pgbouncer -d pooler.ini"#
        ));
        let ready = format!("pg_isready -h localhost -p {port}");
        wait_for("PgBouncer", || {
            (self.sandbox.run(&ready).code == 0).then_some(())
        });
    }

    /// Runs `kd-enroll` on the fleet.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Outcome {
        (self.sandbox).run(&format!("kd-enroll --store '{}' {arguments}", self.url))
    }

    /// The same, which must succeed.
    #[track_caller]
    pub fn sh(&self, arguments: &str) -> String {
        (self.sandbox).sh(&format!("kd-enroll --store '{}' {arguments}", self.url))
    }

    /// What that prints with `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        let text = self.run(&format!("{arguments} --json 2>/dev/null")).text;
        serde_json::from_str(&text).expect(&text)
    }

    /// The feed's events of this `kind`.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let Value::Array(mut events) = self.json("events") else {
            panic!("the feed is not a list");
        };
        events.retain(|event| event["event"] == kind);
        events
    }

    /// Sends SQL as the role of `url`.
    pub fn sql_as(&self, url: &str, sql: &str) -> Outcome {
        let psql = format!("psql '{url}' -XAtq -v ON_ERROR_STOP=1");
        self.sandbox.run_as("root", &psql, sql.as_bytes())
    }

    /// Sends SQL as the administrator, and gives the rows.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        let Outcome { code, text } = self.sql_as(&self.url, sql);
        assert_eq!(code, 0, "{text}");
        text.trim().into()
    }

    /// Adds a host, and has a machine of that name join as it.
    pub fn machine(&self, name: &str) -> Machine<'a> {
        let mut machine = Machine::new(self.sandbox, name, &format!("/srv/{name}"));
        machine.join(self, "", PATIENT);
        machine
    }
}

/// A store with its agent.
pub struct Machine<'a> {
    sandbox: &'a Sandbox,
    /// Its name in the fleet.
    pub name: String,
    /// Its store.
    pub folder: String,
    /// Its credentials, once it has joined.
    pub url: String,
    agent: Option<Child>,
}

impl<'a> Machine<'a> {
    /// One that is in no fleet yet. The module stands before pam_permit, which is safe in threads.
    pub fn new(sandbox: &'a Sandbox, name: &str, folder: &str) -> Self {
        let module = format!("pam_keystroke.so store={folder}");
        let stack = format!(
            "auth [success=ignore ignore=ignore default=die] {module}\nauth required pam_permit.so\n\
             account optional {module}\naccount required pam_permit.so\n"
        );
        let stacks = sandbox.path(&format!("/etc/machines/{name}"));
        fs::create_dir_all(&stacks).unwrap();
        fs::write(stacks.join("sshd"), stack).unwrap();
        Self {
            sandbox,
            name: name.into(),
            folder: folder.into(),
            url: String::new(),
            agent: None,
        }
    }

    /// Starts its agent and joins, with these options for `add-host` and `join`. Gives what that printed.
    #[track_caller]
    pub fn join(&mut self, database: &Database<'_>, adding: &str, joining: &str) -> String {
        let add = format!("fleet add-host {} {adding} 2>/dev/null", self.name);
        self.url = database.sh(&add).trim().into();
        self.start();
        let join = format!("kd-enroll --store {} fleet join {joining}", self.folder);
        let Outcome { code, text } = self.sandbox.run_as("root", &join, self.url.as_bytes());
        assert_eq!(code, 0, "{text}");
        text
    }

    /// Starts its agent, unless that is running. Only from within the sandbox can it be signalled.
    pub fn start(&mut self) {
        let (mut agent, log) = (self.sandbox.command("kd-agent"), self.log_file());
        let log = fs::File::options()
            .create(true)
            .append(true)
            .open(log)
            .unwrap();
        agent.args(["--store", &self.folder]).stdin(Stdio::null());
        agent.stdout(Stdio::null()).stderr(log);
        self.agent.get_or_insert_with(|| agent.spawn().unwrap());
        let socket = Home::of(&self.sandbox.path(&self.folder)).socket();
        wait_for("the agent", || {
            std::os::unix::net::UnixStream::connect(&socket).ok()
        });
    }

    fn log_file(&self) -> std::path::PathBuf {
        self.sandbox
            .path(&format!("/etc/machines/{}/log", self.name))
    }

    /// All that its agent has printed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log_file()).unwrap()
    }

    /// Its agent's process.
    pub fn process(&self) -> u32 {
        self.agent.as_ref().unwrap().id()
    }

    /// Kills its agent.
    pub fn kill(&mut self) {
        if let Some(mut agent) = self.agent.take() {
            agent.kill().unwrap();
            agent.wait().unwrap();
        }
    }

    /// What it has on its own disk.
    pub fn files(&self) -> Files {
        Files::new(Some(&self.sandbox.path(&self.folder)))
    }

    /// Runs `kd-enroll` on it.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Outcome {
        (self.sandbox).run(&format!("kd-enroll --store {} {arguments}", self.folder))
    }

    /// What `fleet status --json` says.
    pub fn status(&self) -> Value {
        let text = self.run("fleet status --json").text;
        serde_json::from_str(&text).expect(&text)
    }

    /// Waits until it is online and has sent everything.
    #[track_caller]
    pub fn settle(&self) {
        wait_for("a machine to catch up", || {
            let status = self.status();
            (status["online"] == true && status["backlog"] == 0).then_some(())
        });
    }

    /// Stands in for its sshd, from within the sandbox.
    pub fn host<'h>(
        &self,
        user: &str,
        answer: impl FnMut(&str) -> Option<Vec<u8>> + 'h,
    ) -> Host<'h> {
        let stacks = format!("/etc/machines/{}", self.name);
        Host::start_in(stacks.as_ref(), "sshd", user, answer)
    }

    /// Logs in, and gives PAM's answer. Any password passes the rest of its stack.
    pub fn log_in(&self, user: &str, attempt: &Attempt) -> c_int {
        self.host(user, |prompt| attempt.reply(prompt)).log_in()
    }

    /// Whether `attempt` gets in.
    pub fn admits(&self, user: &str, attempt: &Attempt) -> bool {
        self.log_in(user, attempt) == crate::host::SUCCESS
    }

    /// Whether giving `line` at the first prompt, and nothing more, gets in.
    pub fn takes(&self, user: &str, line: &[u8]) -> bool {
        let mut line = Some(line.to_vec());
        self.host(user, |_| line.take()).log_in() == crate::host::SUCCESS
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("---- agent of {} ----\n{}", self.name, self.log());
        }
        self.kill();
    }
}
