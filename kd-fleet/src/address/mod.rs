//! Where the database is and how to log in to it, from a URL as libpq reads one.
//!
//! No error here quotes a value, since a mistyped URL can put its password anywhere.

mod libpq;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const SCHEMES: [&str; 2] = ["postgresql://", "postgres://"];

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// libpq's parameters that are understood, and the variable that stands in for each.
const KEYS: [(&str, &str); 16] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("service", "PGSERVICE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("application_name", "PGAPPNAME"),
    // Taken and not needed: only the primary is ever used.
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
];

/// Those that a host's URL has from its administrator's.
const HANDED_ON: [&str; 4] = ["hostaddr", "sslmode", "sslrootcert", "channel_binding"];

type Parameters = BTreeMap<&'static str, String>;

/// How much of TLS is insisted on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SslMode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// One of the database's servers.
#[derive(Clone)]
pub(crate) struct Server {
    /// A name, an address, or the folder of a socket.
    pub host: String,
    /// Where to connect in place of looking `host` up.
    pub address: Option<std::net::IpAddr>,
    pub port: u16,
    pub password: Option<String>,
}

impl Server {
    pub fn is_socket(&self) -> bool {
        self.host.starts_with('/')
    }
}

/// As a URL has it.
impl std::fmt::Display for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.host.parse::<std::net::Ipv6Addr>() {
            Ok(address) => write!(f, "[{address}]:{}", self.port),
            Err(_) => write!(f, "{}:{}", encode(&self.host), self.port),
        }
    }
}

/// A database, and a role in it.
#[derive(Clone)]
pub struct Address {
    pub(crate) servers: Vec<Server>,
    pub(crate) user: String,
    pub(crate) database: String,
    pub(crate) ssl_mode: SslMode,
    pub(crate) connect_timeout: Option<Duration>,
    parameters: Parameters,
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.context("the URL is not UTF-8")?.into())
}

fn key(name: &str) -> Result<&'static str> {
    let mut keys = KEYS.iter().map(|(key, _)| *key);
    keys.clone().find(|key| *key == name).with_context(|| {
        let known: Vec<_> = keys.by_ref().collect();
        format!("it has a parameter other than {}", known.join(", "))
    })
}

fn parameters_of(url: &str) -> Result<Parameters> {
    let rest = SCHEMES.iter().find_map(|it| url.strip_prefix(it));
    let rest = rest.context("it does not start with postgresql://")?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    ensure!(
        !database.contains('@') && (authority.contains('@') || !query.contains('@')),
        "in a name or a password, write @ as %40, / as %2F and ? as %3F"
    );
    let (role, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = role.split_once(':').unwrap_or((role, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = (servers.split(','))
        .map(|server| match server.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port),
            _ => (server, ""),
        })
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    let mut given = vec![
        ("user", user.to_owned()),
        ("password", password.into()),
        ("host", hosts.join(",")),
        ("dbname", database.into()),
    ];
    given.extend((ports.iter().any(|it| !it.is_empty())).then(|| ("port", ports.join(","))));
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').context("a parameter has no =")?;
        given.push((key(name)?, value.into()));
    }
    let given = given.into_iter().filter(|(_, value)| !value.is_empty());
    given.map(|(key, it)| Ok((key, decode(&it)?))).collect()
}

impl Address {
    /// A host's: the URL is all there is.
    pub fn of_host(url: &str) -> Result<Self> {
        (parameters_of(url).and_then(Self::new)).context("cannot read the database's URL")
    }

    /// An administrator's: what the URL leaves out comes from libpq's variables and files.
    pub fn of_administrator(url: &str) -> Result<Self> {
        Self::with_variables(url, &|name| std::env::var(name).ok())
    }

    fn with_variables(url: &str, variable: libpq::Variables<'_>) -> Result<Self> {
        let mut parameters = parameters_of(url).context("cannot read the database's URL")?;
        libpq::complete(&mut parameters, variable)?;
        let mut address = Self::new(parameters).context("cannot read the database's URL")?;
        libpq::find_passwords(&mut address)?;
        Ok(address)
    }

    fn new(parameters: Parameters) -> Result<Self> {
        let get = |key| parameters.get(key).map(String::as_str);
        let list = |key| get(key).map_or(Vec::new(), |it| it.split(',').collect());
        let (ports, addresses) = (list("port"), list("hostaddr"));
        let hosts = get("host").or(get("hostaddr")).context("it has no host")?;
        let count = hosts.split(',').count();
        ensure!(
            [0, 1, count].contains(&ports.len()) && [0, count].contains(&addresses.len()),
            "its hosts, ports and addresses do not pair up"
        );
        let server = |(index, host): (usize, &str)| {
            let port = ports.get(index).or(ports.first());
            let port = port.filter(|it| !it.is_empty()).unwrap_or(&"5432");
            let address = addresses.get(index).map(|it| it.parse()).transpose();
            Ok(Server {
                host: host.into(),
                address: address.context("hostaddr is not an IP address")?,
                port: port.parse().context("a port is not a number")?,
                password: get("password").map(String::from),
            })
        };
        let user = get("user").context("it has no user")?;
        let seconds = get("connect_timeout").map(str::parse::<u16>).transpose();
        let seconds = seconds.context("connect_timeout is not a number of seconds")?;
        ensure!(
            matches!(
                get("channel_binding"),
                None | Some("disable" | "prefer" | "require")
            ),
            "channel_binding is not disable, prefer or require"
        );
        Ok(Self {
            servers: (hosts.split(',').enumerate().map(server)).collect::<Result<_>>()?,
            database: get("dbname").unwrap_or(user).into(),
            user: user.into(),
            ssl_mode: match get("sslmode") {
                None | Some("verify-full") => SslMode::VerifyFull,
                Some("verify-ca") => SslMode::VerifyCa,
                Some("require") if get("sslrootcert").is_some() => SslMode::VerifyCa,
                Some("require") => SslMode::Require,
                Some("prefer" | "allow") => SslMode::Prefer,
                Some("disable") => SslMode::Disable,
                Some(_) => bail!(
                    "sslmode is not verify-full, verify-ca, require, prefer, allow or disable"
                ),
            },
            connect_timeout: (seconds.filter(|&it| it > 0))
                .map(|it| Duration::from_secs(it.into())),
            parameters,
        })
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.parameters.get(key).map(String::as_str)
    }

    /// The file of certificates that is trusted in place of the system's.
    pub fn root_certificates(&self) -> Option<PathBuf> {
        let named = self.get("sslrootcert").filter(|it| *it != "system");
        named.map(PathBuf::from)
    }

    /// The servers and the database, for people to read.
    pub fn place(&self) -> String {
        let servers: Vec<_> = self.servers.iter().map(Server::to_string).collect();
        format!("{}/{}", servers.join(","), encode(&self.database))
    }

    /// The URL of another role in the same database.
    pub(crate) fn url_for(&self, role: &str, password: &str) -> String {
        let pair = |key: &str| {
            let value = match (key, self.root_certificates()) {
                ("sslrootcert", Some(file)) => std::path::absolute(file).ok()?.to_str()?.into(),
                _ => self.get(key)?.to_owned(),
            };
            Some(format!("{key}={}", encode(&value).replace("%2F", "/")))
        };
        let query: Vec<_> = HANDED_ON.into_iter().filter_map(pair).collect();
        let (role, password, place) = (encode(role), encode(password), self.place());
        let url = format!(
            "{}{role}:{password}@{place}?{}",
            SCHEMES[0],
            query.join("&")
        );
        url.trim_end_matches('?').into()
    }
}

#[cfg(test)]
mod tests;
